"""The rules that give each column its kind. Every engine supplies the facts and shares these rules."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias, get_args

from covary._data.column import Column, Kind, Level, Storage
from covary._data.kinds import identifiers
from covary._data.stores.base import whole_if_possible
from covary._numeric.arrays import Vector
from covary.errors import CovaryError, check_choice, suggestion
from covary.messages import listed

Declared: TypeAlias = str | Sequence[Level]
Kinds: TypeAlias = Mapping[str, Declared]

MOST_COUNTS = 100
"""Whole numbers with more distinct values than this are continuous."""
MOST_STEPS = 10
"""The same for other numbers."""

EXACT_INTEGERS = 2**53

_DECLARABLE = (*get_args(Kind), "numeric", "asymmetric")
_CATEGORIES = ("binary", "nominal", "ordinal", "asymmetric")
POSITIVE_WORDS = frozenset({"1", "true", "yes"})


@dataclass(frozen=True)
class NumberFacts:
    present: float
    distinct: float
    whole: bool
    values: Vector
    """The sorted distinct values, or a sketch of them that includes the least and the greatest."""


@dataclass(frozen=True)
class LabelFacts:
    present: float
    distinct: float
    examples: Sequence[Level]
    levels: Callable[[], Iterable[Level]]
    """Lists the distinct values. It is not called for identifiers and free text."""
    is_estimate: bool = False
    """Whether `distinct` comes from a sketch."""


def check_declared(name: str, declared: Declared, storage: Storage) -> None:
    if not isinstance(declared, str):
        if not isinstance(declared, list | tuple | range) or len(set(declared)) != len(declared):
            raise CovaryError(f"The kind of {name!r} must be a word, or a list that names each level once.")
        return
    check_choice("kinds", declared, _DECLARABLE, key=name)
    if storage == "text" and declared in ("numeric", "discrete", "continuous", "datetime"):
        raise CovaryError(f"Column {name!r} holds text, so it cannot be {declared}. Convert its type first.")
    if declared == "datetime" and storage != "datetime":
        raise CovaryError(f"Column {name!r} holds numbers, not dates. Convert it to a date type first.")


def goes_by_label(storage: Storage, declared: Declared | None) -> bool:
    return storage == "text" or (
        declared is not None and (not isinstance(declared, str) or declared in _CATEGORIES)
    )


def unit_for(magnitude: float) -> float:
    """A power of two that keeps fourth powers of such values from overflowing or vanishing."""
    if magnitude == 0 or 1e-30 < magnitude < 1e30 or not math.isfinite(magnitude):
        return 1.0
    return math.ldexp(1.0, min(max(math.frexp(magnitude)[1], -1000), 1000))


def number_column(
    name: str, storage: Storage, facts: NumberFacts, declared: Any, may_identify: bool
) -> Column:
    values = facts.values
    unit = unit_for(max(-values[0], values[-1])) if len(values) else 1.0
    if storage == "integer" and _is_blurred(values):
        if declared is None:
            return Column(name, "identifier", storage)
        raise CovaryError(
            f"Column {name!r} holds whole numbers that differ only in digits that a float cannot keep. "
            f"Subtract a common offset first, or use kinds={{{name!r}: 'nominal'}}."
        )
    if declared not in (None, "numeric"):
        return Column(name, declared, storage, unit=unit)
    if (
        may_identify
        and declared is None
        and storage == "integer"
        and identifiers.is_long_key(name, values, facts.present)
    ):
        return Column(name, "identifier", storage, unit=unit)
    if facts.distinct <= 1 or (facts.distinct == 2 and storage != "datetime" and declared is None):
        levels = [
            bool(value) if storage == "boolean" else whole_if_possible(value) for value in values.tolist()
        ]
        return Column(
            name, "binary" if len(levels) == 2 else "constant", storage, in_order(levels), unit=unit
        )
    if storage == "datetime":
        return Column(name, "datetime", storage)
    may_identify = may_identify and declared is None and facts.whole
    if may_identify and identifiers.is_numeric_identifier(name, values, facts.present, facts.distinct):
        return Column(name, "identifier", storage, unit=unit)
    return Column(name, "discrete" if _is_discrete(facts) else "continuous", storage, unit=unit)


def _is_blurred(values: Vector) -> bool:
    """Past 2^53 floats skip integers, which matters unless the values span far more than a skip."""
    size = max(-values[0], values[-1]) if len(values) else 0
    return bool(size >= EXACT_INTEGERS and values[-1] - values[0] < 2**20 * math.ulp(size))


def _is_discrete(facts: NumberFacts) -> bool:
    if not facts.whole:
        return facts.distinct <= MOST_STEPS and facts.present >= 10 * facts.distinct
    repeats = facts.present >= 4 * facts.distinct
    return facts.distinct <= MOST_COUNTS and (repeats or facts.values[-1] <= facts.values[0] + MOST_COUNTS)


def label_column(
    name: str,
    storage: Storage,
    facts: LabelFacts,
    declared: Any,
    order: tuple[Level, ...],
    may_identify: bool,
) -> Column:
    if isinstance(declared, list | tuple | range):
        return Column(name, "ordinal", storage, _declared_order(name, facts, tuple(declared)), labelled=True)
    kind = declared or _label_kind(facts, bool(order), may_identify)
    if kind in ("identifier", "text"):
        return Column(name, kind, storage)
    if kind == "ordinal" and storage == "text" and facts.distinct > 2 and not order:
        raise CovaryError(
            f"The order of {name!r} is not known. List its levels from low to high, "
            f"as in kinds={{{name!r}: {sorted(facts.levels(), key=str)[:4]}}}."
        )
    levels = order if order and kind == "ordinal" else in_order(facts.levels())
    if kind not in ("binary", "asymmetric"):
        return Column(name, kind, storage, levels, labelled=True)
    if len(levels) > 2:
        raise CovaryError(f"Column {name!r} cannot be {kind}: it holds {listed(levels, 4)}. Use 'nominal'.")
    if len(levels) < 2 and set(levels) <= {0, 1}:
        levels = (False, True) if storage == "boolean" else (0, 1)
    actual: Kind = "binary" if len(levels) == 2 else "constant"
    return Column(name, actual, storage, levels, labelled=True, asymmetric=kind == "asymmetric")


def _label_kind(facts: LabelFacts, ordered: bool, may_identify: bool) -> Kind:
    if facts.distinct <= 1:
        return "constant"
    if ordered:
        return "ordinal"
    if facts.distinct == 2:
        return "binary"
    share, is_long = facts.distinct / facts.present, facts.present >= identifiers.FEWEST_ROWS
    if share > 0.5 and facts.examples:
        words = sum(len(str(example).split()) for example in facts.examples) / len(facts.examples)
        if words >= (4 if is_long else 8):
            return "text"
    return "identifier" if may_identify and is_long and share >= identifiers.UNIQUE_SHARE else "nominal"


def _declared_order(name: str, facts: LabelFacts, order: tuple[Level, ...]) -> tuple[Level, ...]:
    if unlisted := set(facts.levels()).difference(order):
        raise CovaryError(
            f"Column {name!r} holds {listed(sorted(unlisted, key=str))}, which its order in kinds= lacks. "
            "List every level."
        )
    return order


def in_order(labels: Iterable[Any]) -> tuple[Level, ...]:
    """Sorted levels. Of two, a 1, a true or a yes goes last, as the positive one."""
    try:
        levels = sorted(labels := list(labels))
    except TypeError:
        levels = sorted(labels, key=str)
    if len(levels) == 2:
        levels.sort(key=lambda level: str(level).casefold() in POSITIVE_WORDS)
    return tuple(levels)


def with_positive(column: Column, positive: Level) -> Column:
    """The same two-level column, with the chosen level counting as 1."""
    if len(column.levels) != 2:
        raise CovaryError(f"positive= needs a column of two values, and {column.name!r} is {column.kind}.")
    # The command line can only give text.
    chosen = [level for level in column.levels if level == positive or str(level) == positive]
    if not chosen:
        raise CovaryError(
            f"Column {column.name!r} has no level {positive!r}. {suggestion(positive, column.levels)}"
        )
    levels = sorted(column.levels, key=lambda level: level == chosen[0])
    return replace(column, kind="binary", levels=tuple(levels), labelled=True, unit=1.0)
