"""The spellings of dates and times, and the order of day and month."""

import functools
import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import date
from typing import Literal, NamedTuple

import polars as pl

_MONTH = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_FIELDS = {
    "%Y": "[0-9]{4}",
    "%y": "[0-9]{2}",
    "%m": "(?:0?[1-9]|1[0-2])",
    "%d": "(?:0?[1-9]|[12][0-9]|3[01])",
    "%b": f"(?:{_MONTH})",
    "%A": "(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?",
    "%1": "(?P<first>[0-9]{1,2})",
    "%2": "(?P<second>[0-9]{1,2})",
}
# %1 and %2 are the day and the month, in an order that the column has to settle.
_DAYS = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y-%b-%d", "%Y %b %d"),
    *(f"%1{mark}%2{mark}{year}" for mark in "/.-" for year in ("%Y", "%y")),
    *(f"%d{mark}%b{mark}{year}" for mark in (" ", "-", "/", "") for year in ("%Y", "%y")),
    *("%d. %b %Y", "%d %b, %Y", "%b %d, %Y", "%b %d %Y", "%b-%d-%Y", "%A, %b %d, %Y", "%A, %d %b %Y"),
    *("%Y-%m", "%b %Y", "%b-%Y"),
)
_CLOCK = re.compile(
    r"(?P<day>.*?)(?P<join>^|T|,? |:)(?:[01]?[0-9]|2[0-3]):[0-5][0-9]"
    r"(?P<seconds>:[0-5][0-9](?:\.(?P<fraction>[0-9]+))?)?"
    r"(?P<half> ?[AaPp][Mm])?(?P<zone> ?(?:Z|UTC|GMT|[-+][0-9]{2}(?::?[0-9]{2})?))?"
)
_FRACTIONS = {0: "", 3: ".%3f", 6: ".%6f", 9: ".%9f"}
_UTC = re.compile(r" ?(Z|UTC|GMT|\+00(:?00)?)")
# These parse faster than they are looked up among the cells already seen.
_QUICK = re.compile(r"%Y-%m-%d(?!.*(%#z|%\.f)).*")
# Dropped before parsing: the rest of a month's name, and the ending of 1st.
_FRILLS = re.compile(
    rf"(?i)\b({_MONTH})(?:(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)\b\.?|\.)|([0-9])(?:st|nd|rd|th)\b"
)
_HINT = re.compile(f"[0-9][-/.:][0-9]|(?:{_MONTH}).*[0-9]", re.IGNORECASE)
_LONGEST = 60
_FIRST_SHORT_YEAR = 1950


class Stamp(NamedTuple):
    """One cell's format, and the order that it proves: True for day first."""

    format: str
    day_first: bool | None = None
    nanoseconds: bool = False
    fixed: str | None = None
    """A narrower format, which parses several times faster."""


@functools.cache
def _day_pattern(day: str) -> re.Pattern[str]:
    return re.compile(re.sub("%.", lambda field: _FIELDS[field[0]], re.escape(day)), re.IGNORECASE)


@functools.lru_cache(maxsize=1 << 14)
def as_stamp(cell: str) -> Stamp | None:
    if not (4 <= len(cell) < _LONGEST and _HINT.search(cell)):
        return None
    cell = _FRILLS.sub(r"\1\2", cell)
    clock = _CLOCK.fullmatch(cell)
    if clock is None:
        return _as_day(cell)
    time = ("%I" if clock["half"] else "%H") + ":%M" + (":%S%.f" if clock["seconds"] else "")
    time += re.sub("[A-Za-z]+", "%p", clock["half"] or "")
    zone, digits = clock["zone"] or "", len(clock["fraction"] or "")
    if not clock["day"]:
        return None if zone or clock["join"] else Stamp(time)
    if (day := _as_day(clock["day"])) is None:
        return None
    local, any_zone = day.format + clock["join"] + time, re.sub(r"\S+", "%#z", zone)
    fixed = local.replace("%.f", _FRACTIONS.get(digits, "%.f")) + (zone if _UTC.fullmatch(zone) else any_zone)
    return Stamp(local + any_zone, day.day_first, digits > 7, fixed)


def _as_day(text: str) -> Stamp | None:
    for day in _DAYS:
        if parts := _day_pattern(day).fullmatch(text):
            if "%1" not in day:
                return Stamp(day) if day != "%Y-%m" or len(text) == 7 else None
            low, high = sorted(map(int, parts.groups()))
            is_version = day.endswith((".%y", "-%y")) and len(text) < 8
            if is_version or not (1 <= low <= 12 and high <= 31):
                return None
            return Stamp(day, int(parts["first"]) > 12 if high > 12 else None)
    return None


