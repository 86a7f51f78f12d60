"""Regression, the conditioning of its matrices, and the scoring of its predictions."""
