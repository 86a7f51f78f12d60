"""What goes with the target, and what would mislead about it."""

from covary.analysis.importance import Importance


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
