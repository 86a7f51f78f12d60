"""Match the columns of two tables, and give each pair the cells in which both are counted."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TypeAlias

import numpy as np

from covary._data.column import Column
from covary._data.kinds import identifiers
from covary._data.kinds.rules import in_order
from covary._encode.codings import Coding
from covary._engine.choosing import UNSUPPORTED
from covary._engine.source import Source
from covary._engine.weights import Weights
from covary._summaries.distribution import Distribution
from covary.association.strength.measure import bin_starts
from covary.changes import expected
from covary.changes.change import GREATEST_SIZE, Change
from covary.report.personal_keys import is_personal_key

_MOST_KEYS_AS_LEVELS = 100
_HOLDS = {
    "float": "numbers",
    "integer": "numbers",
    "boolean": "Booleans",
    "text": "text",
    "datetime": "dates",
    "unsupported": "nested values",
}


@dataclass(frozen=True)
class Side:
    """The old table, or the new."""

    source: Source
    weights: Weights


Sides: TypeAlias = tuple[Side, Side]


@dataclass(frozen=True, eq=False)
class ColumnPair:
    """A column of both tables."""

    name: str
    coding: Coding
    """Its levels or bins, the same in both."""
    distributions: Sequence[Distribution] = ()
    """The old and the new, weighted. Only for numbers."""
    set_aside: str = ""
    """Why only its missing values are compared, if so."""
    is_personal: bool = False
    """Whether its levels point to people, so that none may be named."""


@dataclass
class Pairing:
    pairs: list[ColumnPair] = field(default_factory=list)
    uncoded: list[str] = field(default_factory=list)
    """Keys, and columns of which a table has no value. Only their missing values can be compared."""
    changes: list[Change] = field(default_factory=list)
    """The columns that were added, dropped or retyped."""
    skipped: dict[str, str] = field(default_factory=dict)


def pair_columns(sides: Sides, names: Sequence[str]) -> Pairing:
    """Each of the names is in one table at least."""
    old, new = (side.source for side in sides)
    in_old = set(old.names)
    in_new = set(new.names)
    shared = [name for name in names if name in in_old and name in in_new]
    pairing = Pairing()
    pairing.changes += [_dropped(name) for name in names if name not in in_new]
    pairing.changes += [_added(name) for name in names if name not in in_old]

    old.anticipate(shared)
    new.anticipate(shared)
    pairs = {}
    numbers = []
    described = zip(old.describe(shared, roughly=True), new.describe(shared, roughly=True), strict=True)
    for name, (before, after) in zip(shared, described, strict=True):
        if before.storage == after.storage == "unsupported":
            pairing.skipped[name] = UNSUPPORTED
        elif before.is_empty or after.is_empty:
            pairing.uncoded.append(name)
        elif _HOLDS[before.storage] != _HOLDS[after.storage]:
            pairing.changes.append(_retyped(before, after))
        elif reason := _why_unique(before, after, old.rows):
            pairing.uncoded.append(name)
            pairing.skipped[name] = reason
        elif before.labelled or after.labelled or before.storage in ("text", "boolean"):
            pairs[name] = _level_pair(sides, name)
        else:
            numbers.append(Column(name, "continuous", before.storage))

    pairs |= {pair.name: pair for pair in _number_pairs(sides, numbers)}
    pairing.pairs = [pairs[name] for name in shared if name in pairs]
    pairing.skipped |= {pair.name: pair.set_aside for pair in pairing.pairs if pair.set_aside}
    return pairing


def _why_unique(before: Column, after: Column, old_rows: int) -> str:
    """A measurement in a new unit may look like a key, so for numbers the old table decides if it can."""
    kinds = {before.kind}
    if before.storage == "text" or old_rows < identifiers.FEWEST_ROWS:
        kinds.add(after.kind)
    if "identifier" in kinds:
        return expected.IDENTIFIER
    return "free text" if "text" in kinds else ""


def _level_pair(sides: Sides, name: str) -> ColumnPair:
    before, after = columns = [side.source.category(name) for side in sides]
    levels = tuple(dict.fromkeys([*before.levels, *after.levels]))
    if len(levels) > len(before.levels) and before.kind != "ordinal":
        levels = in_order(levels)
    coding = Coding(Column(name, "nominal", before.storage, levels, labelled=True))

    is_personal = any(
        is_personal_key(column, side.source.distributions([column])[0])
        for side, column in zip(sides, columns, strict=True)
    )
    reason = "" if _is_declared(sides, name) else expected.why_levels_turn_over(before, after, is_personal)
    return ColumnPair(name, coding, set_aside=reason, is_personal=is_personal)


def _number_pairs(sides: Sides, columns: Sequence[Column]) -> list[ColumnPair]:
    by_rows = [side.source.bounded_distributions(columns) for side in sides]
    by_weight = by_rows
    if sides[0].weights.column:
        by_weight = [
            side.source.bounded_distributions(columns, weights=side.weights.column) for side in sides
        ]

    pairs = []
    for column, old, new, *weighted in zip(columns, *by_rows, *by_weight, strict=True):
        # Cuts that treat both tables alike leave the tests valid.
        pooled = Distribution.of(np.append(old.values, new.values), np.append(old.counts, new.counts))
        coding = Coding.at_cuts(column, pooled, pooled.values[bin_starts(pooled)])
        if not is_personal_key(column, pooled):
            reason = (
                "" if _is_declared(sides, column.name) else expected.why_numbers_advance(column, old, new)
            )
            pairs.append(ColumnPair(column.name, coding, weighted, reason))
        elif pooled.distinct <= _MOST_KEYS_AS_LEVELS:
            pairs.append(replace(_level_pair(sides, column.name), is_personal=True))
        else:
            pairs.append(ColumnPair(column.name, coding, weighted, expected.IDENTIFIER))
    return pairs


def _is_declared(sides: Sides, name: str) -> bool:
    """A column whose kind the user gave is compared as that, whatever it looks like."""
    return name in sides[0].source.declared


def _dropped(name: str) -> Change:
    return Change(
        kind="dropped",
        columns=[name],
        text=f"{name} was dropped: the old table has it, and the new one does not.",
        action="Restore it, or change whatever reads it.",
        size=GREATEST_SIZE,
    )


def _added(name: str) -> Change:
    return Change(
        kind="added",
        columns=[name],
        text=f"{name} was added: only the new table has it.",
        action="Check that it is meant to be there.",
        size=GREATEST_SIZE,
    )


def _retyped(before: Column, after: Column) -> Change:
    return Change(
        kind="retyped",
        columns=[before.name],
        text=f"{before.name} changed type from {_HOLDS[before.storage]} to {_HOLDS[after.storage]}.",
        action="Give it one type in both tables. Until then its values cannot be compared.",
        size=GREATEST_SIZE,
    )
