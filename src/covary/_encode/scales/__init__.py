"""Scales that put columns on a common footing, and how each is fitted."""
