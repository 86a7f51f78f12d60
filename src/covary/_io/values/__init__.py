"""From a column's text to numbers, dates, flags or levels."""
