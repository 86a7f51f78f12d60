"""What matters in a table and what would mislead: one file for each family of findings."""
