"""What goes with the target, and what would mislead about it."""

from covary.analysis.importance import Importance


class DRIVER:
    # Each is by the driver's share of the fit.
    importance_by_rank = (
        Importance(0.9),
        Importance(0.8, per_size=0.15, full_size=0.5),
        Importance(0.72, per_size=0.2, full_size=0.3),
    )
    told_in_full = len(importance_by_rank)
    always_told = 2  # Of those.
    large_share = 0.15  # Of the fit, which the next needs.
    least_share_alone = 0.1  # Of its gain. With less alone,
    least_share_in_pairs = 0.6  # and this share of its worth in pairs, it acts only in them.
    tied_share = 0.97  # Of the best column's fit alone, at which another is tied with it,
    tied_copy = 0.95  # and their correlation if they are near copies.
    rescaled = 0.9999  # The rank correlation from which a column is another on a new scale.
    most = 8  # Steps of forward selection.
    least_gain = 0.002  # As a share of the target's variance,
    least_share_of_fit = 0.01  # and of what all the columns explain,
    least_chi2 = 6  # and in residual variances of one row, for a column whose link alone is real.
    false_share = 0.05  # Of the later drivers, that chance may give.
    least_coverage = 0.25  # Of the column.
    most_design_effect = 2  # Above this, its link alone must be real.
    least_within_ses = 2.5  # Of its slope within groups that the model absorbs.
    least_overlap = 0.5  # The strength with a driver of a column that may stand in for it,
    stand_in_share = 0.8  # by adding this share of its gain, and beside it at most the rest.
    most_stand_ins = 3  # That are named.
    most_held = 4  # Drivers that are held fixed while one's effect is quoted.
    least_linear_share = 0.5  # Of what bins explain. If a line explains less, its figures are not told.


class FOCUS:
    importance = Importance(0.98)
    most_held = 12  # Columns that are held fixed,
    rows_per_column = 15  # each with this many rows.
    least_coverage = 0.95  # Of such a column,
    least_coverage_of_driver = 0.5  # or if it is a driver.
    near_copy = 0.93  # The strength with the focus from which a column would only restate it.


class DOMINANT:
    importance = Importance(0.91)
    least_fit = 0.3  # The share of the target's variance that all the columns explain.
    least_share = 0.4  # Of that, which the column gives alone,
    least_lost = 0.4  # and which is lost without it,
    near_copy = 0.85  # and without stand-ins of this strength with it.
    ample_share = 0.75  # Or else it gives this share alone,
    most_of_runner_up = 0.3  # and no other column more than this share of that,
    ample_gain = 0.88  # unless it explains this share of the variance.
    most_lost_if_rebuilt = 0.15  # With less lost, the others are said to stand in for it.


class INTERACTION:
    importance = Importance(0.66, per_size=2, full_size=0.1)  # By the pair's share of the fit.
    least_share = 0.02  # Of the fit,
    least_gain = 0.005  # and of the target's variance,
    least_chi2 = 14  # and in residual variances of one row.
    near_copy = 0.97  # The correlation from which two columns are one.
    most_told = 4  # Pairs.


class NO_SIGNAL:
    importance = Importance(0.9)
    most_r_squared = 0.02  # On held-out rows,
    most_auc_gain = 0.07  # or as an AUC above a half.
    most_strength = 0.15  # Of any real link.
    most_icc = 0.1  # Groups that differ more are a signal themselves.
    few_rows = 200  # With fewer, the lack of a signal shows little.


class LINK:
    importance_by_rank = tuple(
        Importance(base, per_size=0.15) for base in (0.7, 0.62, 0.5)
    )  # By the strength.
    least_strength = 0.15
    least_trend = 0.3  # The correlation with a panel's time.
    most_tried = 200  # Pairs.


class LEAK:
    importance = Importance(0.99)
    most_suspects = 40  # The columns most tied to the target, which are searched.
    most_told = 2  # Pieces of evidence.
    strong = 0.6  # A leak with this strength takes with it any column as strong,
    near_copy = 0.93  # that has this rank correlation with it,
    most_left = 0.5  # and of which it leaves at most this share of what the target leaves.


class LEAK_BY_FIT:
    least_share = 0.98  # Of the variance of the target's ranks,
    least_share_by_line = 0.985  # or of its own, if the ranks have
    least_share_with_line = 0.95  # this much,
    least_auc = 0.995  # or for two classes.
    exact = 0.99999  # From this share, it is the target on another scale.
    fewest_rows = 30  # With the target,
    fewest_in_class = 15  # and in each of two classes.
    least_strength = 0.3  # Below this the AUC is not even found.
    least_detail = 0.5  # The column's distinct values, as a share of the target's,
    ample_detail = 40  # or of this many.
    rival_ratio = 3  # A rival leaves at most this many times what a leak may,
    near_copy = 0.9  # and has less than this strength with it.


