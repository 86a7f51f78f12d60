"""Minimise a quadratic plus an elastic-net penalty: all of a linear fit, or one Newton step of another."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from covary._numeric.arrays import Integers, Matrix, Vector
from covary._numeric.jit import summing_kernel
from covary.errors import CovaryError
from covary.regression.fit.first_pass import SufficientStats
from covary.regression.options import Penalty
from covary.regression.terms import Terms

ROUGH, EXACT = 1e-6, 1e-12
"""How small a sweep's largest change must be, for a point on a path and for a final fit."""
_MOST_ROUNDS = 400
_MOST_SOLVED = 3000
_JITTER = 1e-10


@dataclass(frozen=True, eq=False)
class Scaling:
    """The solver's unknowns are the slopes times their terms' sds, whether or not the penalty is on those."""

    intercept: bool
    sd: Vector
    per_sd: Vector
    """0 for a constant term, which takes no part."""
    l1: Vector
    l2: Vector
    """Each unknown's penalties at an alpha of 1."""
    size: float
    """A typical size of the unknowns."""

    @classmethod
    def of(cls, survey: SufficientStats, terms: Terms, intercept: bool, penalty: Penalty) -> Scaling:
        places, weight, reader = terms.places[intercept:], survey.sums[0], survey.reader
        sd = np.sqrt(survey.spread[places] / weight)
        if not intercept:
            mean = survey.sums[places] / weight + survey.by_coordinate(reader.origin, 0.0)[places]
            sd = np.where(sd > 0, sd, np.abs(mean))
        per_sd = 1 / np.where(sd > 0, sd, np.inf)
        factor = np.ones(len(sd))
        if not penalty.standardize:
            if (reader.unit[:-1] != 1).any():
                raise CovaryError(
                    "Some columns' units are too extreme to penalise as they are. Use standardize=True."
                )
            factor = np.where(sd > 0, per_sd, 1.0)
        is_linear = survey.roles.family.name == "linear"
        size = np.sqrt(survey.spread[survey.design.target] / weight) if is_linear else 1.0
        l1, l2 = penalty.l1_ratio * factor / reader.unit[-1], (1 - penalty.l1_ratio) * factor**2
        return cls(intercept, sd, per_sd, l1, l2, float(size))

    def unknowns(self, coefficients: Vector) -> Vector:
        return coefficients[self.intercept :] * self.sd

    def penalty(self, coefficients: Vector) -> float:
        unknowns = self.unknowns(coefficients)
        return float(self.l1 @ np.abs(unknowns) + self.l2 @ unknowns**2 / 2)


