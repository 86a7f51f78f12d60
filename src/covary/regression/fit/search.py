"""Find the maximum of a likelihood on a design's rows, or the terms for which there is none.

With a heavy-tailed feature, the rows that inform its slope may span a billionth of its range, far from its
mean. Their information is then lost in rounding, or hidden by one extreme row's, and the fit looks separated.
So a search that ends badly is resumed from the centre of the rows that are still in doubt.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Generic, Self, TypeVar

import numpy as np

from covary._encode.design.rows import DesignRows
from covary._numeric.arrays import Array, Mask, Matrix, Vector
from covary._numeric.linalg.cholesky import CholeskyFactor
from covary.regression.fit.basis import CoefficientBasis
from covary.regression.fit.first_pass import SufficientStats
from covary.regression.fit.newton import Evaluation, Optimum, maximise, not_converged
from covary.regression.fit.separation import RangesBySet, Separation, detect_separation

_CERTAIN_PER_ROW = 1e-9
_CERTAIN_RANGE = (1e-6, 1e-3)
_SAFE_INFLATION = 1e6
"""Where the other terms inflate a variance by more, the information may have lost too many digits."""
_NARROW = 1e-2
"""The search is resumed if the rows in doubt span under this share of what they did, in any term."""
_PATIENCE = 60
"""Each futile step cuts an extreme row's information by e, so this sees past a row 1e30 sds out."""


@dataclass(frozen=True, eq=False)
class DesignLikelihood(ABC):
    """A `newton.Likelihood` whose coefficients are the basis's, for each equation in turn, and any others."""

    stats: SufficientStats
    basis: CoefficientBasis

    @property
    def name(self) -> str:
        return self.stats.family.name

    @property
    def has_exact_hessian(self) -> bool:
        return True

    @property
    def n_equations(self) -> int:
        return 1

    @property
    def n_others(self) -> int:
        """The coefficients that belong to no term."""
        return 0

    @abstractmethod
    def evaluate(self, coefficients: Vector) -> Evaluation:
        """Costs one pass."""

    @abstractmethod
    def doubts(self, coefficients: Vector) -> Callable[[DesignRows], Mask]:
        """A function that marks, as outcomes × rows, what these coefficients do not predict for certain."""

    @abstractmethod
    def products_in_doubt(self, coefficients: Vector) -> Matrix:
        """A matrix that is singular in just the directions that change no outcome in doubt."""

    @property
    def certainty(self) -> float:
        """A probability this near 0 or 1 is certain. It grows with n, as the deviance's noise does."""
        return float(np.clip(_CERTAIN_PER_ROW * self.stats.n_used, *_CERTAIN_RANGE))

    @property
    def step_scale(self) -> Vector:
        stats = self.stats
        squares = stats.centred_squares[self.basis.coordinates] if self.basis.mix is None else 1.0
        return self.for_each_coefficient(
            np.where(self.basis.is_numeric, np.sqrt(squares / stats.weight), 1.0)
        )

    def for_each_coefficient(self, by_term: Array) -> Vector:
        """With 1 for the coefficients of no term."""
        return np.append(np.tile(by_term, self.n_equations), np.ones(self.n_others))

    def map_equations(self, change: Callable[[Array], Array], coefficients: Array) -> Array:
        """Apply `change` to each equation's coefficients, which are on the first axis."""
        ends = len(self.basis.coordinates) * np.arange(1, self.n_equations + 1)
        *equations, others = np.split(coefficients, ends)
        return np.concatenate([*map(change, equations), others])

    def to_terms(self, coefficients: Array) -> Array:
        """The linear map to the coefficients that are reported, in the reader's units."""
        return self.map_equations(self.basis.to_terms, coefficients)

    def recentred(self, origin: Vector, coefficients: Vector) -> tuple[Self, Vector]:
        """The same likelihood and the same fit, with plain terms measured from this origin."""
        basis = CoefficientBasis(replace(self.basis.reader, origin=origin), self.basis.coordinates)
        origins = basis.reader.coordinate_origins[basis.coordinates]

        def from_origin(equation: Vector) -> Vector:
            plain = self.basis.to_terms(equation)
            plain[0] += origins @ plain
            return plain

        return replace(self, basis=basis), self.map_equations(from_origin, coefficients)


