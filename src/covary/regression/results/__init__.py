"""What a fitted model holds: its numbers, its records and its predictor."""
