"""The posterior of the coefficients, and the variance components that maximise the marginal likelihood.

The update is MacKay's fixed point, which is Fellner and Schall's with variances in place of penalties.
It needs only the normal equations, never the rows.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from covary._numeric.arrays import Integers, Matrix, Vector
from covary._numeric.linalg.cholesky import inverse_root
from covary.gam.basis.design import block_diagonal, spans_of
from covary.gam.basis.terms import SmoothTerm
from covary.gam.fit.equations import Equations

_LEAST_SIGNAL = 0.1
"""A coefficient whose prior variance is under this share of its sampling variance is solved on its own."""
_LEAST_DISPERSION = 1e-8  # Of a target of variance 1. It keeps an exact fit's equations solvable.
_LEAST_VARIANCE = 0.005
"""As a share of its sampling variance. A component that fell further could not grow back in a few steps."""
_GREATEST_VARIANCE = 100.0
_POOLING = 1.5
_CLEAR = 12.0
"""A variance of this many times its sampling variance is half as much pooled."""
_LARGEST_FALL = 30.0


@dataclass(frozen=True, eq=False)
class RidgePosterior:
    equations: Equations
    prior: Vector
    """Each coefficient's variance."""
    dispersion: float
    coefficients: Vector
    active: Integers
    """The coefficients that the rows say enough about to be solved together."""
    root: Matrix
    """Its cross-product is their covariance, in units of their prior sd."""

    @property
    def information(self) -> Vector:
        return self.equations.gram.diagonal() / self.dispersion

    @cached_property
    def influence(self) -> Vector:
        """Each coefficient's effective degrees of freedom."""
        signal = self.prior * self.information
        influence = signal / (1 + signal)
        influence[self.active] = 1 - np.einsum("ij,ij->j", self.root, self.root)
        return np.maximum(influence, 0)

    @cached_property
    def residual_squares(self) -> float:
        fitted = self.equations.gram @ self.coefficients
        return max(
            float(self.equations.squares - self.coefficients @ (2 * self.equations.moment - fitted)), 0
        )

    @property
    def df_residual(self) -> float:
        return max(self.equations.n - float(self.influence.sum()), 1.0)

    def estimated_dispersion(self) -> float:
        return max(self.residual_squares / self.df_residual, _LEAST_DISPERSION)


def solve(equations: Equations, prior: Vector, dispersion: float) -> RidgePosterior:
    """Ridge regression, by a Cholesky factor in units of the prior sd, where no eigenvalue is below 1."""
    signal = prior * equations.gram.diagonal() / dispersion
    is_active = signal > _LEAST_SIGNAL
    is_active[0] = True
    active = np.flatnonzero(is_active)

    scale = np.sqrt(prior[active] / dispersion)
    precision = equations.gram.take(active, axis=0).take(active, axis=1)
    precision *= scale
    precision *= scale[:, None]
    precision.flat[:: len(active) + 1] += 1
    root = inverse_root(precision)
    if root is None:  # A fit so exact that rounding outweighs the prior.
        return solve(equations, prior, _LARGEST_FALL * dispersion)

    coefficients = np.zeros(len(prior))
    coefficients[active] = scale * (root.T @ (root @ (scale * equations.moment[active])))
    gradient = equations.moment - equations.gram @ coefficients
    coefficients = np.where(is_active, coefficients, prior * gradient / dispersion / (1 + signal))
    return RidgePosterior(equations, prior, dispersion, coefficients, active, root)


@dataclass(frozen=True, eq=False)
class Smoothed:
    terms: tuple[SmoothTerm, ...]
    posterior: RidgePosterior


def smooth(
    terms: Sequence[SmoothTerm], equations: Equations, dispersion: float, *, steps: int, is_known: bool
) -> Smoothed:
    """Update the terms' variances this many times, and the dispersion too unless it `is_known`.

    The first term is the intercept, whose variance is fixed.
    """
    spectra = block_diagonal([term.spectra for term in terms])
    variances = np.concatenate([term.variances for term in terms])
    labels = np.array([kind for term in terms for kind in term.kinds or [""] * len(term.variances)])
    kinds = [np.flatnonzero(labels == label) for label in np.unique(labels) if label]
    posterior = solve(equations, variances @ spectra, dispersion)
    for _ in range(steps):
        variances[1:] = _updated(variances, spectra, posterior, kinds)[1:]
        if not is_known:
            dispersion = posterior.estimated_dispersion()
        posterior = solve(equations, variances @ spectra, dispersion)

    spans = spans_of([len(term.variances) for term in terms])
    updated = (replace(term, variances=variances[span]) for term, span in zip(terms, spans, strict=True))
    return Smoothed(tuple(updated), posterior)


def _updated(
    variances: Vector, spectra: Matrix, posterior: RidgePosterior, kinds: Sequence[Integers]
) -> Vector:
    """Each variance times the ratio of its squared coefficients to what that variance leads one to expect."""
    prior = np.where(posterior.prior > 0, posterior.prior, np.inf)
    observed = spectra @ (posterior.coefficients / prior) ** 2
    expected = spectra @ (posterior.influence / prior)
    ratio = np.divide(observed, expected, out=np.ones(len(variances)), where=expected > 0)

    noise = sampling_variances(spectra, posterior.information)
    updated = np.maximum(variances * np.maximum(ratio, 1 / _LARGEST_FALL), _LEAST_VARIANCE * noise)
    for kind in kinds:
        members = kind[noise[kind] > 0]
        df = variances[members] * expected[members]
        updated[members] = _pooled(updated[members], df, noise[members], posterior.equations.n)
    return np.minimum(updated, _GREATEST_VARIANCE)


def _pooled(variances: Vector, df: Vector, noise: Vector, n: float) -> Vector:
    """Variances of one kind, drawn toward their geometric mean unless they stand clear of their noise.

    With many features for the rows, some would otherwise be kept for what they fit by chance.
    """
    if len(variances) < 2:
        return variances
    clearness = np.minimum(variances / noise / _CLEAR, _CLEAR)
    prior_df = _POOLING * len(variances) / n / (1 + clearness**4)
    logs = np.log(variances)
    return np.exp((df * logs + prior_df * logs.mean()) / (df + prior_df))


def sampling_variances(spectra: Matrix, information: Vector) -> Vector:
    """About the least variance of each component that the rows could tell from 0."""
    precisions = np.linalg.norm(spectra * information, axis=1)
    return 1 / np.where(precisions > 0, precisions, np.inf)
