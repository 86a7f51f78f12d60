"""From a model's parameters to each row's logits, and from those to the probability of each class."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from covary._encode.design.rows import DesignRows
from covary._numeric.arrays import Array, Integers, Mask, Matrix, Vector
from covary._numeric.threads import spans
from covary.regression.families.links import EXP_LIMIT, Logit

_MOST_DENSE_CELLS = 1 << 21


@dataclass(frozen=True, eq=False)
class Logits(ABC):
    """There is one logit fewer than there are classes. Each parameter multiplies one coordinate."""

    n_classes: int
    term_coordinates: Integers
    """Those of the design that have parameters."""
    size: int
    """The design's number of coordinates."""

    @property
    @abstractmethod
    def coordinates(self) -> Integers:
        """Of each parameter."""

    @property
    @abstractmethod
    def membership(self) -> Matrix:
        """Logits × parameters: 1 where the parameter is part of the logit."""

    @abstractmethod
    def probabilities(self, logits: Matrix) -> Matrix:
        """Classes × rows, from logits × rows."""

    @abstractmethod
    def log_slopes(self, logits: Matrix, classes: Integers | int) -> Matrix:
        """The derivatives in each logit of the log of the probability of each row's given class."""

    def of(self, rows: DesignRows, parameters: Vector) -> Matrix:
        """Logits × rows."""
        return rows.combine(self.coefficients(parameters))

    def coefficients(self, parameters: Vector) -> Matrix:
        """Logits × the design's coordinates."""
        return np.array(
            [np.bincount(self.coordinates, parameters * row, self.size) for row in self.membership]
        )

    def gradients(self, rows: DesignRows, slopes: Matrix) -> Matrix:
        """Parameters × rows, for a function with these slopes in the logits. Only for one of the `chunks`."""
        return (self.membership.T @ slopes) * rows.dense(self.size)[self.coordinates]

    def total_gradient(self, rows: DesignRows, slopes: Matrix) -> Vector:
        """The sum of `gradients` over the rows, without forming them."""
        return np.vecdot(self.membership.T, coordinate_sums(rows, slopes, self.size).T[self.coordinates])

    @property
    def chunk_rows(self) -> int:
        """Few enough to hold every class's gradients."""
        return max(_MOST_DENSE_CELLS // (self.size + self.n_classes * len(self.coordinates)), 1)

    def chunks(self, rows: DesignRows) -> Iterator[DesignRows]:
        for start, stop in spans(max(rows.count, 1), self.chunk_rows):
            yield rows.take(np.arange(start, min(stop, rows.count)))


@dataclass(frozen=True, eq=False)
class CumulativeLogits(Logits):
    """Logit k is of being above class k. All share the terms, and each after the first adds a shift."""

    @cached_property
    def coordinates(self) -> Integers:
        return np.append(self.term_coordinates, np.zeros(self.n_classes - 2, np.intp))

    @cached_property
    def membership(self) -> Matrix:
        n_logits = self.n_classes - 1
        return np.hstack([np.ones((n_logits, len(self.term_coordinates))), np.eye(n_logits)[:, 1:]])

    def probabilities(self, logits: Matrix) -> Matrix:
        """As products, since a difference of two cumulative probabilities near 1 would lose its digits."""
        probabilities = np.ones((self.n_classes, logits.shape[1]))
        probabilities[1:] *= expit(logits)
        probabilities[:-1] *= expit(-logits)
        probabilities[1:-1] *= -np.expm1(np.diff(logits, axis=0))
        return probabilities

    def log_slopes(self, logits: Matrix, classes: Integers | int) -> Matrix:
        cuts = np.arange(len(logits))[:, None]
        # Rounding can merge the cuts of a row far out, where the inner classes have no probability.
        by_width = 1 / np.expm1(np.clip(-np.diff(logits, axis=0), np.finfo(float).eps, EXP_LIMIT))
        as_lower_cut = expit(-logits)
        as_lower_cut[:-1] += by_width
        as_upper_cut = expit(logits)
        as_upper_cut[1:] += by_width
        return (cuts == classes - 1) * as_lower_cut - (cuts == classes) * as_upper_cut


@dataclass(frozen=True, eq=False)
class BaselineLogits(Logits):
    """Each class but the reference has its own terms, for its log odds against the reference."""

    reference: int

    @cached_property
    def others(self) -> Integers:
        """The class of each logit."""
        return np.delete(np.arange(self.n_classes), self.reference)

    @cached_property
    def coordinates(self) -> Integers:
        return np.tile(self.term_coordinates, self.n_classes - 1)

    @cached_property
    def membership(self) -> Matrix:
        return np.eye(self.n_classes - 1).repeat(len(self.term_coordinates), axis=1)

    def relative(self, logits: Matrix) -> Matrix:
        """Classes × rows: the log odds against each row's likeliest class."""
        relative = np.zeros((self.n_classes, logits.shape[1]))
        relative[self.others] = logits
        relative -= relative.max(axis=0)
        return relative

    def probabilities(self, logits: Matrix) -> Matrix:
        odds = np.exp(self.relative(logits))
        return odds / odds.sum(axis=0)

    def log_slopes(self, logits: Matrix, classes: Integers | int) -> Matrix:
        is_own = np.arange(self.n_classes)[:, None] == classes
        return class_residuals(self.probabilities(logits), is_own)[self.others]


def class_residuals(probabilities: Matrix, is_own: Mask) -> Matrix:
    """Classes × rows: y − p. The own class's is the sum of the others, which keeps its digits near 0."""
    wrong = probabilities * ~is_own
    return is_own * wrong.sum(axis=0) - wrong


def expit(logits: Array) -> Array:
    return Logit().mean(logits)


def classes_of(rows: DesignRows) -> Integers:
    return rows.target.astype(np.intp)


def coordinate_sums(rows: DesignRows, factors: Matrix, size: int) -> Matrix:
    """`DesignRows.weighted_sum` for each row of `factors`, with one reading of the values."""
    sums = np.zeros((len(factors), size))
    sums[:, 0] = factors.sum(axis=1)
    sums[:, 1 : 1 + rows.n_numeric] = np.dot(factors, rows.values[: rows.n_numeric].T)
    for codes in rows.codes:
        for total, factor in zip(sums, factors, strict=True):
            total += np.bincount(codes, factor, size)
    return sums
