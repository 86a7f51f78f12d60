"""Offline HTML pages, drawn from plain records: templates, assets, plot geometry and privacy limits."""
