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
    zero_share = 0.5  # A zero: the rest's IQR is under this share of where they start.
    code_steps = 1.5  # A usual code: its distance in steps,
    code_iqrs = 0.5  # and in IQRs,
    rare_code_spans = 0.5  # and in spans, if it has few rows.
    far_code_spans = 2  # This many spans are enough on their own.
    flag_steps = 5  # The distance in steps, where only two values are left.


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