class LEAK_BY_CUT:
    least_strength = 0.3  # With the target.
    most_classes = 12
    values_per_class = 2  # Distinct values of the number.
    least_coverage = 0.5  # Of the number.
    fewest_rows = 30  # With both,
    fewest_in_class = 10  # and in the second largest class.
    most_tied = 0.02  # The share of rows at a value that two classes share, as rounding may make them.
    neighbours = 10  # The distinct values on each side of a cut, whose median spacing is found.
    widest_void = 8  # At the cut, in those spacings.
    most_paired = 12  # Numbers whose pairs are tried,
    tried_rows = 100  # first on this many rows of each class.
    fewest_for_pair = 25  # Rows in the second largest class.


class LEAK_BY_ONE_CLASS:
    fewest_rows = 20  # In each class.
    all_but = 0.99  # The share of one class's rows that have one value, or none.
    least_different = 0.6  # The share of the other class's rows that have another value,
    least_present = 0.1  # or that have a value at all.
    least_pair_r = 0.7  # Of two numbers that may be one within a class,
    most_pairs = 20  # of which this many are tried.
    exact = 1e-8  # The share of variance that a line leaves in that class,
    inexact = 1e-3  # and at least this in the other.
    fewest_expected = 15  # Such rows, were they as common in both classes.


class WHOLE_MULTIPLES:
    rows = 1000  # At least this many are searched, if there are as many.
    kept_share = 0.6  # Of them, that each step fits.
    steps = 8
    dependence = 1e-4  # A term with less of its variance to itself repeats the others.


class LEAK_BY_SUM:
    rows_per_part = 8  # That is tried.
    least_coverage = 0.9  # Of the target and of each part.
    tolerance = 1e-4  # In the target's sds.
    least_row_share = 0.7  # On which the sum holds,
    fewest_values = 25  # with this many distinct values of the target.


class LEAK_BY_PRODUCT:
    rows_per_factor = 5  # That is tried.
    least_coverage = 0.9  # Of the target and of each factor,
    most_zeros = 0.3  # and the share of its values that are 0.
    fewest_rows = 30  # In which all are positive,
    least_row_share = 0.5  # and as a share of the sample.
    rounding = 1e-3  # The share of the variance of the target's log that may be left.
    least_need = 30  # What each factor's log has to itself, as a multiple of that.


class LEAK_BY_MISSING_VALUES:
    least_phi = 0.87  # Between being missing and a two-valued target: about 75% of its variance.


class CONFOUNDED:
    importance = Importance(0.55, per_size=0.32)  # By the link's interest: see THIRD_COLUMN.
    least_link = 0.2  # Before the third column is held fixed, as if neither end were a flag.
    least_ses = 2.5  # The same, in standard errors.
    least_link_of_flag = 0.1  # For a gap between two groups of rows, which need only have a sign.
    most_kept = 0.4  # Of the slope.
    least_fall_ses = 1.5  # The slope falls by this many standard errors,
    noise_ses = 2  # to within this many of 0,
    small_share = 0.25  # or else to this share of itself,
    most_left = 0.2  # with at most this partial correlation.
    ses_over_stand_in = 4  # Of the third column given the link's own, if that could stand in for it.
    full_coverage = 0.9  # Of the third column. With less, a driver may only fill in where it is missing.
    most_kept_in_model = 0.5  # Of the slope, with all the drivers held fixed.


class REVERSAL:
    importance = Importance(0.7, per_size=0.25)  # By the link's interest: see THIRD_COLUMN.
    least_link = 0.1  # Before and after, as if neither end were a flag.
    least_ses = 3  # Once reversed,
    least_ses_given_best = 2.5  # or with the best predictor held fixed,
    least_ses_within_groups = 2  # or where the third column is the groups, which is one planned test.


