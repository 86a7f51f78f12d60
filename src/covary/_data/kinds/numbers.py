"""The rules that give a column of numbers its kind, the same for every engine and every order of the rows.

A rule has two halves: a condition on bounds, in `possible_rules`, and a test on all the values.
Both the first rows and the whole column go through that one function, and no further row can bring back
a rule that it has ruled out. So the first rows decide only where all the rows would decide alike.
"""

import math
from collections.abc import Callable
from typing import TypeAlias, cast

from covary._data.column import EXACT_INTEGERS, Column, Kind, Level, Storage
from covary._data.kinds import identifiers
from covary._data.kinds.declared import Declared
from covary._data.kinds.facts import Bounds, NumberFacts
from covary._data.kinds.rules import in_order, unit_for
from covary._data.stores.base import whole_if_possible
from covary.errors import CovaryError
from covary.messages import Option

MOST_COUNTS = 100
"""Whole numbers with more distinct values than this are continuous."""
MOST_STEPS = 10
"""The same for other numbers."""

_ROWS_A_COUNT = 4
_ROWS_A_STEP = 10
_FEWEST_FLOAT_STEPS = 2**20
"""Integers past 2^53 are usable if their range holds this many floats."""

Rule: TypeAlias = Callable[[Column, NumberFacts, Declared | None], Kind | None]
"""Gives a column's kind from all its values, or None to leave it to the next rule."""


def possible_rules(
    column: Column, declared: Declared | None, bounds: Bounds, may_identify: bool
) -> list[Rule]:
    """The rules that these bounds do not rule out, in order. If none applies, the kind is `default_kind`."""
    rules: list[Rule] = []
    is_integer = column.storage == "integer"
    if is_integer and max(bounds.low, -bounds.high) >= EXACT_INTEGERS / 2:
        rules.append(_blurred_integers)
    if declared is not None and declared != "numeric":
        return rules

    may_identify = may_identify and declared is None
    if may_identify and is_integer and identifiers.may_be_long_key(column.name, bounds):
        rules.append(long_key)

    is_datetime = column.storage == "datetime"
    may_be_binary = declared is None and not is_datetime
    if bounds.distinct <= (2 if may_be_binary else 1):
        rules.append(_constant_or_binary)
    if is_datetime:
        return rules

    if may_identify and identifiers.may_be_numeric_identifier(column.name, bounds):
        rules.append(numeric_identifier)
    if bounds.distinct <= (MOST_STEPS if bounds.has_fraction else MOST_COUNTS):
        rules.append(discrete)
    return rules


def default_kind(storage: Storage, declared: Declared | None) -> Kind:
    if declared is not None and declared != "numeric":
        return cast(Kind, declared)
    return "datetime" if storage == "datetime" else "continuous"


def number_column(
    column: Column, facts: NumberFacts, declared: Declared | None, may_identify: bool
) -> Column:
    """The column with the kind, levels and unit that all its numbers give."""
    bounds = facts.bounds
    kind = default_kind(column.storage, declared)
    levels: tuple[Level, ...] = ()
    by_name = False
    for rule in possible_rules(column, declared, bounds, may_identify):
        if verdict := rule(column, facts, declared):
            kind = verdict
            levels = _levels_of(column.storage, facts) if rule is _constant_or_binary else ()
            by_name = rule is numeric_identifier and identifiers.is_by_name_alone(facts)
            break
    return Column(column.name, kind, column.storage, levels, unit=unit_for(bounds.magnitude), by_name=by_name)


def _blurred_integers(column: Column, facts: NumberFacts, declared: Declared | None) -> Kind | None:
    """Past 2^53 floats skip integers, which matters unless the values span far more than a skip."""
    bounds = facts.bounds
    if bounds.magnitude < EXACT_INTEGERS:
        return None
    if bounds.high - bounds.low >= _FEWEST_FLOAT_STEPS * math.ulp(bounds.magnitude):
        return None
    if declared is None:
        return "identifier"
    raise CovaryError(
        "Column {column!r} holds whole numbers that differ only in digits that a float cannot keep. "
        "Subtract a common offset first, or use {remedy}.",
        code="blurred_integers",
        column=column.name,
        remedy=Option("kinds", {column.name: "nominal"}),
    )


def long_key(column: Column, facts: NumberFacts, declared: Declared | None) -> Kind | None:
    return "identifier" if identifiers.is_long_key(facts) else None


def _constant_or_binary(column: Column, facts: NumberFacts, declared: Declared | None) -> Kind:
    return "binary" if facts.distinct == 2 else "constant"


def numeric_identifier(column: Column, facts: NumberFacts, declared: Declared | None) -> Kind | None:
    return "identifier" if identifiers.is_numeric_identifier(column.name, facts) else None


def discrete(column: Column, facts: NumberFacts, declared: Declared | None) -> Kind | None:
    """Few values that repeat, or whole numbers in a narrow range."""
    repeats = facts.present >= facts.distinct * (_ROWS_A_COUNT if facts.whole else _ROWS_A_STEP)
    is_narrow = facts.whole and facts.values[-1] <= facts.values[0] + MOST_COUNTS
    return "discrete" if repeats or is_narrow else None


def _levels_of(storage: Storage, facts: NumberFacts) -> tuple[Level, ...]:
    as_level = bool if storage == "boolean" else whole_if_possible
    return in_order(map(as_level, facts.values.tolist()))
