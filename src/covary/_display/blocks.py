"""What a result is made of, before it becomes text or HTML. A plain string is a paragraph."""

import datetime
import math
import numbers
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

ROUND_TRIP_DIGITS = 17
"""With this many digits, `number` gives text that reads back as the same float."""
_SMALLEST_POSITIONAL = 1e-4
_LARGEST_POSITIONAL = 1e16
_SMALLEST_GROUPED = 10_000  # So that a year has no comma.
_SMALLEST_P = 1e-4


@dataclass(frozen=True)
class Heading:
    """The title of the blocks that follow."""

    text: str


@dataclass(frozen=True)
class Figure:
    """A number that is already formatted, and still lines up as a number."""

    text: str


@dataclass(frozen=True)
class Grid:
    """A table. Cells are text, numbers, dates, Figures or None."""

    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    digits: int = 4

    def cells(self) -> list[list[str]]:
        return [[cell_text(value, self.digits) for value in row] for row in self.rows]

    def numeric_columns(self) -> list[bool]:
        return [
            any(isinstance(row[index], numbers.Real | Figure) for row in self.rows)
            for index in range(len(self.header))
        ]


@dataclass(frozen=True)
class Formula:
    """One line of mathematics, plain and typeset. `latex` must never hold the user's text."""

    text: str
    latex: str


Block: TypeAlias = Heading | Grid | Formula | str


def number(value: float, digits: int = 4) -> str:
    """A number to about `digits` significant digits. The whole part is never rounded away."""
    if isinstance(value, numbers.Integral):
        return f"{int(value):,}"
    if math.isnan(value):
        return "NaN"
    if value == 0:
        return "0"
    if digits >= ROUND_TRIP_DIGITS:  # The shortest text that reads back as this very number.
        return repr(float(value)).removesuffix(".0")
    if not _SMALLEST_POSITIONAL <= abs(value) < _LARGEST_POSITIONAL:
        return f"{value:.{digits}g}"

    decimals = max(0, digits - 1 - math.floor(math.log10(abs(value))))
    grouping = "," if abs(value) >= _SMALLEST_GROUPED else ""
    text = f"{value:{grouping}.{decimals}f}"
    return text.rstrip("0").rstrip(".") if decimals else text


def fixed(value: float, decimals: int = 2, *, signed: bool = False) -> Figure:
    """A number to a fixed count of decimals, and never a negative zero."""
    if math.isnan(value):
        return Figure("NaN")
    sign = "+" if signed else ""
    return Figure(f"{value:{sign}z.{decimals}f}")


def minus(figure: str) -> str:
    """A formatted number, with a true minus sign."""
    return f"−{figure[1:]}" if figure.startswith("-") else figure


def percent(share: float) -> Figure:
    """A share as a percentage that shows 0% or 100% only when it is exactly that."""
    if math.isnan(share):
        return Figure("NaN")
    if 0 < share < 0.001:
        return Figure("<0.1%")
    if 0.999 < share < 1:
        return Figure(">99.9%")
    is_near_an_end = 0 < share < 0.05 or 0.95 < share < 1
    return Figure(f"{share:.1%}" if is_near_an_end else f"{share:.0%}")


def p_value(p: float) -> Figure:
    if math.isnan(p):
        return Figure("NaN")
    if p < _SMALLEST_P:
        return Figure(f"<{_SMALLEST_P}")
    return Figure(f"{p:.4f}")


def cell_text(value: object, digits: int = 4) -> str:
    match value:
        case None:
            return ""
        case Figure(text):
            return text
        case bool():
            return str(value)
        case datetime.datetime():
            return f"{value:%Y-%m-%d %H:%M:%S}".removesuffix(" 00:00:00")
        case numbers.Real():
            return number(value, digits)  # type: ignore[arg-type]
    return str(value)


def shortened(rows: Sequence[Sequence[object]], most: int = 20) -> list[Sequence[object]]:
    """The first and last rows of a long table, with a row between them that counts the rest."""
    if len(rows) <= most:
        return list(rows)
    tail = most // 4
    head = most - tail
    ellipsis_row = [f"… {len(rows) - most:,} more", *[None] * (len(rows[0]) - 1)]
    return [*rows[:head], ellipsis_row, *rows[len(rows) - tail :]]


def clipped(text: str, most: int) -> str:
    """At most `most` characters, of which the last is an ellipsis if any were cut."""
    return text if len(text) <= most else f"{text[: most - 1]}…"
