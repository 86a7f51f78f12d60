"""A model as tables, sentences, charts and working."""
