"""What a correlation or a covariance keeps, so that it can show a pair's rows and sums."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from covary._data.column import Column, Columns
from covary._display.blocks import Grid
from covary._engine.memory import MemorySource
from covary._engine.source import Source
from covary._engine.weights import Weights
from covary._numeric.arrays import Matrix, Vector
from covary._summaries.pair_products import PairProducts
from covary.association.pair_values import PairIndex, PairValues

MOST_SHOWN_ROWS = 20


@dataclass(frozen=True, eq=False)
class PairEvidence:
    """The source and the intermediate values behind a result. Nothing is copied."""

    source: Source
    columns: Columns
    missing: str
    weights: Weights
    pairs: PairValues

    @property
    def products(self) -> PairProducts:
        """Only for a covariance or Pearson's r."""
        assert self.pairs.products is not None
        return self.pairs.products

    def shared_rows(self, a: str, b: str, *, whole: bool) -> tuple[Matrix, Vector | None]:
        """The pair's values and weights, on all its rows or on those in the table's head."""
        source = self.source
        batch = source.whole() if whole and isinstance(source, MemorySource) else source.head()
        values = batch.block([self._column(a), self._column(b)])
        is_used = ~np.isnan(values).any(axis=0)
        if self.missing == "complete":
            for column in self.columns:
                is_used &= ~np.isnan(batch.numbers(column))

        weights = self.weights.of(batch)
        return values[:, is_used], None if weights is None else weights[is_used]

    def pair_sums(self, a: str, b: str, index: PairIndex) -> WorkedPair:
        units = np.array([self._column(a).unit, self._column(b).unit])
        values, weights = self.shared_rows(a, b, whole=False)
        return WorkedPair.of(self.products, index, units=units, values=values, weights=weights)

    def _column(self, name: str) -> Column:
        return next(column for column in self.columns if column.name == name)


@dataclass(frozen=True, eq=False)
class WorkedPair:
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
        cls, sums: PairProducts, index: PairIndex, *, units: Vector, values: Matrix, weights: Vector | None
    ) -> WorkedPair:
        cell = index if isinstance(index, tuple) else (index, 0)

        def of_both(left: Matrix, right: Matrix) -> Vector:
            sides = [np.broadcast_to(side, sums.products.shape)[cell] for side in (left, right)]
            return np.array(sides) * units

        origin = of_both(sums.left.origin, sums.right.origin)
        offset = of_both(sums.left.offset, sums.right.offset)
        shown = values[:, :MOST_SHOWN_ROWS]
        return cls(
            values=shown,
            deviations=shown - origin[:, None] - offset[:, None],
            weights=None if weights is None else weights[:MOST_SHOWN_ROWS],
            means=(origin + offset).tolist(),
            squares=(of_both(sums.left.squares, sums.right.squares) * units).tolist(),
            product=float(sums.products[cell] * units[0] * units[1]),
        )

    @np.errstate(over="ignore")
    def table(self, *, with_squares: bool) -> Grid:
        x, y = self.values
        dx, dy = self.deviations
        columns = {"x": x, "y": y, "x − x̄": dx, "y − ȳ": dy}
        if with_squares:
            columns |= {"(x − x̄)²": dx * dx, "(y − ȳ)²": dy * dy}
        columns["(x − x̄)(y − ȳ)"] = dx * dy
        if self.weights is not None:
            columns["weight"] = self.weights
        return Grid(list(columns), np.column_stack([*columns.values()]).tolist(), digits=7)
