"""Effects for the levels that a very wide category has beyond those in the equations.

Each is its level's shrunken mean residual (a BLUP), with the variance that the common levels showed. That is
one backfitting step, whose time and memory are linear in the levels.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from covary._numeric.arrays import Integers, Matrix, Vector
from covary.gam.basis.axes import Axis
from covary.gam.basis.terms import SmoothTerm
from covary.gam.data.rows import AdditiveRows
from covary.gam.fit.fitted import Fitted, FittedTerm
from covary.gam.fit.irls import Fit
from covary.gam.fit.response import WorkingValues


@dataclass(frozen=True, eq=False, kw_only=True)
class RareLevels:
    """Its arrays are by level, with one more entry, always 0, for the rows that are of no rare level."""

    axis: Axis
    variance: float
    dispersion: float
    scores: Vector
    weights: Vector
    masses: Vector

    @classmethod
    def of(cls, fit: Fit) -> RareLevels | None:
        """With no rows yet. Only one category is taken, as two nested ones would count an effect twice."""
        wide = [term for term in fit.terms if len(term.grid) == 1 and term.grid[0].leaves_out_levels]
        if not wide:
            return None
        term = max(wide, key=_level_variance)
        scores, weights, masses = np.zeros((3, len(term.grid[0].feature.column.levels) + 1))
        return cls(
            axis=term.grid[0],
            variance=_level_variance(term),
            dispersion=fit.posterior.dispersion,
            scores=scores,
            weights=weights,
            masses=masses,
        )

    def in_rows(self, rows: AdditiveRows, working: WorkingValues) -> RareLevels:
        """With the sums of these rows alone."""
        codes = self._codes(rows.values)
        size = len(self.scores)
        sums = np.array(
            [np.bincount(codes, each, size) for each in (working.score, working.weight, rows.mass)]
        )
        sums[:, -1] = 0
        return replace(self, scores=sums[0], weights=sums[1], masses=sums[2])

    def merge(self, other: RareLevels) -> RareLevels:
        return replace(
            self,
            scores=self.scores + other.scores,
            weights=self.weights + other.weights,
            masses=self.masses + other.masses,
        )

    @property
    def posterior_variances(self) -> Vector:
        return self.variance / (1 + self.variance * self.weights / self.dispersion)

    @property
    def effects(self) -> Vector:
        return self.scores * self.posterior_variances / self.dispersion

    @property
    def chi2_beyond_chance(self) -> float:
        df = self.weights @ self.posterior_variances
        return max(float(self.effects @ self.scores - df), 0.0) / self.dispersion

    def at(self, values: Matrix) -> Vector:
        return self.effects[self._codes(values)]

    def added_to(self, fitted: Fitted, scale: float, critical: float = 0.0) -> Fitted:
        """With a cell for every level. `scale` is the fit's, and `critical` that of its bands."""
        terms = [
            self._widened(term, scale, critical) if term.grid == (self.axis,) else term
            for term in fitted.terms
        ]
        return replace(fitted, terms=tuple(terms))

    def _widened(self, term: FittedTerm, scale: float, critical: float) -> FittedTerm:
        axis = replace(self.axis, knots=np.arange(len(self.scores) - 1.0))
        cells = np.append(self.axis.knots.astype(np.intp), len(axis.knots))[: self.axis.size]

        def joined(rare: Vector, common: Vector) -> Vector:
            values = rare[: axis.size].copy()
            values[cells] = common
            return values

        widths = critical * scale * np.sqrt(self.posterior_variances)
        return FittedTerm(
            (axis,),
            effects=joined(scale * self.effects, term.effects),
            masses=joined(self.masses, term.masses),
            half_widths=None if term.half_widths is None else joined(widths, term.half_widths),
        )

    def _codes(self, values: Matrix) -> Integers:
        codes = self.axis.feature.of(values)
        is_rare = np.isfinite(codes) & ~np.isin(codes, self.axis.knots)
        return np.where(is_rare, codes, len(self.scores) - 1).astype(np.intp)


def _level_variance(term: SmoothTerm) -> float:
    levels = term.shapes[: len(term.grid[0].knots)]
    return float(np.mean(levels**2 @ (term.variances @ term.spectra)))
