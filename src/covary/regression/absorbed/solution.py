"""A fit with absorbed columns: its slopes, its effects, and how it reads rows."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from covary._data.table import Batch
from covary._encode.design.rows import DesignRows
from covary._numeric.arrays import Integers, Mask, Matrix, Vector
from covary._numeric.linalg.cholesky import CholeskyFactor, PivotedCholesky
from covary.regression.absorbed.census import LevelCensus
from covary.regression.absorbed.layout import Layout, Levels
from covary.regression.absorbed.levels.leverage import LevelVariance
from covary.regression.absorbed.levels.peeling import Fate, fates_of
from covary.regression.absorbed.levels.solver import LevelSolver
from covary.regression.absorbed.within import Projection
from covary.regression.fit.basis import CoefficientBasis
from covary.regression.fit.first_pass import SufficientStats
from covary.regression.fit.reading import DesignReader, UsableRows
from covary.regression.fit.solution import Solution
from covary.regression.variance import quadratic_forms

_CERTAIN = 800.0
"""Stands for an infinite effect: exp(−800) is exactly 0."""
_UNBALANCED = 1e-6
MOST_LEVERAGE_CELLS = 20_000_000


@dataclass(frozen=True, eq=False, kw_only=True)
class Effects:
    """What each level adds to the linear predictor, in the reader's units."""

    levels: Levels
    values: Vector
    """NaN for a level without a fitted row."""
    row_counts: Vector
    """Each level's complete rows."""
    verdicts: Integers | None
    """As in Peeling, if any level has one outcome."""
    null_effects: Vector | None
    """As in Rank, if some combinations of the levels cannot be estimated."""

    @classmethod
    def of(cls, census: LevelCensus, values: Vector, solver: LevelSolver) -> Effects:
        rank = census.rank
        is_connected = rank.n_present - rank.value == len(census.levels.columns) - 1
        return cls(
            levels=census.levels,
            values=np.where(solver.level_weights > 0, values, np.nan),
            row_counts=census.level_rows,
            verdicts=census.peeling.verdicts if (census.fates > Fate.ALONE).any() else None,
            null_effects=None if is_connected else rank.null_effects,
        )

    def at(self, codes: Integers) -> Vector:
        """Each row's total. NaN if no chain of fitted rows links its levels."""
        total = self.values.take(codes).sum(axis=0)
        if self.null_effects is not None:
            total[np.abs(self.null_effects.take(codes).sum(axis=0)) > _UNBALANCED] = np.nan
        if self.verdicts is not None:
            fates = fates_of(self.verdicts, codes)
            total[fates == Fate.ALL_LOW] = -_CERTAIN
            total[fates == Fate.ALL_HIGH] = _CERTAIN
        return total


@dataclass(frozen=True, eq=False, kw_only=True)
class WithinFit:
    """Arrays cover every term but the intercept. A term without an estimate has a slope of 0."""

    stats: SufficientStats
    census: LevelCensus
    projection: Projection
    """Under the final working weights. The target's row is minus the `effects` of the demeaned terms' fit."""
    solver: LevelSolver
    """Under the same weights."""
    slopes: Vector
    information: Matrix
    """The cross-products of the demeaned terms, under the same weights."""
    aliasing: PivotedCholesky
    """Of the demeaned terms, at the start."""
    is_estimable: Mask
    """The terms that are in the fit, and that have a parameter."""
    is_separated: Mask
    deviance: float
    pearson: float
    within_deviance: float = np.nan
    """The deviance with the levels alone, where that comes free."""

    @property
    def layout(self) -> Layout:
        return self.projection.layout

    @property
    def level_effects(self) -> Vector:
        """For the terms as they are read."""
        return -self.projection.effects[-1] - self.slopes @ self.projection.effects[:-1]

    @property
    def df_residual(self) -> float:
        return self.census.n - self.census.df_used - int(self.aliasing.independent.sum())

    @property
    def units(self) -> Vector:
        """The reader's, of each term and then of the target."""
        reader = self.stats.reader
        return np.append(reader.coordinate_units[self.layout.coordinates], reader.target_unit)

    def demeaned(self, rows: DesignRows) -> Matrix:
        """The terms and then the target, less what the levels explain. For a linear fit."""
        values = self.projection.residuals(rows)
        values[-1] = 2 * rows.target - values[-1]  # The projection has the target's effects negated.
        return values

    @property
    def r2(self) -> float:
        """The share of `within_deviance` that the terms explain."""
        return max(1 - self.deviance / self.within_deviance, 0.0) if self.within_deviance > 0 else np.nan

    @cached_property
    def bread(self) -> Matrix:
        """The inverse of the estimable terms' information."""
        return inverse_of(self.information[np.ix_(self.is_estimable, self.is_estimable)])

    @cached_property
    def level_variance(self) -> LevelVariance | None:
        """None if the levels are too many."""
        return LevelVariance.of(self.solver.cells, MOST_LEVERAGE_CELLS)


def inverse_of(information: Matrix) -> Matrix:
    return CholeskyFactor.of(information, 0.0).inverse()


@dataclass(frozen=True, eq=False, kw_only=True)
class EffectsReader(DesignReader):
    """Its rows have their levels' effects in their offset, so that they can be used as any model's."""

    effects: Effects

    def read(self, batch: Batch) -> UsableRows:
        usable = super().read(batch)
        rows = usable.rows
        offset = rows.with_offset(self.effects.at(self.effects.levels.codes(rows)))
        return usable._replace(rows=replace(rows, offset=offset))


@dataclass(frozen=True, eq=False, kw_only=True)
class AbsorbedSolution(Solution):
    fit: WithinFit
    effects: Effects

    @classmethod
    def of(cls, fit: WithinFit, null_deviance: float) -> AbsorbedSolution:
        effects = Effects.of(fit.census, fit.level_effects, fit.solver)
        plain = fit.stats.reader
        reader = EffectsReader(plain.design, plain.roles, plain.unit, plain.origin, effects=effects)
        is_fitted = fit.aliasing.independent
        return cls(
            basis=CoefficientBasis(reader, fit.layout.coordinates[is_fitted]),
            coefficients=fit.slopes[is_fitted],
            deviance=fit.deviance,
            null_deviance=null_deviance,
            df_residual=fit.df_residual,
            pearson=fit.pearson,
            fit=fit,
            effects=effects,
        )

    def prediction_factors(self, rows: DesignRows) -> Vector:
        fit = self.fit
        if fit.level_variance is None:
            return super().prediction_factors(rows)
        codes = fit.layout.levels.codes(rows)
        terms = fit.projection.residuals(rows, codes)[:-1][fit.is_estimable]
        return fit.level_variance.at(codes) + quadratic_forms(terms.T, fit.bread)
