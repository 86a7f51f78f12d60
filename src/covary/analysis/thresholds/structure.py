"""What kind of table it is: its groups, time, weights, codes and disguised missing values."""

from covary.analysis.importance import Importance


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
    zero_iqrs = 0.75  # A zero: its distance from the nearest value, in the rest's IQRs,
    zero_start_iqrs = 1.5  # and from where they start once trimmed.
    zero_share = 0.2  # The nearest value is at least this share of the near quartile,
    most_heaped = 0.2  # and no one value has this share of the rest, as a usual price does.
    code_steps = 1.5  # A usual code: its distance in steps,
    code_iqrs = 0.5  # and in IQRs,
    rare_code_spans = 0.5  # and in spans, if it has few rows.
    far_code_spans = 2  # This many spans are enough on their own.
    flag_steps = 5  # The distance in steps, where only two values are left.
    most_read_share = 0.5  # Of the rows. A code on more is left as it is.
    fewest_top_coded = 20  # Rows that show a highest code to mean "this or more":
    high_share = 0.05  # their target goes beyond that of this top share of the other rows,
    link_ses = 4  # which lies this many standard errors from the rest.
    shared_zeros = 0.7  # The share of rows with an impossible 0 on which another column is 0 too,
    fewest_for_zero = 20  # if it has this many distinct values.
    fewest_dates = 5  # Distinct ones, that show their span.
    date_spans = 0.5  # A placeholder lies this many of the other dates' spans from them,
    least_days = 3650  # and this many days.
    mark_importance = Importance(0.66)  # Of a level such as '?',
    most_levels = 200  # in a category of up to this many.


class MISTYPED:
    importance = Importance(0.45, per_size=0.3)  # More for numbers than for dates.
    most_cells = 1000  # About this many of a column are read,
    fewest_values = 8  # of which this many are distinct,
    least_share = 0.95  # and this share of those are numbers, or dates.


class CODED:
    importance = Importance(0.62, per_relevance=0.4, of_target=0.8)
    rows_per_code = 10  # On average,
    rows_per_named_code = 4  # or this many if the name says so.
    fewest_codes = 3  # That can show a zigzag.
    most_codes = 60  # That are searched for one,
    most_scattered = 25  # or this many, if they skip most numbers.
    fewest_for_peak = 6  # Values that show the shape of a measurement, unless they start at 0.
    mostly_zero = 0.6  # With this share of zeros it is an amount.
    count_tail = 0.35  # A count thins out until the root of its frequency is under this share of the peak's.
    most_tried = 30  # The first columns, among which partners are sought.
    most_partners = 3  # The closest,
    fewest_zigzags = 2  # of which this many must zigzag, unless the target does.
    least_icc = 0.03  # Of a partner, by the codes,
    alpha = 1e-4  # and its p-value.
    fewest_rows = 8  # That a code needs for its mean to count.
    least_roughness = 0.35  # Of a zigzag. Labels give about 1, and a smooth curve about 0.
    least_roughness_of_one_turn = 0.9  # Among a few codes, one turn is enough if it is this sharp.
    smooth_icc = 0.5  # One smooth partner above this shows that the numbers are a quantity.
    trend_alpha = 0.02  # So does a trend in its means.


class WEIGHTS:
    count_importance = Importance(0.96)
    survey_importance = Importance(0.8)
    most_factors = 10  # Of a table of counts.
    least_filled = 0.1  # The share of its cells that have a row, if the column is named as a count.
    least_count_spread = 0.5  # The coefficient of variation of one that is not.
    fewest_surveyed = 100  # Rows of a survey,
    fewest_values = 3  # and distinct weights.
    mean_tolerance = 0.03  # Of weights that were scaled to a mean of 1.
    fewest_cells = 20  # Distinct weights,
    rows_per_cell = 5  # with this many rows each,
    most_even_steps = 0.2  # of which under this share lie one common step apart,
    step_tolerance = 0.1  # to within this share of it.
    least_quartile_ratio = 1.8  # Of other weights. Adults' bodies have about 1.3.
    vast_quartile_ratio = 5
    most_correlation = 0.25  # Of their ranks with any measurement's,
    most_correlation_if_named = 0.6  # or this, if the name, the mean or a vast spread speaks for them.