def day_order(stamps: Iterable[Stamp]) -> bool | None:
    """Whether most of the telling cells put the day first."""
    votes = Counter(stamp.day_first for stamp in stamps if stamp.day_first is not None)
    return votes[True] >= votes[False] if votes else None


def why_not_dates(cells: Collection[str], day_first: bool | None) -> str | None:
    """Why these cells, though each reads as a date, must stay text."""
    if all(re.fullmatch("[0-9]{4}-[0-9]{2}", c) and (int(c[:4]) + 1) % 100 == int(c[5:]) for c in cells):
        return "codes"  # Seasons, such as 2010-11.
    if day_first is None and all(re.match("[0-9]{2}-[0-9]{2}-[0-3][0-9](?![0-9])", cell) for cell in cells):
        firsts, lasts = {cell[:2] for cell in cells}, {cell[6:8] for cell in cells}
        if len(lasts) > max(len(firsts), 4) and min(lasts) > "00" and max(lasts) <= "31":
            return "the year of its dates may come first; set day_first= if it comes last"
    return None


def are_month_starts(days: Collection[date]) -> bool:
    """A monthly or quarterly series over several years, which the other order would bunch into January."""
    months = sorted({day.year * 12 + day.month for day in days})
    steps = [later - earlier for earlier, later in itertools.pairwise(months)]
    several_years = len({day.year for day in days}) > 1
    return several_years and all(day.day == 1 for day in days) and max(steps) <= 3


@dataclass(frozen=True)
class Dates:
    """Reads a column of dates or times in just the formats that were seen."""

    formats: tuple[str, ...]
    family: str
    padded: bool
    frilled: bool
    nanoseconds: bool

    @classmethod
    def spelled_like(cls, cells: Collection[str], day_first: bool) -> "Dates":
        stamps = list(filter(None, (as_stamp(cell.strip()) for cell in cells)))
        # Times of day, local times and instants cannot share a column.
        family = Counter(_family(stamp.format) for stamp in stamps).most_common(1)[0][0]
        stamps = [stamp for stamp in stamps if _family(stamp.format) == family]
        formats = {stamp.fixed or stamp.format for stamp in stamps}
        if len(formats) > 1:
            formats = {stamp.format for stamp in stamps}
        first, second = ("%d", "%m") if day_first else ("%m", "%d")
        return cls(
            tuple(sorted(spelling.replace("%1", first).replace("%2", second) for spelling in formats)),
            family,
            padded=any(cell != cell.strip() and as_stamp(cell.strip()) for cell in cells),
            frilled=any(_FRILLS.search(cell) and as_stamp(cell.strip()) for cell in cells),
            nanoseconds=any(stamp.nanoseconds for stamp in stamps),
        )

    def parse(self, cells: pl.Expr) -> pl.Expr:
        """Null for every cell in another format."""
        if self.padded:
            cells = cells.str.strip_chars()
        if self.frilled:
            cells = cells.str.replace_all(_FRILLS.pattern, "${1}${2}")
        if "%#z" in self.formats[0]:
            cells = cells.str.replace("(UTC|GMT)$", "Z")
        return pl.coalesce(self._in_format(cells, spelling) for spelling in self.formats)

    def _in_format(self, cells: pl.Expr, spelling: str) -> pl.Expr:
        if self.family == "time":
            return cells.str.to_time(spelling, strict=False)
        cache = not _QUICK.fullmatch(spelling)
        if any("%M" in other for other in self.formats):
            unit: Literal["ns", "us"] = "ns" if self.nanoseconds else "us"
            moments = cells.str.to_datetime(spelling, time_unit=unit, strict=False, cache=cache)
            if self.family == "instant":
                moments = moments.dt.replace_time_zone("UTC")
        else:
            moments = cells.str.to_date(spelling, strict=False, cache=cache)
        if "%y" in spelling:
            too_late = moments.dt.year() >= _FIRST_SHORT_YEAR + 100
            return pl.when(too_late).then(moments.dt.offset_by("-100y")).otherwise(moments)
        # %Y would also take the 24 of 1/2/24, as the year 24.
        return moments if spelling.startswith("%Y") else pl.when(moments.dt.year() > 99).then(moments)


def _family(spelling: str) -> str:
    return "time" if spelling.startswith(("%H", "%I")) else "instant" if "%#z" in spelling else "local"
