"""How coarse the page's summaries must be, so that they do not add up to the table."""

FEWEST_IN_GROUP = 5
"""A bin or level with fewer rows is not set against another column."""
FEWEST_FOR_PAIRS = 30
"""With fewer rows, the tables of counts could be joined back into rows."""
