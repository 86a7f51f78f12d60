"""How columns relate to one another: one file for each method."""
