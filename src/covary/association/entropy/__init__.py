"""Entropy and mutual information."""
