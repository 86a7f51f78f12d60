"""Columns that say the same thing, missing values, and how the table is laid out."""

from covary.analysis.importance import Importance


class REDUNDANT:
    importance = Importance(0.56, per_size=0.1, per_relevance=0.1)  # By the highest correlation.
    most_told = 3  # Groups in one finding.
    fewest_sharing = 3  # Categories that have a level on the very same rows,
    most_levels = 12  # among those with at most this many.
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
    importance = Importance(0.72)
    most_told = 3  # Equations.


class COMPOSITION:
    importance = Importance(0.72)


class ILL_CONDITIONED:
    importance = Importance(0.58, per_size=0.2, per_relevance=0.1)  # More if the classes are separated.
    inflation = 20  # A variance inflation factor that no close pair accounts for.
    fewest_columns = 3  # In the dependency. Two are `redundant`.
    most_tried = 3  # Dependencies that are looked at.
    rows_per_column = 5  # In the sample.
    exact = 1e-14  # A column with less of its variance left is exactly dependent, and is set aside.


class MISSINGNESS:
    importance = Importance(0.45, per_size=0.25, full_size=1, of_target=0.74)  # By 4p(1 − p), for a share p.
    least_of_target = 0.05  # The share of the target that is told, even if nothing predicts where.
    together_importance = Importance(0.3, of_target=0.7)  # Of columns that are only missing together.
    whole_phi = 0.95  # One column accounts for them so well that no other is named.
    most_findings = 5  # Those that are leaks among them.


class ROW_LOSS:
    importance = Importance(0.58, per_size=0.2)  # By the share of rows lost. The bar is `regress`'s own.
    least_missing_share = 0.5  # Of the rows that it may lose. With fewer missing values, none are counted.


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


class EQUATIONS:
    most = 12  # That are kept.
    exact = 1e-10  # The share of a column's variance that an exact equation leaves,
    rounded = 0.01  # and one that holds up to rounding.
    spare_rows = 10  # Complete rows, beyond one for each member.
    rows_per_coefficient = 10  # Distinct ones, for an equation that holds only up to rounding.
    most_widened = 5  # Near equations that are tried again with the later columns too.
    rows_per_column = 1.5  # Complete rows for each column that is searched, besides those.
    rounding_steps = 0.55  # Each value may be off by half a step of its rounding, and a little more.
    most_slack_sds = 0.2  # In all, that is at most this many of the subject's sds.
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
