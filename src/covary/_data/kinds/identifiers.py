"""Tell a column that names its rows from a measurement that happens to be unique."""

import re

import numpy as np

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


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]


def is_named_as_measure(name: str) -> bool:
    words = _words(name)
    stems = {*words, *(word.removesuffix("s") for word in words)}
    return not _is_named_as_key(words) and not _MEASURE_WORDS.isdisjoint(stems)


def is_named_as_label(name: str) -> bool:
    words = _words(name)
    return bool(words) and (words[-1] in _LABEL_WORDS or words[-1] in _KEY_WORDS)


def _is_named_as_key(words: list[str]) -> bool:
    return bool(words) and (
        not _KEY_WORDS.isdisjoint(words) or (len(words) > 1 and words[-1] in _NUMBERING_WORDS)
    )


def is_long_key(name: str, values: Vector, present: float) -> bool:
    """Floats cannot tell such keys from their neighbours, so their count of distinct values says nothing."""
    return present >= FEWEST_ROWS and values[-1] > 2**53 and _is_named_as_key(_words(name))


def is_numeric_identifier(name: str, values: Vector, present: float, distinct: float) -> bool:
    """Judge a column of whole numbers from its sorted distinct values, or from a sketch of them."""
    if present < FEWEST_ROWS or distinct < UNIQUE_SHARE * present or is_named_as_measure(name):
        return False
    low, high = values[0], values[-1]
    if low < 0:
        return False
    if _is_named_as_key(words := _words(name)) or words in (["index"], ["index", "level"]):
        return True  # The last is how pandas saves its index to Arrow and Parquet.
    if low >= 1500 and high <= 2200:
        return False  # Years.
    return _is_numbered(values, present, distinct) or (low >= 1e5 and high < 10 * low and _is_coded(values))


def _is_numbered(values: Vector, present: float, distinct: float) -> bool:
    """Measurements packed this closely would repeat by chance, so these were made to differ."""
    is_grid = values[-1] < 2**53 and np.gcd.reduce(np.diff(values).astype(np.int64)) > 1
    chance_repeats = present**2 / (2 * (values[-1] - values[0] + 1))
    return not is_grid and chance_repeats >= 12 and present - distinct <= chance_repeats / 5


def _is_coded(values: Vector) -> bool:
    """Long numbers of one size that come in tight runs, or that fill their range evenly."""
    if any(values[0] / scale >= 1e9 and values[-1] / scale <= 2.2e9 for scale in (1, 1e3, 1e6, 1e9)):
        return False  # Unix times.
    gaps = np.diff(values[len(values) // 10 : -(len(values) // 10) or None])
    if np.median(gaps) < gaps.mean() / 100:
        return True
    spread = values[-1] - values[0]
    middle_half = (values[3 * len(values) // 4] - values[len(values) // 4]) / spread
    return bool(values[0] >= 1e8 and spread > values[0] and 0.4 < middle_half < 0.6)
