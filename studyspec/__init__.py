"""Declare a forecast study in YAML, run it under governance, and audit every number."""
