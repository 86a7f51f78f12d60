"""The matrix that `conditioning` examines, from an array, a table or another function's result."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from covary._data.column import Columns, names_of
from covary._data.table import Batch
from covary._engine.choosing import Choice, Names, choose
from covary._engine.complete_cases import without_mostly_missing
from covary._engine.opening import Data, need_memory, open_source
from covary._engine.source import Source
from covary._numeric.arrays import Matrix
from covary._numeric.memory import check_fits
from covary._summaries.row_factor import RowFactor
from covary.association.complete_products import check_complete_rows, complete_products
from covary.association.pairwise import PairResult, missing_notes
from covary.errors import CovaryError
from covary.messages import Message, Option

_BYTES_AN_ENTRY = 64
"""A decomposition holds several float copies of the matrix at once."""


@dataclass(frozen=True, eq=False, kw_only=True)
class NamedMatrix:
    """A matrix M, or with gram=True its MᵀM."""

    names: list[str]
    matrix: Matrix
    rows: int
    """Of M."""
    root: Callable[[], Matrix]
    """Gives the R of M's QR factorisation, which may cost a pass."""
    skipped: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    library: str = "polars"


def read_matrix(data: Data, *, columns: Names | None, exclude: Names | None, gram: bool) -> NamedMatrix:
    if isinstance(data, PairResult):
        _check_whole_matrix(data, columns, exclude)
        _check_no_missing(data.columns, data.matrix)
        return _of_array(data.columns, data.matrix, gram)

    if _is_numeric_array(data) and columns is None and exclude is None:
        # A matrix needs no kinds. Only missing values and infinities send it on, to be treated as a table.
        names = [f"x{index}" for index in range(data.shape[1])]
        named = _of_array(names, np.asarray(data, np.float64), gram)
        if np.isfinite(named.matrix).all():
            return named

    source = open_source(data)
    choice = choose(source, columns, exclude=exclude, numeric=True)
    if gram:
        return _gram_of_table(source, choice, may_skip=columns is None)
    return _of_table(source, choice)


def _is_numeric_array(data: object) -> bool:
    return type(data) is np.ndarray and data.ndim == 2 and data.dtype.kind in "fiub" and data.size > 0


def _check_whole_matrix(result: PairResult, columns: Names | None, exclude: Names | None) -> None:
    if result.against is not None:
        raise CovaryError(
            "This result holds one column's pairs, not a matrix. Leave out {option}.",
            code="not_a_matrix",
            option=Option("against"),
        )
    if columns is not None or exclude is not None:
        raise CovaryError(
            "{option} cannot cut a finished result. Choose the columns when you compute it.",
            code="conflicting_options",
            option=Option("exclude" if columns is None else "columns"),
        )


def _check_no_missing(names: list[str], values: Matrix) -> None:
    if np.isnan(values.min()):
        raise CovaryError(
            "Column {column!r} has a missing value, and a matrix needs every entry. "
            "Fill it or leave the column out. For a table of rows, {remedy} uses the complete ones.",
            code="missing_values",
            column=names[np.isnan(values).sum(axis=0).argmax()],
            remedy=Option("gram", True),
        )


def _of_array(names: list[str], values: Matrix, gram: bool) -> NamedMatrix:
    rows, width = values.shape
    height = width if gram else min(rows, width)
    check_fits(_BYTES_AN_ENTRY * width * height, f"A matrix of {width:,} columns", "Use fewer columns.")

    with np.errstate(over="ignore", invalid="ignore"):
        matrix = values.T @ values if gram else values.copy()
    return NamedMatrix(names=names, matrix=matrix, rows=rows, root=lambda: RowFactor.of(values.T).root)


def _of_table(source: Source, choice: Choice) -> NamedMatrix:
    remedy = Message("Use {option}.", code="use_option", option=Option("gram", True))
    in_memory = need_memory(source, "The conditioning of the table itself", remedy)
    names = names_of(choice.columns)
    values = in_memory.whole().block(choice.columns).T
    _check_no_missing(names, values)
    return replace(_of_array(names, values, gram=False), skipped=choice.skipped, library=source.library)


def _gram_of_table(source: Source, choice: Choice, *, may_skip: bool) -> NamedMatrix:
    """MᵀM of the complete rows, from their scatter matrix and their means."""
    columns = choice.columns
    products = complete_products(source, columns, least=0)
    if may_skip:
        fuller = without_mostly_missing(choice, products.n_missing, source.rows)
        if fuller is not choice:
            return _gram_of_table(source, fuller, may_skip=False)
    check_complete_rows(products.rows, 1, columns, products.n_missing)

    mean = products.mean
    with np.errstate(over="ignore", invalid="ignore"):
        scatter = products.scatter * products.unit * products.unit[:, None]
        matrix = scatter + products.n * mean * mean[:, None]
    return NamedMatrix(
        names=names_of(columns),
        matrix=matrix,
        rows=products.rows,
        root=lambda: source.fold(partial(_row_factor_of, columns), columns, label="Factoring columns").root,
        skipped=choice.skipped,
        notes=missing_notes(columns, products.n_missing, "complete"),
        library=source.library,
    )


def _row_factor_of(columns: Columns, batch: Batch) -> RowFactor:
    return RowFactor.of(batch.block(columns))
