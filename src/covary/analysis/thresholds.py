"""Every number that decides whether a finding is raised, and how much it matters.

Each class is a namespace: one for each kind of finding, then one for each search that kinds share. A
strength is `associate`'s, from 0 to 1. Coverage is the share of rows that have a value. The comment on an
Importance says what its size is. `python -m benchmarks.planted` scores a change.
"""

from covary.analysis.importance import Importance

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


# What goes with the target.


class DRIVER:
    importance_by_rank = (0.82, 0.74, 0.6)  # There are as many findings as ranks.
    strength_factor = Importance(0.75, per_size=0.5, full_size=0.5)  # Scales that, by the strength.
    least_strength = 0.1  # With the target.
    least_coverage = 0.25  # Of the column.
    near_copy = 0.9  # Its correlation with a stronger driver, from which it is not told.
    least_linear_share = 0.5  # Of what bins explain. If a line explains less, bins are advised.
    least_kept_share = 0.5  # Of its link, with the others held fixed, for it to stand on its own.


class LEAK_BY_FIT:
    importance = Importance(0.99)
    least_share = 0.75  # Of the target's variance, explained by one column.
    near_copy = 0.9  # The strength with that column at which another joins it,
    least_copy_share = 0.7  # if it explains this much of what the first does.
    lead = 3  # The runner-up leaves this many times as much unexplained,
    lead_over_strong = 8  # or this many,
    strong_runner_up = 0.6  # if it explains more than this itself.


class LEAK_BY_SUM:
    importance = Importance(0.98)


class LEAK_BY_PRODUCT:
    importance = Importance(0.98)
    most_factors = 8  # The best drivers that are tried.
    least_coverage = 0.9  # Of the target and of each factor.
    fewest_rows = 30  # In which all are positive,
    least_row_share = 0.5  # and as a share of the sample.
    rounding = 1e-3  # The share of the variance of the target's log that may be left.


class LEAK_BY_MISSING_VALUES:
    importance = Importance(0.97)
    least_phi = 0.87  # Between being missing and a two-valued target: about 75% of its variance.


class CONFOUNDED:
    importance = Importance(0.55, per_size=0.35, full_size=0.8)  # By the link alone.
    most_findings = 4  # One for each third column.
    least_link = 0.15  # Before the third column is held fixed. Less for flags: see THIRD_COLUMN.
    least_ses = 3  # The same, in standard errors.
    small_share = 0.25  # A link has vanished once it falls to this share of itself,
    noise_ses = 2.5  # or to within this many standard errors of 0,
    far_from_noise_ses = 5  # if it changes sign or was this many from 0.
    most_left = 0.2  # But never while this much is left.


class REVERSAL:
    importance = Importance(0.7, per_size=0.5, full_size=0.5)  # By the reversed link.
    most_findings = 4  # One for each third column.
    least_link = 0.1  # Once reversed. Less for flags: see THIRD_COLUMN.
    least_rank_share = 1 / 3  # Of the reversed link, which the ranks must show too.


class NONLINEAR:
    importance = Importance(0.48, per_size=0.5, full_size=0.8)  # By the gain of a curve over a line.
    level_mean_importance = Importance(0.55)  # Of a link that leaves the mean level.
    most_findings = 3  # Of both sorts together.
    most_pairs = 12  # Without a target, the pairs that are tried,
    least_missed_strength = 0.08  # of those whose strength is this far above |r|.
    fewest_bins = 3  # That a curve needs.
    fewest_rows = 20  # In those bins.
    least_coverage = 0.25  # Of the column that is binned.
    least_gain = 0.04  # In the share of the target explained.
    least_gain_of_pair = 0.15  # The same, without a target.
    noise_sds = 4  # The gain is this many standard deviations above chance,
    least_relative_gain = 0.25  # and this share of what the curve explains,
    ample_gain = 0.1  # unless it is this large.
    monotone_share = 0.5  # Of the strength, which Spearman's rho reaches in a monotone link.
    level_mean_strength = 0.6  # A link this strong leaves the mean level,
    level_mean_share = 0.05  # if a curve explains less than this,
    level_mean_ties = 0.25  # and no one value has this share of the rows.
    steady_share = 0.7  # Of the means' range, which lies between the two ends of a steady curve.
    step_share = 0.8  # Of the whole rise, which a step makes within two bins,
    fewest_steps = 5  # of at least this many.
    fewest_for_bend = 3  # Steps between bins that show whether a curve steepens or levels off.


# Columns that say the same thing.


class REDUNDANT:
    importance = Importance(0.36, per_size=0.12, per_relevance=0.1)  # By the highest correlation.
    close = 0.9  # The correlation of two numbers that overlap.
    strong = 0.92  # A strength that shows a link to be tighter than a line.
    close_if_strong = 0.85  # The correlation that is then enough.
    close_category = 0.95  # Eta or Cramér's V, as many levels fit more easily than a line.
    least_rho = 0.7  # Below this Pearson's r is ignored, as one wild row can make it.
    least_entropy_ratio = 0.6  # Below this, one category is only nested in the other.
    many_values = 1000  # A number with this many distinct values is like no category.
    fewest_rows = 10  # That a pair shares,
    least_row_share = 0.5  # and as a share of the fuller column's.
    exact = 0.9995  # Above this, columns are said to repeat one another.


