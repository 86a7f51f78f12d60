"""How much is sampled, binned and modelled, and what counts as real."""

ALPHA = 0.01  # A link is real if its p-value, adjusted for all the tests, is below this.
REPEAT_DISCOUNT = 0.75  # Each further finding of a kind counts for less, so that the first screen is varied.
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
    most_levels = 16  # Of a category, that an effect keeps: its highest and lowest.
    most_classes = 10  # The commonest classes of a target that are averaged and modelled.


class MODEL:
    most_terms = 400  # With more terms, the features are picked.
    rows_per_term = 3  # So they are with fewer rows for each term,
    events_per_term = 3  # or fewer rows of the second commonest class.
    wide_terms = 4  # A category with this many is first left out, unless it is a driver.
    picking_folds = (3, 10)  # This many folds, of so many, pick them. The rest give the estimates.
    most_curves = 30  # Features of the additive model.
    searched_cells = 1_000_000  # The additive model and the held-out score rest on this many cells,
    searched_rows = (20_000, 300_000)  # but on at least and at most this many rows.
    least_pair_gain = 0.01  # If those are a sample, the share of the variance that a pair must promise.
    most_ordered_rows = 1_000_000  # Among which those are chosen by a hash,
    hashed_cells = 1_000_000  # of this many cells,
    fewest_hashed = 4  # and at least this many columns.
    most_imputed_cells = 1_000_000  # Rows × terms. In a larger table, only columns that matter are imputed.
    little = 0.01  # A column adds little if dropping it costs less than this share of the fit.
    most_cross_validated = 2000  # Up to this many rows, each fold is held out in turn.
    clear_lead = (
        0.2  # Of the additive model's held-out score, from which the regression is said to fit badly.
    )
    fewest_held_out = 10  # Predictions that a score needs.
    stretches = (5, 30)  # A series' errors go by at least and at most this many stretches of time.
    wild_share = 0.5  # Of the target's variance. If a very few rows hold more, they are tamed:
    wild_share_of_log = 0.25  # by the log, if they then hold at most this share.
    rows_per_wild = 50  # A very few is one row in this many,
    wild_rows = (2, 5)  # but at least and at most this many,
    fewest_to_tame = 25  # in a table of at least this many rows.
    bulk_tail = 0.025  # The share of a number's rows beyond each end of its bulk.
    wild_spans = 2  # A value is wild if it lies this many of the bulk's spans further out.


class CURVES:
    knots = (3, 9)  # At least and at most, of a curve that holds a number fixed.
    most_levels = 50  # The commonest of a category, which get a term each.
    least_left = 1e-3  # Of a term's variance, or its adjusted link is undefined.
    longest_step = 3  # Of Newton's method, on the scale of the link.
    quoted_shares = (0.1, 0.3, 0.5, 0.7, 0.9)  # The quantiles at which a number's effect may be quoted.
    few_others = 0.3  # If under this share of the rows lack its commonest value,
    quoted_share_of_others = 0.7  # this quantile of those is quoted too.
    quoted_level_share = 0.02  # Of the rows, that a quoted level needs.
    steady_share = 0.8  # Of a curve's range. If its two ends differ by this much, they are quoted.


class TURNS:
    least_share = 1 / 8  # Of the means' range, by which they must move back,
    least_ses = 3  # and in standard errors of the difference.
    most_error_ratio = 3  # A mean with over this many times the median error is no part of the range.
