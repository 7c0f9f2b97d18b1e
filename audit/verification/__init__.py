"""Checking a workspace or a bundle without trusting it. It needs neither torch nor the source data."""
