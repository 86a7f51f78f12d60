"""Every condition that a search may use, with the bins that let one histogram score them all."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from covary._data.column import Column, Columns
from covary._numeric import threads
from covary._numeric.arrays import Integers, Mask, Matrix, Vector
from covary._summaries.distribution import Distribution
from covary._summaries.level_totals import LevelTotals
from covary.messages import Cell
from covary.subgroups.conditions import IS_MISSING, IS_PRESENT, Condition, Rule, Values, has_codes
from covary.subgroups.cuts import FEW_VALUES, holds_times, round_cuts

if TYPE_CHECKING:
    from collections.abc import Collection, Iterable

    from scipy.sparse import csr_array

MOST_LEVELS = 200
"""Only a category's commonest levels are named in conditions."""
_LEVELS_TO_PAIR = range(4, 13)
_COST_A_NAT = 1.7
"""The best of m independent χ² is about 2 log m. Neighbouring cuts are alike, so theirs is less."""


class _Offer(NamedTuple):
    condition: Condition
    plainness: float


class _Feature(NamedTuple):
    conditions: list[Condition]
    as_plain: Integers
    """For each condition, how many of the column's are at least as plain."""
    bins: Integers
    steps: Integers


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """Conditions and bins are numbered through all the features."""

    conditions: list[Condition]
    costs: Vector
    """Each condition's description length, in units of χ²: about what its like can gain by chance."""
    feature_of: Integers
    bins: Integers
    """Features × rows."""
    steps: csr_array
    """Conditions × bins: 1 at the last of each run of bins that meet the condition, and −1 just before it."""
    values: Values

    @classmethod
    def of(cls, columns: Columns, values: Values) -> Vocabulary:
        from scipy import sparse

        features = threads.in_threads(partial(_feature, values), columns, work=sum(map(len, values.values())))
        first_bins = np.cumsum([0, *(feature.steps.shape[1] for feature in features)])
        bins = [feature.bins + first for feature, first in zip(features, first_bins, strict=False)]
        blocks = [sparse.coo_array(feature.steps) for feature in features]
        as_plain = np.concatenate([feature.as_plain for feature in features])
        return cls(
            conditions=[condition for feature in features for condition in feature.conditions],
            costs=_COST_A_NAT * np.log(len(features) * as_plain),
            feature_of=np.repeat(np.arange(len(features)), [len(feature.conditions) for feature in features]),
            bins=np.array(bins, np.int32),
            steps=sparse.csr_array(sparse.block_diag(blocks), dtype=np.float64),
            values=values,
        )

    def rule(self, indices: Iterable[int]) -> Rule:
        return Rule(tuple(self.conditions[index] for index in sorted(indices)))

    def sums(self, addends: Matrix, rows: Integers) -> Matrix:
        """Addends × conditions: the sums over those of the rows that meet each, by cumulative histogram."""
        bins = self.bins.take(rows, axis=1)
        histogram = LevelTotals.of(self.steps.shape[1], bins, addends.take(rows, axis=1)).sums()
        return np.array([self.steps @ cumulative for cumulative in histogram.cumsum(axis=1)])

    def meets(self, indices: Collection[int]) -> Mask:
        """The rows that meet all of these conditions."""
        return self.rule(indices).holds(self.values) if indices else np.ones(self.bins.shape[1], bool)


def _feature(table: Values, column: Column) -> _Feature:
    values = table[column.name]
    distribution = Distribution.of(values)
    offers = []
    if distribution.missing:
        offers += [_Offer(Condition(column, operator), math.inf) for operator in (IS_MISSING, IS_PRESENT)]
    if distribution.distinct > 1 and has_codes(column):
        offers += _on_levels(column, distribution)
    elif distribution.distinct > 1:
        offers += _on_numbers(column, distribution)

    # Each operand has a bin to itself, so a bin's least value meets just the conditions that all of it does.
    conditions = [offer.condition for offer in offers]
    operands = np.array([operand for condition in conditions for operand in condition.operands])
    edges = np.unique(np.concatenate([[-np.inf, np.nan], operands, np.nextafter(operands, np.inf)]))
    is_met = np.array([condition.holds(edges) for condition in conditions], np.int8).reshape(-1, len(edges))
    steps = -np.diff(is_met, prepend=0, append=0)  # Bin 0 stays empty, so that every run has one before it.

    plainness = np.array([offer.plainness for offer in offers])
    as_plain = len(offers) - np.sort(plainness).searchsorted(plainness)
    return _Feature(conditions, as_plain, edges.searchsorted(values, "right"), steps)


def _on_levels(column: Column, distribution: Distribution) -> list[_Offer]:
    def offer(operator: str, *codes: float, plainness: float) -> _Offer:
        shown = tuple(_shown_level(column, int(code)) for code in codes)
        return _Offer(Condition(column, operator, codes, shown), plainness)

    commonest = np.argsort(-distribution.counts, kind="stable")[:MOST_LEVELS]
    codes = np.sort(distribution.values[commonest]).tolist()
    offers = [offer("=", code, plainness=2) for code in codes]
    if column.kind == "ordinal":
        return offers + [offer(operator, code, plainness=2) for code in codes[1:-1] for operator in "≥≤"]

    if len(codes) > 2:
        offers += [offer("≠", code, plainness=1) for code in codes]
    if len(codes) in _LEVELS_TO_PAIR:
        offers += [offer("in", *pair, plainness=0) for pair in combinations(codes, 2)]
    return offers


def _shown_level(column: Column, code: int) -> Cell:
    level = column.levels[code]
    if column.storage == "boolean":
        return Cell(bool(level))
    if holds_times(column) and not column.labelled and isinstance(level, int | float):
        return Cell(column.notation.exact(level))
    return Cell(level)


def _on_numbers(column: Column, distribution: Distribution) -> list[_Offer]:
    """Lower bounds come first, so that a band reads from left to right."""
    cuts = round_cuts(column, distribution)
    is_tied = np.isin([cut.value for cut in cuts], distribution.values)
    offers = [
        _Offer(Condition(column, operator, (cut.value,), (cut.text,)), -cut.digits)
        for operator in "≥><≤"
        for cut, has_ties in zip(cuts, is_tied, strict=True)
        if has_ties or operator in "≥<"
    ]
    if distribution.low == 0 and not holds_times(column):
        offers = list(map(_with_plain_zero, offers))
    if distribution.whole and distribution.distinct <= FEW_VALUES and not holds_times(column):
        for value in distribution.values.tolist():
            text = column.notation.exact(value)
            offers.append(_Offer(Condition(column, "=", (value,), (text,)), -math.inf))
    return offers


def _with_plain_zero(offer: _Offer) -> _Offer:
    """Of a count, "≤ 0" is better said as "= 0"."""
    condition = offer.condition
    if condition.operator == "≤" and condition.operands == (0,):
        return offer._replace(condition=replace(condition, operator="="))
    return offer
