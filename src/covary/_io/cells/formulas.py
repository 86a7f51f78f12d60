"""Text that a spreadsheet would run. A CSV file carries it behind an apostrophe, against CSV injection."""

FORMULA = r"'*[-=+@\t\r]"
"""The start of such text, in syntax that Python and Polars share."""
