"""Tell a column that names its rows from a measurement that happens to be unique.

The values are asked first. A name decides only where they leave both readings open.
"""

import re
from functools import lru_cache
from itertools import takewhile

import numpy as np

from covary._data.column import EXACT_INTEGERS
from covary._data.kinds.facts import Bounds, NumberFacts
from covary._numeric.arrays import Vector

FEWEST_ROWS = 50
UNIQUE_SHARE = 0.95  # Below 1, because a few repeated rows do not make a key a measurement.

_KEY_WORDS = frozenset(
    {"id", "ids", "pid", "uid", "uuid", "guid", "sku", "isbn", "ssn", "mrn", "rowid", "rownames", "unnamed"}
)
_KEY_NOUNS = frozenset({"key", "code", "ref", "serial", "phone"})
"""These name a key only as the head of a name: 'area_code' is one, and 'lines_of_code' is not."""
_LABEL_NOUNS = frozenset({"zip", "zipcode", "postcode", "fips", "type", "category"})
_NUMBERING_WORDS = frozenset({"no", "nr", "num", "number"})
_PLURAL = re.compile(".+[^isu]s")
_PREPOSITIONS = frozenset({"of", "per", "in", "on", "by", "to", "for", "at", "with"})
_MEASURE_WORDS = frozenset(
    {"x", "y", "z", "t", "time", "timestamp", "ts", "epoch", "date", "year", "month", "week", "day", "hour"}
    | {"minute", "second", "period", "step", "age", "duration", "price", "cost", "amount", "income"}
    | {"salary", "revenue", "sale", "profit", "value", "total", "count", "population", "size", "byte", "area"}
    | {"weight", "height", "length", "distance", "depth", "dose", "score", "rank", "temperature", "balance"}
    | {"quantity", "volume", "cent", "usd", "eur", "gbp", "gdp", "view"}
    | {"temp", "speed", "pop", "pressure", "mass", "width", "wage", "rent", "spend", "mile", "km", "kg", "cm"}
    | {"wavelength", "frequency", "nm", "hz"}
)
_INDEX_NAMES = (("index",), ("index", "level"))  # The second is how pandas names an index that it saves.

_FIRST_YEAR, _LAST_YEAR = 1500, 2200
_FIRST_UNIX_TIME, _LAST_UNIX_TIME = 1e9, 2.2e9  # From 2001 to 2039.
_TICKS_A_SECOND = (1, 1e3, 1e6, 1e9)
_ROUND = 10
_LEAST_CODE = 1e5
_LEAST_RANDOM_CODE = 1e8
_FEWEST_CHANCE_REPEATS = 12  # Fewer could all be absent by luck.
_FEWER_THAN_CHANCE = 5  # An identifier has this many times fewer repeats than chance would give.
_TIGHT_RUN = 100  # The mean step is this many times the median.


@lru_cache(maxsize=1)  # The rules ask about one name several times running.
def words_of(name: str) -> tuple[str, ...]:
    return tuple([word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)])


def noun_phrase(name: str) -> tuple[str, ...]:
    """The words before any preposition. The last of them is the head: 'cause' in 'main_cause_of_death'."""
    words = words_of(name)
    return (*words[:1], *takewhile(lambda word: word not in _PREPOSITIONS, words[1:]))


def is_named_as_measure(name: str) -> bool:
    """By a word such as 'price', or as a count or a rate: 'lines_of_code', 'num_rooms', 'calls_per_day'."""
    words = words_of(name)
    phrase = noun_phrase(name)
    stems = {*phrase, *(word.removesuffix("s") for word in phrase)}
    has_plural_head = len(phrase) < len(words) and bool(_PLURAL.fullmatch(phrase[-1]))
    is_count = has_plural_head or "per" in words or (len(words) > 1 and words[0] in _NUMBERING_WORDS)
    return not is_named_as_key(name) and (is_count or not _MEASURE_WORDS.isdisjoint(stems))


def is_named_as_label(name: str) -> bool:
    return not (_LABEL_NOUNS | _KEY_NOUNS | _KEY_WORDS).isdisjoint(noun_phrase(name)[-1:])


def is_named_as_key(name: str) -> bool:
    phrase = noun_phrase(name)
    if not _KEY_WORDS.isdisjoint(phrase) or not _KEY_NOUNS.isdisjoint(phrase[-1:]):
        return True
    is_whole_name = phrase == words_of(name)  # 'order_no' is a key, and 'total_no_of_orders' is a count.
    return is_whole_name and len(phrase) > 1 and phrase[-1] in _NUMBERING_WORDS


def may_be_long_key(name: str, bounds: Bounds) -> bool:
    return bounds.ceiling > EXACT_INTEGERS and is_named_as_key(name)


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
    return is_named_as_key(name) or words_of(name) in _INDEX_NAMES or _values_identify(facts, distinct)


def is_by_name_alone(facts: NumberFacts) -> bool:
    """Of an identifier: whether its values could as well be a measurement's."""
    return not (_values_identify(facts, facts.distinct) or _comes_in_runs(facts.values))


def _values_identify(facts: NumberFacts, distinct: float) -> bool:
    """Whether whole numbers that are nearly all distinct show themselves to be a numbering or a code."""
    values = facts.values
    are_years = values[0] >= _FIRST_YEAR and values[-1] <= _LAST_YEAR
    if are_years or _is_sweep(values, distinct):
        return False
    return _is_numbered(values, facts.present, distinct) or _is_coded(values)


def _is_sweep(values: Vector, distinct: float) -> bool:
    """Every step from one round number to another, such as 400 to 700. A count of rows ends anywhere."""
    low = values[0]
    high = values[-1]
    return bool(low > 0 and low % _ROUND == 0 and high % _ROUND == 0 and distinct == high - low + 1)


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
    if low < _LEAST_CODE or high >= 10 * low or are_unix_times(low, high):
        return False

    if _comes_in_runs(values):
        return True

    interquartile = values[3 * len(values) // 4] - values[len(values) // 4]
    is_uniform = 0.4 < interquartile / (high - low) < 0.6
    return bool(low >= _LEAST_RANDOM_CODE and high - low > low and is_uniform)


def _comes_in_runs(values: Vector) -> bool:
    """As where a pupil's number is the school's followed by a count."""
    tenth = len(values) // 10
    steps = np.diff(values[tenth : len(values) - tenth])
    return bool(np.median(steps) < steps.mean() / _TIGHT_RUN)


def are_unix_times(low: float, high: float) -> bool:
    return any(
        low / ticks >= _FIRST_UNIX_TIME and high / ticks <= _LAST_UNIX_TIME for ticks in _TICKS_A_SECOND
    )
