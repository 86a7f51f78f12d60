"""Each group's cross-products, from which a linear mixed model's whole likelihood follows."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple, TypeAlias

import numpy as np

from covary._encode.design.rows import DesignRows
from covary._engine.source import Source
from covary._numeric.arrays import Array, Mask, Matrix, Vector
from covary._numeric.linalg.cholesky import PivotedCholesky, pivoted_cholesky
from covary._summaries.gram import Gram
from covary._summaries.summary import SummaryTuple, Total
from covary.regression.mixed import stacked
from covary.regression.mixed.design import MixedDesign
from covary.regression.mixed.sums import SumsByGroup

_CONSTANT_IN_GROUP = 1e-10
"""A random slope's column with under this share of a group's squares to itself does not vary there."""
_ONLY_ROUNDING = 1e-12
"""A column that has under this share of its squares within the groups has none."""
_CANCELS = 1e-6
"""If the residuals have under this share of theirs within the groups, too few digits are left of it."""

WorkingRows: TypeAlias = Callable[[DesignRows], DesignRows]
"""Puts rows in the basis, with their working weights, and as target what some coefficients leave of it."""


@dataclass(frozen=True, eq=False, kw_only=True)
class GroupProducts:
    """The columns [X y], split into what each group's own Z spans and the rest.

    With a group's Z = QR, `root` is R and `between` is Qᵀ[X y]. Only the groups that have rows are held,
    on the last axis. Here y is what `start` leaves of the target.
    """

    within: Matrix
    """The cross-products of the rest, summed over the groups."""
    root: Array
    between: Array
    start: Vector
    has_rows: Mask
    """By code: whether a group is held."""
    sizes: Vector
    """Each group's observations."""
    n: float
    """The design's."""

    @property
    def n_effects(self) -> int:
        return len(self.root)

    @property
    def n_groups(self) -> int:
        return len(self.sizes)

    @property
    def weights(self) -> Vector:
        """Each group's total."""
        return self.root[0, 0] ** 2

    @property
    def means(self) -> Matrix:
        """Of X in each group."""
        return self.between[0, :-1] / self.root[0, 0]

    @cached_property
    def within_fit(self) -> PivotedCholesky:
        """Least squares with each group's effects held fixed."""
        return pivoted_cholesky(self.within)

    @property
    def within_rss(self) -> float:
        return float(self.within_fit.unexplained[-1]) if self.within_fit.independent[-1] else 0.0

    @property
    def within_df(self) -> float:
        """The rows that are left once each group's own effects are fitted."""
        return self.n - np.count_nonzero(self.root.diagonal())

    @property
    def between_df(self) -> int:
        """The groups, less the terms that only they can estimate. A random slope pays for its own."""
        n_constant = int(np.count_nonzero(self.within.diagonal()[:-1] == 0))
        return max(self.n_groups - n_constant + self.n_effects - 1, 1)

    @cached_property
    def squares(self) -> Vector:
        """Each column's sum of squares."""
        return self.within.diagonal() + np.einsum("ajg,ajg->j", self.between, self.between)

    def by_code(self, values: Array) -> Array:
        """With 0 for the groups that are not held, so that a code indexes the last axis."""
        every = np.zeros((*values.shape[:-1], len(self.has_rows)))
        every[..., self.has_rows] = values
        return every

    def from_start(self, start: Vector) -> GroupProducts:
        """The same rows, with y as what other coefficients leave of the target."""
        change = np.eye(len(self.within))
        change[-1, :-1] = self.start - start
        within = change @ self.within @ change.T
        return replace(self, within=within, between=change @ self.between, start=start)


class WithinGroups(NamedTuple):
    """Takes each group's own regression on Z out of rows, or as much of it as `between` holds."""

    design: MixedDesign
    inverse_root: Array
    """R⁻ᵀ, which makes Z orthonormal. Like `between`, it has every group."""
    between: Array

    @classmethod
    def of(cls, design: MixedDesign, products: GroupProducts, between: Array) -> WithinGroups:
        identity = stacked.plus_identity(np.zeros_like(products.root))
        inverse_root = stacked.solve_lower(stacked.transposed(products.root), identity)
        return cls(design, products.by_code(inverse_root), products.by_code(between))

    def residuals(self, plain: DesignRows, working: WorkingRows) -> DesignRows:
        """The working rows, with a value for each column of [X y] and no codes."""
        groups = self.design.group_codes(plain)
        orthonormal_z = stacked.times(self.inverse_root.take(groups, axis=-1), self.design.z(plain))

        rows = working(plain)
        values = rows.dense(self.design.fixed.size)[self.design.columns]
        for z, between in zip(orthonormal_z, self.between, strict=True):
            values -= z * between.take(groups, axis=-1)
        return replace(rows, values=values, codes=rows.codes[:0], n_numeric=len(values) - 1)


def linear_products(source: Source, design: MixedDesign, start: Vector) -> GroupProducts:
    """It takes one pass, and a second if the groups differ so much that the first loses its digits."""
    products = read_products(source, design, start, residual_rows(design, start))
    if products.within_rss > _CANCELS * products.squares[-1]:
        return products

    products = products.from_start(start - products.within_fit.residuals[-1, :-1])
    within_groups = WithinGroups.of(design, products, products.between)
    working_rows = residual_rows(design, products.start)

    def summarise(plain: DesignRows) -> Total:
        rows = within_groups.residuals(plain, working_rows)
        return Total(rows.weighted(rows.values) @ rows.values.T)

    return replace(products, within=design.fold(source, summarise, "Refining", design.fixed.size).value)


def residual_rows(design: MixedDesign, coefficients: Vector) -> WorkingRows:
    """A linear model's."""
    all_coefficients = design.embed(coefficients)

    def less_fit(plain: DesignRows) -> DesignRows:
        rows = plain.mixed(design.basis.mix)
        rows.values[-1] -= rows.combine(all_coefficients)
        return rows

    return less_fit


def read_products(source: Source, design: MixedDesign, start: Vector, working: WorkingRows) -> GroupProducts:
    """One pass."""
    gram, z_columns, z_z, counts = design.fold(source, partial(_summarise, design, working), "Summing").parts
    sizes = counts.total()[:, 0, 0]
    has_rows = sizes > 0
    z_columns = z_columns.total()[has_rows][:, :, design.columns].transpose(1, 2, 0)
    z_z = z_z.total()[has_rows].transpose(1, 2, 0)

    lower = stacked.cholesky(z_z, _CONSTANT_IN_GROUP * z_z.trace())
    between = stacked.solve_lower(lower, z_columns)
    total = gram.matrix(design.columns)
    within = total - stacked.summed_squares(between)
    varies = within.diagonal() > _ONLY_ROUNDING * total.diagonal()
    return GroupProducts(
        within=within * varies * varies[:, None],
        root=np.ascontiguousarray(stacked.transposed(lower)),
        between=between,
        start=start,
        has_rows=has_rows,
        sizes=sizes[has_rows],
        n=design.n,
    )


def _summarise(design: MixedDesign, working: WorkingRows, plain: DesignRows) -> SummaryTuple:
    groups = design.group_codes(plain)
    z = design.z(plain)
    rows = working(plain)
    weighted_z = rows.weighted(z)
    return SummaryTuple(
        (
            Gram.of(rows.values, rows.codes, design.fixed.n_levels, rows.weights),
            SumsByGroup.of_design(groups, design.n_groups, weighted_z, rows, design.fixed.size),
            SumsByGroup.of_values(groups, design.n_groups, weighted_z, z[1:]),
            SumsByGroup.of_values(groups, design.n_groups, design.counts(plain)[None]),
        )
    )
