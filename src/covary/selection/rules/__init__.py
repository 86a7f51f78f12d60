"""The rules of `select`. Each gives the columns that it drops, with their reasons."""
