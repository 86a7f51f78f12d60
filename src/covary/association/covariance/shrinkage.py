"""Ledoit and Wolf's shrinkage of a covariance matrix."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any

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


@dataclass(frozen=True)
class Shrink:
    keeps_variances: bool = False
    share: float | None = None
    """How far to go, if the rule is not to choose."""

    def note(self, share: float) -> str:
        target = "its own diagonal" if self.keeps_variances else "the mean variance times the identity"
        rule = ", by Ledoit and Wolf's rule" if self.share is None else ""
        advice = "" if self.keeps_variances else " For columns in unlike units, use shrink='diagonal'."
        return f"Shrunk {share:.2%} of the way to {target}{rule}.{advice}"


def checked_shrink(shrink: Any) -> Shrink | None:
    if shrink is None or isinstance(shrink, bool | np.bool_):
        return Shrink() if shrink else None
    if isinstance(shrink, str):
        check_choice("shrink", name := shrink.lower().replace("_", "-"), ("ledoit-wolf", "diagonal"))
        return Shrink(keeps_variances=name == "diagonal")
    check_between("shrink", shrink, 0, 1)
    return Shrink(share=float(shrink)) if shrink else None


def shrunk(
    source: Source, columns: Columns, weights: Weights, products: CrossProduct, matrix: Matrix, shrink: Shrink
) -> tuple[Matrix, Vector, float]:
    """The shrunk matrix, the units that it is in, and how far it went."""
    if shrink.keeps_variances:
        sizes, unit = np.sqrt(matrix.diagonal()), products.unit
        factors = 1 / np.where(sizes > 0, sizes, np.inf)
    else:
        unit = np.full(len(columns), products.unit.max())
        factors = products.unit / unit
        matrix = matrix * factors * factors[:, None]
    share = shrink.share
    if share is None:
        if not weights.are_counts:
            raise CovaryError(
                "Ledoit and Wolf's rule needs a sample, not probabilities. Give shrink= a number."
            )
        share = _intensity(source, columns, weights, products, factors, shrink.keeps_variances)
    target = matrix.diagonal() if shrink.keeps_variances else np.full(len(matrix), matrix.diagonal().mean())
    result = (1 - share) * matrix
    np.fill_diagonal(result, matrix.diagonal() + share * (target - matrix.diagonal()))
    return result, unit, share


def _intensity(
    source: Source, columns: Columns, weights: Weights, products: CrossProduct, factors: Vector, own: bool
) -> float:
    """The sampling error of the matrix, as a share of its distance from the target."""
    sample = products.scatter / products.n * factors * factors[:, None]
    if not (level := sample.diagonal().mean()):
        return 0.0
    sample /= level
    distance = np.square(sample - np.diag(sample.diagonal() if own else np.ones(len(sample)))).sum()
    if not distance:
        return 0.0
    summarise = partial(_fourth_powers, columns, Centres.of(products), factors / np.sqrt(level), weights)
    total = source.fold(summarise, (*columns, *weights.columns), label="Choosing the shrinkage").value
    error = (total / products.n - np.square(sample).sum()) / products.n
    return float(np.clip(error / distance, 0, 1))


def _fourth_powers(
    columns: Columns, centres: Centres, factors: Vector, weights: Weights, batch: Batch
) -> Total:
    """The sum over the complete rows of each one's squared length, squared."""
    squares = np.zeros(batch.rows)
    _add_squares(batch.block(columns), centres.unit, centres.origin, centres.offset, factors, squares)
    return Total(np.nansum(np.square(squares) * (1 if weights.column is None else weights.of(batch))))


@kernel
def _add_squares(
    block: Matrix, unit: Vector, origin: Vector, offset: Vector, factors: Vector, squares: Vector
) -> None:
    for column in range(len(block)):
        values, scale, centre = block[column], 1 / unit[column], origin[column]
        factor, rest = factors[column], offset[column] * factors[column]
        for row in range(len(squares)):
            squares[row] += ((values[row] * scale - centre) * factor - rest) ** 2
