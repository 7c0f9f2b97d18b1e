"""Synthetic oceans from a recharge oscillator."""

VERSION = 1
"""Raise it with any change that alters a simulated value."""