@dataclass(frozen=True, eq=False)
class Quadratic:
    """Half the mean deviance near some coefficients, with the intercept solved out."""

    scaling: Scaling
    matrix: Matrix
    """The second derivatives; or, if `is_wide`, terms × rows whose cross-products they are."""
    pull: Vector
    """Minus the gradient at 0; or, if `is_wide`, the rows' response."""
    is_wide: bool
    means: Vector
    level: float
    """The best intercept is this, less the slopes times `means`."""
    level_curvature: float
    """The second derivative along the intercept."""

    @classmethod
    def of_products(cls, scaling: Scaling, products: Matrix, at: Vector, weight: float) -> Quadratic:
        """From the information matrix at some coefficients, with the score as its last row."""
        matrix = products[:-1, :-1]
        pull, means, level = products[-1, :-1] + matrix @ at, np.zeros(len(at)), 0.0
        steepness = matrix[0, 0] / weight if scaling.intercept else 1.0
        if scaling.intercept:
            means, level = matrix[0, 1:] / matrix[0, 0], pull[0] / matrix[0, 0]
            matrix, pull = matrix[1:, 1:] - np.outer(matrix[0, 1:], means), pull[1:] - means * pull[0]
        per_sd = scaling.per_sd
        matrix = matrix * per_sd
        matrix *= per_sd[:, None] / weight
        return cls(scaling, matrix, pull * per_sd / weight, False, means, level, steepness)

    @classmethod
    def of_rows(
        cls, scaling: Scaling, terms: Matrix, response: Vector, weights: Vector, weight: float
    ) -> Quadratic:
        """From the terms without the intercept × rows, and each row's working response and weight."""
        shares = weights / weights.sum() * scaling.intercept
        means, level, roots = terms @ shares, response @ shares, np.sqrt(weights / weight)
        matrix = terms - means[:, None]
        matrix *= roots
        matrix *= scaling.per_sd[:, None]
        return cls(scaling, matrix, (response - level) * roots, True, means, level, weights.sum() / weight)

    @cached_property
    def curvature(self) -> Vector:
        return np.vecdot(self.matrix, self.matrix) if self.is_wide else self.matrix.diagonal().copy()

    @property
    def slope(self) -> Vector:
        """Minus the gradient at 0."""
        return self.matrix @ self.pull if self.is_wide else self.pull

    def rise(self, unknowns: Vector) -> float:
        """Twice the quadratic part's value."""
        along = unknowns @ self.matrix
        return float(along @ (along if self.is_wide else unknowns))

    def block(self, places: Integers) -> Matrix:
        rows = self.matrix[places]
        return rows @ rows.T if self.is_wide else rows.take(places, axis=1)

    def path(self, alphas: Vector, start: Vector, tolerance: float = ROUGH) -> Matrix:
        """The best coefficients at each alpha in turn, searching from those of `start`."""
        scaling = self.scaling
        unknowns, found = scaling.unknowns(start), np.empty((len(alphas), len(scaling.sd)))
        is_even = self.is_wide or (len(alphas) > 20 and len(set(scaling.l2)) == 1)
        if is_even and not scaling.l1.any():
            values, vectors = self._spectrum
            found = (self.slope @ vectors / (values + alphas[:, None])) @ vectors.T
        else:
            with np.errstate(over="ignore"):
                penalties = zip(np.outer(alphas, scaling.l1), np.outer(alphas, scaling.l2), strict=True)
            state = self.pull - unknowns @ self.matrix
            for place, (l1, l2) in enumerate(penalties):
                self._minimise(l1, l2, unknowns, state, tolerance)
                found[place] = unknowns
        slopes = found * scaling.per_sd
        return np.column_stack([self.level - slopes @ self.means, slopes]) if scaling.intercept else slopes

    def ridge_variances(self, alpha: float) -> Vector:
        """The diagonal of the inverse of the penalised second derivatives."""
        if not self.matrix.size:
            return np.empty(0)
        if not self.is_wide:
            from scipy.linalg.lapack import dpotrf, dtrtri

            penalised = self.matrix + np.diag(alpha * self.scaling.l2)
            factor, failed = dpotrf(penalised.T, lower=1, overwrite_a=1)
            if not failed:
                root = dtrtri(factor, lower=1, overwrite_c=1)[0]
                return np.einsum("ij,ij->j", root, root)
        values, vectors = self._spectrum
        return (1 / self.scaling.l2 - vectors**2 @ (values / (values + alpha))) / alpha

    @cached_property
    def _spectrum(self) -> tuple[Vector, Matrix]:
        """The eigenvalues above 0 and their vectors, measured against the ridge penalty."""
        roots = np.sqrt(self.scaling.l2)[:, None]
        scaled = self.matrix / roots
        values, vectors = np.linalg.eigh(scaled.T @ scaled if self.is_wide else scaled / roots.T)
        kept = values > 1e-14 * values[-1]
        values, vectors = values[kept], vectors[:, kept]
        return values, (scaled @ (vectors / np.sqrt(values)) if self.is_wide else vectors) / roots

    def _minimise(self, l1: Vector, l2: Vector, unknowns: Vector, state: Vector, tolerance: float) -> None:
        """Coordinate descent finds which terms are in, and a linear solve among those ends its slow crawl."""
        # Without a lasso every term is in, so sweeps have nothing to find before the solve.
        is_solvable = not l1.any() and len(l1) <= _MOST_SOLVED
        sweeps = 4 if is_solvable else 20 + min(self.matrix.shape) // 8
        fixed = self.matrix, self.is_wide, self.curvature, l1, l2, tolerance * self.scaling.size, sweeps
        for attempt in range(_MOST_ROUNDS):
            settled = _descend(*fixed, unknowns, state)
            if settled and (attempt or tolerance > EXACT):
                return
            self._solve_among_active(l1, l2, unknowns, state)
        raise CovaryError("The penalised fit did not converge. Use a larger alpha, or standardize=True.")

    def _solve_among_active(self, l1: Vector, l2: Vector, unknowns: Vector, state: Vector) -> None:
        """Step to the least point with the present signs, or as far as the first term that reaches 0."""
        from scipy.linalg.lapack import dposv

        active = np.flatnonzero(unknowns)
        if not 0 < len(active) <= _MOST_SOLVED:
            return
        values, block = unknowns[active], self.block(active)
        np.fill_diagonal(block, block.diagonal() + np.maximum(l2[active], _JITTER * block.diagonal()))
        downhill = self.matrix[active] @ state if self.is_wide else state[active]
        _, step, failed = dposv(
            block.T, downhill - l1[active] * np.sign(values) - l2[active] * values, overwrite_a=1
        )
        if failed:
            return
        crossing = np.flatnonzero((values * (values + step) < 0) & (l1[active] > 0))
        if len(crossing):
            first = crossing[np.argmax(np.abs(step[crossing] / values[crossing]))]
            step *= -values[first] / step[first]
            step[first] = -values[first]
        unknowns[active] += step
        state[:] = self.pull - unknowns @ self.matrix


@summing_kernel
def _descend(
    matrix: Matrix,
    is_wide: bool,
    curvature: Vector,
    l1: Vector,
    l2: Vector,
    tolerance: float,
    sweeps: int,
    unknowns: Vector,
    state: Vector,
) -> bool:
    """`state` is minus the gradient, or if wide the residuals. Between full sweeps, terms at 0 stay there."""
    is_full = True
    for _ in range(sweeps):
        largest = 0.0
        for term in range(len(unknowns)):
            old = unknowns[term]
            if old == 0 and not is_full:
                continue
            column, free = matrix[term], 0.0
            if is_wide:
                for row in range(len(state)):
                    free += column[row] * state[row]
            else:
                free = state[term]
            free += curvature[term] * old
            # A copy of a term that is in lies at the threshold, where rounding must not let it in too.
            new, depth = 0.0, curvature[term] + l2[term]
            if abs(free) > l1[term] * (1 + 1e-9) and depth > 0:
                new = (free - l1[term] if free > 0 else free + l1[term]) / depth
            if new != old:
                unknowns[term], change = new, new - old
                largest = max(largest, abs(change))
                for row in range(len(state)):
                    state[row] -= change * column[row]
        if is_full and largest <= tolerance:
            return True
        is_full = largest <= tolerance
    return False
