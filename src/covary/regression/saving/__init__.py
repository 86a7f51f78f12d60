"""Convert a model to the records of `schema`, and back."""
