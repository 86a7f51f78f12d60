"""One column's values, whichever library holds them."""