class NONLINEAR:
    importance = Importance(0.66, per_size=0.5, full_size=0.4)  # By the gain of a curve over a line.
    least_bend = 0.05  # The share of a curve that a line misses, with the other drivers held fixed.
    least_error_saved = 0.015  # And the share of the squared error that the curve then saves.
    same_column = 0.98  # The rank correlation from which a second column's curve is the same.
    level_mean_importance = Importance(0.55)  # Of a link that leaves the mean level.
    most_findings = 3  # Of both sorts together.
    most_pairs = 12  # Without a target, the pairs that are tried,
    least_missed_strength = 0.08  # of those whose strength is this far above |r|.
    fewest_bins = 3  # That a curve needs.
    fewest_rows = 20  # In those bins.
    least_coverage = 0.25  # Of the column that is binned.
    least_gain = 0.03  # In the share of the target explained.
    least_gain_of_pair = 0.15  # The same, without a target.
    noise_sds = 4  # The gain is this many standard deviations above chance,
    least_relative_gain = 0.15  # and this share of what the curve explains,
    ample_gain = 0.05  # unless it is this large.
    monotone_share = 0.5  # Of the strength, which Spearman's rho reaches in a monotone link.
    level_mean_strength = 0.6  # A link this strong leaves the mean level,
    level_mean_share = 0.05  # if a curve explains less than this,
    level_mean_ties = 0.25  # and no one value has this share of the rows.
    steady_share = 0.7  # Of the means' range, which lies between the two ends of a steady curve.
    step_share = 0.8  # Of the whole rise, which a step makes within two bins,
    fewest_steps = 5  # of at least this many.
    fewest_for_bend = 3  # Steps between bins that show whether a curve steepens or levels off.


class SMALL_CURVE:
    most_rows = 60
    most_columns = 12  # Without a target, whose pairs are tried.
    fewest_values = 7  # Distinct ones, of each.
    least_gain = 0.005  # Of a parabola over a line, as a share of the variance.
    most_left = 0.6  # Of the line's error on rows that are left out.


class OUTLIERS:
    importance = Importance(0.6, per_size=0.5, full_size=0.6)  # By the change in a correlation.
    detached_importance = Importance(
        0.5, per_relevance=0.2, of_target=0.7
    )  # Of values that only stand apart.
    tail_importance = Importance(0.4, per_size=0.3, full_size=0.6)  # Where they are more than a handful,
    handful = 5  # which is this many rows, or the share below.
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
    fewest_in_clump = 4  # Rows that stand apart together,
    fewest_values = 30  # in a column of more distinct values than this,
    empty_iqrs_before_clump = 1  # need an empty stretch of only this many IQRs.
    most_end_values = 2000  # Distinct values that are looked at, from each end.
    tail = 0.05  # The quantile, at each end, that shows a long tail,
    long_tail = 0.2  # if it is longer than the other by this share of both.
    empty_iqrs = 1.5  # The width of the empty stretch before detached values, in IQRs,
    empty_share = 0.5  # and in distances of its near end from the median,
    empty_share_in_long_tail = 2  # or this many in a long tail.


class SKEWED:
    importance = Importance(0.3, of_target=0.7)
    modelled_importance = Importance(0.45)  # Of a target whose skew the model already allows for.
    least_of_target = 1  # Skewness.
    least_of_residuals = 0.5  # Skewness.
    least_of_feature = 1.5  # Skewness.
    least_ses = 4  # The same, in standard errors.
    most_distinct_ignored = 8  # A column with no more values than this is not judged.
    least_tail_ratio = 1.6  # Of the long side to the short one, from the median to each end's quantile.
    tail = 0.02  # That quantile,
    tail_rows = 5  # or the one with this many rows beyond it,
    most_tail = 0.1  # up to this.


class THIRD_COLUMN:
    most_findings = 2  # Of each kind, one for each third column.
    interest_of_category = 0.4  # A link's interest is its size, and this much more if it is a category's.
    lead_of_category = 2.5  # A category's link leads a finding as if it were this many times its size.
    full_size = 0.4  # A link is of no more interest for being larger.
    clear_ses = 2  # From 0, for a link to have a sign.
    chi2_per_level = 3  # More for a category, whose levels' means follow the noise.
    most_links = 30  # The features that are tried, or as many as make up
    tried_cells = 1_000_000  # this many cells,
    most_drivers = 4  # against this many drivers,
    most_strongest = 3  # and this many of the strongest columns.
    most_pairs = 15  # Without a target, the strongest correlations that are tried,
    most_for_pair = 2  # each against this many columns.
    least_coverage = 0.5  # Of a feature and of a third column.
    alpha_of_tie = 1e-3  # Of the link between those two.
    overlap_tail = 0.05  # A flag's two groups must overlap in a number, even without tails of this share.
    restating = 0.88  # The strength with the third column from which a link's going is no news,
    restating_discount = 0.8  # and counts for this much.
    most_leads = 3  # Changes that are tried for a finding's first sentence.
    most_quoted_share = 0.5  # Of a vanishing difference, that its quoted figures may keep.
    near_copy = 0.93  # With an end. Such a column is no confounder, unless all three are about as close:
    balanced_r = 0.85  # it has this correlation with both ends,
    exact_copy = 0.9995  # and under this with the nearer,
    balance = 0.25  # of which it leaves this share of what it leaves of the other,
    balance_of_copies = 0.03  # or this share, if it is a near copy of both.
