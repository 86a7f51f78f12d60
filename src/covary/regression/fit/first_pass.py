"""The first pass: the cross-products of the complete rows, and what the other rows lack."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from covary._data.kinds.rules import overflows
from covary._data.table import Batch
from covary._encode.design.matrix import Design
from covary._encode.design.rows import DesignRows
from covary._engine.roles import constant_target
from covary._engine.source import Source
from covary._engine.weights import check_squarable
from covary._numeric.arrays import Integers, Matrix, Vector
from covary._numeric.memory import check_fits
from covary._summaries.gram import Gram
from covary._summaries.summary import SummaryTuple, Total
from covary.errors import CovaryError
from covary.messages import Message, Option, counted
from covary.regression.families.base import Family
from covary.regression.families.glm import Glm
from covary.regression.families.records import TargetTotals
from covary.regression.fit.reading import DesignReader
from covary.regression.fit.roles import RoleColumns

MOST_TERMS = 10_000
_MATRICES_HELD = 16
"""How many terms × terms matrices a fit holds at its peak."""
_FAR_ORIGIN = 1e-3
"""An origin is too far off where the variance is under this share of the mean square about it."""
_CONSTANT = 1e-13
"""Under this share, the variance is only rounding."""
_MOST_COLUMNS_NAMED = 6


@dataclass(frozen=True, eq=False, kw_only=True)
class SufficientStats:
    """Sums over the usable rows, by coordinate, in the reader's units and from its origins."""

    source: Source
    reader: DesignReader
    gram: Gram | None
    """A penalised fit does without, as it may have far more terms than rows."""
    sums: Vector
    squares: Vector
    level_counts: Integers
    """The rows that have each level, whatever their weights."""
    family_sums: Vector
    n_missing: dict[str, int]
    """The target's missing values, and the other columns' among the rows that have a target."""
    n_read: int
    n_complete: int
    n_used: int
    """The complete rows whose weight is above 0."""

    @property
    def design(self) -> Design:
        return self.reader.design

    @property
    def roles(self) -> RoleColumns:
        return self.reader.roles

    @property
    def family(self) -> Family:
        return self.reader.roles.family

    @property
    def glm(self) -> Glm:
        return self.reader.roles.glm

    @property
    def weight(self) -> float:
        """The total, which is the intercept's sum."""
        return self.sums[0]

    @property
    def n(self) -> float:
        """The sample size: the rows, or their total weight if weights are counts."""
        if not self.roles.weights.are_counts:
            return self.n_used
        weight = float(self.row_weight)
        return int(weight) if weight.is_integer() else weight

    @property
    def row_weight(self) -> float:
        """The total of the user's weights, without any trials."""
        return self.family.row_weight(self.target_totals)

    @property
    def weight_scale(self) -> float:
        """The dispersion that makes a likelihood blind to the scale of weights that are not counts."""
        return self.row_weight / self.n if self.roles.weights.kind.needs_robust_errors else 1.0

    @property
    def n_with_target(self) -> int:
        return self.n_read - self.n_missing.get(self.roles.target.name, 0)

    @property
    def target_totals(self) -> TargetTotals:
        return TargetTotals(self.weight, self.sums[self.design.target], self.family_sums)

    @property
    def means(self) -> Vector:
        """Measured from 0, but still in the reader's units."""
        return self.sums / self.weight + self.reader.coordinate_origins

    @cached_property
    def centred_squares(self) -> Vector:
        """Each sum of squares about the mean, which is exactly 0 for a constant."""
        centred = self.squares - self.sums * (self.sums / self.weight)
        return np.where(centred > _CONSTANT * self.squares, centred, 0.0)

    @property
    def target_squares(self) -> float:
        """About its mean."""
        return self.centred_squares[self.design.target]

    @cached_property
    def products(self) -> Matrix:
        assert self.gram is not None
        return self.gram.matrix()

    def products_about_zero(self) -> Matrix:
        """The cross-products with every origin at 0, for a model without an intercept."""
        origins = self.reader.coordinate_origins
        across = np.outer(origins, self.sums + origins * (self.weight / 2))
        return self.products + across + across.T

    @cached_property
    def level_sizes(self) -> Vector:
        """How many rows each level counts as."""
        sizes = self.sums if self.roles.weights.are_counts else self.level_counts
        return np.where(self.level_counts > 0, sizes, 0.0)

    def missing_text(self) -> str:
        """The columns with most missing values, as in "'age' (12), 'site' (3)"."""
        return counts_text(self.n_missing)


def counts_text(counts: Mapping[str, int]) -> str:
    worst = sorted(counts.items(), key=lambda item: -item[1])
    text = ", ".join(f"{name!r} ({count:,})" for name, count in worst[:_MOST_COLUMNS_NAMED])
    if len(worst) > _MOST_COLUMNS_NAMED:
        text += f" and {counted(len(worst) - _MOST_COLUMNS_NAMED, 'more column')}"
    return text


def first_pass(
    source: Source, design: Design, roles: RoleColumns, *, with_gram: bool, cache_rows: bool = False
) -> SufficientStats:
    """`cache_rows` says that more passes will follow. Finish with `refine_origins` before fitting."""
    reader = DesignReader.from_head(source.head(), design, roles)
    return _sum_rows(source, reader.with_cache(source) if cache_rows else reader, with_gram)


def refine_origins(stats: SufficientStats) -> SufficientStats:
    """Repeat the pass about the true means if the first rows were a poor guide.

    It refuses rows that no model can be fitted to.
    """
    _check_can_fit(stats)

    numeric = slice(1, stats.design.target + 1)
    is_far = stats.centred_squares[numeric] < _FAR_ORIGIN * stats.squares[numeric]
    is_far[-1] &= stats.family.is_equivariant
    if is_far.any():
        origin = stats.reader.origin + is_far * stats.sums[numeric] / stats.weight
        stats = _sum_rows(stats.source, replace(stats.reader, origin=origin), stats.gram is not None)

    _check_target_varies(stats)
    return stats


