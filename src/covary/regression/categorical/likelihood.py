"""What the likelihoods of a target with several classes share."""

from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from covary._encode.design.matrix import Design
from covary._encode.design.rows import DesignRows
from covary._numeric.arrays import Mask, Matrix, Vector
from covary._numeric.threads import spans
from covary._summaries.gram import Gram
from covary._summaries.summary import Total
from covary.regression.categorical.logits import Logits, classes_of, coordinate_sums
from covary.regression.fit.basis import CoefficientBasis
from covary.regression.fit.first_pass import SufficientStats
from covary.regression.fit.search import DesignLikelihood
from covary.regression.fit.separation import RangesBySet

MOST_EXPLAINED = 0.9
"""A start assumes no more than this share of variance, since near separation it would be thrown far out."""
_PAIRS_AT_ONCE = 16

Pairs: TypeAlias = list[tuple[int, int]]


@dataclass(frozen=True, eq=False)
class ClassLikelihood(DesignLikelihood):
    class_sums: Matrix
    """Classes × coordinates: each class's weighted sums, in the basis where the search starts."""

    @property
    def class_weights(self) -> Vector:
        return self.class_sums[:, 0]

    @property
    @abstractmethod
    def logits(self) -> Logits: ...

    @abstractmethod
    def null_parameters(self) -> Vector:
        """Of the model without features."""

    @abstractmethod
    def starting_parameters(self, inverse_products: Matrix) -> Vector:
        """From the least-squares fit of the classes, given the inverse of the terms' cross-products."""

    @abstractmethod
    def is_separating_level(self) -> Mask:
        """By coordinate, whether the classes that a level lacks leave it without an estimate."""

    @abstractmethod
    def is_separating_number(self, by_class: RangesBySet) -> Mask:
        """By numeric term, whether it separates the classes on its own."""

    @property
    def null_deviance(self) -> float:
        weights = self.class_weights
        shares = weights / weights.sum() if self.basis.has_intercept else 1 / len(weights)
        return float(-2 * (weights * np.log(shares)).sum())

    def separation_causes(self) -> tuple[str, ...]:
        """The columns or levels that separate the classes on their own. It costs a pass."""
        stats = self.stats
        n_classes = len(self.class_sums)
        by_class = stats.reader.fold(
            stats.source,
            lambda rows: RangesBySet.of(rows, indicators(rows, n_classes)),
            "Checking for separation",
        )
        is_cause = (stats.level_counts > 0) & self.is_separating_level()
        is_cause[1 : stats.design.target] = self.is_separating_number(by_class)
        return tuple(stats.design.names[coordinate] for coordinate in np.flatnonzero(is_cause))


def sum_by_class(stats: SufficientStats, basis: CoefficientBasis) -> Matrix:
    """Classes × coordinates."""
    n_classes = len(stats.roles.target.levels)
    size = stats.design.size

    def summarise(rows: DesignRows) -> Total:
        return Total(coordinate_sums(rows, rows.weighted(indicators(rows, n_classes).astype(float)), size))

    return basis.fold(stats.source, summarise, "Counting classes").value


def indicators(rows: DesignRows, n_classes: int) -> Mask:
    """Classes × rows."""
    return np.arange(n_classes)[:, None] == classes_of(rows)


def pair_tables(design: Design, rows: DesignRows, first: Matrix, second: Matrix, pairs: Pairs) -> Total:
    """For each pair (a, b), the table of a `Gram` that weights the rows by first[a] · second[b]."""
    tables = []
    for start, stop in spans(len(pairs), _PAIRS_AT_ONCE):
        weightings = np.empty((stop - start, rows.count))
        for (a, b), weights in zip(pairs[start:stop], weightings, strict=True):
            np.multiply(first[a], second[b], out=weights)
        tables += [gram.table for gram in Gram.several(rows.values, rows.codes, design.n_levels, weightings)]
    return Total(np.array(tables))


def gram_matrices(tables: Total, basis: CoefficientBasis) -> Iterable[Matrix]:
    return (Gram(table).matrix(basis.coordinates) for table in tables.value)
