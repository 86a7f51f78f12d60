"""Records with a way to measure them: a matrix of distances, a search, and the working for a pair."""
