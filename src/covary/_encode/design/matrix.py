"""The design matrix of a model. A category is held as one code for each row, never as dummies.

Its coordinates are the intercept, the numeric terms, the target, and then every level of every category.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import ClassVar

import numpy as np

from covary._data.column import MISSING, Column, Level
from covary._data.table import Batch
from covary._numeric.arrays import Array, Integers, Matrix, Vector
from covary._numeric.jit import summing_kernel

MISSING_LEVEL = "(missing)"


class Numeric:
    """A feature that gives one or more numeric terms."""

    name: str
    terms: list[str]
    columns: tuple[Column, ...]
    is_plain: ClassVar[bool] = False

    def compute(self, batch: Batch) -> Matrix:
        """Terms × rows, with NaN for gaps."""
        raise NotImplementedError


class Measure(Numeric):
    """A column as it is."""

    is_plain = True

    def __init__(self, column: Column) -> None:
        self.name, self.terms, self.columns = column.name, [column.name], (column,)


class FilledMeasure(Numeric):
    """A column whose gaps take one value, and a flag that marks them."""

    def __init__(self, column: Column, fill: float) -> None:
        self.name, self.columns, self.fill = column.name, (column,), fill
        self.terms = [column.name, f"{column.name}={MISSING_LEVEL}"]

    def compute(self, batch: Batch) -> Matrix:
        values = batch.numbers(self.columns[0])
        return np.array([np.where(gaps := np.isnan(values), self.fill, values), gaps])


@dataclass(frozen=True, eq=False)
class Category:
    column: Column
    missing_is_level: bool = False
    """Whether gaps are a level of their own, which comes last."""

    @property
    def name(self) -> str:
        return self.column.name

    @property
    def columns(self) -> tuple[Column, ...]:
        return (self.column,)

    @property
    def levels(self) -> tuple[Level, ...]:
        return (*self.column.levels, MISSING_LEVEL) if self.missing_is_level else self.column.levels

    def term(self, level: Level) -> str:
        return f"{self.name}={level}"

    def codes(self, batch: Batch) -> Integers:
        codes = batch.codes(self.column)
        return (
            np.where(codes == MISSING, np.int32(len(self.column.levels)), codes)
            if self.missing_is_level
            else codes
        )


Feature = Numeric | Category


class Design:
    def __init__(self, features: list[Feature]) -> None:
        self.features = features
        self.numeric = [feature for feature in features if isinstance(feature, Numeric)]
        # With the largest last, no table of its levels against themselves is needed.
        self.categories = sorted(
            (feature for feature in features if isinstance(feature, Category)), key=lambda c: len(c.levels)
        )
        self.sizes = [len(category.levels) for category in self.categories]
        self.width = sum(len(feature.terms) for feature in self.numeric)
        """The number of numeric terms."""
        self.target = self.width + 1
        self.size = self.width + 2 + sum(self.sizes)
        self.spans: dict[Feature, range] = {}
        """Each feature's coordinates."""
        self._lay_out(self.numeric, [len(feature.terms) for feature in self.numeric], 1)
        self._lay_out(self.categories, self.sizes, self.width + 2)
        # A computed term's row of the block first holds a stand-in, so that one call fills the block.
        self._slots = tuple(feature.columns[0] for feature in self.numeric for _ in feature.terms)
        self._computed = [feature for feature in self.numeric if not feature.is_plain]

    def _lay_out(self, features: list, counts: list[int], first: int) -> None:
        for feature, count, start in zip(features, counts, accumulate(counts, initial=first), strict=False):
            self.spans[feature] = range(start, start + count)

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        return tuple(dict.fromkeys(column for feature in self.features for column in feature.columns))

    @cached_property
    def names(self) -> list[str]:
        """Of each coordinate. The intercept's and the target's are empty."""
        numeric = [term for feature in self.numeric for term in feature.terms]
        levels = [category.term(level) for category in self.categories for level in category.levels]
        return ["", *numeric, "", *levels]

    def embed(self, places: Integers, values: Array) -> Array:
        """A vector or a square matrix over some coordinates, as one over all of them."""
        full = np.zeros((self.size,) * values.ndim)
        full[places if values.ndim == 1 else np.ix_(places, places)] = values
        return full

    def encode(self, batch: Batch, target: Column | None = None) -> DesignRows:
        """Every row. A gap or an unseen level is NaN among the values, and negative among the codes."""
        values = batch.block((*self._slots, target) if target else self._slots)
        for feature in self._computed:
            span = self.spans[feature]
            values[span.start - 1 : span.stop - 1] = feature.compute(batch)
        codes = np.empty((len(self.categories), batch.rows), np.int32)
        for place, category in enumerate(self.categories):
            own = category.codes(batch)
            np.add(own, self.spans[category].start, out=codes[place])
            codes[place, own < 0] = MISSING
        return DesignRows(values, codes, self.width)

    def missing_mask(self, rows: DesignRows) -> Array:
        """Features × rows."""
        in_values, in_codes = np.isnan(rows.values), dict(zip(self.categories, rows.codes < 0, strict=True))
        gaps = np.empty((len(self.features), rows.count), bool)
        for place, feature in enumerate(self.features):
            start = self.spans[feature].start
            gaps[place] = in_codes[feature] if isinstance(feature, Category) else in_values[start - 1]
        return gaps


