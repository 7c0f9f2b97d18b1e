"""The results database, derived from the ledger and the artifacts."""
