"""A number with its rounding, so that a page can print it and a spreadsheet can keep all its digits."""

import math
from dataclasses import dataclass
from typing import Literal

SMALLEST_P = 0.001
_P_DECIMALS = 3
_USUAL_DECIMALS = 2
_MOST_DECIMALS = 6
_SMALLEST_POSITIONAL = 1e-4
_LARGEST_POSITIONAL = 1e12
_WHOLE_FROM = 100
"""From this size, a number has decimals only if its error calls for them."""
_ERROR_DIGITS = 2
_SIZE_DIGITS = 3
_MOST_SIZE_DIGITS = 7


@dataclass(frozen=True)
class Number:
    value: float
    decimals: int = 0
    notation: Literal["plain", "percent", "p"] = "plain"
    mark: str = ""
    """Follows the digits, as stars do. It is never the user's text."""

    @property
    def is_scientific(self) -> bool:
        size = abs(self.value)
        is_minute = self.decimals > _MOST_DECIMALS and 0 < size < _SMALLEST_POSITIONAL
        return is_minute or size >= _LARGEST_POSITIONAL

    def __str__(self) -> str:
        return self._digits() + self.mark

    def _digits(self) -> str:
        if math.isnan(self.value):
            return "NaN"
        if math.isinf(self.value):
            return "∞" if self.value > 0 else "-∞"
        if self.notation == "percent":
            return f"{self.value:z.{self.decimals}%}"
        if self.notation == "p" and self.value < SMALLEST_P:
            return f"<{SMALLEST_P}"
        if self.is_scientific:
            return f"{self.value:.{_USUAL_DECIMALS}e}"
        return f"{self.value:z,.{self.decimals}f}"


def p_number(p: float) -> Number:
    return Number(p, _P_DECIMALS, "p")


def rounded(value: float) -> Number:
    """A number that has no error to round it by."""
    return Number(value, decimals_for(value))


def decimals_for(size: float, error: float = math.nan) -> int:
    """Two decimals, or more if it takes more to show two digits of the error or three of the size.

    An error keeps one digit, unless it is so small that the size would need more than seven.
    """
    is_large = abs(size) >= _WHOLE_FROM or error >= _WHOLE_FROM
    usual = 0 if is_large else _USUAL_DECIMALS
    for_size = _decimals_showing(size, _SIZE_DIGITS)
    if not 0 < error < math.inf:
        return usual if math.isinf(for_size) else int(max(usual, for_size))

    wanted = min(for_size, _decimals_showing(error, _ERROR_DIGITS))
    needed = min(_decimals_showing(size, _MOST_SIZE_DIGITS), _decimals_showing(error, 1))
    return int(max(usual, wanted, needed))


def _decimals_showing(value: float, digits: int) -> float:
    """Infinite for a value that has no digits to show."""
    if not 0 < abs(value) < math.inf:
        return math.inf
    return digits - 1 - math.floor(math.log10(abs(value)))
