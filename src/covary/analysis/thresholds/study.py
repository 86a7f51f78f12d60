"""How much is sampled, binned and modelled, and what counts as real."""

ALPHA = 0.01  # A link is real if its p-value, adjusted for all the tests, is below this.
REPEAT_DISCOUNT = 0.85  # Each further finding of a kind counts for less, so that the first screen is varied.
FEWEST_QUOTED = 5  # A sentence quotes no value that fewer rows stand behind.


class STUDY:
    most_effects = 24  # The best drivers that are binned, and searched for shapes and leaks.
    fewest_for_shape = 20  # Values that a number needs before its distribution is judged.
    rows_per_level = 4  # With fewer, a category mostly names its rows.
    sample_rows = 20_000  # Searches pick their candidates on at most this many rows,
    sample_cells = 4_000_000  # and this many cells.
    stream_rows = 200_000  # At most this many of a stream's rows are brought into memory,
    stream_cells = 8_000_000  # and this many cells.
    fewest_sampled = 2000  # Rows that a sample keeps, however wide the table.
    most_outcomes = 5  # Without a target, the measurements that show whether rows are alike.
    most_repeated_cells = 12_000_000  # A table of counts is studied with its rows repeated, up to this size.


class BINS:
    most_unbinned = 12  # With no more distinct values than this, each is its own bin.
    fewest = 4  # Bins of any other number, at least,
    most = 16  # and at most.
    rows_per_root = 2.5  # A bin holds about this many times the root of the count of rows.
    well_filled = 30  # Rows that keep a bin's mean from being noise.
    most_levels = 16  # The commonest levels of a category that an effect keeps.
    most_classes = 10  # The commonest classes of a target that are averaged and modelled.


class MODEL:
    most_terms = 400  # With more terms, the features are picked.
    rows_per_term = 3  # So they are with fewer rows for each term,
    events_per_term = 3  # or fewer rows of the second commonest class.
    picking_share = 0.3  # The share of rows that picks them. The rest give the estimates.
    most_scored_rows = 40_000  # Rows on which the held-out score is found.
    most_cross_validated = 2000  # Up to this many rows, each fold is held out in turn.
    fewest_held_out = 10  # Predictions that a score needs.


class TURNS:
    least_share = 1 / 8  # Of the means' range, by which they must move back,
    least_ses = 3  # and in standard errors of the difference.
    most_error_ratio = 3  # A mean with over this many times the median error is no part of the range.
