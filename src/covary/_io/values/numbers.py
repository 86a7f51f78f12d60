"""Columns of numbers, and of digits that must stay text."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from covary._io.cells.numbers import (
    FOOTNOTE_LETTERS,
    FOOTNOTE_SIGNS,
    FULL_WIDTH,
    HALF_WIDTH,
    INFINITIES,
    ONE_LETTER_UNITS,
    TO_HALF_WIDTH,
    UNITS,
    WrittenNumber,
    parse_number,
    thousands_marks,
    unsigned_pattern,
)
from covary.messages import Message

ARE_CODES = Message("its values are codes", code="codes")
"""The one reason to stay text that is too ordinary for a note."""

_UNIT = re.compile(f"{UNITS}|{ONE_LETTER_UNITS}")
_FOOTNOTE = re.compile(f"{FOOTNOTE_SIGNS}|{FOOTNOTE_LETTERS}")
_LARGEST_INT64 = 2**63 - 1
_INT64_DIGITS = len(str(_LARGEST_INT64))
_FEWEST_PHONE_DIGITS = 10
_MOST_ZERO_PADDED_SHARE = 0.02
"""If more of a column's decimals start like 01.11, they are codes."""
_MOST_UNITS_NAMED = 3


def why_not_numbers(numbers: list[WrittenNumber]) -> Message | None:
    """Why these cells, though each reads as a number, must stay text."""
    zero_padded = sum(number.has_leading_zero() for number in numbers)
    if all(number.digits.isdigit() for number in numbers):
        if zero_padded or any(map(_is_phone_number, numbers)):
            return ARE_CODES
        if any(map(_overflows_int64, numbers)):
            return Message("its whole numbers are too long to hold exactly", code="numbers_too_long")
    elif zero_padded / len(numbers) > _MOST_ZERO_PADDED_SHARE and not any(n.negative for n in numbers):
        return ARE_CODES

    symbols = {number.symbol for number in numbers}
    units = sorted({symbol.rstrip("s") for symbol in symbols if not _FOOTNOTE.fullmatch(symbol)} - {""})
    if len(units) > 1:
        return Message("it mixes {units}", code="mixed_units", units=" and ".join(units[:_MOST_UNITS_NAMED]))
    if units == ["%"] and any(not number.symbol and number.value(".") for number in numbers):
        return Message(
            "it mixes percentages and plain numbers, which may be shares or percentages too",
            code="mixed_units",
        )
    return None


def _is_phone_number(number: WrittenNumber) -> bool:
    return number.prefix == "+" and len(number.digits) >= _FEWEST_PHONE_DIGITS


def _overflows_int64(number: WrittenNumber) -> bool:
    largest = _LARGEST_INT64 + 1 if number.negative else _LARGEST_INT64
    return len(number.digits) > _INT64_DIGITS or int(number.digits) > largest


class _Affixes(NamedTuple):
    """What stands before and after the digits, and whether it makes them negative."""

    prefix: str
    suffix: str
    negative: bool


_AFFIXES_THAT_CAST = {("", "", False), ("+", "", False), ("-", "", True)}


@dataclass(frozen=True, kw_only=True)
class NumberParser:
    """Reads a column of numbers in just the spellings that were seen, so that plain ones cost one cast."""

    decimal: str
    is_whole: bool
    has_thousands_marks: bool
    has_padding: bool
    has_full_width: bool
    has_leading_zeros: bool
    has_dash_for_zero: bool
    needs_unit: bool
    """Whether a bare number other than zero may be on another scale, and so must show as a misfit."""
    symbols: frozenset[str]
    affixes: frozenset[_Affixes]

    @classmethod
    def infer(cls, cells: Collection[str], decimal: str) -> NumberParser:
        """The parser for those of the cells that are numbers under this decimal mark."""
        parsed = [parse_number(cell.strip()) for cell in cells]
        numeric_cells = list(itertools.compress(cells, parsed))
        numbers = [number for number in parsed if number and decimal in number.decimal_marks]
        # A unit on a few cells says that they differ from the rest.
        has_bare_numbers = any(not number.symbol and number.value(decimal) for number in numbers)
        if has_bare_numbers:
            numbers = [number for number in numbers if not (number.symbol and _UNIT.fullmatch(number.symbol))]

        has_infinity = any(cell.strip().lower() in INFINITIES for cell in cells)
        symbols = frozenset(number.symbol for number in numbers) - {""}
        marks = set(thousands_marks(decimal))
        affixes = {(number.prefix, number.suffix, number.negative) for number in numbers} - _AFFIXES_THAT_CAST
        return cls(
            decimal=decimal,
            is_whole=bool(numbers) and not has_infinity and all(n.is_whole(decimal) for n in numbers),
            has_thousands_marks=any(not marks.isdisjoint(number.digits) for number in numbers),
            has_padding=any(cell != cell.strip() for cell in numeric_cells),
            has_full_width=any(
                not cell.isascii() and cell.translate(TO_HALF_WIDTH) != cell for cell in numeric_cells
            ),
            has_leading_zeros=any(number.has_leading_zero() for number in numbers),
            has_dash_for_zero=any(number.digits == "-" for number in numbers),
            needs_unit=any(symbol == "%" or _UNIT.fullmatch(symbol) for symbol in symbols),
            symbols=symbols,
            affixes=frozenset(map(_Affixes._make, affixes)),
        )

    def parse(self, cells: pl.Expr) -> pl.Expr:
        """Null for every cell in another spelling."""
        if self.has_padding:
            cells = cells.str.strip_chars()
        if self.has_full_width:
            cells = cells.str.replace_many(list(FULL_WIDTH), list(HALF_WIDTH))
        if not self.affixes:
            return self._parse_digits(cells)
        affixed = [self._parse_affixed(cells, affixes) for affixes in sorted(self.affixes)]
        bare = self._parse_digits(cells)
        return pl.coalesce(*affixed, pl.when(bare == 0).then(bare) if self.needs_unit else bare)

    def _parse_affixed(self, cells: pl.Expr, affixes: _Affixes) -> pl.Expr:
        matches = cells.str.starts_with(affixes.prefix) & cells.str.ends_with(affixes.suffix)
        digits = (
            pl.when(matches).then(cells).str.strip_prefix(affixes.prefix).str.strip_suffix(affixes.suffix)
        )
        if self.has_dash_for_zero:
            digits = digits.replace("-", "0")
        magnitude = self._parse_digits(digits)
        return pl.when(magnitude >= 0).then(0 - magnitude) if affixes.negative else magnitude

    def _parse_digits(self, digits: pl.Expr) -> pl.Expr:
        has_decimal_commas = self.decimal == "," and not self.is_whole
        conditions = []
        if self.is_whole and not self.has_leading_zeros:
            conditions.append(~digits.str.starts_with("0") | (digits.str.len_bytes() == 1))
        if self.has_thousands_marks:
            conditions.append(digits.str.contains(rf"^[-+]?(?:{unsigned_pattern(self.decimal)}|(?i:inf))$"))
            marks = list(thousands_marks(self.decimal))
            digits = digits.str.replace_many(marks, [""] * len(marks))
        elif has_decimal_commas:
            conditions.append(~digits.str.contains(".", literal=True))
        if has_decimal_commas:
            digits = digits.str.replace(",", ".", literal=True)

        if self.is_whole:
            numbers = digits.cast(pl.Int64, strict=False)
        else:
            # fill_nan would parse the cells three times.
            numbers = digits.cast(pl.Float64, strict=False).replace(math.nan, None)
        return pl.when(*conditions).then(numbers) if conditions else numbers
