"""Texts, sets, baskets and sparse matrices, whose records are items with amounts."""
