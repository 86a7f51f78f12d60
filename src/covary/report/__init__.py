"""The whole analysis, and its offline page."""
