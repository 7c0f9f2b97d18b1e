"""Anomalies of each store: what is fitted to its train months, and each split made with that."""
