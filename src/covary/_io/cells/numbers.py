"""The spellings of a number: decimal and thousands marks, currencies, units and signs."""

import functools
import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

UNITS = (
    "mg|kg|lbs?|oz|mm|cm|km|ft|mi|ml|mL|kW|kWh|MWh|GWh|mph|km/h|m/s|m²|km²|m³|mmHg|bpm|kcal|°[CF]?|"
    "ms|sec|min|hrs?|hours?|days?|weeks?|months?|years?|yrs?"
)
ONE_LETTER_UNITS = "[gmLhs]"
"""These count only after a space, as '5m' may be a code."""
FOOTNOTE_SIGNS = "[*†#]{1,3}"
FOOTNOTE_LETTERS = "[bcdepru]{1,2}"
"""Statistical offices' flags, such as p for provisional. They too count only after a space."""
INFINITIES = frozenset(sign + word for sign in ("", "+", "-") for word in ("inf", "infinity"))
PLAIN_NUMBER = re.compile(r"-?[0-9]++(?:\.[0-9]++)?")
"""The spelling of nearly every number, which needs no taking apart."""

FULL_WIDTH = "０１２３４５６７８９．，－＋％"
HALF_WIDTH = "0123456789.,-+%"
TO_HALF_WIDTH = str.maketrans(FULL_WIDTH, HALF_WIDTH)

_CURRENCY = r"(?:US|[ACR])?\$|[€£¥₹₩₽₺₪฿]|USD|EUR|GBP|CHF|JPY|CAD|AUD|SEK|NOK|DKK|PLN|INR|kr\.?|zł|Kč"
_SPACES = " \u00a0\u202f\u2009"
_GROUP_MARKS = _SPACES + "'’"
_MINUSES = "-−–"
_PARTS = re.compile(
    rf"(?P<prefix>(?:[{_MINUSES}+({_SPACES}]|{_CURRENCY})*)"
    rf"(?P<digits>[.,]?[0-9](?:[0-9.,]|[{_GROUP_MARKS}](?=[0-9]))*(?:[eE][-+]?[0-9]+)?|(?<=[^(+])-)"
    rf"(?P<suffix>(?:[-−){_SPACES}%‰]|{_CURRENCY}|{UNITS}|(?<= ){ONE_LETTER_UNITS})*"
    rf"(?:{FOOTNOTE_SIGNS}|(?<= ){FOOTNOTE_LETTERS})?)"
)
_SYMBOL = re.compile(rf"[^{_MINUSES}+(){_SPACES}]+")
_IS_NEGATIVE = {"|": False, "+|": False, "-|": True, "|-": True, "(|)": True}
"""Each way to sign a number. The bar stands for its digits."""
_IP_ADDRESS = re.compile(r"(?:[12][0-9][0-9]\.){3}[12][0-9][0-9]")
_LONGEST_NUMBER = 400


def thousands_marks(decimal: str) -> str:
    """The characters that may part thousands, beside this decimal mark."""
    return _GROUP_MARKS + ("," if decimal == "." else ".")


def unsigned_pattern(decimal: str) -> str:
    """A regular expression for a number with no sign, in syntax that Python and Polars share."""
    point = re.escape(decimal)
    whole = rf"[0-9]+|[1-9][0-9]{{0,2}}(?:[{thousands_marks(decimal)}][0-9]{{3}})+"
    if decimal == ".":
        whole += "|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"  # Lakhs and crores.
    return rf"(?:(?:{whole})(?:{point}[0-9]*)?|{point}[0-9]+)(?:[eE][-+]?[0-9]+)?"


_UNSIGNED = {decimal: re.compile(unsigned_pattern(decimal)) for decimal in ".,"}


class WrittenNumber(NamedTuple):
    """One cell taken apart."""

    prefix: str
    digits: str
    suffix: str
    decimal_marks: str
    """Each decimal mark under which the digits are a number: '.', ',' or both."""
    negative: bool
    symbol: str = ""
    """The currency, unit or footnote mark."""

    def value(self, decimal: str) -> float:
        """The value under this decimal mark, or under the other if only that one fits."""
        if decimal not in self.decimal_marks:
            decimal = self.decimal_marks
        ungrouped = re.sub(rf"[^-+0-9eE{decimal}]", "", self.digits.strip("-"))
        magnitude = float(ungrouped.replace(",", ".") or 0)
        return -magnitude if self.negative else magnitude

    def has_leading_zero(self) -> bool:
        return self.digits[0] == "0" and self.digits[1:2].isdigit()

    def is_whole(self, decimal: str) -> bool:
        return not any(mark in self.digits for mark in (decimal, "e", "E"))


@functools.lru_cache(maxsize=1 << 14)
def parse_number(cell: str) -> WrittenNumber | None:
    """A trimmed cell's parts, or None if it is not a number."""
    if PLAIN_NUMBER.fullmatch(cell):
        _, sign, digits = cell.rpartition("-")
        fits_comma = "." not in digits or _UNSIGNED[","].fullmatch(digits)
        return WrittenNumber(sign, digits, "", ".," if fits_comma else ".", negative=bool(sign))
    if len(cell) >= _LONGEST_NUMBER:
        return None

    parts = _PARTS.fullmatch(cell if cell.isascii() else cell.translate(TO_HALF_WIDTH))
    if parts is None:
        return None
    prefix, digits, suffix = parts.groups()
    symbols = _SYMBOL.findall(f"{prefix} {suffix}")
    signs = re.sub(rf"[^{_MINUSES}+()|]", "", f"{prefix}|{suffix}")
    negative = _IS_NEGATIVE.get(re.sub(f"[{_MINUSES}]", "-", signs))
    if len(symbols) > 1 or negative is None or _IP_ADDRESS.fullmatch(digits):
        return None

    symbol = "".join(symbols)
    decimal_marks = _fitting_decimal_marks(digits, symbol)
    if not decimal_marks:
        return None
    return WrittenNumber(prefix, digits, suffix, decimal_marks, negative=negative, symbol=symbol)


def _fitting_decimal_marks(digits: str, symbol: str) -> str:
    if digits == "-":  # Accountants write zero as a currency sign and a dash.
        return ".," if re.fullmatch(_CURRENCY, symbol) else ""
    return "".join(mark for mark, pattern in _UNSIGNED.items() if pattern.fullmatch(digits))


def vote_on_decimal(numbers: Iterable[WrittenNumber]) -> str | None:
    """The decimal mark that most of the telling cells use. 1.250 tells nothing; 0,75 does."""
    votes = Counter(number.decimal_marks for number in numbers if len(number.decimal_marks) == 1)
    return max(".,", key=votes.__getitem__) if votes else None
