"""Ranks, bins, scales and design matrices, which several methods share."""
