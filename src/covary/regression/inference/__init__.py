"""Standard errors, tests and diagnostics of a fitted model."""
