"""The cross-products of a source's complete rows, and the root of them that keeps every digit."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np

from covary._data.column import Columns
from covary._data.table import Batch
from covary._engine.choosing import Choice
from covary._engine.complete_cases import skip_unless_all
from covary._engine.source import Source
from covary._engine.weights import Weights
from covary._numeric.arrays import Integers, Matrix, Vector
from covary._numeric.memory import check_fits
from covary._summaries.cross_product import CrossProduct, units_of
from covary._summaries.row_factor import RowFactor
from covary.association.products import UNWEIGHTED, batch_products, check_squares
from covary.errors import CovaryError
from covary.messages import counted, listed

_ROUNDING = 1e-11
_MOST_INFLATION = 1e6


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
        if (self.unit != 1).any():
            block /= self.unit[:, None]
        block -= self.origin[:, None]
        block -= self.offset[:, None]
        return block


def complete_products(
    source: Source, columns: Columns, *, least: int = 2, weights: Weights = UNWEIGHTED
) -> CrossProduct:
    """In one pass. Fewer than `least` complete rows are refused."""
    check_fits(64 * len(columns) ** 2, f"All pairs of {len(columns):,} columns", "Use fewer columns.")
    summarise = partial(batch_products, columns, units_of(columns), False, True, weights)
    with np.errstate(over="ignore", invalid="ignore"):
        products = source.fold(summarise, (*columns, *weights.columns), label="Multiplying columns")
    check_squares(products.scatter.diagonal(), columns)
    check_complete_rows(products.rows, least, columns, products.n_missing)
    return products


def with_values(choice: Choice) -> Choice:
    """Skip the columns that are all gaps, which would leave no complete row."""
    empty = [column.kind == "constant" and not column.levels for column in choice.columns]
    return skip_unless_all(choice, empty, "without values")


def check_complete_rows(rows: int, least: int, columns: Columns, gaps: Integers) -> None:
    if rows < least:
        costly = [columns[place].name for place in np.argsort(-gaps, kind="stable") if gaps[place]]
        remedy = f"Leave out the columns with most gaps: {listed(costly, 5)}." if costly else "Add rows."
        raise CovaryError(
            f"This needs at least {counted(least, 'complete row')}, and the table has {rows:,}. {remedy}"
        )


def cholesky_if_well_conditioned(scatter: Matrix) -> Matrix | None:
    """R with RᵀR = the scatter, or None if the columns are so nearly dependent that it has lost digits."""
    sizes = np.sqrt(scatter.diagonal())
    try:
        factor = np.linalg.cholesky(scatter / sizes / sizes[:, None]) if sizes.all() else None
    except np.linalg.LinAlgError:
        return None
    if factor is None or np.square(np.linalg.inv(factor)).sum(axis=0).max() > _MOST_INFLATION:
        return None
    return factor.T * sizes


def centred_root(source: Source, columns: Columns, centres: Centres, mixes: Matrix | None = None) -> Matrix:
    """The same root from a second pass, which keeps every digit: of the columns, or of mixes of them."""
    summarise = partial(_factor_of, columns, centres, mixes)
    return source.fold(summarise, columns, label="Factoring columns").centred()


def rounding_of(squares: Vector, means: Vector, n: float) -> Vector:
    """The length of each centred column's error: from our sums, and from storing values far from zero."""
    return _ROUNDING * np.sqrt(squares) + np.sqrt(n) * np.spacing(np.abs(means)) / 2


def _factor_of(columns: Columns, centres: Centres, mixes: Matrix | None, batch: Batch) -> RowFactor:
    deviations = centres.deviations(batch, columns)
    return RowFactor.to_centre(deviations if mixes is None else mixes @ deviations)
