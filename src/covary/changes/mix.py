"""How far the changed columns move the target, and its change split into mix and rate.

The target is regressed on the cells of those columns within the two tables. The mix is what these effects
make of the change in the cells' shares, and the rate is the rest (the pooled Oaxaca-Blinder decomposition).
"""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import sparse

from covary._data.column import Column
from covary._data.table import Batch
from covary._encode.codings import Coding
from covary._engine.weights import Weights
from covary._numeric.arrays import Integers, Matrix, Vector
from covary._summaries.summary import SummaryTuple, Total
from covary.changes.pairing import Side
from covary.changes.tallies import CellTally

SURE_ERRORS = 3
"""A part of the change counts towards the order only beyond this many standard errors."""
_MOST_CELLS = 60
"""The rarer levels of a category share one cell."""
_MOST_JOINT_COLUMNS = 10
_MOST_INFLATION = 10
"""If holding columns fixed multiplies the rate's variance by more, the tables hardly overlap in them."""
_LEAST_OVERLAP = 0.2
"""The share of rows that the tables' cells have in common. One bin that spans both can give nearly this."""
_MOST_UNSEEN_SHARE = 0.2
_RANK_TOLERANCE = 1e-10


@dataclass(frozen=True)
class TargetAsNumber:
    """The target as a number: its own values, or 1 for one level and 0 for the others."""

    column: Column
    level: int | None = None
    origin: float = 0.0
    unit: float = 1.0

    def read(self, batch: Batch) -> Vector:
        """From its origin and in its unit, so that the sums of squares keep their digits."""
        if self.level is None:
            return batch.numbers(self.column) / self.unit - self.origin / self.unit
        codes = batch.codes(self.column)
        return np.where(codes < 0, np.nan, codes == self.level)


@dataclass(frozen=True, kw_only=True)
class MixSplit:
    """The target's change with some columns held fixed, in the target's own units."""

    old: float
    new: float
    """NaN if the new table lacks the target."""
    sd: float
    mix: float
    """NaN if the tables hardly overlap in the columns."""
    mix_se: float
    rate_se: float
    explained_sd: float
    """How far the target's mean varies between the cells, beyond chance."""

    @property
    def rate(self) -> float:
        return self.new - self.old - self.mix

    @property
    def is_mostly_mix(self) -> bool:
        return abs(self.rate) < abs(self.new - self.old) / 2

    @property
    def stake(self) -> float:
        """How far the columns surely move the target or, where that cannot be told, how far they could."""
        if math.isnan(self.mix):
            return self.explained_sd
        return max(abs(self.mix) - SURE_ERRORS * self.mix_se, 0.0)


@dataclass(frozen=True)
class Splits:
    alone: dict[str, MixSplit]
    """With each column held fixed by itself."""
    joint: MixSplit
    held: list[str]
    """The columns of the joint split, those that move the target most first."""


def split_change(
    sides: Sequence[Side],
    outcome: TargetAsNumber,
    tallies: Mapping[Coding, CellTally],
    *,
    is_in_new: bool,
    recoded: Collection[str],
    only_missing: Collection[str],
) -> Splits:
    """Two passes over each table. `tallies` has the changed columns.

    One that seems `recoded`, as in a new unit, moves nothing unless the target has plainly followed it.
    Where `only_missing` values changed, only they are held fixed.
    """
    factors = {coding.column.name: _Factor.of(coding, tally) for coding, tally in tallies.items()}
    factors |= {name: factors[name].missing_or_not() for name in only_missing if name in factors}
    split_by = partial(_split_by, sides, outcome, is_in_new)
    crude, *singles = split_by([[], *([factor] for factor in factors.values())])
    alone = dict(zip(factors, singles, strict=True))
    for coding, tally in tallies.items():
        name = coding.column.name
        if name in recoded and not alone[name].is_mostly_mix:
            alone[name] = replace(alone[name], mix=0.0)
        elif name not in only_missing and tally.shares.min(axis=0).sum() < _LEAST_OVERLAP:
            alone[name] = replace(alone[name], mix=math.nan)

    movers = [name for name, split in alone.items() if split.stake > 0 and not math.isnan(split.mix)]
    held = sorted(movers, key=lambda name: -alone[name].stake)[:_MOST_JOINT_COLUMNS]
    if len(held) < 2:
        return Splits(alone, alone[held[0]] if held else crude, held)

    (joint,) = split_by([[factors[name] for name in held]])
    if math.isnan(joint.mix):
        return Splits(alone, alone[held[0]], held[:1])
    return Splits(alone, joint, held)


