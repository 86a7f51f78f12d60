"""Autocorrelation and periods of a series."""
