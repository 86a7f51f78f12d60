"""Whether some columns together tell the rows apart, and whether numbers look like years or a numbering."""

from collections.abc import Iterable

import numpy as np

from covary._data.column import Column
from covary._numeric.arrays import Integers
from covary._summaries.distribution import Distribution
from covary.analysis.structure import names
from covary.analysis.structure.dependence import is_bell_shaped
from covary.analysis.thresholds.structure import GROUPS, TIME


def combined_codes(columns: Iterable[Integers]) -> Integers:
    """One code for each combination, ordered by the first column and then the next. Missing is a value."""
    first, *rest = columns
    combined = first.astype(np.int64) + 1
    for index, codes in enumerate(rest):
        if index:  # Renumbered, so that many columns cannot overflow.
            combined = np.unique(combined, return_inverse=True)[1]
        combined = combined * (int(codes.max()) + 2) + codes + 1
    return combined


def count_distinct(codes: Integers) -> int:
    return 1 + int(np.count_nonzero(np.diff(np.sort(codes))))


def is_calendar_time(column: Column, distribution: Distribution) -> bool:
    """Dates, or years: by name, or as numbers in their range that mostly go up in one step."""
    if column.kind == "datetime":
        return True
    if column.labelled or not column.has_numbers:
        return False
    if names.is_year(column.name):
        return distribution.high <= TIME.last_year
    are_in_range = TIME.first_year <= distribution.low and distribution.high <= TIME.last_year
    return are_in_range and (names.is_time(column.name) or is_evenly_spaced(distribution))


def is_evenly_spaced(distribution: Distribution) -> bool:
    steps = np.diff(distribution.values)
    return (
        len(steps) > 1
        and np.isclose(steps, np.median(steps), rtol=TIME.step_tolerance).mean() >= TIME.even_share
    )


def is_numbered_in_blocks(column: Column, distribution: Distribution) -> bool:
    """Large numbers in runs with wide stretches between, as in 30001 to 30094 and then 32000 to 32003.

    A measurement's values would spread evenly, or heap on round numbers.
    """
    values = distribution.values
    if not distribution.whole or len(values) < GROUPS.fewest_unnamed or values[0] < GROUPS.least_block_number:
        return False
    in_runs = np.mean(np.diff(values) == 1)
    is_sparse = len(values) < GROUPS.most_block_filling * (values[-1] - values[0])
    is_heaped = np.average(values % 5 == 0, weights=distribution.counts) > GROUPS.most_round
    is_quantity = is_heaped or is_bell_shaped(distribution.counts) or names.is_amount(column.name)
    return bool(in_runs >= GROUPS.least_in_runs and is_sparse and not is_quantity)
