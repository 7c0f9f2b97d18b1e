"""Anomalies and wavelet coefficients, and the one door to them."""
