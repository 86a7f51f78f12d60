"""Error measures for predicted numbers, classes and probabilities."""
