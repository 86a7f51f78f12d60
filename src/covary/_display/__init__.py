"""Neutral tables, charts and derivations, and their text and HTML forms."""
