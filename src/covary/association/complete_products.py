"""The scatter matrix of a source's complete rows, and a triangular root of it that keeps every digit."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np

from covary._data.column import Columns
from covary._data.table import Batch
from covary._engine.source import Source
from covary._engine.weights import Weights
from covary._numeric.arrays import Integers, Matrix, Vector
from covary._numeric.memory import check_fits
from covary._summaries.cross_product import CrossProduct, divide_by_units, units_of
from covary._summaries.row_factor import RowFactor
from covary.association.products import UNWEIGHTED, check_squares
from covary.errors import CovaryError
from covary.messages import Message

_BYTES_A_PAIR = 64
"""A few float matrices are alive at once while summaries merge and are decomposed."""
_SUM_ROUNDING = 1e-11
"""A generous bound on the relative error of a column's length after centring and summing."""
_MOST_VIF = 1e6
"""Up to this, the scatter's Cholesky factor keeps ten digits."""


@dataclass(frozen=True, eq=False)
class Centres:
    """The means in two parts, in each column's unit, as CrossProduct holds them."""

    origin: Vector
    offset: Vector
    unit: Vector

    @classmethod
    def of(cls, products: CrossProduct) -> Centres:
        return cls(products.origin, products.offset, products.unit)

    @property
    def mean(self) -> Vector:
        return (self.origin + self.offset) * self.unit

    def deviations(self, batch: Batch, columns: Columns) -> Matrix:
        """Columns × rows, less the means, in each column's unit."""
        block = batch.block(columns)
        divide_by_units(block, self.unit)
        block -= self.origin[:, None]
        block -= self.offset[:, None]
        return block


def complete_products(
    source: Source, columns: Columns, *, least: int = 2, weights: Weights = UNWEIGHTED
) -> CrossProduct:
    """The means and scatter matrix, in one pass. Fewer than `least` complete rows are refused."""
    width = len(columns)
    check_fits(_BYTES_A_PAIR * width**2, f"All pairs of {width:,} columns", "Use fewer columns.")

    summarise = partial(_cross_product_of, columns, units_of(columns), weights)
    with np.errstate(over="ignore", invalid="ignore"):
        products = source.fold(summarise, (*columns, *weights.columns), label="Multiplying columns")

    check_squares(products.scatter.diagonal(), columns)
    check_complete_rows(products.rows, least, columns, products.n_missing)
    return products


def check_complete_rows(rows: int, least: int, columns: Columns, n_missing: Integers) -> None:
    """Refuse fewer than `least` complete rows, and name the columns that cost the most."""
    if rows >= least:
        return

    costly = [columns[index].name for index in np.argsort(-n_missing, kind="stable") if n_missing[index]]
    remedy = "Add rows."
    if costly:
        remedy = Message(
            "Leave out the columns with most missing values: {columns:listed 5}.",
            code="leave_out_incomplete",
            columns=costly,
        )
    raise CovaryError(
        "This needs at least {least:counted complete row}, and the table has {rows:,}. {remedy}",
        code="too_few_rows",
        least=least,
        rows=rows,
        remedy=remedy,
    )


def cholesky_if_well_conditioned(scatter: Matrix) -> Matrix | None:
    """R with RᵀR = the scatter, or None if the columns are so nearly dependent that it has lost digits."""
    lengths = np.sqrt(scatter.diagonal())
    if not lengths.all():
        return None
    try:
        factor = np.linalg.cholesky(scatter / lengths / lengths[:, None])
    except np.linalg.LinAlgError:
        return None

    vif = np.square(np.linalg.inv(factor)).sum(axis=0)
    return None if vif.max() > _MOST_VIF else factor.T * lengths


def centred_root(
    source: Source, columns: Columns, centres: Centres, combinations: Matrix | None = None
) -> Matrix:
    """R with RᵀR = the scatter, by QR of the rows in a second pass, which keeps every digit.

    With `combinations`, it is of those linear combinations of the columns, one to a row.
    """
    summarise = partial(_row_factor_of, columns, centres, combinations)
    return source.fold(summarise, columns, label="Factoring columns").centred()


def rounding_of(squares: Vector, means: Vector, n: float) -> Vector:
    """The length of each centred column's error: from our sums, and from storing values far from zero."""
    return _SUM_ROUNDING * np.sqrt(squares) + np.sqrt(n) * np.spacing(np.abs(means)) / 2


def _cross_product_of(columns: Columns, unit: Vector, weights: Weights, batch: Batch) -> CrossProduct:
    with np.errstate(over="ignore", invalid="ignore"):
        return CrossProduct.of(batch.block(columns), unit, weights.of(batch))


def _row_factor_of(
    columns: Columns, centres: Centres, combinations: Matrix | None, batch: Batch
) -> RowFactor:
    deviations = centres.deviations(batch, columns)
    return RowFactor.to_centre(deviations if combinations is None else combinations @ deviations)
