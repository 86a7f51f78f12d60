"""The user's own spellings of a missing value."""

import polars as pl
import polars.selectors as cs

from covary._data.table_types import PolarsTable
from covary._io.cells.numbers import parse_number


def mask_texts(table: PolarsTable, spellings: list[str]) -> PolarsTable:
    """Make these spellings missing in every column of text."""
    if not spellings:
        return table
    texts = cs.by_dtype(pl.String, pl.Categorical, pl.Enum).as_expr()
    return table.with_columns(pl.when(~texts.cast(pl.String).str.strip_chars().is_in(spellings)).then(texts))


def mask_numbers(table: PolarsTable, spellings: list[str]) -> PolarsTable:
    """Make them missing in every numeric column. They match by value, so -999 also means -999.0."""
    codes = [number.value(".") for number in map(parse_number, spellings) if number]
    if not codes:
        return table
    numbers = cs.numeric().as_expr()
    return table.with_columns(pl.when(~numbers.cast(pl.Float64).is_in(codes)).then(numbers))