@dataclass(frozen=True, eq=False)
class _Factor:
    coding: Coding
    cells: Integers
    """The cell of a missing value, and then of each code."""

    @classmethod
    def of(cls, coding: Coding, tally: CellTally) -> _Factor:
        by_rows = np.argsort(-tally.rows.sum(axis=0), kind="stable")
        return cls(coding, np.minimum(np.argsort(by_rows), _MOST_CELLS - 1))

    def missing_or_not(self) -> _Factor:
        return _Factor(self.coding, np.minimum(np.arange(len(self.cells)), 1))

    @property
    def size(self) -> int:
        return int(self.cells.max()) + 1


def _split_by(
    sides: Sequence[Side], outcome: TargetAsNumber, is_in_new: bool, models: Sequence[Sequence[_Factor]]
) -> list[MixSplit]:
    read = [factor.coding.column for model in models for factor in model]
    sums = []
    for side, known in zip(sides, [outcome, outcome if is_in_new else None], strict=True):
        columns = [*read, *side.weights.columns, *([known.column] if known else [])]
        summarise = partial(_cross_products, models, known, side.weights)
        sums.append(
            [part.value for part in side.source.fold(summarise, columns, label="Splitting", width=1).parts]
        )

    (old_squares, *old), (new_squares, *new) = sums
    squares = np.array([old_squares, new_squares])
    return [_decompose(np.array(grams), squares, outcome, is_in_new) for grams in zip(old, new, strict=True)]


def _cross_products(
    models: Sequence[Sequence[_Factor]], outcome: TargetAsNumber | None, weights: Weights, batch: Batch
) -> SummaryTuple:
    """The sum of squared weights, and each model's Gram matrix of a constant, the target and the cells."""
    y = outcome.read(batch) if outcome else np.zeros(batch.rows)
    is_known = ~np.isnan(y)
    row_weights = weights.of(batch)
    w = is_known * (1.0 if row_weights is None else row_weights)
    root = np.sqrt(w)
    weighted_y = root * np.where(is_known, y, 0)

    def gram(factors: Sequence[_Factor]) -> Total:
        starts = np.cumsum([2, *(factor.size for factor in factors)])
        cells = [factor.cells[factor.coding.codes(batch) + 1] for factor in factors]
        indices = np.column_stack([np.zeros(batch.rows, int), np.ones(batch.rows, int), *cells])
        indices[:, 2:] += starts[:-1]
        values = np.column_stack([root, weighted_y, *[root] * len(factors)])
        row_starts = np.arange(batch.rows + 1) * indices.shape[1]
        design = sparse.csr_array((values.ravel(), indices.ravel(), row_starts), (batch.rows, starts[-1]))
        return Total((design.T @ design).toarray())

    squares = w.sum() if weights.are_counts else w @ w
    return SummaryTuple((Total(squares), *map(gram, models)))


def _decompose(grams: Matrix, squares: Vector, outcome: TargetAsNumber, is_in_new: bool) -> MixSplit:
    """`grams` and `squares` have the old table's sums, and then the new one's."""
    totals = grams[:, 0, 0]
    n = totals**2 / squares
    means = grams[:, 0, 1:] / totals[:, None]
    covariances = grams[:, 1:, 1:] / totals[:, None, None] - means[:, :, None] * means[:, None, :]

    fitted = slice(2 if is_in_new else 1)
    scatter = np.tensordot(n[fitted], covariances[fitted], axes=1)
    inverse = np.linalg.pinv(scatter[1:, 1:], _RANK_TOLERANCE, hermitian=True)
    effects = inverse @ scatter[1:, 0]
    share_changes = means[1, 1:] - means[0, 1:]

    rows = n[fitted].sum()
    df_model = np.trace(inverse @ scatter[1:, 1:])
    explained = effects @ scatter[1:, 0]
    residual_variance = max(scatter[0, 0] - explained, 0) / max(rows - df_model - 2, 1)
    leverage = max(float(share_changes @ inverse @ share_changes), 0.0)
    unseen = np.abs(share_changes - scatter[1:, 1:] @ inverse @ share_changes).sum()
    overlaps = leverage <= (_MOST_INFLATION - 1) * np.sum(1 / n) and unseen <= _MOST_UNSEEN_SHARE

    unit = outcome.unit
    old, new = outcome.origin + unit * means[:, 0]
    return MixSplit(
        old=float(old),
        new=float(new) if is_in_new else math.nan,
        sd=unit * math.sqrt(max(scatter[0, 0], 0) / rows),
        mix=unit * float(effects @ share_changes) if overlaps else math.nan,
        mix_se=unit * math.sqrt(residual_variance * leverage),
        rate_se=unit * math.sqrt(residual_variance * (leverage + np.sum(1 / n))),
        explained_sd=unit * math.sqrt(max(explained - 2 * df_model * residual_variance, 0) / rows),
    )