class TIME:
    drift_importance = Importance(0.95)
    serial_importance = Importance(0.62)  # Of a series that does not drift.
    first_year = 1600
    last_year = 2100
    step_tolerance = 0.1  # Steps within this share of the median step are even,
    even_share = 0.8  # and this share of them must be.
    most_tried = 8  # Orders in time.
    least_distinct = 0.9  # The share of the rows that have a time of their own.
    least_filled = 0.6  # The share of the months of all the years that have a row.
    fewest_steps = 8  # Of a series,
    fewest_undated = 30  # or this many, where only the order of the rows shows it.
    least_serial = 0.3  # The serial correlation of a series,
    serial_ses = 3  # and in standard errors.
    drifting = 0.7  # That of one that trends or wanders.
    long_walk = 0.9  # That of a random walk,
    walk_rows = 20  # or in a short one, 1 less this over its length.
    far_lag = 4  # Over this many steps, a random walk moves about twice as far as in one,
    least_growth = 1.3  # and at least this many times.
    least_each_way = 0.03  # The share of its steps that go up, and that go down.
    least_rebound = 0.25  # Steps with a serial correlation below minus this are noise about a sorted column.
    least_walking = 1 / 3  # The share of the measurements that are walks.
    most_runs = 0.3  # A category that changes on fewer of the rows shows the table to be sorted by it.
    pictured_stretches = 16


class GROUPS:
    importance = Importance(0.5, per_size=0.46)  # By the share of the rows' worth that is lost.
    fewest = 8  # Groups,
    fewest_named = 5  # or this many of equal size, if the column is named as a unit,
    fewest_unnamed = 12  # or this many, on the evidence of the values alone.
    small_size = 7  # Named groups of one size, below this, need not be shown to be alike.
    fewest_large = 15  # With fewer groups,
    large_size = 30  # of this many rows on average, it is an ordinary category.
    fewest_worth = 4.5  # Groups of equal size that they are worth.
    least_size = 1.4  # Rows in a group, on average.
    least_unnamed_size = 1.8  # Or this, where only the values speak.
    least_coverage = 0.8  # Of the groups, and of a panel's periods.
    alpha = 1e-3  # Of the test that the groups differ,
    least_icc = 0.02  # the intraclass correlation,
    least_design_effect = 1.15  # and what it costs.
    lax_alpha = 0.1  # For named groups that other columns describe.
    fewest_chance_repeats = 8  # Of a group and a period, that chance would give and a panel lacks.
    most_repeats = 0.02  # The share of those that a panel may have.
    equal_share = 0.7  # Of the groups, that have the usual size if they are equal.
    most_labels_read = 200
    numbering_share = 0.5  # Of the whole numbers in its range, that a numbering uses.
    least_block_number = 100  # Numbers in blocks start above this,
    least_in_runs = 0.25  # have this share next to another,
    most_block_filling = 0.05  # use under this share of their range,
    most_round = 0.4  # and at most this share of their rows are multiples of 5.
    least_roughness = 0.6  # Of the target's means along such numbers,
    least_named_roughness = 0.3  # or this, if anything else speaks for them.
    smooth_sizes = 0.5  # The serial correlation of the frequencies of a measurement's values.
    most_as_category = 100  # Groups that would have been a feature, and so are absorbed if they can be.
    least_size_for_classes = 20  # Smaller groups are not absorbed for two classes: many have only one.


