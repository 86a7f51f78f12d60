"""The rules that give a column of labels its kind, and any column its unit and the order of its levels."""

import math
import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, cast

import numpy as np

from covary._data.column import Column, Kind, Level, Storage
from covary._data.kinds import identifiers
from covary._data.kinds.declared import Declared
from covary._data.kinds.facts import LabelFacts
from covary._numeric.arrays import Array, Mask
from covary.errors import CovaryError, distrusts_first_rows, suggestion
from covary.messages import Cell, Option

POSITIVE_WORDS = frozenset({"1", "true", "yes"})

_DIGITS = re.compile("-?[0-9]{1,40}")
_MOST_UNCHECKED_SQUARES = 1e120
_FEWEST_WORDS = 4
_FEWEST_WORDS_IN_SHORT_TABLE = 8


def unit_for(magnitude: float) -> float:
    """A power of two that keeps fourth powers of such values from overflowing or vanishing."""
    if magnitude == 0 or is_ordinary(magnitude) or not math.isfinite(magnitude):
        return 1.0
    _, exponent = math.frexp(magnitude)
    return math.ldexp(1.0, min(max(exponent, -1000), 1000))  # So that its reciprocal is a float too.


def is_ordinary(magnitude: float) -> bool:
    """Whether values of this size need no unit."""
    return 1e-30 < magnitude < 1e30


def overflows(squares: Array) -> Mask:
    """Which sums of squares are too large. If units came from the first rows, fourth powers must fit too."""
    limit = math.inf if distrusts_first_rows.get() else _MOST_UNCHECKED_SQUARES
    return ~(np.abs(squares) < limit)


def label_column(
    name: str,
    storage: Storage,
    facts: LabelFacts,
    declared: Declared | None,
    order: tuple[Level, ...],
    may_identify: bool,
) -> Column:
    """The column with the kind and levels that all its labels give. `order` is its library's, if any."""
    if declared is not None and not isinstance(declared, str):
        _check_all_listed(name, facts, declared)
        return Column(name, "ordinal", storage, tuple(declared), labelled=True)

    kind = declared or kind_by_count(facts.distinct, bool(order)) or _unordered_kind(facts, may_identify)
    if kind in ("identifier", "text"):
        return Column(name, cast(Kind, kind), storage)
    if kind == "ordinal" and storage == "text" and facts.distinct > 2 and not order:
        raise CovaryError(
            "The order of {column!r} is not known. List its levels from low to high, as in {remedy}.",
            code="unknown_order",
            column=name,
            remedy=Option("kinds", {name: sorted(facts.levels(), key=str)[:4]}),
        )

    levels = order if order and kind == "ordinal" else in_order(facts.levels(), order)
    if kind in ("binary", "asymmetric"):
        return _binary_column(name, storage, levels, kind)
    return Column(name, cast(Kind, kind), storage, levels, labelled=True)


def kind_by_count(distinct: float, is_ordered: bool) -> Kind | None:
    """The kind of labels that can count as numbers, or else None, which no further label can change."""
    if distinct <= 1:
        return "constant"
    if is_ordered:
        return "ordinal"
    return "binary" if distinct == 2 else None


def _unordered_kind(facts: LabelFacts, may_identify: bool) -> Kind:
    # With too many levels to hold it is a key, so it gets the kind that a unique column would.
    unique_share = 1.0 if facts.is_estimate else facts.distinct / facts.present
    is_long = facts.present >= identifiers.FEWEST_ROWS

    fewest_words = _FEWEST_WORDS if is_long else _FEWEST_WORDS_IN_SHORT_TABLE
    if unique_share > 0.5 and _averages_words(facts, fewest_words):
        return "text"
    is_unique = is_long and unique_share >= identifiers.UNIQUE_SHARE
    return "identifier" if may_identify and is_unique else "nominal"


def _averages_words(facts: LabelFacts, fewest: int) -> bool:
    """Whether the distinct labels have this many words on average. Reading stops once that is certain."""
    needed = fewest * (facts.sample_size or facts.distinct)
    for text in facts.examples:
        is_space = np.frombuffer(f" {text}".encode(errors="replace"), np.uint8) <= ord(" ")
        needed -= int(np.count_nonzero(is_space[:-1] > is_space[1:]))
        if needed <= 0:
            return True
    return False


def _binary_column(name: str, storage: Storage, levels: tuple[Level, ...], declared: str) -> Column:
    if len(levels) > 2:
        raise CovaryError(
            "Column {column!r} cannot be {kind}: it holds {levels:listed 4}. Use 'nominal'.",
            code="not_binary",
            column=name,
            kind=declared,
            levels=[Cell(level) for level in levels],
        )

    if len(levels) < 2 and set(levels) <= {0, 1}:
        levels = (False, True) if storage == "boolean" else (0, 1)
    elif len(levels) == 1 and str(levels[0]).lower() in ("yes", "no"):
        levels = ("no", *levels) if str(levels[0]).lower() == "yes" else (*levels, "yes")
    kind: Kind = "binary" if len(levels) == 2 else "constant"
    return Column(name, kind, storage, levels, labelled=True, asymmetric=declared == "asymmetric")


def _check_all_listed(name: str, facts: LabelFacts, order: Iterable[Level]) -> None:
    if unlisted := set(facts.levels()).difference(order):
        raise CovaryError(
            "Column {column!r} holds {levels:listed}, which its order in {option} lacks. List every level.",
            code="unlisted_levels",
            column=name,
            levels=[Cell(level) for level in sorted(unlisted, key=str)],
            option=Option("kinds"),
        )


def in_order(labels: Iterable[Any], order: tuple[Level, ...] = ()) -> tuple[Level, ...]:
    """Levels as in `order`, or else sorted, and digits by value. Of two, a 1, a true or a yes goes last."""
    labels = list(labels)
    ranks = {level: rank for rank, level in enumerate(order)}
    try:
        levels = sorted(labels, key=ranks.__getitem__ if ranks else None)
    except TypeError:
        levels = sorted(labels, key=str)

    if not order and set(map(type, levels)) == {str} and all(map(_DIGITS.fullmatch, levels)):
        levels.sort(key=int)
    if len(levels) == 2:
        levels.sort(key=lambda level: str(level).casefold() in POSITIVE_WORDS)
    return tuple(levels)


def with_positive(column: Column, positive: Level) -> Column:
    """The same two-level column, with the chosen level counting as 1."""
    if len(column.levels) != 2:
        raise CovaryError(
            "{option} needs a column of two values, and {column!r} is {kind}.",
            code="not_binary",
            option=Option("positive"),
            column=column.name,
            kind=column.kind,
        )

    # The command line can only give text, and True also means a file's yes.
    matches = [level for level in column.levels if level == positive or str(level) == positive]
    if not matches and isinstance(positive, str | int):
        matches = [column.levels[index] for index in column.indices_of([positive]) if index >= 0]
    if not matches:
        raise CovaryError(
            "Column {column!r} has no level {level!r}. {suggestion}",
            code="unknown_level",
            column=column.name,
            level=positive,
            suggestion=suggestion(positive, column.levels),
        )

    levels = sorted(column.levels, key=lambda level: level == matches[0])
    return replace(column, kind="binary", levels=tuple(levels), labelled=True, unit=1.0)
