"""How anomalies become the values that a network sees."""
