"""The spellings of numbers: decimal and thousands marks, currencies, units and signs."""

import functools
import itertools
import math
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

UNITS = (
    "mg|kg|lbs?|oz|mm|cm|km|ft|mi|ml|mL|kW|kWh|MWh|GWh|mph|km/h|m/s|m²|km²|m³|mmHg|bpm|kcal|°[CF]?|"
    "ms|sec|min|hrs?|hours?|days?|weeks?|months?|years?|yrs?"
)
_CURRENCY = r"(?:US|[ACR])?\$|[€£¥₹₩₽₺₪฿]|USD|EUR|GBP|CHF|JPY|CAD|AUD|SEK|NOK|DKK|PLN|INR|kr\.?|zł|Kč"
_FOOTNOTE = r"[*†]{1,3}|[bcdepru]{1,2}"
_SPACE = " \u00a0\u202f\u2009"
_GROUP = _SPACE + "'’"
_MINUS = "-−–"
_PARTS = re.compile(
    rf"(?P<before>(?:[{_MINUS}+({_SPACE}]|{_CURRENCY})*)"
    rf"(?P<digits>[.,]?[0-9](?:[0-9.,]|[{_GROUP}](?=[0-9]))*(?:[eE][-+]?[0-9]+)?|(?<=[^(+])-)"
    rf"(?P<after>(?:[-−){_SPACE}%‰]|{_CURRENCY}|{UNITS}|(?<= )[gmLhs])*"
    rf"(?:[*†]{{1,3}}|(?<= )[bcdepru]{{1,2}})?)"
)
PLAIN = re.compile(r"-?[0-9]++(?:\.[0-9]++)?")
"""The spelling of nearly every number, which needs no taking apart."""
_SYMBOL = re.compile(rf"[^{_MINUS}+(){_SPACE}]+")
_SIGNS = {"", "+", "-", "()", "|-"}
_ADDRESS = re.compile(r"(?:[12][0-9][0-9]\.){3}[12][0-9][0-9]")
_WIDE, _ASCII = "０１２３４５６７８９．，－＋％", "0123456789.,-+%"
_NARROW = str.maketrans(_WIDE, _ASCII)
_LONGEST = 400
_LARGEST_WHOLE = 2**63 - 1
INFINITIES = frozenset(sign + word for sign in ("", "+", "-") for word in ("inf", "infinity"))


def _digits_pattern(decimal: str) -> str:
    """A number with no sign, in syntax that Python and Polars share."""
    point, other = re.escape(decimal), "," if decimal == "." else r"\."
    whole = rf"[0-9]+|[1-9][0-9]{{0,2}}(?:[{_GROUP}{other}][0-9]{{3}})+"
    if decimal == ".":
        whole += "|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"  # Lakhs and crores.
    return rf"(?:(?:{whole})(?:{point}[0-9]*)?|{point}[0-9]+)(?:[eE][-+]?[0-9]+)?"


_DIGITS = {decimal: re.compile(_digits_pattern(decimal)) for decimal in ".,"}


class Number(NamedTuple):
    """One cell taken apart. `decimals` holds each decimal mark under which it is a number."""

    before: str
    digits: str
    after: str
    decimals: str
    negative: bool
    symbol: str

    def value(self, decimal: str) -> float:
        decimal = decimal if decimal in self.decimals else self.decimals
        size = float(re.sub(rf"[^-+0-9eE{decimal}]", "", self.digits.strip("-")).replace(",", ".") or 0)
        return -size if self.negative else size

    def has_leading_zero(self) -> bool:
        return self.digits[0] == "0" and self.digits[1:2].isdigit()

    def is_whole(self, decimal: str) -> bool:
        return not any(mark in self.digits for mark in (decimal, "e", "E"))


@functools.lru_cache(maxsize=1 << 14)
def as_number(cell: str) -> Number | None:
    if PLAIN.fullmatch(cell):
        digits = cell.removeprefix("-")
        decimals = ".," if "." not in digits or _DIGITS[","].fullmatch(digits) else "."
        return Number("-" if digits != cell else "", digits, "", decimals, digits != cell, "")
    narrow = cell if cell.isascii() else cell.translate(_NARROW)
    parts = _PARTS.fullmatch(narrow) if len(cell) < _LONGEST else None
    if parts is None:
        return None
    before, digits, after = parts.groups()
    symbols = _SYMBOL.findall(f"{before} {after}")
    signs = re.sub(f"[{_MINUS}]", "-", re.sub(rf"[^{_MINUS}+()|]", "", f"{before}|{after}"))
    signs = "()" if signs == "(|)" else signs.removesuffix("|")
    if len(symbols) > 1 or signs not in _SIGNS or _ADDRESS.fullmatch(digits):
        return None
    if digits == "-":  # Accountants write zero as a currency sign and a dash.
        decimals = ".," if symbols and re.fullmatch(_CURRENCY, symbols[0]) else ""
    else:
        decimals = "".join(mark for mark, pattern in _DIGITS.items() if pattern.fullmatch(digits))
    negative = signs not in ("", "+")
    return Number(before, digits, after, decimals, negative, "".join(symbols)) if decimals else None


