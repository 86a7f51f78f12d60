"""The dates and times of SPSS, Stata and SAS, which are numbers that only a display format marks."""

import re
from datetime import datetime
from typing import Literal, NamedTuple

import polars as pl

_SECOND = 1_000_000
_DAY = 86_400 * _SECOND
_ORIGINS = {"SPSS": datetime(1582, 10, 14), "Stata": datetime(1960, 1, 1), "SAS": datetime(1960, 1, 1)}


class _Format(NamedTuple):
    pattern: str
    meaning: Literal["date", "datetime", "time"]
    microseconds: int
    """In one unit of the stored number."""


_WIDTH = "[0-9.]*"
_SAS_DATES = (
    "DATE|DAY|DOWNAME|JULIAN|JULDAY|MONNAME|MONTH|MONYY|QTRR?|WEEKDA(TE|TX|Y)|WEEK[UVW]|WORDDAT[EX]|YEAR|YYMON"
    "|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|([BE]|IS)8601DA|NLDATE[A-Z]*|EURDF(DD|DE|MY|WDX|WKX)"
)
_SAS_DATETIMES = "DATETIME|DATEAMPM|MDYAMPM|DT[A-Z]+|([BE]|IS)8601D[NTXZ]|NLDATM[A-Z]*|EURDFDT"
_FORMATS = {
    "SPSS": [
        _Format(f"([AEJS]?DATE|QYR|MOYR|WKYR){_WIDTH}", "date", _SECOND),
        _Format(f"(DATETIME|YMDHMS){_WIDTH}", "datetime", _SECOND),
        _Format(f"[DM]?TIME{_WIDTH}", "time", _SECOND),
    ],
    "Stata": [
        _Format("%-?t?d.*", "date", _DAY),
        _Format("%-?t[cC][Hh][^DdNnYyJj]*", "time", _SECOND // 1000),
        _Format("%-?t[cC].*", "datetime", _SECOND // 1000),
    ],
    "SAS": [
        _Format(f"({_SAS_DATES}){_WIDTH}", "date", _DAY),
        _Format(f"({_SAS_DATETIMES}){_WIDTH}", "datetime", _SECOND),
        _Format(f"(TIME|TIMEAMPM|TOD|HHMM|HOUR|MMSS|([BE]|IS)8601TM){_WIDTH}", "time", _SECOND),
    ],
}
_STATA_PERIOD = re.compile("%-?t([wmqh]).*")
_PERIODS_A_YEAR = {"w": 52, "m": 12, "q": 4, "h": 2}


def as_temporal(numbers: pl.Series, package: str, display_format: str) -> pl.Series | None:
    """The dates, times or durations that the format shows. None if it shows numbers, or no date fits."""
    origin = _ORIGINS[package]
    formats = (known for known in _FORMATS[package] if re.fullmatch(known.pattern, display_format))
    known = next(formats, None)
    if known is None:
        period = _STATA_PERIOD.fullmatch(display_format)
        return _period_starts(numbers, period[1], origin.year) if period else None

    if (numbers.abs() * known.microseconds > float((datetime.max - origin).days * _DAY)).any():
        return None
    # The whole part is scaled as an integer, since a float cannot hold the microseconds since 1582.
    whole = numbers.floor().cast(pl.Int64) * known.microseconds
    microseconds = whole + (numbers % 1 * known.microseconds).round().cast(pl.Int64)

    spans = microseconds.cast(pl.Duration("us"))
    if known.meaning == "time":
        is_time_of_day = microseconds.is_between(0, _DAY, closed="left").all()
        return (microseconds * 1000).cast(pl.Time) if is_time_of_day else spans
    moments = pl.select(pl.lit(origin) + spans).to_series()
    return moments.dt.date() if known.meaning == "date" else moments


def _period_starts(periods: pl.Series, unit: str, first_year: int) -> pl.Series:
    """The first day of each of Stata's weeks, months, quarters or half-years."""
    elapsed = pl.lit(periods.floor().cast(pl.Int64))
    years = first_year + elapsed // _PERIODS_A_YEAR[unit]
    within = elapsed % _PERIODS_A_YEAR[unit]
    if unit == "w":
        return pl.select(pl.date(years, 1, 1) + pl.duration(weeks=within)).to_series()
    months = within * (_PERIODS_A_YEAR["m"] // _PERIODS_A_YEAR[unit])
    return pl.select(pl.date(years, months + 1, 1)).to_series()
