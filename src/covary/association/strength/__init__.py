"""One strength of association for any two kinds of column."""
