"""Piecewise-linear terms, their priors, and the sparse design that they make."""