class IDENTITY:
    importance = Importance(0.66)


class COMPOSITION:
    importance = Importance(0.72)


class ILL_CONDITIONED:
    importance = Importance(0.5)
    condition_index = 30  # Belsley's bar for a near dependency.
    fewest_columns = 3  # In the dependency. Two are `redundant`.
    most_tried = 3  # Dependencies that are looked at.
    rows_per_column = 5  # In the sample.
    exact = 1e-14  # A column with less of its variance left is exactly dependent, and is set aside.


# Missing values.


class MISSINGNESS:
    importance = Importance(0.34, per_size=0.2, full_size=1, of_target=0.76)  # By 4p(1 − p), for a share p.
    together_importance = Importance(0.3, of_target=0.6)  # Of columns that are only missing together.
    most_findings = 5  # Those that are leaks among them.


class ROW_LOSS:
    importance = Importance(0.5, per_size=0.25)  # By the share of rows lost. The bar is `regress`'s own.
    least_missing_share = 0.5  # Of the rows that it may lose. With fewer missing values, none are counted.


# Values that mislead.


class SENTINEL:
    importance = Importance(0.6)
    usual_code_importance = Importance(0.9)  # Of a value such as −999.
    most_in_cluster = 3  # Codes side by side at one end, such as 97, 98 and 99.
    fewest_rows = 2  # That hold a usual code.
    many_rows = 5  # That hold any other value,
    most_row_ratio = 0.5  # though fewer than this many for each other row.
    tail = 0.01  # The share of the other rows that is trimmed from each end, to find their span.
    steps = 3  # Any value: its distance from the rest, in their steps,
    spans = 3  # and in their spans.
    zero_share = 0.5  # A zero: the rest's IQR is under this share of where they start.
    code_steps = 1.5  # A usual code: its distance in steps,
    code_iqrs = 0.5  # and in IQRs,
    rare_code_spans = 0.5  # and in spans, if it has few rows.
    far_code_spans = 2  # This many spans are enough on their own.
    flag_steps = 5  # The distance in steps, where only two values are left.


class OUTLIERS:
    importance = Importance(0.5, per_size=0.6, full_size=0.7)  # By the change in a correlation.
    detached_importance = Importance(0.35, of_target=0.58)  # Of values that only stand apart.
    most_changes = 2  # Findings about a correlation.
    most_tried = 20  # Columns whose correlation is found again without them.
    fence_iqrs = 3  # Tukey's outer fences.
    least_change = 0.12  # In Pearson's r.
    least_r = 0.2  # With or without them,
    least_ses = 4.5  # and in standard errors.
    line_shortfall = 0.1  # If r² without them is within this of the squared strength, there is no curve.
    one_row_in = 100  # At most one row in this many is an outlier,
    one_row_in_small = 50  # or in this many,
    small_table = 1000  # in a table of fewer rows than this.
    always_few = 20  # This many may always be,
    one_row_in_tiny = 10  # up to one row in this many.
    most_end_values = 2000  # Distinct values that are looked at, from each end.
    tail = 0.05  # The quantile, at each end, that shows a long tail,
    long_tail = 0.2  # if it is longer than the other by this share of both.
    empty_iqrs = 1.5  # The width of the empty stretch before detached values, in IQRs,
    empty_share = 0.5  # and in distances of its near end from the median,
    empty_share_in_long_tail = 2  # or this many in a long tail.


class SKEWED:
    importance = Importance(0.3, of_target=0.68)
    least_of_target = 1  # Skewness.
    least_of_feature = 1.5  # Skewness.
    least_ses = 4  # The same, in standard errors.
    most_distinct_ignored = 8  # A column with no more values than this is not judged.
    least_tail_ratio = 1.6  # Of the long side to the short one, from the median to each end's quantile.
    tail = 0.02  # That quantile,
    tail_rows = 5  # or the one with this many rows beyond it,
    most_tail = 0.1  # up to this.


class CODED:
    importance = Importance(0.5, per_relevance=0.2)
    by_name_importance = Importance(0.45)  # Where only the name says so.
    rows_per_code = 10  # On average.
    fewest_codes = 4  # That can show a zigzag.
    most_codes = 60  # That are searched for one.
    count_tail = 0.25  # A count thins out until the root of its frequency is under this share of the peak's.
    most_tried = 20  # The columns most tied to it, among which partners are sought.
    most_partners = 3  # Whose means are followed along the codes.
    least_strength = 0.2  # With a partner.
    least_coverage = 0.5  # Of a partner.
    least_eta = 0.2  # Of a partner, by the codes.
    fewest_rows = 8  # That a code needs for its mean to count.
    least_roughness = 0.35  # Of a zigzag. Labels give about 1, and a smooth curve about 0.
    smooth_eta = 0.7  # One smooth partner above this shows that the numbers are a quantity.
    most_even_spacings = 2  # With more distinct steps between them, the values are unevenly spaced.
    least_zigzag_share = 0.5  # Of the partners.