class CENSORED:
    event_importance = Importance(0.96)
    pair_importance = Importance(0.85)  # Where the target is not the time.
    fewest_times = 12  # Distinct values of a follow-up time.
    fewest_rows = 10  # That ended, and that did not, for the values to tell which is which.
    at_end = 0.8  # The share of the waiting rows that have the longest time,
    ended_at_end = 0.1  # and the most of the others.
    in_step = 0.8  # Or the correlation of a waiting row's time with how early it started,
    out_of_step = 0.7  # and the most for the others.
    least_link = 0.15  # Between ending and a short time, where the target is not the time.
    late_share = 0.1  # Where the target is not named as a time, the longest times
    late_waiting = 0.9  # must nearly all be waiting,
    least_skewness = 1  # and the rest must mostly end early.
    least_same = 0.2  # The share of the rows in which the time to an earlier event is the target,
    most_later = 0.01  # and in which it is longer.
    least_ending_link = 0.7  # Of its flag, with its being shorter.
    most_endings = 4  # Values of a column that says how a time stopped.


class PILES:
    importance = Importance(0.45, of_target=0.84)
    fewest_values = 30  # Distinct ones.
    fewest_rows = 10  # At the end value,
    least_share = 0.004  # and as a share of the target's,
    least_feature_share = 0.02  # or of a feature's.
    whole_shares = (1, 100)  # No cap of a feature.
    neighbours = 10  # The nearest values,
    least_ratio = 5  # each of which it outnumbers this many times.
    feature_margin = 1.5  # A feature's cap outnumbers every other value this many times.


class COUNTS:
    fewest_values = 6  # Distinct ones.
    most_third_value = 3  # Counts start 0, 1, 2, or nearly.
    least_skewness = 0.7
    least_poisson_skewness = 0.25  # Or this, if the variance is
    least_dispersion = 0.8  # this share of the mean.
    tail_share = 0.1  # The largest count is at most this share as common as the commonest.
    overdispersed = 2  # Pearson's statistic for each row.
    most_grades = 12  # An ordered target with more classes counts by their positions.


class EXPOSURE:
    importance = Importance(0.93)
    fewest_rows = 8
    least_log_sd = 0.3  # Of the size. If it varies less, the count says as much as the rate.
    tolerance = 0.35  # Of the elasticity, from 1.
    least_ses = 3  # The elasticity in standard errors.
    least_explained = 0.15  # The share of the deviance that proportion explains.
    most_strata = 12  # Levels of a column that is held fixed, as age can hide a proportion,
    most_held = 6  # and the most such columns that are tried.
    most_rate = 1  # Events for each unit of a size that is a count too.
    unnamed_tolerance = 0.15  # Where only the values speak: the elasticity,
    least_unnamed_explained = 0.4  # and the share explained.
    least_if_named = 0.3  # The elasticity of a column that is named as an exposure,
    most_if_named = 2  # and its most.
    round_step = 5  # Multiples of this
    most_round = 0.6  # are at most this share of the counts above 0.


class LINKS:
    shapes = 3  # A number is tested along a line, a bend and a wave,
    share_of_line = 2 / 3  # with this share of the false alarms spent on the line,
    most_shaped = 100  # unless there are more columns than this.
    pools = 6  # A category's levels are dealt into this many.
    least_design_effect = 1.1  # Below this, the usual test stands.
    fewest_effective = 30  # Independent rows that drifting series must be worth, for their levels to count.


class DUPLICATE_ROWS:
    importance = Importance(0.4, per_size=9, full_size=0.05)  # By the share of rows that repeat.
    chance_margin = 3  # Times the repeats expected by chance, for links that the estimate misses.
    alpha = 1e-3  # Of Poisson's test against that.
    whole_share = 0.5  # If more of them repeat their identifiers too, only those are counted.
    most_missing = (
        0.25  # A row that lacks this share of the columns, beyond the fullest row, is not compared.
    )
    most_weighed = 4  # The finest columns, whose values show how usual a row is.
    usual = 0.8  # Repeats are chance's if they lie above this quantile of that,
    least_usual_share = 0.75  # or this share of them do.
    fine = 0.005  # Two rows agree in a fine column with at most this chance. If there is none,
    most_copies = 3  # copied rows have at most this many repeats each,
    near_miss_share = 0.5  # and this many near misses.