@dataclass(frozen=True, eq=False)
class DesignRows:
    """Some rows of a design."""

    values: Matrix
    """The numeric terms, and then the target if there is one, × rows."""
    codes: Integers
    """For each category and row, the coordinate of its level."""
    width: int
    weights: Vector | None = None
    offset: Vector | None = None
    clusters: Integers | None = None

    @property
    def count(self) -> int:
        return self.values.shape[1]

    @property
    def target(self) -> Vector:
        return self.values[self.width]

    @property
    def groups(self) -> Integers:
        assert self.clusters is not None
        return self.clusters

    def weighted(self, values: Array) -> Array:
        return values if self.weights is None else values * self.weights

    def take(self, places: Integers) -> DesignRows:
        arrays = (self.values, self.codes, self.weights, self.offset, self.clusters)
        values, codes, *others = (None if array is None else array.take(places, axis=-1) for array in arrays)
        return DesignRows(values, codes, self.width, *others)  # type: ignore[arg-type]

    def shift(self, unit: Vector, origin: Vector) -> bool:
        """Divide the values by their units and subtract their origins, in place. Says if there is a gap."""
        return _shift(self.values, unit, origin) or (self.codes.size > 0 and bool(self.codes.min() < 0))

    def combine(self, coefficients: Array) -> Array:
        """Each row's sum of terms times coefficients. Several models × coordinates give models × rows."""
        total = coefficients[..., 1 : 1 + self.width] @ self.values[: self.width]
        total += coefficients[..., :1]
        for codes in self.codes:
            total += coefficients.take(codes, axis=-1)
        return total

    def with_offset(self, total: Array) -> Array:
        return total if self.offset is None else total + self.offset

    def linear(self, coefficients: Array) -> Array:
        return self.with_offset(self.combine(coefficients))

    def mixed(self, mix: Matrix | None) -> DesignRows:
        """With each numeric term replaced by a combination of all the terms."""
        if mix is None:
            return self
        return replace(self, values=np.vstack([self.combine(mix), self.values[self.width :]]))

    def quadratic(self, matrix: Matrix) -> Vector:
        """xᵀ M x for each row x, where M is symmetric."""
        numeric = matrix[: 1 + self.width].copy()
        numeric[:, 2 + self.width :] *= 2
        across = self.combine(numeric)
        total = across[0] + np.einsum("ij,ij->j", across[1:], self.values[: self.width])
        for place, codes in enumerate(self.codes):
            total += matrix[codes, codes] + 2 * matrix[codes, self.codes[:place]].sum(axis=0)
        return total

    def dense(self, size: int) -> Matrix:
        """Coordinates × rows, with dummies. Only for a few rows."""
        matrix = np.zeros((size, self.count))
        matrix[0], matrix[1 : 1 + len(self.values)] = 1, self.values
        matrix[self.codes, np.arange(self.count)] = 1
        return matrix


@summing_kernel
def _shift(values: Matrix, unit: Vector, origin: Vector) -> bool:
    total = 0.0
    for term in range(len(values)):
        column, scale, centre = values[term], 1 / unit[term], origin[term]
        for row in range(len(column)):
            column[row] = column[row] * scale - centre
            total += column[row]
    return total != total
