"""Tables as people save them, for series and for forecasts alike."""
