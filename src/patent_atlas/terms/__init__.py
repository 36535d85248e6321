"""Terms: tokens, tf-idf, reduction, series, smoothing, emergence and forecasts."""
