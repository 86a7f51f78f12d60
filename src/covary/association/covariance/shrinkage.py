"""Ledoit and Wolf's shrinkage of a covariance matrix."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from covary._data.column import Columns
from covary._data.table import Batch
from covary._engine.source import Source
from covary._engine.weights import Weights
from covary._numeric.arrays import Matrix, Vector
from covary._numeric.jit import kernel
from covary._summaries.cross_product import CrossProduct
from covary._summaries.summary import Total
from covary.association.complete_products import Centres
from covary.errors import CovaryError, check_between, check_choice
from covary.messages import Message, Option


class ShrunkMatrix(NamedTuple):
    matrix: Matrix
    units: Vector
    """Each column's unit in `matrix`."""
    intensity: float


@dataclass(frozen=True)
class Shrinkage:
    """The target is the matrix's own diagonal, or else the mean variance times the identity."""

    keeps_variances: bool = False
    intensity: float | None = None
    """The share of the way to go. None leaves it to Ledoit and Wolf's rule."""

    def apply(
        self, matrix: Matrix, products: CrossProduct, source: Source, columns: Columns, weights: Weights
    ) -> ShrunkMatrix:
        """Shrink the covariances that were made from `products`. The rule takes one more pass."""
        if self.keeps_variances:
            units = products.unit
            sds = np.sqrt(matrix.diagonal())
            factors = 1 / np.where(sds > 0, sds, np.inf)
            target = matrix.diagonal()
        else:
            # The variances are averaged, so they need one unit.
            units = np.full(len(columns), products.unit.max())
            factors = products.unit / units
            matrix = matrix * factors * factors[:, None]
            target = np.full(len(matrix), matrix.diagonal().mean())

        intensity = self.intensity
        if intensity is None:
            intensity = self._ledoit_wolf(products, factors, source, columns, weights)
        shrunk = (1 - intensity) * matrix
        np.fill_diagonal(shrunk, matrix.diagonal() + intensity * (target - matrix.diagonal()))
        return ShrunkMatrix(shrunk, units, intensity)

    def note(self, intensity: float) -> Message:
        rule = ", by Ledoit and Wolf's rule" if self.intensity is None else ""
        if self.keeps_variances:
            return Message(
                "Shrunk {intensity:.2%} of the way to its own diagonal{rule}.",
                code="shrunk",
                intensity=intensity,
                rule=rule,
            )
        return Message(
            "Shrunk {intensity:.2%} of the way to the mean variance times the identity{rule}. "
            "For columns in unlike units, use {remedy}.",
            code="shrunk",
            intensity=intensity,
            rule=rule,
            remedy=Option("shrink", "diagonal"),
        )

    def _ledoit_wolf(
        self, products: CrossProduct, factors: Vector, source: Source, columns: Columns, weights: Weights
    ) -> float:
        """The matrix's squared sampling error, as a share of its squared distance from the target.

        Each column is first multiplied by its factor.
        """
        if not weights.describe_a_sample:
            raise CovaryError(
                "Ledoit and Wolf's rule needs a sample, not probabilities. Give {option} a number.",
                code="needs_sample",
                option=Option("shrink"),
            )
        sample = products.scatter / products.n * factors * factors[:, None]
        mean_variance = sample.diagonal().mean()
        if not mean_variance:
            return 0.0
        sample /= mean_variance
        target = sample.diagonal() if self.keeps_variances else np.ones(len(sample))
        distance = np.square(sample - np.diag(target)).sum()
        if not distance:
            return 0.0

        scales = factors / np.sqrt(mean_variance)
        summarise = partial(_fourth_powers, columns, Centres.of(products), scales, weights)
        total = source.fold(summarise, (*columns, *weights.columns), label="Choosing the shrinkage").value
        error = (total / products.n - np.square(sample).sum()) / products.n
        return float(np.clip(error / distance, 0, 1))


def parse_shrink(shrink: bool | float | str | None) -> Shrinkage | None:
    """What `shrink=` asks for. None, False and 0 ask for nothing."""
    if shrink is None or isinstance(shrink, bool | np.bool_):
        return Shrinkage() if shrink else None
    if isinstance(shrink, str):
        name = shrink.lower().replace("_", "-")
        check_choice("shrink", name, ("ledoit-wolf", "diagonal"))
        return Shrinkage(keeps_variances=name == "diagonal")
    check_between("shrink", shrink, 0, 1)
    return Shrinkage(intensity=float(shrink)) if shrink else None


def _fourth_powers(
    columns: Columns, centres: Centres, factors: Vector, weights: Weights, batch: Batch
) -> Total:
    """Σ‖x‖⁴ over the complete rows, centred and scaled."""
    squares = np.zeros(batch.rows)
    _add_squares(
        batch.block(columns),
        unit=centres.unit,
        origin=centres.origin,
        offset=centres.offset,
        factors=factors,
        squares=squares,
    )
    row_weights = weights.of(batch)
    return Total(np.nansum(np.square(squares) * (1 if row_weights is None else row_weights)))


@kernel
def _add_squares(
    block: Matrix, unit: Vector, origin: Vector, offset: Vector, factors: Vector, squares: Vector
) -> None:
    for column in range(len(block)):
        values = block[column]
        scale = 1 / unit[column]
        centre = origin[column]
        factor = factors[column]
        shift = offset[column] * factor
        for row in range(len(squares)):
            squares[row] += ((values[row] * scale - centre) * factor - shift) ** 2
