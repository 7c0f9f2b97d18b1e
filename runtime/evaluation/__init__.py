"""Forecasts reduced to per-window statistics, and training-only diagnostics."""
