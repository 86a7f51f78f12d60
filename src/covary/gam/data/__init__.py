"""The columns of an additive model, and the rows that are read from them."""