L = TypeVar("L", bound=DesignLikelihood)


@dataclass(frozen=True, eq=False)
class Maximum(Generic[L]):
    likelihood: L
    """In the basis where the search ended."""
    coefficients: Vector
    evaluation: Evaluation
    bread: Matrix
    """The inverse of the information among the identified coefficients, with 0 elsewhere."""
    separation: Separation

    def judged_by(self, evaluation: Evaluation) -> Maximum[L]:
        """With another measure of the information, such as the expected."""
        bread = inverse_among(evaluation.information, self.separation.is_identified, self.likelihood.name)
        return replace(self, evaluation=evaluation, bread=bread)


def find_maximum(
    likelihood: L,
    start: Vector,
    *,
    fallback: Vector,
    fallback_deviance: float,
    noise: float,
    tolerance: float,
) -> Maximum[L]:
    """The arguments are those of `newton.maximise`."""
    search = partial(maximise, noise=noise, tolerance=tolerance)
    optimum = search(likelihood, start, fallback=fallback, fallback_deviance=fallback_deviance)

    stats = likelihood.stats
    widths = np.sqrt(stats.centred_squares[1 : stats.design.target] / stats.weight)
    while not _is_sound(optimum):
        new_widths, means = _ranges_in_doubt(likelihood, optimum.coefficients).narrowest()
        is_narrow = new_widths < _NARROW * widths
        if not is_narrow.any():
            break
        widths = np.where(is_narrow, new_widths, widths)

        origin = likelihood.basis.reader.origin.copy()
        if likelihood.basis.has_intercept:
            origin[:-1] = np.where(np.isfinite(new_widths), means, origin[:-1])
        likelihood, start = likelihood.recentred(origin, optimum.coefficients)
        optimum = search(likelihood, start, fallback=start, fallback_deviance=math.inf, patience=_PATIENCE)

    coefficients, evaluation, bread = optimum
    if bread is not None:
        return Maximum(likelihood, coefficients, evaluation, bread, Separation.absent(len(coefficients)))

    separation = _separation(likelihood, coefficients)
    if not separation.is_separated.any():
        raise not_converged(likelihood.name)
    bread = inverse_among(evaluation.information, separation.is_identified, likelihood.name)
    return Maximum(likelihood, coefficients, evaluation, bread, separation)


def _is_sound(optimum: Optimum) -> bool:
    if optimum.inverse_information is None:
        return False
    inflation = optimum.inverse_information.diagonal() * optimum.evaluation.information.diagonal()
    return bool(inflation.max() < _SAFE_INFLATION)


def _ranges_in_doubt(likelihood: DesignLikelihood, coefficients: Vector) -> RangesBySet:
    """Measured from 0, since a far origin would round the very differences that are sought."""
    basis = likelihood.basis
    origin = basis.reader.origin
    doubts = likelihood.doubts(coefficients)

    def summarise(rows: DesignRows) -> RangesBySet:
        shifted = replace(rows, values=rows.values - origin[:, None])
        return RangesBySet.of(rows, doubts(shifted.mixed(basis.mix)))

    return basis.reader.without_origins().fold(likelihood.stats.source, summarise, "Checking the fit")


def _separation(likelihood: DesignLikelihood, coefficients: Vector) -> Separation:
    stats = likelihood.stats
    basis = likelihood.basis
    sizes = np.where(basis.is_numeric, np.sqrt(stats.squares[basis.coordinates] / stats.weight), 1.0)
    return detect_separation(
        likelihood.products_in_doubt(coefficients),
        likelihood.to_terms,
        term_sizes=likelihood.for_each_coefficient(sizes),
        is_slope=likelihood.for_each_coefficient(basis.coordinates) > 0,
    )


def inverse_among(information: Matrix, is_identified: Mask, name: str) -> Matrix:
    inverse = np.zeros_like(information)
    if is_identified.any():
        block = np.ix_(is_identified, is_identified)
        factor = CholeskyFactor.of(information[block], 0.0)
        if not factor.independent.all():
            raise not_converged(name)
        inverse[block] = factor.inverse()
    return inverse
