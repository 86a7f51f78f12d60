"""What a correlation or a covariance keeps, so that it can show a pair's rows and sums."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from covary._data.column import Column, Columns
from covary._display.blocks import Grid
from covary._engine.memory import MemorySource
from covary._engine.source import Source
from covary._engine.weights import Weights
from covary._numeric.arrays import Matrix, Vector
from covary._summaries.pair_products import PairProducts
from covary.association.pairwise import PairValues

MOST_ROWS = 20


@dataclass(frozen=True, eq=False)
class PairEvidence:
    """What a result keeps so that it can show its working. Nothing is copied."""

    source: Source
    columns: Columns
    missing: str
    weights: Weights
    found: PairValues

    def column(self, name: str) -> Column:
        return next(column for column in self.columns if column.name == name)

    def shared_rows(self, a: str, b: str, *, whole: bool) -> tuple[Matrix, Vector | None]:
        """The pair's values and weights, on all its rows or on those in the table's head."""
        rows = self.source.whole() if whole and isinstance(self.source, MemorySource) else self.source.head()
        values, weights = rows.block([self.column(a), self.column(b)]), self.weights.of(rows)
        keep = ~np.isnan(values).any(axis=0)
        for column in self.columns if self.missing == "complete" else ():
            keep &= ~np.isnan(rows.numbers(column))
        return values[:, keep], None if weights is None else weights[keep]

    def pair_sums(self, a: str, b: str, place: Any) -> PairSums:
        units = self.column(a).unit, self.column(b).unit
        return PairSums.of(self.found.working, place, units, *self.shared_rows(a, b, whole=False))


@dataclass(frozen=True, eq=False)
class PairSums:
    """One pair's first rows and its sums, in the user's units."""

    values: Matrix
    deviations: Matrix
    weights: Vector | None
    means: list[float]
    squares: list[float]
    product: float

    @classmethod
    @np.errstate(over="ignore")
    def of(
        cls, sums: PairProducts, place: Any, units: Any, values: Matrix, weights: Vector | None
    ) -> PairSums:
        """`place` is an index into a square, or into a vector against one column."""
        place, values = place if isinstance(place, tuple) else (place, 0), values[:, :MOST_ROWS]

        def of_both(part: str) -> Vector:
            sides = (getattr(side, part) for side in (sums.left, sums.right))
            return np.array([np.broadcast_to(side, sums.products.shape)[place] for side in sides]) * units

        origin, offset = of_both("origin"), of_both("offset")
        return cls(
            values,
            values - origin[:, None] - offset[:, None],
            None if weights is None else weights[:MOST_ROWS],
            (origin + offset).tolist(),
            (of_both("squares") * units).tolist(),
            float(sums.products[place] * units[0] * units[1]),
        )

    @np.errstate(over="ignore")
    def table(self, *, with_squares: bool) -> Grid:
        (x, y), (dx, dy) = self.values, self.deviations
        columns = {"x": x, "y": y, "x − x̄": dx, "y − ȳ": dy}
        if with_squares:
            columns |= {"(x − x̄)²": dx * dx, "(y − ȳ)²": dy * dy}
        columns["(x − x̄)(y − ȳ)"] = dx * dy
        if self.weights is not None:
            columns["weight"] = self.weights
        return Grid(list(columns), np.column_stack([*columns.values()]).tolist(), digits=7)
