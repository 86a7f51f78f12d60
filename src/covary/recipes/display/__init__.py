"""A recipe as charts, and as the working of its steps."""
