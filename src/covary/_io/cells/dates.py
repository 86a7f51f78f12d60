"""The spellings of a date or a time, as strptime formats."""

import functools
import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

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
_DAY_FORMATS = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y-%b-%d", "%Y %b %d"),
    *(f"%1{mark}%2{mark}{year}" for mark in "/.-" for year in ("%Y", "%y")),
    *(f"%d{mark}%b{mark}{year}" for mark in (" ", "-", "/", "") for year in ("%Y", "%y")),
    *("%d. %b %Y", "%d %b, %Y", "%b %d, %Y", "%b %d %Y", "%b-%d-%Y", "%A, %b %d, %Y", "%A, %d %b %Y"),
    *("%Y-%m", "%b %Y", "%b-%Y", "%b-%y"),
)
_CLOCK = re.compile(
    r"(?P<day>.*?)(?P<join>^|T|,? |:)(?:[01]?[0-9]|2[0-3]):[0-5][0-9]"
    r"(?P<seconds>:[0-5][0-9](?:\.(?P<fraction>[0-9]+))?)?"
    r"(?P<meridiem> ?[AaPp][Mm])?(?P<zone> ?(?:Z|UTC|GMT|[-+][0-9]{2}(?::?[0-9]{2})?))?"
)
_FRACTION_FORMATS = {0: "", 3: ".%3f", 6: ".%6f", 9: ".%9f"}
_MOST_MICROSECOND_DIGITS = 7  # .NET writes a seventh digit, which is not worth the narrow range of ns.
_UTC = re.compile(r" ?(Z|UTC|GMT|\+00(:?00)?)")
_MAY_BE_DATE = re.compile(f"[0-9][-/.:][0-9]|(?:{_MONTH}).*[0-9]", re.IGNORECASE)
_LENGTHS = range(4, 60)

WORD_ENDINGS = re.compile(
    rf"(?i)\b({_MONTH})(?:(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)\b\.?|\.)|([0-9])(?:st|nd|rd|th)\b"
    r"|^[*†]+ ?| ?(?:[*†]+|[(\[][0-9a-z]{1,2}[)\]])$"
)
"""Dropped before parsing: the rest of a month's name, the ending of 1st, a footnote's mark. Groups stay."""
LAST_MONTH = 12
_LAST_DAY = 31


class DateFormat(NamedTuple):
    """How one cell spells a date or a time."""

    general: str
    """The format, with any fraction of a second and any zone."""
    day_first: bool | None = None
    """The order that the cell proves, if it does."""
    nanoseconds: bool = False
    exact: str | None = None
    """The format with just this cell's fraction and zone, which parses several times faster."""

    @property
    def needs_day_order(self) -> bool:
        return "%1" in self.general


@functools.lru_cache(maxsize=1 << 14)
def detect_date_format(cell: str) -> DateFormat | None:
    """A trimmed cell's format, or None if it is neither a date nor a time."""
    if len(cell) not in _LENGTHS or not _MAY_BE_DATE.search(cell):
        return None
    cell = WORD_ENDINGS.sub(r"\1\2", cell)
    clock = _CLOCK.fullmatch(cell)
    if clock is None:
        return _day_format(cell)

    time = _time_format(clock)
    zone = clock["zone"] or ""
    if not clock["day"]:
        return None if zone or clock["join"] else DateFormat(time)
    day = _day_format(clock["day"])
    if day is None:
        return None

    local = day.general + clock["join"] + time
    any_zone = re.sub(r"\S+", "%#z", zone)
    exact_zone = zone if _UTC.fullmatch(zone) else any_zone
    fraction_digits = len(clock["fraction"] or "")
    return DateFormat(
        general=local + any_zone,
        day_first=day.day_first,
        nanoseconds=fraction_digits > _MOST_MICROSECOND_DIGITS,
        exact=local.replace("%.f", _FRACTION_FORMATS.get(fraction_digits, "%.f")) + exact_zone,
    )


def _time_format(clock: re.Match[str]) -> str:
    hours = "%I" if clock["meridiem"] else "%H"
    seconds = ":%S%.f" if clock["seconds"] else ""
    meridiem = re.sub("[A-Za-z]+", "%p", clock["meridiem"] or "")
    return f"{hours}:%M{seconds}{meridiem}"


def _day_format(text: str) -> DateFormat | None:
    for day_format in _DAY_FORMATS:
        parts = _day_pattern(day_format).fullmatch(text)
        if parts is None:
            continue
        if "%1" in day_format:
            return _with_day_order(day_format, parts)
        if day_format == "%Y-%m" and len(text) != len("2024-01"):
            return None
        return DateFormat(day_format)
    return None


def _with_day_order(day_format: str, parts: re.Match[str]) -> DateFormat | None:
    low, high = sorted(map(int, parts.groups()))
    is_version_number = day_format.endswith((".%y", "-%y")) and len(parts[0]) < len("01.02.24")
    if is_version_number or not (1 <= low <= LAST_MONTH and high <= _LAST_DAY):
        return None
    if high <= LAST_MONTH:
        return DateFormat(day_format)
    return DateFormat(day_format, day_first=int(parts["first"]) > LAST_MONTH)


@functools.cache
def _day_pattern(day_format: str) -> re.Pattern[str]:
    return re.compile(re.sub("%.", lambda field: _FIELDS[field[0]], re.escape(day_format)), re.IGNORECASE)


def vote_on_day_first(formats: Iterable[DateFormat]) -> bool | None:
    """Whether most of the telling cells put the day first."""
    votes = Counter(spelling.day_first for spelling in formats if spelling.day_first is not None)
    return votes[True] >= votes[False] if votes else None
