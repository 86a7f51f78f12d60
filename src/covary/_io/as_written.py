"""Write the columns that a command passed through as their file had them, and not as they were typed."""

from typing import NamedTuple

import polars as pl

from covary._data.spellings import MISSING_MARKER
from covary._data.written import is_twin, twin_of
from covary._io.values.levels import TextParser

_FORMULA_START = r"^[-=+@\t\r]"
_SIGNED_DIGITS = r"^[-+][-0-9 .,()]*$"
"""Such as a telephone number or a dash. They hold nothing that a spreadsheet could call."""
_MARKER = rf"(?i)^\s*(?:{MISSING_MARKER.pattern})?\s*$"
_TOO_MANY_DIGITS = r"^\D*[0-9]{16,}\D*$"
_TRAILING_ZERO = r"\.[0-9]+0$"


class WrittenColumn(NamedTuple):
    name: str
    dtype: pl.DataType
    typed: pl.Expr
    written: pl.Expr | None
    """None for a column that is new, or that came from a file with types of its own."""


def column_pairs(schema: pl.Schema) -> list[WrittenColumn]:
    """By position, because Polars reads a name such as "^a$" as a pattern."""
    columns = {name: pl.nth(index) for index, name in enumerate(schema)}
    return [
        WrittenColumn(name, dtype, columns[name], columns.get(twin_of(name)))
        for name, dtype in schema.items()
        if not is_twin(name)
    ]


def csv_cells(pair: WrittenColumn) -> pl.Expr:
    """The cells as written, but with the decimal point of the new columns, and with formulas guarded."""
    assert pair.written is not None
    cells = pair.written
    is_formula = cells.str.contains(_FORMULA_START) & ~cells.str.contains(_SIGNED_DIGITS)
    if pair.dtype.is_numeric():
        is_formula &= pair.typed.is_null()
        cells = _with_decimal_point(cells, pair.typed.cast(pl.Float64))
    return pl.when(is_formula).then("'" + cells).otherwise(cells)


def _with_decimal_point(cells: pl.Expr, numbers: pl.Expr) -> pl.Expr:
    """Rewrite the cells whose number shows that a comma was their decimal mark: '1.250,50' is 1250.50."""
    unplain = pl.when(cells.cast(pl.Float64, strict=False).ne_missing(numbers)).then(cells)
    with_point = unplain.str.replace_all(".", "", literal=True).str.replace(",", ".", literal=True)
    digits = with_point.str.replace_all(r"^[^0-9.]+|[^0-9]+$|[\s']", "")
    had_comma = digits.cast(pl.Float64, strict=False) == numbers.abs()
    return pl.when(had_comma).then(with_point).otherwise(cells)


def without_loss(frame: pl.LazyFrame) -> pl.LazyFrame:
    """For a format with types: each column is typed, unless that loses something which its text holds."""
    pairs = column_pairs(frame.collect_schema())
    checks = [_loses_something(pair).alias(pair.name) for pair in pairs if pair.written is not None]
    if not checks:
        return frame.select(pair.typed for pair in pairs)

    is_lossy = frame.select(checks).collect(engine="streaming").row(0, named=True)
    return frame.select(
        TextParser().parse(pair.written).alias(pair.name)
        if pair.written is not None and is_lossy[pair.name]
        else pair.typed
        for pair in pairs
    )


def _loses_something(pair: WrittenColumn) -> pl.Expr:
    """A word among numbers, digits past a float's, or the zero that tells version 1.10 from 1.1."""
    assert pair.written is not None
    cells = pair.written
    loses_words = (pair.typed.is_null() & ~cells.str.contains(_MARKER)).any()
    if not pair.dtype.is_float():
        return loses_words

    decimals = cells.str.extract(r"\.([0-9]+)$").str.len_bytes()
    loses_zeros = cells.str.contains(_TRAILING_ZERO).any() & (decimals.min() != decimals.max())
    return loses_words | loses_zeros.fill_null(False) | cells.str.contains(_TOO_MANY_DIGITS).any()
