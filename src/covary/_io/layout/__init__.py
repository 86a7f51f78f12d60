"""Where the table lies in a file: its separator, header, footer and totals."""
