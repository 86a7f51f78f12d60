"""What the changes do to the target, in numbers and in words."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from covary._display import notation
from covary._display.blocks import minus, number
from covary._engine.memory import sample_of
from covary._numeric import inference
from covary._numeric.monotone import is_monotone_copy
from covary.analysis.wording import joined
from covary.changes.change import Change
from covary.changes.links import SAMPLED_ROWS
from covary.changes.mix import SURE_ERRORS, Splits, TargetAsNumber, split_change
from covary.changes.pairing import ColumnPair, Side, Sides, pair_columns
from covary.changes.tallies import CellTally, tally_columns
from covary.errors import CovaryError
from covary.messages import Option
from covary.report.picture import Picture
from covary.report.privacy import BLANK

_RECORDING = ("unit", "renamed_level")
"""These change how a column is written down, and not the mix of rows."""
_CHANCE = 0.05


@dataclass(frozen=True)
class TargetChange:
    """The target's change from the old table to the new, split so that new − old = mix + rate.

    Attributes:
        name: the target's column.
        measure: what the numbers are: its mean, or the share of one level.
        old: that measure in the old table.
        new: the same in the new table, or NaN if that has no value of the target.
        mix: the part of the change that comes from the changes in other columns.
        rate: the part that is left among like rows.
        columns: the columns whose mix is meant, those that move the target most first.
        moves: for each changed column, how far its change alone moves the target. NaN where the two
            tables hardly overlap in it.
        text: the split in a sentence or two.
    """

    name: str
    measure: str
    old: float
    new: float
    mix: float
    rate: float
    columns: list[str]
    moves: dict[str, float]
    text: str


@dataclass(frozen=True)
class Moves:
    summary: TargetChange
    splits: Splits
    is_share: bool

    def stake(self, change: Change) -> float:
        """How far a change moves the target, in the target's standard deviations."""
        split = self.splits.alone.get(change.columns[0])
        if split is None or change.kind == "link" or not self.splits.joint.sd:
            return 0.0
        return split.stake / self.splits.joint.sd

    def sentence(self, name: str) -> str:
        """What this column's change does to the target, or nothing."""
        split = self.splits.alone.get(name)
        if split is None or not split.stake:
            return ""
        if math.isnan(split.mix):
            return f"It goes with {self.summary.name}, but the tables overlap too little to tell its part."
        mix = _difference(split.mix, self.is_share)
        return f"Taken alone, {name} accounts for {mix} in the {self.summary.measure}."

    def picture(self) -> Picture:
        summary = self.summary
        values = [summary.mix, summary.rate, summary.new - summary.old]
        return Picture(
            "bars", f"Change in the {summary.measure}", ["mix", "rate", "in all"], values, self.is_share
        )


def study_target(
    sides: Sides, name: str, tallies: Mapping[ColumnPair, CellTally], changes: Sequence[Change]
) -> Moves:
    new = sides[1].source
    is_in_new = name in new.names and not new.describe([name], roughly=True)[0].is_empty
    outcome, measure = _outcome(sides if is_in_new else (sides[0], sides[0]), name)

    changed = {change.columns[0] for change in changes if change.kind != "link"} - {name}
    recoded = changed & {change.columns[0] for change in changes if change.kind in _RECORDING}
    only_missing = changed - {
        change.columns[0] for change in changes if change.kind not in ("missing", "link")
    }
    pairs = [pair for pair in tallies if pair.name in changed and not pair.set_aside]
    copies = _copies_of(outcome, sides[0], pairs)
    factors = {pair.coding: tallies[pair] for pair in pairs if pair not in copies}
    splits = split_change(
        sides, outcome, factors, is_in_new=is_in_new, recoded=recoded, only_missing=only_missing
    )

    joint = splits.joint
    is_share = outcome.level is not None
    values = notation.shares([joint.old, joint.new])
    if not is_share:
        spread = max(abs(joint.new - joint.old), SURE_ERRORS * joint.rate_se)
        values = outcome.column.notation.texts([joint.old, joint.new], spread=spread)
    summary = TargetChange(
        name=name,
        measure=measure,
        old=joint.old,
        new=joint.new,
        mix=joint.mix,
        rate=joint.rate,
        columns=splits.held,
        moves={column: split.mix for column, split in splits.alone.items()},
        text=_split_in_words(measure, values, splits, is_share),
    )
    return Moves(summary, splits, is_share)


def _copies_of(outcome: TargetAsNumber, side: Side, pairs: Sequence[ColumnPair]) -> list[ColumnPair]:
    """The target on another scale, which would account for all of its change."""
    numbers = [pair for pair in pairs if pair.distributions]
    if outcome.level is not None or not numbers:
        return []
    batch = sample_of(side.source, SAMPLED_ROWS).whole()
    target = batch.numbers(outcome.column)
    return [pair for pair in numbers if is_monotone_copy(batch.numbers(pair.coding.column), target)]


def _outcome(sides: Sides, name: str) -> tuple[TargetAsNumber, str]:
    """The target as a number, and words for its mean. Of many classes, the one that changed most counts."""
    pairs = pair_columns(sides, [name]).pairs
    tallies = tally_columns(sides, [pair.coding for pair in pairs])
    if not pairs or pairs[0].is_personal or pairs[0].set_aside or not tallies[0].has_values:
        raise CovaryError(
            "Cannot follow {column!r} as the target: it needs values of one type in both tables, and "
            "cannot be an identifier or a date that advances. Name another in {option}, or none.",
            code="unusable_target",
            column=name,
            option=Option("target"),
        )

    (pair,) = pairs
    column = pair.coding.column
    if pair.distributions:
        unit = max(each.moments.unit for each in pair.distributions)
        (median,) = pair.distributions[0].quantiles([0.5], sample=False)
        return TargetAsNumber(column, origin=float(median), unit=unit), f"mean of {name}"

    tally = tallies[0].present
    is_nameable = tally.nameable(pair)
    level = 1 if len(column.levels) == 2 else int(np.lexsort([tally.pooled_shares, -tally.p_values()])[-1])
    label = pair.coding.labels()[level] if is_nameable[level] else BLANK
    return TargetAsNumber(column, level), f"share with {name} = {label}"


def _split_in_words(measure: str, values: Sequence[str], splits: Splits, is_share: bool) -> str:
    joint = splits.joint
    held = splits.held
    old, new = values
    mix = _difference(joint.mix, is_share)
    if math.isnan(joint.new):
        expected = (
            f"The mix of {joined(held)} would move it by {mix}." if held else "No change would move it."
        )
        return f"The {measure} was {old}, and the new table has no value of it. {expected}"

    opening = f"The {measure} went from {old} to {new}"
    rate = _difference(joint.rate, is_share)
    is_chance = abs(joint.rate) <= inference.critical_value(1 - _CHANCE) * joint.rate_se
    doubt = ", which could be chance" if is_chance else ""
    if held:
        text = (
            f"{opening}. The mix of {joined(held)} accounts for {mix}, "
            f"and among like rows the rate changed by {rate}{doubt}."
        )
    else:
        text = f"{opening}, a change of {rate}{doubt}."

    if is_chance:
        return text
    if unshared := [name for name, split in splits.alone.items() if split.stake and math.isnan(split.mix)]:
        return f"{text} Some of that may go with {joined(unshared)}, in which the tables hardly overlap."
    return text if held else f"{text} No change that was found in another column accounts for it."


def _difference(value: float, is_share: bool) -> str:
    size = number(100 * value, 2) if is_share else number(value, 3)
    if is_share:
        size += " point" if size.lstrip("-") == "1" else " points"
    return f"+{size}" if value > 0 else minus(size)
