"""Adjusted means, contrasts and average slopes, on the target's own scale, written once for every model."""
