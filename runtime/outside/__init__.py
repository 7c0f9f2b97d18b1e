"""Forecasts that were made elsewhere and come as files."""
