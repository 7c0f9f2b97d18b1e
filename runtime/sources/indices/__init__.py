"""Stores of index series, from NetCDF files and tables."""
