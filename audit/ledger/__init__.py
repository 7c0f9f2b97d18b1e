"""The ledger: typed events in a hash-linked history that git can merge."""
