"""Distances, similarity and neighbours, for rows of tables and for texts, sets and baskets."""
