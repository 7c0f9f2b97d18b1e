"""Declare a forecast study in YAML, run it under governance, and audit every number."""

__version__ = "0.1.0"
