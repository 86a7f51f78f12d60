"""Columns of dates and times, and of codes that only look like them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal, TypeAlias

import polars as pl

from covary._io.cells.dates import WORD_ENDINGS, detect_date_format
from covary._io.values.numbers import ARE_CODES
from covary.messages import Cell, Message, Option

TimeType: TypeAlias = Literal["time of day", "local", "instant"]
"""No two of these can share a column. An instant has a zone."""

TWO_DIGIT_YEARS = range(1950, 2050)

# These parse faster than they are looked up among the cells already seen.
_QUICK_FORMAT = re.compile(r"%Y-%m-%d(?!.*(%#z|%\.f)).*")
_TWO_DIGIT_FIELDS = re.compile("[0-9]{2}-[0-9]{2}-[0-3][0-9](?![0-9])")
_MONTH_AND_NUMBER = re.compile("[A-Za-z]+-[0-9]{2}")
_FEWEST_DAYS_AS_EVIDENCE = 5


def why_not_dates(cells: Collection[str], day_first: bool | None) -> Message | None:
    """Why these cells, though each reads as a date, must stay text."""
    if all(map(_is_season, cells)):
        return ARE_CODES
    if all(map(_MONTH_AND_NUMBER.fullmatch, cells)) and _may_be_days(cells):
        return ARE_CODES
    if day_first is None and (mixed := _mixed_day_orders(cells)):
        return mixed
    if day_first is None and _year_may_come_first(cells):
        return Message(
            "the year of its dates may come first; set {remedy} if it comes last",
            code="ambiguous_year",
            remedy=Option("day_first"),
        )
    return None


def _mixed_day_orders(cells: Collection[str]) -> Message | None:
    """With both orders in one column, nothing shows which of them a date such as 03/04 has."""
    examples = {spelling.day_first: cell for cell in cells if (spelling := detect_date_format(cell))}
    if True not in examples or False not in examples:
        return None
    return Message(
        "its dates put the day first in {day_first} and the month first in {month_first}; "
        "correct them, or set {remedy} to read one order and lose the other",
        code="mixed_day_orders",
        day_first=Cell(examples[True]),
        month_first=Cell(examples[False]),
        remedy=Option("day_first"),
    )


def _may_be_days(cells: Collection[str]) -> bool:
    """Whether the numbers of cells such as Mar-02 could be days, and vary as much as the months do."""
    months = {cell[:3].lower() for cell in cells}
    numbers = {cell[-2:] for cell in cells}
    return all("01" <= number <= "31" for number in numbers) and len(numbers) >= len(months)


def _is_season(cell: str) -> bool:
    """Such as 2010-11."""
    years = re.fullmatch("[0-9]{2}([0-9]{2})-([0-9]{2})", cell)
    return years is not None and (int(years[1]) + 1) % 100 == int(years[2])


def _year_may_come_first(cells: Collection[str]) -> bool:
    """Whether dates such as 24-01-19 vary in their last field as days do, and less in their first."""
    if not all(map(_TWO_DIGIT_FIELDS.match, cells)):
        return False
    firsts = {cell[:2] for cell in cells}
    lasts = {cell[6:8] for cell in cells}
    could_be_days = all("01" <= last <= "31" for last in lasts)
    return could_be_days and len(lasts) > len(firsts) and len(lasts) >= _FEWEST_DAYS_AS_EVIDENCE


@dataclass(frozen=True, kw_only=True)
class DateParser:
    """Reads a column of dates or times in just the formats that were seen."""

    formats: tuple[str, ...]
    time_type: TimeType
    has_padding: bool
    has_word_endings: bool
    has_nanoseconds: bool

    @classmethod
    def infer(cls, cells: Collection[str], *, day_first: bool) -> DateParser:
        """The parser for those of the cells that are of the commonest TimeType."""
        detected = list(filter(None, (detect_date_format(cell.strip()) for cell in cells)))
        time_type = Counter(_time_type(spelling.general) for spelling in detected).most_common(1)[0][0]
        detected = [spelling for spelling in detected if _time_type(spelling.general) == time_type]

        formats = {spelling.exact or spelling.general for spelling in detected}
        if len(formats) > 1:
            formats = {spelling.general for spelling in detected}
        first, second = ("%d", "%m") if day_first else ("%m", "%d")
        return cls(
            formats=tuple(
                sorted(spelling.replace("%1", first).replace("%2", second) for spelling in formats)
            ),
            time_type=time_type,
            has_padding=any(cell != cell.strip() and detect_date_format(cell.strip()) for cell in cells),
            has_word_endings=any(
                WORD_ENDINGS.search(cell) and detect_date_format(cell.strip()) for cell in cells
            ),
            has_nanoseconds=any(spelling.nanoseconds for spelling in detected),
        )

    @property
    def has_two_digit_years(self) -> bool:
        return any("%y" in date_format for date_format in self.formats)

    def parse(self, cells: pl.Expr) -> pl.Expr:
        """Null for every cell in another format."""
        if self.has_padding:
            cells = cells.str.strip_chars()
        if self.has_word_endings:
            cells = cells.str.replace_all(WORD_ENDINGS.pattern, "${1}${2}")
        if "%#z" in self.formats[0]:
            cells = cells.str.replace("(UTC|GMT)$", "Z")
        return pl.coalesce(self._parse_format(cells, date_format) for date_format in self.formats)

    def _parse_format(self, cells: pl.Expr, date_format: str) -> pl.Expr:
        if self.time_type == "time of day":
            return cells.str.to_time(date_format, strict=False)

        cache = not _QUICK_FORMAT.fullmatch(date_format)
        if any("%M" in other for other in self.formats):
            unit: Literal["ns", "us"] = "ns" if self.has_nanoseconds else "us"
            dates = cells.str.to_datetime(date_format, time_unit=unit, strict=False, cache=cache)
            if self.time_type == "instant":
                dates = dates.dt.replace_time_zone("UTC")
        else:
            dates = cells.str.to_date(date_format, strict=False, cache=cache)

        if "%y" in date_format:
            is_too_late = dates.dt.year() >= TWO_DIGIT_YEARS.stop
            return pl.when(is_too_late).then(dates.dt.offset_by("-100y")).otherwise(dates)
        if date_format.startswith("%Y"):
            return dates
        # %Y would also take the 24 of 1/2/24, as the year 24.
        return pl.when(dates.dt.year() > 99).then(dates)


def _time_type(date_format: str) -> TimeType:
    if date_format.startswith(("%H", "%I")):
        return "time of day"
    return "instant" if "%#z" in date_format else "local"
