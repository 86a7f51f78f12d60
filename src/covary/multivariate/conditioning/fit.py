"""conditioning: how near a matrix is to singular, why, and the ridge that would mend it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from covary._data.column import Columns, names_of
from covary._data.table import Batch
from covary._engine.choosing import Choice, Names, choose
from covary._engine.complete_cases import without_mostly_missing
from covary._engine.opening import need_memory, open_source
from covary._engine.source import Source
from covary._numeric.arrays import Matrix
from covary._numeric.memory import check_fits
from covary._summaries.row_factor import RowFactor
from covary.association.complete_products import check_complete_rows, complete_products
from covary.association.pairwise import PairResult, missing_notes
from covary.errors import CovaryError, check_between, check_choice, public
from covary.multivariate.conditioning.result import Conditioning
from covary.multivariate.conditioning.spectrum import Spectrum, gram_spectrum, spectrum_of, tame_spectrum

_LARGEST = 1e304


@dataclass(frozen=True, eq=False)
class _Input:
    """A matrix, or with gram=True its MᵀM and a way to get a root of that."""

    names: list[str]
    matrix: Matrix
    rows: int
    root: Callable[[], Matrix]
    skipped: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    library: str = "polars"


@public
def conditioning(
    matrix: Any, *, gram: bool = False, ridge: float = 0.0, columns: Names | None = None
) -> Conditioning:
    """Say how near a matrix is to singular, which columns are the cause, and what ridge would mend it.

    Args:
        matrix: an array, a list of rows, a table, or the result of `covariance` or `correlate`.
        gram: examine MᵀM in place of the matrix M. Rows with a gap are then left out.
        ridge: add this much to the diagonal first.
        columns: the columns to use. By default, all that count as numbers.

    Example:
        >>> import covary as cv
        >>> result = cv.conditioning([[1, 2, 3], [4, 5, 9], [6, 7, 13]])
        >>> result.rank, result.dependencies
        (2, [x0 + x1 − x2 = 0])
    """
    check_choice("gram", gram, (False, True))
    check_between("ridge", ridge, 0, np.inf)
    if np.isinf(ridge):
        raise CovaryError("ridge must be finite. Use .ridge_for(condition) to choose one.")
    given, ridge = _read(matrix, columns, gram), float(ridge)
    examined = given.matrix
    if ridge:
        if examined.shape[0] != examined.shape[1]:
            raise CovaryError(
                f"A ridge needs a square matrix, and this has {len(examined):,} rows and "
                f"{examined.shape[1]:,} columns. Use gram=True to add it to MᵀM."
            )
        examined = examined + ridge * np.eye(len(examined))
    spectrum = _gram_spectrum(examined, given, ridge) if gram else spectrum_of(_in_range(examined))
    about = {"n": given.rows, "skipped": given.skipped, "_library": given.library}
    return Conditioning.of(given.names, examined, spectrum, given.notes, gram=gram, ridge=ridge, **about)


def _gram_spectrum(products: Matrix, given: _Input, ridge: float) -> Spectrum:
    tame = tame_spectrum(products, True) if np.isfinite(products).all() else None
    return tame or gram_spectrum(_in_range(given.root()), ridge, given.rows)


def _in_range(matrix: Matrix) -> Matrix:
    if not np.abs(matrix).max() < _LARGEST:
        raise CovaryError(
            f"The matrix has entries too large to add up, near {_LARGEST:g} or more. Rescale it."
        )
    return matrix


def _read(data: Any, columns: Names | None, gram: bool) -> _Input:
    if isinstance(data, PairResult):
        return _of_result(data, columns, gram)
    is_plain = type(data) is np.ndarray and data.ndim == 2 and data.dtype.kind in "fiub" and data.size
    if is_plain and columns is None:
        # A matrix needs no kinds. Only gaps and infinities send it on, to be treated as a table.
        given = _of_array([f"x{place}" for place in range(data.shape[1])], np.asarray(data, np.float64), gram)
        if np.isfinite(given.matrix).all():
            return given
    source = open_source(data)
    choice = choose(source, columns, numeric=True)
    if gram:
        return _gram_of(source, choice, columns is None)
    rows = need_memory(source, "The conditioning of the table itself", "Use gram=True.").whole()
    given = _of_filled(names_of(choice.columns), rows.block(choice.columns).T, gram)
    return replace(given, skipped=choice.skipped, library=source.library)


def _of_result(result: PairResult, columns: Names | None, gram: bool) -> _Input:
    if result.against is not None:
        raise CovaryError("This result holds one column's pairs, not a matrix. Leave out against=.")
    if columns is not None:
        raise CovaryError("columns= cannot cut a finished result. Choose the columns when you compute it.")
    return _of_filled(result.columns, result.matrix, gram)


def _of_filled(names: list[str], values: Matrix, gram: bool) -> _Input:
    if np.isnan(values.min()):
        raise CovaryError(
            f"Column {names[np.isnan(values).sum(axis=0).argmax()]!r} has a gap, and a matrix needs every "
            "entry. Fill it or leave the column out. For a table of rows, gram=True uses the complete ones."
        )
    return _of_array(names, values, gram)


def _of_array(names: list[str], values: Matrix, gram: bool) -> _Input:
    width = values.shape[1]
    size = 64 * width * (width if gram else min(values.shape))
    check_fits(size, f"A matrix of {width:,} columns", "Use fewer columns.")
    with np.errstate(over="ignore", invalid="ignore"):
        matrix = values.T @ values if gram else values.copy()
    return _Input(names, matrix, len(values), lambda: RowFactor.of(values.T).root)


def _gram_of(source: Source, choice: Choice, may_skip: bool) -> _Input:
    columns = choice.columns
    products = complete_products(source, columns, least=0)
    if may_skip and (fuller := without_mostly_missing(choice, products.n_missing, source.rows)) is not choice:
        return _gram_of(source, fuller, False)
    check_complete_rows(products.rows, 1, columns, products.n_missing)
    mean = products.mean
    with np.errstate(over="ignore", invalid="ignore"):
        matrix = products.scatter * products.unit * products.unit[:, None] + products.n * mean * mean[:, None]
    return _Input(
        names_of(columns),
        matrix,
        products.rows,
        lambda: source.fold(partial(_factor_of, columns), columns, label="Factoring columns").root,
        choice.skipped,
        missing_notes(columns, products.n_missing, "complete"),
        source.library,
    )


def _factor_of(columns: Columns, batch: Batch) -> RowFactor:
    return RowFactor.of(batch.block(columns))