# How the table is laid out.


class DUPLICATE_ROWS:
    importance = Importance(0.4, per_size=9, full_size=0.05)  # By the share of rows that repeat.
    chance_margin = 3  # Times the repeats expected by chance, for links that the estimate misses.
    alpha = 1e-3  # Of Poisson's test against that.
    whole_share = 0.5  # If more of them repeat their identifiers too, only those are counted.


class RARE_LEVEL:
    importance = Importance(0.25, of_target=0.55)
    rare_rows = 10  # A level with fewer is rare,
    one_row_in_large = 1000  # as is one with under one row in this many,
    rare_rows_in_large = 30  # up to this many rows.
    one_row_in = 50  # But no level with over one row in this many is.
    one_row_in_all = 10  # If rare levels hold one row in this many, they are the column's nature.
    most_levels = 200  # So they are in a category with more.


class IDENTIFIER:
    importance = Importance(0.22)


class CONSTANT:
    importance = Importance(0.2)


# The searches that kinds share.


class EQUATIONS:
    most = 12  # That are kept.
    exact = 1e-10  # The share of a column's variance that an exact equation leaves,
    rounded = 0.01  # and one that holds up to rounding.
    spare_rows = 10  # Complete rows, beyond one for each member.
    rows_per_column = 1.5  # Complete rows for each column that is searched, besides those.
    rounding_steps = 0.55  # Each value may be off by half a step of its rounding, and a little more.
    fine_steps_per_sd = 20  # A step this fine is rounding. A coarser one is too,
    coarse_step_ratio = 3  # if it moves the sum by at most this many of the subject's steps.


class MISSING_PATTERNS:
    fewest_rows = 10  # That lack a column, and that have it.
    together = 0.7  # The correlation of two columns' being missing, from which they are one group.
    most_groups = 12  # That are searched.
    least_coverage = 0.5  # Of a column that may predict them,
    most_levels = 30  # and its levels.
    least_expected = 2  # Rows of the rarer state, on each side of a cut.
    least_phi = 0.05  # Between being missing and the side of the cut.
    least_chi2 = 10  # Below this, a cut is not even tested.
    least_difference = 0.02  # Between the two sides' rates.
    least_ratio = 1.5  # Of those rates, or of the rates of being present.
    most_checked = 8  # Cuts that are checked on every row,
    checked_share = 0.5  # of those with this share of the best phi.
    rival_share = 0.8  # With this share, a cut is as good as the best, and the sharpest is told first.
    most_told = 3  # Columns that a sentence names.


class THIRD_COLUMN:
    least_link = 0.08  # For it to have a sign. Each two-valued end lowers this by a fifth, or more if rare.
    clear_ses = 2  # The same, in standard errors.
    most_share = 0.5  # Of a link, that a third column may leave.
    cost_per_df = 0.002  # Each level of a category costs a little, so that simple explanations win ties.
    most_levels = 30  # The commonest of a category, which get a term each.
    least_number_left = 1e-3  # Of each end's variance, or the adjusted link is undefined.
    least_category_left = 0.05  # The same, for a link with a category.
    most_measured_cells = 2_000_000  # Terms × rows. A larger change is confirmed on the sample.
    most_links = 60  # Between numbers, that are tried.
    most_pairs = 30  # Without a target, the strongest correlations that are tried.
    most_category_links = 10  # With a category at either end.
    most_ranked_links = 8  # That are tried again on ranks.
    least_link_coverage = 0.25  # Of each end.
    least_rho_share = 1 / 3  # Of Pearson's r, which the ranks must show, or it is the work of outliers.
    most_candidates = 100  # Third columns.
    least_coverage = 0.5  # Of a candidate,
    least_strength = 0.1  # and its strength with both ends of some link.
    most_confirmed = 2  # Candidates for each link that are measured again on complete rows.
    between_share = 0.9  # Of the link's strength, which a candidate needs with each end to be tried on ranks.
    near_copy = 0.93  # With an end. Such a column is no confounder, unless all three are about as close:
    balanced_r = 0.85  # it has this correlation with both ends,
    exact_copy = 0.9995  # and under this with the nearer,
    balance = 0.25  # of which it leaves this share of what it leaves of the other,
    balance_of_copies = 0.03  # or this share, if it is a near copy of both.


class TURNS:
    least_share = 1 / 8  # Of the means' range, by which they must move back,
    least_ses = 3  # and in standard errors of the difference.
    most_error_ratio = 3  # A mean with over this many times the median error is no part of the range.
