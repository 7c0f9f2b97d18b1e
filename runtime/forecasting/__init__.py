"""Forecasts as xarray datasets, in climpred's convention."""
