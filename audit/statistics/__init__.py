"""Metrics, intervals and the adoption rule, over per-window statistics."""
