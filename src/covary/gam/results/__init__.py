"""What is read from a fitted model."""
