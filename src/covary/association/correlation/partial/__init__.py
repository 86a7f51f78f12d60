"""Partial correlation: the correlation that is left once other columns are held fixed."""
