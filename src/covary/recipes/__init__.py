"""Normalise, discretise and select, as steps that can be saved and applied again."""
