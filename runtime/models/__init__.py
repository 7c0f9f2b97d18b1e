"""The networks and the linear baseline."""
