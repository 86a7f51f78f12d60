"""The user's own spellings of a gap."""

import polars as pl
import polars.selectors as cs

from covary._io.byte_source import Table
from covary._io.values.numbers import as_number


def without_texts(table: Table, spellings: list[str]) -> Table:
    if not spellings:
        return table
    texts = cs.by_dtype(pl.String, pl.Categorical, pl.Enum).as_expr()
    return table.with_columns(pl.when(~texts.cast(pl.String).str.strip_chars().is_in(spellings)).then(texts))


def without_numbers(table: Table, spellings: list[str]) -> Table:
    """By value, so that -999 also means -999.0."""
    codes = [number.value(".") for number in map(as_number, spellings) if number]
    if not codes:
        return table
    numbers = cs.numeric().as_expr()
    return table.with_columns(pl.when(~numbers.cast(pl.Float64).is_in(codes)).then(numbers))
