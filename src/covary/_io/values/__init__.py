"""From columns of text to numbers, dates, Booleans or levels."""