def decimal_mark(numbers: Iterable[Number]) -> str | None:
    """The decimal mark that most of the telling cells use. 1.250 tells nothing; 0,75 does."""
    votes = Counter(number.decimals for number in numbers if len(number.decimals) == 1)
    return max(".,", key=votes.__getitem__) if votes else None


def why_codes(numbers: list[Number]) -> str | None:
    """Why these cells, though made of digits, must stay text."""
    padded = sum(number.has_leading_zero() for number in numbers)
    if all(number.digits.isdigit() for number in numbers):
        if padded or any(number.before == "+" and len(number.digits) > 9 for number in numbers):
            return "codes"
        if any(len(n.digits) > 19 or int(n.digits) > _LARGEST_WHOLE + n.negative for n in numbers):
            return "its whole numbers are too long to hold exactly"
    elif padded > len(numbers) / 50 and not any(number.negative for number in numbers):
        return "codes"
    symbols = {number.symbol for number in numbers} - {""}
    units = sorted({symbol.rstrip("s") for symbol in symbols if not re.fullmatch(_FOOTNOTE, symbol)} - {""})
    return f"it mixes {' and '.join(units[:3])}" if len(units) > 1 else None


@dataclass(frozen=True)
class Numbers:
    """Reads a column of numbers in just the spellings that were seen, so that plain ones cost one cast."""

    decimal: str
    whole: bool
    grouped: bool
    padded: bool
    wide: bool
    zeros: bool
    dash: bool
    symbols: frozenset[str]
    wrappers: frozenset[tuple[str, str, bool]]
    """What stands before and after the digits, and whether it makes them negative."""

    @classmethod
    def spelled_like(cls, cells: Iterable[str], decimal: str) -> "Numbers":
        cells = list(cells)
        found = [as_number(cell.strip()) for cell in cells]
        written = list(itertools.compress(cells, found))
        numbers = [number for number in found if number and decimal in number.decimals]
        # A unit on a few cells says that they differ from the rest.
        if not all(number.symbol for number in numbers):
            numbers = [n for n in numbers if not (n.symbol and re.fullmatch(f"{UNITS}|[gmLhs]", n.symbol))]
        infinite = any(cell.strip().lower() in INFINITIES for cell in cells)
        marks = set(_GROUP + ".,") - {decimal}
        return cls(
            decimal,
            whole=bool(numbers) and not infinite and all(number.is_whole(decimal) for number in numbers),
            grouped=any(not marks.isdisjoint(number.digits) for number in numbers),
            padded=any(cell != cell.strip() for cell in written),
            wide=any(not cell.isascii() and cell.translate(_NARROW) != cell for cell in written),
            zeros=any(number.has_leading_zero() for number in numbers),
            dash=any(number.digits == "-" for number in numbers),
            symbols=frozenset(number.symbol for number in numbers) - {""},
            wrappers=frozenset((n.before, n.after, n.negative) for n in numbers)
            - {("", "", False), ("+", "", False), ("-", "", True)},
        )

    def parse(self, cells: pl.Expr) -> pl.Expr:
        """Null for every cell in another spelling."""
        if self.padded:
            cells = cells.str.strip_chars()
        if self.wide:
            cells = cells.str.replace_many(list(_WIDE), list(_ASCII))
        if self.wrappers:
            return self._unwrapped(cells)
        return self._bare(cells)

    def _unwrapped(self, cells: pl.Expr) -> pl.Expr:
        readings = []
        for before, after, negative in sorted(self.wrappers):
            inside = pl.when(cells.str.starts_with(before) & cells.str.ends_with(after)).then(cells)
            digits = inside.str.strip_prefix(before).str.strip_suffix(after)
            size = self._bare(digits.replace("-", "0") if self.dash else digits)
            readings.append(pl.when(size >= 0).then(0 - size) if negative else size)
        return pl.coalesce(*readings, self._bare(cells))

    def _bare(self, digits: pl.Expr) -> pl.Expr:
        valid = []
        if self.whole and not self.zeros:
            valid.append(~digits.str.starts_with("0") | (digits.str.len_bytes() == 1))
        if self.grouped:
            valid.append(digits.str.contains(rf"^[-+]?(?:{_digits_pattern(self.decimal)}|(?i:inf))$"))
            marks = [mark for mark in _GROUP + ".," if mark != self.decimal]
            digits = digits.str.replace_many(marks, [""] * len(marks))
        elif self.decimal == "," and not self.whole:
            valid.append(~digits.str.contains(".", literal=True))
        if self.decimal == "," and not self.whole:
            digits = digits.str.replace(",", ".", literal=True)
        number = digits.cast(pl.Int64 if self.whole else pl.Float64, strict=False)
        if not self.whole:
            number = number.replace(math.nan, None)  # fill_nan would parse the cells three times.
        return pl.when(*valid).then(number) if valid else number
