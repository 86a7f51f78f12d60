"""The proportional-odds likelihood.

With a and b the logits of being above the cuts just below and just above a row's class, its probability is
expit(a) · expit(−b) · (1 − exp(b − a)): two logistic terms, and one that depends on the class alone.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from covary._encode.design.matrix import Design
from covary._encode.design.rows import DesignRows
from covary._numeric.arrays import Array, Mask, Matrix, Vector
from covary._summaries.gram import Gram
from covary._summaries.summary import SummaryTuple, Total
from covary.regression.categorical.likelihood import MOST_EXPLAINED, ClassLikelihood
from covary.regression.categorical.logits import CumulativeLogits, classes_of, coordinate_sums
from covary.regression.families.links import EXP_LIMIT
from covary.regression.families.logistic import Logistic
from covary.regression.families.records import RowFit
from covary.regression.fit.newton import Evaluation
from covary.regression.fit.separation import RangesBySet

_LOGISTIC_SD = math.pi / math.sqrt(3)
_SIDES = np.array([[1.0], [0.0]])
"""A row is above its lower cut, and not above its upper one."""


@dataclass(frozen=True, eq=False)
class OrdinalLikelihood(ClassLikelihood):
    """The intercept is the first cut's, and the last parameters shift it for each later cut."""

    @cached_property
    def logits(self) -> CumulativeLogits:
        return CumulativeLogits(len(self.class_sums), self.basis.coordinates, self.stats.design.size)

    @property
    def n_others(self) -> int:
        return len(self.class_sums) - 2

    def to_terms(self, coefficients: Array) -> Array:
        """With the first threshold in place of the intercept, and the others in place of the shifts."""
        plain = super().to_terms(coefficients)
        plain[0] *= -1
        shifts = plain[len(self.basis.coordinates) :]
        shifts[:] = plain[0] - shifts
        return plain

    def evaluate(self, coefficients: Vector) -> Evaluation:
        n_terms = len(self.basis.coordinates)
        widths = -np.diff(coefficients[n_terms:], prepend=0)
        if (widths <= 0).any():  # The step is refused without a pass.
            return Evaluation(math.inf, np.zeros(0), np.zeros((0, 0)))

        summarise = partial(_newton_sums, self.stats.design, self._cuts(coefficients))
        deviance, shift_gradient, *products = self.basis.fold(self.stats.source, summarise, "Fitting").parts
        gradient, information = self._gather(*products)

        # The inner classes' own terms. Each one's width is this combination of the shifts.
        to_widths = np.eye(len(widths), k=-1) - np.eye(len(widths))
        inner = self.class_weights[1:-1]
        slopes = 1 / np.expm1(np.minimum(widths, EXP_LIMIT))
        information[n_terms:, n_terms:] += to_widths.T * (inner * slopes * (1 + slopes)) @ to_widths
        return Evaluation(
            deviance=deviance.value + 2 * inner @ np.log1p(slopes),
            gradient=np.append(gradient, shift_gradient.value + (inner * slopes) @ to_widths),
            information=information,
        )

    def doubts(self, coefficients: Vector) -> Callable[[DesignRows], Mask]:
        return partial(_cuts_in_doubt, self._cuts(coefficients), self.certainty)

    def products_in_doubt(self, coefficients: Vector) -> Matrix:
        doubts = self.doubts(coefficients)
        cuts = self._cuts(coefficients)
        design = self.stats.design

        def summarise(rows: DesignRows) -> SummaryTuple:
            return SummaryTuple(_cross_products(design, cuts, rows, doubts(rows).astype(float)))

        _, products = self._gather(
            *self.basis.fold(self.stats.source, summarise, "Checking for separation").parts
        )
        return products

    def _cuts(self, parameters: Vector) -> "_Cuts":
        terms, shifts = np.split(parameters, [len(self.basis.coordinates)])
        return _Cuts(self.basis.embed(terms), np.array([math.inf, 0.0, *shifts, -math.inf]))

    def _gather(self, gram: Gram, by_shift: Total) -> tuple[Vector, Matrix]:
        """The terms' gradient, and the matrix over all the parameters."""
        coordinates = self.basis.coordinates
        products = gram.matrix(np.append(coordinates, self.stats.design.target))
        across = by_shift.value[:, coordinates]
        return products[-1, :-1], np.block([[products[:-1, :-1], across.T], [across, np.diag(across[:, 0])]])

    def null_parameters(self) -> Vector:
        return self._parameters(self._marginal_logits(), np.zeros(len(self.basis.coordinates) - 1))

    def starting_parameters(self, inverse_products: Matrix) -> Vector:
        """From least squares on the classes' positions, scaled so that the residual is a logistic one."""
        weights = self.class_weights
        positions = np.arange(len(weights)) - np.average(np.arange(len(weights)), weights=weights)
        sums = self.class_sums[:, self.basis.coordinates[1:]]
        slopes = inverse_products[1:, 1:] @ (positions @ sums)

        squares = weights @ positions**2
        explained = float(slopes @ (positions @ sums) / squares)
        inflation = (1 - min(explained, MOST_EXPLAINED)) ** -0.5
        slopes *= inflation * _LOGISTIC_SD / math.sqrt(squares / weights.sum())
        at_origin = inflation * self._marginal_logits() - slopes @ sums.sum(axis=0) / weights.sum()
        return self._parameters(at_origin, slopes)

    def _marginal_logits(self) -> Vector:
        weights = self.class_weights
        return np.log(np.cumsum(weights[::-1])[::-1][1:] / np.cumsum(weights)[:-1])

    def _parameters(self, intercepts: Vector, slopes: Vector) -> Vector:
        return np.concatenate([intercepts[:1], slopes, intercepts[1:] - intercepts[0]])

    def is_separating_level(self) -> Mask:
        is_absent = self.class_sums == 0
        return is_absent[1:].all(axis=0) | is_absent[:-1].all(axis=0)

    def is_separating_number(self, by_class: RangesBySet) -> Mask:
        below_each_cut = np.tri(len(self.class_sums), dtype=bool)[:-1]
        return np.all([by_class.are_apart(is_below) for is_below in below_each_cut], axis=0)


