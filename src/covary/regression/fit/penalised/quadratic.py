"""Minimise a quadratic plus an elastic-net penalty: all of a linear fit, or one Newton step of another."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from covary._numeric.arrays import Integers, Matrix, Vector
from covary._numeric.linalg.cholesky import inverse_root
from covary.errors import CovaryError
from covary.messages import Option
from covary.regression.fit.penalised.descent import descend
from covary.regression.fit.penalised.scaling import PenaltyScaling

ROUGH = 1e-6
EXACT = 1e-12
"""How small a sweep's largest change must be, for a point on a path and for a final fit."""
_MOST_ROUNDS = 400
_MOST_SOLVED = 3000
"""The most active terms that are worth a linear solve."""
_JITTER = 1e-10
_ALPHAS_WORTH_SPECTRUM = 20
_ZERO_EIGENVALUE = 1e-14


@dataclass(frozen=True, eq=False, kw_only=True)
class Quadratic:
    """Half the mean deviance near some coefficients, with the intercept solved out."""

    scaling: PenaltyScaling
    is_wide: bool
    """Whether there are fewer rows than terms, so that the rows are held in place of the Hessian."""
    matrix: Matrix
    """The Hessian; or, if wide, terms × rows whose cross-products it is."""
    response: Vector
    """Minus the gradient at 0; or, if wide, the rows' working response."""
    means: Vector
    mean_response: float
    """The best intercept is this, less the slopes times `means`."""
    intercept_curvature: float

    @classmethod
    def of_products(
        cls, scaling: PenaltyScaling, products: Matrix, coefficients: Vector, weight: float
    ) -> Quadratic:
        """From the information matrix at these coefficients, with the score as its last row."""
        hessian = products[:-1, :-1]
        response = products[-1, :-1] + hessian @ coefficients
        means = np.zeros(len(coefficients))
        mean_response = 0.0
        intercept_curvature = 1.0

        if scaling.has_intercept:
            intercept_curvature = hessian[0, 0] / weight
            means = hessian[0, 1:] / hessian[0, 0]
            mean_response = response[0] / hessian[0, 0]
            response = response[1:] - means * response[0]
            hessian = hessian[1:, 1:] - np.outer(hessian[0, 1:], means)

        hessian = hessian * scaling.per_sd
        hessian *= scaling.per_sd[:, None] / weight
        return cls(
            scaling=scaling,
            is_wide=False,
            matrix=hessian,
            response=response * scaling.per_sd / weight,
            means=means,
            mean_response=mean_response,
            intercept_curvature=intercept_curvature,
        )

    @classmethod
    def of_rows(
        cls, scaling: PenaltyScaling, terms: Matrix, response: Vector, weights: Vector, weight: float
    ) -> Quadratic:
        """From the terms without the intercept × rows, and each row's working response and weight."""
        shares = weights / weights.sum() if scaling.has_intercept else np.zeros(len(weights))
        means = terms @ shares
        mean_response = float(response @ shares)
        roots = np.sqrt(weights / weight)

        matrix = terms - means[:, None]
        matrix *= roots
        matrix *= scaling.per_sd[:, None]
        return cls(
            scaling=scaling,
            is_wide=True,
            matrix=matrix,
            response=(response - mean_response) * roots,
            means=means,
            mean_response=mean_response,
            intercept_curvature=weights.sum() / weight,
        )

    @cached_property
    def curvature(self) -> Vector:
        """The Hessian's diagonal."""
        return np.vecdot(self.matrix, self.matrix) if self.is_wide else self.matrix.diagonal().copy()

    @property
    def negative_gradient(self) -> Vector:
        """At 0."""
        return self.matrix @ self.response if self.is_wide else self.response

    def quadratic_form(self, unknowns: Vector) -> float:
        """uᵀHu."""
        product = unknowns @ self.matrix
        return float(product @ (product if self.is_wide else unknowns))

    def hessian_block(self, indices: Integers) -> Matrix:
        rows = self.matrix[indices]
        return rows @ rows.T if self.is_wide else rows.take(indices, axis=1)

    def path(self, alphas: Vector, start: Vector, tolerance: float = ROUGH) -> Matrix:
        """Alphas × terms: the best coefficients at each alpha in turn, searching from those of `start`."""
        scaling = self.scaling
        suits_spectrum = self.is_wide or (len(alphas) > _ALPHAS_WORTH_SPECTRUM and len(set(scaling.l2)) == 1)
        if suits_spectrum and not scaling.l1.any():
            values, vectors = self._spectrum
            unknowns = (self.negative_gradient @ vectors / (values + alphas[:, None])) @ vectors.T
        else:
            unknowns = self._path_by_descent(alphas, scaling.unknowns(start), tolerance)

        slopes = unknowns * scaling.per_sd
        if not scaling.has_intercept:
            return slopes
        return np.column_stack([self.mean_response - slopes @ self.means, slopes])

    def ridge_variances(self, alpha: float) -> Vector:
        """The diagonal of the inverse of the penalised Hessian."""
        if not self.matrix.size:
            return np.empty(0)
        if not self.is_wide:
            root = inverse_root(self.matrix + np.diag(alpha * self.scaling.l2))
            if root is not None:
                return np.einsum("ij,ij->j", root, root)

        values, vectors = self._spectrum
        return (1 / self.scaling.l2 - vectors**2 @ (values / (values + alpha))) / alpha

    @cached_property
    def _spectrum(self) -> tuple[Vector, Matrix]:
        """The eigenvalues above 0 and their vectors, measured against the ridge penalty."""
        roots = np.sqrt(self.scaling.l2)[:, None]
        scaled = self.matrix / roots
        values, vectors = np.linalg.eigh(scaled.T @ scaled if self.is_wide else scaled / roots.T)

        is_positive = values > _ZERO_EIGENVALUE * values[-1]
        values = values[is_positive]
        vectors = vectors[:, is_positive]
        if self.is_wide:
            vectors = scaled @ (vectors / np.sqrt(values))
        return values, vectors / roots

    def _path_by_descent(self, alphas: Vector, unknowns: Vector, tolerance: float) -> Matrix:
        with np.errstate(over="ignore"):
            l1_path = np.outer(alphas, self.scaling.l1)
            l2_path = np.outer(alphas, self.scaling.l2)

        path = np.empty((len(alphas), len(unknowns)))
        state = self.response - unknowns @ self.matrix
        for index, (l1, l2) in enumerate(zip(l1_path, l2_path, strict=True)):
            self._minimise(l1, l2, unknowns, state, tolerance)
            path[index] = unknowns
        return path

    def _minimise(self, l1: Vector, l2: Vector, unknowns: Vector, state: Vector, tolerance: float) -> None:
        """Coordinate descent finds the active terms, and a linear solve among those ends its slow crawl."""
        # Without a lasso every term is active, so sweeps have nothing to find before the solve.
        is_solvable = not l1.any() and len(l1) <= _MOST_SOLVED
        sweeps = 4 if is_solvable else 20 + min(self.matrix.shape) // 8  # About the cost of one solve.

        for n_solves in range(_MOST_ROUNDS):
            has_converged = descend(
                matrix=self.matrix,
                is_wide=self.is_wide,
                curvature=self.curvature,
                l1=l1,
                l2=l2,
                tolerance=tolerance * self.scaling.typical_size,
                sweeps=sweeps,
                unknowns=unknowns,
                state=state,
            )
            # An exact fit always gets one solve, since small sweeps may still be far from the end.
            if has_converged and (n_solves or tolerance > EXACT):
                return
            self._solve_among_active(l1, l2, unknowns, state)
        raise CovaryError(
            "The penalised fit did not converge. Use a larger alpha, or {remedy}.",
            code="not_converged",
            remedy=Option("standardize", True),
        )

    def _solve_among_active(self, l1: Vector, l2: Vector, unknowns: Vector, state: Vector) -> None:
        """Step to the least point with the present signs, or as far as the first term that reaches 0."""
        from scipy.linalg.lapack import dposv

        active = np.flatnonzero(unknowns)
        if not 0 < len(active) <= _MOST_SOLVED:
            return
        values = unknowns[active]
        hessian = self.hessian_block(active)
        np.fill_diagonal(hessian, hessian.diagonal() + np.maximum(l2[active], _JITTER * hessian.diagonal()))

        downhill = self.matrix[active] @ state if self.is_wide else state[active]
        downhill = downhill - l1[active] * np.sign(values) - l2[active] * values
        _, step, failed = dposv(hessian.T, downhill, overwrite_a=1)
        if failed:
            return

        crossing = np.flatnonzero((values * (values + step) < 0) & (l1[active] > 0))
        if len(crossing):
            first = crossing[np.argmax(np.abs(step[crossing] / values[crossing]))]
            step *= -values[first] / step[first]
            step[first] = -values[first]
        unknowns[active] += step
        state[:] = self.response - unknowns @ self.matrix
