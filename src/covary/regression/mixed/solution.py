"""A mixed fit in the form that every model is assembled from."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from covary._numeric.arrays import Vector
from covary.regression.assembly.unpenalised import goodness_of_fit
from covary.regression.families.records import GoodnessOfFit
from covary.regression.fit.basis import choose_basis
from covary.regression.fit.problem import Problem
from covary.regression.fit.unpenalised import UnpenalisedSolution
from covary.regression.mixed.effects import ConditionalReader, ShrunkenEffects
from covary.regression.mixed.fit import MixedFit


@dataclass(frozen=True, eq=False, kw_only=True)
class MixedSolution(UnpenalisedSolution):
    """Its basis reads rows with their groups' effects, so residuals are those within the groups."""

    fit: MixedFit
    plain: UnpenalisedSolution
    """The fit without groups."""

    @classmethod
    def of(cls, fit: MixedFit, plain: UnpenalisedSolution, effects: ShrunkenEffects) -> MixedSolution:
        return cls(
            basis=replace(plain.basis, reader=ConditionalReader.of(plain.basis.reader, effects)),
            coefficients=fit.design.in_basis(fit.coefficients),
            deviance=fit.deviance,
            null_deviance=math.nan,
            df_residual=plain.df_residual,
            pearson=fit.gls.rss,
            least_squares=plain.least_squares,
            bread=np.full(plain.bread.shape, np.nan),  # A row's leverage is not that of its terms alone.
            is_separated=plain.is_separated,
            separation_causes=plain.separation_causes,
            fit=fit,
            plain=plain,
        )

    @property
    def term_values(self) -> Vector:
        """As a change to the plain fit's, which may have more digits."""
        return self.plain.term_values + self.basis.to_terms(self.coefficients - self.plain.coefficients)

    def goodness(self, problem: Problem) -> GoodnessOfFit:
        fit = self.fit
        plain = goodness_of_fit(problem, self.plain)
        unit = problem.stats.reader.target_unit
        is_linear = problem.stats.family.is_least_squares
        return GoodnessOfFit(
            r2=self._marginal_r2(problem),
            deviance=fit.deviance * unit * unit,
            null_deviance=math.nan,
            df_residual=self.df_residual,
            sigma=math.sqrt(fit.dispersion) * unit if is_linear else math.nan,
            aic=plain.aic - fit.likelihood_gain + 2 * fit.n_covariances,
            dispersion=math.nan if is_linear else fit.overdispersion,
        )

    def _marginal_r2(self, problem: Problem) -> float:
        """Nakagawa and Schielzeth's (2013), with the divisors that keep least squares' at an sd of 0."""
        stats = problem.stats
        if self.is_separated.any():
            return math.nan
        products = np.linalg.inv(choose_basis(self.least_squares).inverse)
        slopes = self.coefficients
        if self.basis.has_intercept:
            products = products[1:, 1:] - np.outer(products[0, 1:], products[0, 1:]) / products[0, 0]
            slopes = slopes[1:]

        explained = slopes @ products @ slopes / stats.weight
        unexplained = self.fit.group_variance + self.fit.row_variance
        if stats.family.is_least_squares:
            unexplained *= self.df_residual / stats.n
        return float(explained / (explained + unexplained))
