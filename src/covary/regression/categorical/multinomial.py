"""The multinomial logit's likelihood.

A row's information is a sum over pairs of classes: p_k p_l (e_k − e_l)(e_k − e_l)ᵀ ⊗ xxᵀ. So each pair costs
one weighted cross-product of the design, and no weight is a difference.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import combinations, product

import numpy as np

from covary._encode.design.matrix import Design
from covary._encode.design.rows import DesignRows
from covary._numeric.arrays import Mask, Matrix, Vector
from covary._summaries.summary import SummaryTuple, Total
from covary.regression.categorical.likelihood import (
    MOST_EXPLAINED,
    ClassLikelihood,
    Pairs,
    gram_matrices,
    indicators,
    pair_tables,
)
from covary.regression.categorical.logits import BaselineLogits, class_residuals
from covary.regression.families.links import EXP_LIMIT
from covary.regression.fit.newton import Evaluation
from covary.regression.fit.separation import RangesBySet


@dataclass(frozen=True, eq=False)
class MultinomialLikelihood(ClassLikelihood):
    reference: int

    @cached_property
    def logits(self) -> BaselineLogits:
        return BaselineLogits(
            len(self.class_sums), self.basis.coordinates, self.stats.design.size, self.reference
        )

    @property
    def n_equations(self) -> int:
        return len(self.class_sums) - 1

    def evaluate(self, coefficients: Vector) -> Evaluation:
        summarise = partial(_newton_sums, self.stats.design, self.logits, coefficients)
        deviance, gradient, pairs = self.basis.fold(self.stats.source, summarise, "Fitting").parts
        return Evaluation(deviance.value, gradient.value, self._from_pairs(pairs))

    def doubts(self, coefficients: Vector) -> Callable[[DesignRows], Mask]:
        return partial(_classes_in_doubt, self.logits, coefficients, self.certainty)

    def products_in_doubt(self, coefficients: Vector) -> Matrix:
        """Over the pairs of a row's own class and another that is still possible."""
        doubts = self.doubts(coefficients)
        design = self.stats.design
        n_classes = len(self.class_sums)

        def summarise(rows: DesignRows) -> Total:
            is_own = indicators(rows, n_classes).astype(float)
            in_doubt = doubts(rows).astype(float)
            first_is_own = pair_tables(design, rows, is_own, in_doubt, _pairs(n_classes))
            return first_is_own.merge(pair_tables(design, rows, in_doubt, is_own, _pairs(n_classes)))

        return self._from_pairs(self.basis.fold(self.stats.source, summarise, "Checking for separation"))

    def _from_pairs(self, pairs: Total) -> Matrix:
        n_classes = len(self.class_sums)
        n_terms = len(self.basis.coordinates)
        positions = {int(other): position for position, other in enumerate(self.logits.others)}
        blocks = np.zeros((len(positions), n_terms, len(positions), n_terms))
        for pair, matrix in zip(_pairs(n_classes), gram_matrices(pairs, self.basis), strict=True):
            members = [positions[member] for member in pair if member != self.reference]
            for a, b in product(members, repeat=2):
                blocks[a, :, b] += matrix if a == b else -matrix
        return blocks.reshape(len(positions) * n_terms, -1)

    def null_parameters(self) -> Vector:
        by_class = np.zeros((len(self.class_sums), len(self.basis.coordinates)))
        if self.basis.has_intercept:
            by_class[:, 0] = np.log(self.class_weights)
        return self._against_reference(by_class)

    def starting_parameters(self, inverse_products: Matrix) -> Vector:
        """Linear discriminant analysis, with the scatter within classes inverted by Woodbury's identity."""
        if not self.basis.has_intercept:
            return self.null_parameters()
        weights = self.class_weights
        sums = self.class_sums[:, self.basis.coordinates[1:]]
        mean = sums.sum(axis=0) / weights.sum()
        class_means = sums / weights[:, None]

        linear = (class_means - mean) @ inverse_products[1:, 1:]
        explained = linear @ (class_means - mean).T * weights
        explained *= MOST_EXPLAINED / max(np.linalg.eigvals(explained).real.max(), MOST_EXPLAINED)
        slopes = weights.sum() * np.linalg.solve(np.eye(len(weights)) - explained, linear)
        intercepts = np.log(weights) - np.vecdot(slopes, class_means + mean) / 2
        return self._against_reference(np.column_stack([intercepts, slopes]))

    def _against_reference(self, by_class: Matrix) -> Vector:
        return (by_class[self.logits.others] - by_class[self.reference]).ravel()

    def is_separating_level(self) -> Mask:
        return (self.class_sums == 0).any(axis=0)

    def is_separating_number(self, by_class: RangesBySet) -> Mask:
        each_class = np.eye(len(self.class_sums), dtype=bool)
        return np.any([by_class.are_apart(is_chosen) for is_chosen in each_class], axis=0)


def _pairs(n_classes: int) -> Pairs:
    return list(combinations(range(n_classes), 2))


def _newton_sums(
    design: Design, logits: BaselineLogits, parameters: Vector, rows: DesignRows
) -> SummaryTuple:
    """The deviance, the gradient, and a cross-product for each pair of classes."""
    is_own = indicators(rows, logits.n_classes)
    relative = logits.relative(logits.of(rows, parameters))
    odds = np.exp(np.maximum(relative, -EXP_LIMIT))
    total = odds.sum(axis=0)
    probabilities = odds / total

    deviance = 2 * rows.weighted(np.log(total) - (relative * is_own).sum(axis=0)).sum()
    residuals = rows.weighted(class_residuals(probabilities, is_own)[logits.others])
    tables = pair_tables(design, rows, rows.weighted(probabilities), probabilities, _pairs(logits.n_classes))
    return SummaryTuple((Total(deviance), Total(logits.total_gradient(rows, residuals)), tables))


def _classes_in_doubt(logits: BaselineLogits, parameters: Vector, certainty: float, rows: DesignRows) -> Mask:
    probabilities = logits.probabilities(logits.of(rows, parameters))
    return np.abs(class_residuals(probabilities, indicators(rows, logits.n_classes))) > certainty
