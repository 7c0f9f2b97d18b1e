"""The ledger and what follows from it: the seal, looks, budgets and amendments."""
