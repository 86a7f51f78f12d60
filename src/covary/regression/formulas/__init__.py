"""Formulas: their syntax, and the features that they expand to."""
