"""Stores, models, training, evaluation and execution. The only layer that imports torch."""
