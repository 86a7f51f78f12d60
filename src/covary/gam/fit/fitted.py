"""A fit as a function of new rows: an intercept, and a table of effects for each term."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from covary._numeric.arrays import Array, Matrix, Vector
from covary.gam.basis.design import CellDesign, Grid
from covary.gam.basis.terms import cell_spans
from covary.gam.fit.irls import Fit
from covary.gam.fit.multinomial import softmax
from covary.gam.fit.response import AdditiveFamily


@dataclass(frozen=True, eq=False)
class FittedTerm:
    grid: Grid
    effects: Array
    """With a dimension for each axis. They average 0 over the rows that were fitted."""
    masses: Array
    """The weight of those rows in each cell."""
    half_widths: Vector | None = None
    """Of a curve's band."""

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(axis.feature.name for axis in self.grid)

    @property
    def is_in_order(self) -> bool:
        """Whether its features are in the table's order, and a date's cycles in the order of their length."""
        return self.grid[0].feature.position <= self.grid[-1].feature.position

    def transposed(self) -> FittedTerm:
        return FittedTerm(self.grid[::-1], self.effects.T, self.masses.T)

    def at(self, values: Matrix) -> Vector:
        return CellDesign.of([self.grid], values).times(self.effects.ravel())


@dataclass(frozen=True, eq=False, kw_only=True)
class Fitted:
    """Its numbers are in the target's units, or on the scale of the family's link."""

    family: AdditiveFamily
    intercept: float
    terms: tuple[FittedTerm, ...]
    ceiling: float

    @classmethod
    def of(cls, fit: Fit, masses: Vector, target_unit: float = 1.0) -> Fitted:
        response = fit.response
        scale = response.scale(target_unit)
        null_mean = (response.origin + response.unit * response.mean(np.zeros(1))) * target_unit
        intercept = float(response.family.link.linear(null_mean)[0] + scale * fit.effects[0])

        terms = []
        for term, cells in zip(fit.terms[1:], cell_spans(fit.terms)[1:], strict=True):
            shape = [axis.size for axis in term.grid]
            mean = scale * float(shares_of(masses[cells]) @ fit.effects[cells])
            centred = (scale * fit.effects[cells] - mean).reshape(shape)
            fitted = _with_empty_cells_tamed(term.grid, centred, masses[cells].reshape(shape))
            terms.append(fitted if fitted.is_in_order else fitted.transposed())
            intercept += mean
        ceiling = response.ceiling * target_unit
        return cls(family=response.family, intercept=intercept, terms=tuple(terms), ceiling=ceiling)

    def linear(self, values: Matrix) -> Vector:
        linear = np.full(values.shape[1], self.intercept)
        for term in self.terms:
            linear += term.at(values)
        return linear

    def mean(self, values: Matrix) -> Vector:
        return np.minimum(self.family.link.mean(self.linear(values)), self.ceiling)


def shares_of(masses: Vector) -> Vector:
    return masses / (masses.sum() or 1.0)


def predictions_of(fits: Sequence[Fitted], values: Matrix) -> Matrix:
    """A row for each fit: the one mean, or each class's probability."""
    if len(fits) == 1:
        return fits[0].mean(values)[None]
    return softmax(np.array([fit.linear(values) for fit in fits]))


def _with_empty_cells_tamed(grid: Grid, effects: Array, masses: Array) -> FittedTerm:
    """A cell with no rows stays within the range of those with some, and an absent level counts as unseen."""
    if masses.any():
        effects = np.clip(effects, effects[masses > 0].min(), effects[masses > 0].max())
    for dimension, axis in enumerate(grid):
        if axis.feature.is_nominal:
            others = tuple(other for other in range(len(grid)) if other != dimension)
            effects = np.where(masses.sum(axis=others, keepdims=True) > 0, effects, 0.0)
    return FittedTerm(grid, effects, masses)
