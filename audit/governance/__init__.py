"""What follows from the ledger: the seal, the decision tree, looks, and the next thing to do."""
