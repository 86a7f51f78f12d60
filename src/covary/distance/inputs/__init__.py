"""From what the user passed to a space of records."""
