"""The ledger, the statistics, the results database and the reports. It needs no torch."""
