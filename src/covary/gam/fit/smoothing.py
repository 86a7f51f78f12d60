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
from covary.gam.basis.design import spans_of
from covary.gam.basis.terms import Term
from covary.gam.fit.equations import Equations

_LEAST_SIGNAL = 0.1
"""A coefficient whose prior variance is under this share of its sampling variance is solved on its own."""
_LEAST_DISPERSION = 1e-8  # Of a target of variance 1. It keeps an exact fit's equations solvable.
_VARIANCE_RANGE = (1e-14, 100.0)
_LARGEST_FALL = 30.0


@dataclass(frozen=True, eq=False)
class Posterior:
    equations: Equations
    prior: Vector
    """Each coefficient's variance."""
    dispersion: float
    coefficients: Vector
    active: Integers
    """The coefficients that the rows say enough about to be solved together."""
    root: Matrix
    """Its cross-product is their covariance, in units of their prior sd."""

    @cached_property
    def influence(self) -> Vector:
        """Each coefficient's effective degrees of freedom."""
        signal = self.prior * self.equations.gram.diagonal() / self.dispersion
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


def inverse_root(precision: Matrix) -> Matrix | None:
    """The inverse of the lower Cholesky factor, in the matrix's own memory, or None if there is none."""
    from scipy.linalg import lapack

    if not precision.size:
        return precision
    factor, failure = lapack.dpotrf(precision.T, lower=True, overwrite_a=True)
    return None if failure else lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]


def solve(equations: Equations, prior: Vector, dispersion: float) -> Posterior:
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
    return Posterior(equations, prior, dispersion, coefficients, active, root)


@dataclass(frozen=True, eq=False)
class Smoothed:
    terms: tuple[Term, ...]
    posterior: Posterior


def smooth(
    terms: Sequence[Term], equations: Equations, dispersion: float, *, steps: int, is_known: bool
) -> Smoothed:
    """Update the terms' variances this many times, and the dispersion too unless it `is_known`.

    The first term is the intercept, whose variance is fixed.
    """
    from scipy.linalg import block_diag

    spectra = block_diag(*(term.spectra for term in terms))
    variances = np.concatenate([term.variances for term in terms])
    posterior = solve(equations, variances @ spectra, dispersion)
    for _ in range(steps):
        variances[1:] = _updated(variances, spectra, posterior)[1:]
        if not is_known:
            dispersion = posterior.estimated_dispersion()
        posterior = solve(equations, variances @ spectra, dispersion)

    spans = spans_of([len(term.variances) for term in terms])
    updated = (replace(term, variances=variances[span]) for term, span in zip(terms, spans, strict=True))
    return Smoothed(tuple(updated), posterior)


def _updated(variances: Vector, spectra: Matrix, posterior: Posterior) -> Vector:
    """Each variance times the ratio of its squared coefficients to what that variance leads one to expect."""
    prior = np.where(posterior.prior > 0, posterior.prior, np.inf)
    observed = spectra @ (posterior.coefficients / prior) ** 2
    expected = spectra @ (posterior.influence / prior)
    ratio = np.divide(observed, expected, out=np.ones(len(variances)), where=expected > 0)
    return np.clip(variances * np.maximum(ratio, 1 / _LARGEST_FALL), *_VARIANCE_RANGE)
