"""The analysis' own model of the target: its fit, its score on other rows, and its residuals."""