def _check_target_varies(stats: SufficientStats) -> None:
    roles = stats.roles
    has_rates = roles.exposure is not None and stats.target_totals.mean > 0
    if stats.target_squares > 0 or has_rates:
        return
    if roles.trials:
        raise constant_target(roles.target.name, f" as a share of {roles.trials.name!r}")
    if stats.n_used < stats.n_read or roles.target.kind == "constant" or stats.family.is_equivariant:
        raise constant_target(roles.target.name, f" on the {stats.n_used:,} rows that can be used")
    raise CovaryError(
        "The target {column!r} varies too little for a {family} model to resolve. "
        "Measure it from a nearer origin, or in a smaller unit.",
        code="constant_target",
        column=roles.target.name,
        family=stats.family.title,
    )


def _check_can_fit(stats: SufficientStats) -> None:
    if stats.n_used < 2:
        raise CovaryError(
            "Too few rows to fit a model of {column!r}: {used:counted row} of {read:,} can be used. {remedy}",
            code="too_few_rows",
            column=stats.roles.target.name,
            used=stats.n_used,
            read=stats.n_read,
            remedy=_remedy_for_few_rows(stats),
        )
    check_squarable(stats.weight / stats.n_used, stats.roles.weights)
    if overflows(stats.squares).any():
        raise CovaryError(
            "The values span too many powers of ten to be squared. Remove the extreme ones, or take logs.",
            code="overflow",
        )


def _remedy_for_few_rows(stats: SufficientStats) -> str:
    if stats.n_used < stats.n_complete:
        return "The rest have no trials." if stats.roles.trials else "The rest have a weight of 0."
    if not stats.n_missing:
        return "Add rows."
    features = {feature.name for feature in stats.design.features}
    can_impute = any(name in features and n < stats.n_with_target for name, n in stats.n_missing.items())
    impute = Message(", or use {remedy}", code="impute", remedy=Option("missing", "impute"))
    return Message(
        "Missing values are in {columns}; leave those out{or_impute}.",
        code="missing_values",
        columns=stats.missing_text(),
        or_impute=impute if can_impute else "",
    )


def _sum_rows(source: Source, reader: DesignReader, with_gram: bool) -> SufficientStats:
    moments, *totals = reader.fold_batches(source, partial(_summarise, reader, with_gram), "Reading").parts
    level_counts, family_sums, n_missing, row_counts = (total.value for total in totals)
    n_read, n_complete, n_used = row_counts.tolist()
    sums, squares = (moments.table[:, 0], moments.squares()) if with_gram else moments.value
    return SufficientStats(
        source=source,
        reader=reader,
        gram=moments if with_gram else None,
        sums=sums,
        squares=squares,
        level_counts=level_counts,
        family_sums=family_sums,
        n_missing={name: n for name, n in zip(reader.names, n_missing.tolist(), strict=True) if n},
        n_read=n_read,
        n_complete=n_complete,
        n_used=n_used,
    )


def _summarise(reader: DesignReader, with_gram: bool, batch: Batch) -> SummaryTuple:
    design = reader.design
    rows, missing, _ = reader.read(batch)

    target_index = len(design.features)
    n_missing = np.zeros(target_index + len(reader.roles.columns), int)
    n_complete = batch.rows
    if missing is not None:
        no_target = missing[target_index]
        n_missing = np.array([np.count_nonzero(flags) for flags in missing & ~no_target])
        n_missing[target_index] = np.count_nonzero(no_target)
        n_complete -= int(np.count_nonzero(missing.any(axis=0)))

    moments: Gram | Total
    with np.errstate(over="ignore", invalid="ignore"):
        if with_gram:
            moments = Gram.of(rows.values, rows.codes, design.n_levels, rows.weights)
        else:
            moments = _sums_and_squares(rows, design.size)

    level_counts = np.bincount(rows.codes.ravel(), minlength=design.size)
    family_sums = reader.roles.family.row_sums(rows)
    row_counts = np.array([batch.rows, n_complete, rows.count])
    return SummaryTuple((moments, *map(Total, (level_counts, family_sums, n_missing, row_counts))))


def _sums_and_squares(rows: DesignRows, size: int) -> Total:
    weights = np.ones(rows.count) if rows.weights is None else rows.weights
    moments = np.zeros((2, size))
    for codes in rows.codes:
        moments += np.bincount(codes, weights, size)
    moments[:, 0] = weights.sum()

    numeric = slice(1, 1 + len(rows.values))
    moments[0, numeric] = rows.values @ weights
    moments[1, numeric] = np.vecdot(rows.weighted(rows.values), rows.values)
    return Total(moments)


def check_size(design: Design) -> None:
    """Refuse a design whose cross-products would be too large."""
    remedy = "Name fewer features."
    if design.categories:
        largest = design.categories[-1]
        remedy = f"Leave out {largest.name!r}, which has {len(largest.levels):,} levels, or pool them."

    n_terms = design.size - 2  # Less the intercept and the target.
    if n_terms > MOST_TERMS:
        raise CovaryError(
            "The model would have {count:,} terms, and the limit is {limit:,}. {remedy}",
            code="too_many_terms",
            count=n_terms,
            limit=MOST_TERMS,
            remedy=remedy,
        )
    check_fits(_MATRICES_HELD * 8 * design.size**2, f"A model of {n_terms:,} terms", remedy)
