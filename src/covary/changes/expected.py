"""Columns that are meant to differ from one table to the next: clocks, counters and keys."""

import re
from collections.abc import Collection

import numpy as np

from covary._data.column import Column, Level
from covary._data.kinds import identifiers
from covary._summaries.distribution import Distribution

IDENTIFIER = "an identifier"
CLOCK = "a date or a count that merely advances"

_CALENDAR_WORDS = frozenset(
    {"date", "datetime", "timestamp", "year", "yr", "quarter", "month", "week", "day", "period"}
)
_SEQUENCE_WORDS = _CALENDAR_WORDS | {"time", "t", "ts", "batch", "wave", "index", "row"}
_DATE = re.compile(r"(19|20)\d\d([-/.]\d\d?\b|[- ]?[QWM]\d)|\d\d?[-/.]\d\d?[-/.](19|20)?\d\d\b")
_LONGEST_CYCLE = 366
_MOST_PERIODS = 3
"""A table of a month or a quarter names no more periods than this."""
_MOST_STRETCH = 5
"""A later stretch of time that is so much longer may be a duration in a new unit."""
_FEWEST_KEYS = 50
_LEAST_TURNOVER = 0.1
"""Of the new table's distinct keys, the share that the old one lacks."""


def is_calendar(column: Column) -> bool:
    """Whether it holds dates, or is named as a part of one and as nothing else."""
    words = identifiers.words_of(column.name)
    return column.storage == "datetime" or (bool(words) and _CALENDAR_WORDS.issuperset(words))


def why_numbers_advance(column: Column, old: Distribution, new: Distribution) -> str:
    """The reason to set a column of numbers aside, or nothing."""
    if identifiers.is_named_as_key(column.name) and _is_turning_over(old.values, new.values):
        return IDENTIFIER
    if column.storage == "datetime":
        return CLOCK if new.quantiles([0.5])[0] >= old.quantiles([0.5])[0] else ""

    if is_calendar(column) and old.whole and new.whole:
        # A month or a day starts again, so any other window nearby counts as a later one.
        moved = max(abs(new.low - old.low), abs(new.high - old.high))
        if 0 < moved <= _LONGEST_CYCLE:
            return CLOCK

    is_later = new.low >= old.high and new.high > old.high
    is_unix_time = identifiers.are_unix_times(old.low, new.high)
    words = identifiers.words_of(column.name)
    is_named_so = not _SEQUENCE_WORDS.isdisjoint(words) and "per" not in words
    is_sequence = is_unix_time or is_named_so or _is_counter(old)
    is_stretched = new.high - new.low > _MOST_STRETCH * (old.high - old.low) > 0
    is_in_new_unit = is_stretched and not (is_unix_time or _is_counter(new))
    return CLOCK if is_later and is_sequence and not is_in_new_unit else ""


def why_levels_turn_over(before: Column, after: Column, is_personal: bool) -> str:
    """The reason to set a category aside, or nothing."""
    if before.levels == after.levels:
        return ""
    if all(_DATE.match(str(level)) for level in (*before.levels, *after.levels)):
        return CLOCK

    is_period = not _CALENDAR_WORDS.isdisjoint(identifiers.words_of(before.name))
    if is_period and len(after.levels) <= _MOST_PERIODS and set(before.levels).isdisjoint(after.levels):
        return CLOCK
    is_key = is_personal or identifiers.is_named_as_key(before.name)
    return IDENTIFIER if is_key and _is_turning_over(before.levels, after.levels) else ""


def _is_turning_over(old: Collection[Level], new: Collection[Level]) -> bool:
    """Of a key that repeats, such as a customer's: whether each table has others."""
    return len(old) >= _FEWEST_KEYS and len(set(new).difference(old)) >= _LEAST_TURNOVER * len(new)


def _is_counter(distribution: Distribution) -> bool:
    """Whether each value comes once, at even steps."""
    if not distribution.whole or distribution.counts.max() > 1 or len(distribution.values) < 2:
        return False
    return bool(np.ptp(np.diff(distribution.values)) == 0)
