"""Gather a fit's numbers and notes into a Model, in the user's terms and units."""
