"""Measurements on train months and simulations. Each gives one value that a rule may use, and a table."""
