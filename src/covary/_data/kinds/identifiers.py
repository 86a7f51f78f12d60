"""Tell a column that names its rows from a measurement that happens to be unique."""

import re
from functools import lru_cache

import numpy as np

from covary._data.column import EXACT_INTEGERS
from covary._data.kinds.facts import Bounds, NumberFacts
from covary._numeric.arrays import Vector

FEWEST_ROWS = 50
UNIQUE_SHARE = 0.95  # Below 1, because a few repeated rows do not make a key a measurement.

_KEY_WORDS = frozenset(
    {"id", "ids", "key", "code", "pid", "uid", "uuid", "guid", "ref", "serial", "sku", "isbn", "ssn", "mrn"}
    | {"phone", "rowid", "rownames", "unnamed"}
)
_LABEL_WORDS = frozenset({"zip", "zipcode", "postcode", "fips", "type", "category"})
_NUMBERING_WORDS = frozenset({"no", "nr", "num", "number"})
_MEASURE_WORDS = frozenset(
    {"x", "y", "z", "t", "time", "timestamp", "ts", "epoch", "date", "year", "month", "week", "day", "hour"}
    | {"minute", "second", "period", "step", "age", "duration", "price", "cost", "amount", "income"}
    | {"salary", "revenue", "sale", "profit", "value", "total", "count", "population", "size", "byte", "area"}
    | {"weight", "height", "length", "distance", "depth", "dose", "score", "rank", "temperature", "balance"}
    | {"quantity", "volume", "cent", "usd", "eur", "gbp", "gdp", "view", "of"}
    | {"temp", "speed", "pop", "pressure", "mass", "width", "wage", "rent", "spend", "mile", "km", "kg", "cm"}
)
_INDEX_NAMES = (("index",), ("index", "level"))  # The second is how pandas saves its index to Parquet.

_FIRST_YEAR, _LAST_YEAR = 1500, 2200
_FIRST_UNIX_TIME, _LAST_UNIX_TIME = 1e9, 2.2e9  # From 2001 to 2039.
_TICKS_A_SECOND = (1, 1e3, 1e6, 1e9)
_LEAST_CODE = 1e5
_LEAST_RANDOM_CODE = 1e8
_FEWEST_CHANCE_REPEATS = 12  # Fewer could all be absent by luck.
_FEWER_THAN_CHANCE = 5  # An identifier has this many times fewer repeats than chance would give.
_TIGHT_RUN = 100  # The mean step is this many times the median.


@lru_cache(maxsize=1)  # The rules ask about one name several times running.
def _words(name: str) -> tuple[str, ...]:
    return tuple([word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)])


def is_named_as_measure(name: str) -> bool:
    words = _words(name)
    stems = {*words, *(word.removesuffix("s") for word in words)}
    return not _is_named_as_key(name) and not _MEASURE_WORDS.isdisjoint(stems)


def is_named_as_label(name: str) -> bool:
    words = _words(name)
    return bool(words) and (words[-1] in _LABEL_WORDS or words[-1] in _KEY_WORDS)


def _is_named_as_key(name: str) -> bool:
    words = _words(name)
    return not _KEY_WORDS.isdisjoint(words) or (len(words) > 1 and words[-1] in _NUMBERING_WORDS)


def may_be_long_key(name: str, bounds: Bounds) -> bool:
    return bounds.ceiling > EXACT_INTEGERS and _is_named_as_key(name)


def is_long_key(facts: NumberFacts) -> bool:
    """Floats cannot tell such keys from their neighbours, so their count of distinct values says nothing."""
    return facts.present >= FEWEST_ROWS and facts.values[-1] > EXACT_INTEGERS


def may_be_numeric_identifier(name: str, bounds: Bounds) -> bool:
    return not (bounds.has_fraction or bounds.low < 0 or bounds.repeats_often or is_named_as_measure(name))


def is_numeric_identifier(name: str, facts: NumberFacts) -> bool:
    """Judge a column that `may_be_numeric_identifier`."""
    if facts.count_distinct is None:
        return _identifies(name, facts, facts.distinct)

    # The verdict can turn on a few repeats, which an estimate cannot see.
    fewest = facts.distinct * (1 - facts.distinct_error)
    most = min(facts.distinct * (1 + facts.distinct_error), facts.present)
    verdict = _identifies(name, facts, fewest)
    if verdict == _identifies(name, facts, most):
        return verdict
    return _identifies(name, facts, facts.count_distinct())


def _identifies(name: str, facts: NumberFacts, distinct: float) -> bool:
    if facts.present < FEWEST_ROWS or distinct < UNIQUE_SHARE * facts.present:
        return False
    if _is_named_as_key(name) or _words(name) in _INDEX_NAMES:
        return True
    if facts.values[0] >= _FIRST_YEAR and facts.values[-1] <= _LAST_YEAR:
        return False
    return _is_numbered(facts.values, facts.present, distinct) or _is_coded(facts.values)


def _is_numbered(values: Vector, present: float, distinct: float) -> bool:
    """Measurements packed this closely would repeat by chance (the birthday problem), and these do not."""
    is_grid = values[-1] < EXACT_INTEGERS and np.gcd.reduce(np.diff(values).astype(np.int64)) > 1
    chance_repeats = present**2 / (2 * (values[-1] - values[0] + 1))
    if is_grid or chance_repeats < _FEWEST_CHANCE_REPEATS:
        return False
    return bool(present - distinct <= chance_repeats / _FEWER_THAN_CHANCE)


def _is_coded(values: Vector) -> bool:
    """Long numbers of one size that come in tight runs, or that fill their range evenly."""
    low, high = values[0], values[-1]
    if low < _LEAST_CODE or high >= 10 * low or _are_unix_times(low, high):
        return False

    tenth = len(values) // 10
    steps = np.diff(values[tenth : len(values) - tenth])
    if np.median(steps) < steps.mean() / _TIGHT_RUN:
        return True

    interquartile = values[3 * len(values) // 4] - values[len(values) // 4]
    is_uniform = 0.4 < interquartile / (high - low) < 0.6
    return bool(low >= _LEAST_RANDOM_CODE and high - low > low and is_uniform)


def _are_unix_times(low: float, high: float) -> bool:
    return any(
        low / ticks >= _FIRST_UNIX_TIME and high / ticks <= _LAST_UNIX_TIME for ticks in _TICKS_A_SECOND
    )
