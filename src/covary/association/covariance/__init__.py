"""Covariance matrices, and their shrinkage."""
