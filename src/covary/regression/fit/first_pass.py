"""The first pass: the cross-products of the complete rows, and what the other rows lack."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from covary._data.table import Batch
from covary._encode.design.matrix import Design, DesignRows
from covary._engine.source import Source
from covary._numeric.arrays import Integers, Matrix, Vector
from covary._numeric.memory import check_fits
from covary._summaries.gram import Gram
from covary._summaries.summary import SummaryTuple, Total
from covary.errors import CovaryError
from covary.messages import counted
from covary.regression.fit.reading import Reader
from covary.regression.roles import Roles, constant_target

_FAR_ORIGIN = 1e-3
"""An origin is too far off where the variance is under this share of the mean square about it."""
_CONSTANT = 1e-13
MOST_TERMS = 10_000
_SQUARES_HELD = 12


@dataclass(frozen=True, eq=False)
class SufficientStats:
    source: Source
    reader: Reader
    gram: Gram | None
    """A penalised fit does without, as it may have far more terms than rows."""
    sums: Vector
    """Each coordinate's weighted sum. The first is the total weight."""
    squares: Vector
    counts: Integers
    """The complete rows that have each level, by coordinate."""
    constants: Vector
    gaps: dict[str, int]
    """The target's gaps, and the others' among the rows that have a target."""
    seen: int
    complete: int
    rows: int
    """The complete rows whose weight is above 0."""

    @property
    def design(self) -> Design:
        return self.reader.design

    @property
    def roles(self) -> Roles:
        return self.reader.roles

    @property
    def with_target(self) -> int:
        return self.seen - self.gaps.get(self.roles.target.name, 0)

    @cached_property
    def spread(self) -> Vector:
        """Each coordinate's sum of squares about its mean, which is exactly 0 for a constant."""
        spread = self.squares - self.sums * (self.sums / self.sums[0])
        return np.where(spread > _CONSTANT * self.squares, spread, 0.0)

    @cached_property
    def products(self) -> Matrix:
        assert self.gram is not None
        return self.gram.matrix()

    def unshifted(self) -> tuple[Reader, Matrix]:
        """The reader and the cross-products with every origin at 0, for a model without an intercept."""
        origin = self.by_coordinate(self.reader.origin, 0.0)
        across = np.outer(origin, self.sums + origin * (self.sums[0] / 2))
        return replace(self.reader, origin=0 * self.reader.origin), self.products + across + across.T

    def by_coordinate(self, values: Vector, otherwise: float) -> Vector:
        """Values for the numeric terms and the target, spread over all the coordinates."""
        spread = np.full(self.design.size, otherwise)
        spread[1 : 1 + len(values)] = values
        return spread

    def level_sizes(self, repeats_rows: bool) -> Vector:
        """How many rows each level counts as, by coordinate."""
        return np.where(self.counts > 0, self.sums if repeats_rows else self.counts, 0.0)

    def gap_text(self) -> str:
        worst = sorted(self.gaps.items(), key=lambda item: -item[1])
        more = f" and {counted(len(worst) - 6, 'more column')}" if len(worst) > 6 else ""
        return ", ".join(f"{name!r} ({count:,})" for name, count in worst[:6]) + more


def first_pass(
    source: Source, design: Design, roles: Roles, with_gram: bool, more_passes: bool = False
) -> SufficientStats:
    reader = Reader.near(source.head(), design, roles)
    return _one_pass(source, reader.keeping(source) if more_passes else reader, with_gram)


def settled(survey: SufficientStats) -> SufficientStats:
    """Refuse rows that can teach nothing, and repeat the pass if the first rows were a poor guide."""
    target = survey.roles.target.name
    if survey.rows < 2:
        cause = (
            f" Gaps are in {survey.gap_text()}; leave those out, or use missing='indicator'."
            if survey.gaps
            else " Add rows."
        )
        raise CovaryError(
            f"Too few rows to fit a model of {target!r}: {counted(survey.rows, 'row')} of "
            f"{survey.seen:,} can be used.{cause}"
        )
    if not np.isfinite(survey.squares).all():
        raise CovaryError(
            "The values span too many powers of ten to be squared. Remove the extreme ones, or take logs."
        )
    reader, numeric = survey.reader, slice(1, survey.design.width + 2)
    is_far = survey.spread[numeric] < _FAR_ORIGIN * survey.squares[numeric]
    is_far[-1] &= survey.roles.family.name == "linear"
    if is_far.any():
        origin = reader.origin + is_far * survey.sums[numeric] / survey.sums[0]
        survey = _one_pass(survey.source, replace(reader, origin=origin), survey.gram is not None)
    if survey.spread[survey.design.target] == 0:
        raise constant_target(target, f" on the {survey.rows:,} rows that can be used")
    return survey


def _one_pass(source: Source, reader: Reader, with_gram: bool) -> SufficientStats:
    found, *totals = reader.fold_batches(source, partial(_summarise, reader, with_gram), "Reading").parts
    counts, constants, gaps, tallies = (total.value for total in totals)
    named = {name: count for name, count in zip(reader.names, gaps.tolist(), strict=True) if count}
    sums, squares = (found.table[:, 0], found.squares()) if with_gram else found.value
    gram = found if with_gram else None
    return SufficientStats(source, reader, gram, sums, squares, counts, constants, named, *tallies.tolist())


def _margins(rows: DesignRows, size: int) -> Total:
    weights = np.ones(rows.count) if rows.weights is None else rows.weights
    margins, numeric = np.zeros((2, size)), slice(1, 1 + len(rows.values))
    for codes in rows.codes:
        margins += np.bincount(codes, weights, size)
    margins[:, 0] = weights.sum()
    margins[:, numeric] = rows.values @ weights, np.vecdot(rows.weighted(rows.values), rows.values)
    return Total(margins)


def _summarise(reader: Reader, with_gram: bool, batch: Batch) -> SummaryTuple:
    design = reader.design
    rows, gaps, _ = reader.with_gaps(batch)
    gap_counts, complete = np.zeros(len(design.features) + len(reader.roles.columns), int), batch.rows
    if gaps is not None:
        no_target = gaps[len(design.features)]
        gap_counts = np.array([np.count_nonzero(flags) for flags in gaps & ~no_target])
        gap_counts[len(design.features)] = np.count_nonzero(no_target)
        complete -= int(np.count_nonzero(gaps.any(axis=0)))
    with np.errstate(over="ignore", invalid="ignore"):
        found = (
            Gram.of(rows.values, rows.codes, design.sizes, rows.weights)
            if with_gram
            else _margins(rows, design.size)
        )
    counts = np.bincount(rows.codes.ravel(), minlength=design.size)
    tallies = np.array([batch.rows, complete, rows.count])
    return SummaryTuple(
        (found, *map(Total, (counts, reader.roles.family.constants(rows), gap_counts, tallies)))
    )


def check_size(design: Design) -> None:
    largest = design.categories[-1].name if design.categories else None
    remedy = (
        f"Leave out {largest!r}, which has {design.sizes[-1]:,} levels, or pool them."
        if largest
        else "Name fewer features."
    )
    if design.size > MOST_TERMS + 2:
        raise CovaryError(
            f"The model would have {design.size - 2:,} terms, and the limit is {MOST_TERMS:,}. {remedy}"
        )
    check_fits(_SQUARES_HELD * 8 * design.size**2, f"A model of {design.size - 2:,} terms", remedy)