@dataclass(frozen=True, eq=False)
class _Cuts:
    coefficients: Vector
    """Over all the coordinates."""
    shifts: Vector
    """Of each cut, with one more at each end that every row is sure to be within."""

    def fit(self, rows: DesignRows) -> RowFit:
        """The two logistic terms of each row, for its lower cut and its upper one."""
        classes = classes_of(rows)
        logits = np.array([self.shifts.take(classes), self.shifts[1:].take(classes)])
        logits += rows.combine(self.coefficients)
        return Logistic().evaluate(_SIDES, logits)

    def by_shift(self, rows: DesignRows, values: Matrix) -> Matrix:
        """Shifts × rows, from the values for each row's lower and upper cut."""
        by_cut = np.zeros((len(self.shifts), rows.count))
        lower = classes_of(rows) * rows.count + np.arange(rows.count)
        by_cut.ravel()[lower] = values[0]
        by_cut.ravel()[lower + rows.count] = values[1]
        return by_cut[2:-1]


def _newton_sums(design: Design, cuts: _Cuts, rows: DesignRows) -> SummaryTuple:
    """Of the logistic terms: the deviance, the shifts' gradient, and the cross-products."""
    fit = cuts.fit(rows)
    scores = rows.weighted(fit.score)
    return SummaryTuple(
        (
            Total(rows.weighted(fit.deviance).sum()),
            Total(cuts.by_shift(rows, scores).sum(axis=1)),
            *_cross_products(design, cuts, rows, rows.weighted(fit.weight), scores.sum(axis=0)),
        )
    )


def _cross_products(
    design: Design, cuts: _Cuts, rows: DesignRows, weights: Matrix, response: Vector | None = None
) -> tuple[Gram, Total]:
    """The terms with one another, and with each shift. `weights` are for each row's lower and upper cut."""
    gram = Gram.of(rows.values, rows.codes, design.n_levels, weights.sum(axis=0), response)
    return gram, Total(coordinate_sums(rows, cuts.by_shift(rows, weights), design.size))


def _cuts_in_doubt(cuts: _Cuts, certainty: float, rows: DesignRows) -> Mask:
    return np.abs(cuts.fit(rows).score) > certainty
