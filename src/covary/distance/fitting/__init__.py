"""A metric with the ranges, weights and covariance that it takes from the records."""
