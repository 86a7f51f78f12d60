"""Dates in their own zone, durations in a unit that suits them, and times of day. All are held as days."""

import datetime
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from covary._display.notation import Notation, numbers, spread_of

# In milliseconds.
_SECOND = 1000
_MINUTE = 60 * _SECOND
_HOUR = 60 * _MINUTE
_DAY = 24 * _HOUR
_UNITS = {"days": _DAY, "h": _HOUR, "min": _MINUTE, "s": _SECOND, "ms": 1}
_ROUND_STEPS = (_DAY, 6 * _HOUR, _HOUR, 15 * _MINUTE, 5 * _MINUTE, _MINUTE, 10 * _SECOND, _SECOND, 100, 10, 1)
_ISO_LENGTHS = {_DAY: 10, _MINUTE: 16, _SECOND: 19, 1: 23}
"""How much of '2024-01-31 23:59:59.999' each precision takes."""

_STEPS_IN_SPREAD = 10
_FEWEST_OF_A_UNIT = 2
_OFFSET = re.compile(r"UTC|[-+][01][0-9]:[0-5][0-9]")
_EPOCH = datetime.datetime(1970, 1, 1)
_FIRST_DAY = (datetime.datetime.min - _EPOCH).days
_LAST_DAY = (datetime.datetime.max - _EPOCH).days


class Durations(Notation):
    counts_in_ones = False

    def texts(self, values: Iterable[float], *, spread: float | None = None, digits: int = 3) -> list[str]:
        values = list(values)
        longest = max((abs(value) * _DAY for value in values if math.isfinite(value)), default=0)
        unit = next((name for name, size in _UNITS.items() if longest >= _FEWEST_OF_A_UNIT * size), "ms")
        scale = _DAY / _UNITS[unit]
        texts = numbers([value * scale for value in values], spread=spread and spread * scale, digits=digits)
        return [_with_unit(text, unit) for text in texts]

    def differences(self, values: Iterable[float], *, digits: int = 3) -> list[str]:
        return Durations().texts(values, digits=digits)

    def round_step(self, difference: float) -> float:
        if difference >= 1:
            return Notation().round_step(difference)
        return next((step for step in _ROUND_STEPS if step <= difference * _DAY), 1) / _DAY

    def exact(self, value: float) -> str:
        if not math.isfinite(value * _DAY):
            return super().exact(value)
        milliseconds = round(value * _DAY, 3)
        unit = next((name for name, size in _UNITS.items() if milliseconds % size == 0), "ms")
        return _with_unit(super().exact(milliseconds / _UNITS[unit]), unit)

    def _floors(self, value: float) -> Iterator[float]:
        yield from filter(float.is_integer, super()._floors(value))
        yield from (round(value * _DAY) // step * step / _DAY for step in _ROUND_STEPS)


def is_known_zone(zone: str) -> bool:
    from zoneinfo import available_timezones

    return bool(_OFFSET.fullmatch(zone)) or zone in available_timezones()


@dataclass(frozen=True)
class Dates(Notation):
    zone: str | None = None
    """A name such as 'Asia/Tokyo', or an offset such as '+05:30'."""

    below, between, above = "before {}", "{} to before {}", "from {}"
    differences = Durations.differences
    round_step = Durations.round_step

    @property
    def counts_in_ones(self) -> bool:  # type: ignore[override]
        return self.zone is None

    def texts(self, values: Iterable[float], *, spread: float | None = None, digits: int = 3) -> list[str]:
        values = list(values)
        moments = [self._moment(value) for value in values]
        step = _precision(list(filter(None, moments)), spread_of(values, spread) * _DAY)
        return [
            self._written(moment, step) if moment else numbers([value])[0]
            for value, moment in zip(values, moments, strict=True)
        ]

    def exact(self, value: float) -> str:
        return self.texts([value])[0]

    def offset(self, value: float) -> float:
        """The days by which the zone's clocks are ahead of UTC at this instant."""
        local, universal = self._moment(value), Dates()._moment(value)
        return (local - universal) / datetime.timedelta(days=1) if local and universal else 0.0

    def _written(self, moment: datetime.datetime, step: int) -> str:
        return moment.isoformat(" ", "milliseconds")[: _ISO_LENGTHS[step]]

    def _floors(self, value: float) -> Iterator[float]:
        moment = self._moment(value)
        if moment is None:
            return
        midnight = datetime.datetime.combine(moment, datetime.time())
        first = midnight.replace(day=1)
        floors = [first.replace(month=1), first.replace(month=(first.month - 1) // 3 * 3 + 1), first]
        for step in _ROUND_STEPS:
            floors.append(midnight + datetime.timedelta(milliseconds=_since_midnight(moment) // step * step))
        for floor in floors:
            offset = floor.replace(tzinfo=self._tzinfo()).utcoffset() or datetime.timedelta()
            yield (floor - _EPOCH - offset) / datetime.timedelta(days=1)

    def _moment(self, value: float) -> datetime.datetime | None:
        """The time on the zone's clocks. None outside the years 1 to 9999."""
        if not _FIRST_DAY <= value <= _LAST_DAY + 1:
            return None
        elapsed = datetime.timedelta(milliseconds=round(value * _DAY))
        moment = _EPOCH + min(elapsed, datetime.datetime.max - _EPOCH)
        if self.zone is None or not _FIRST_DAY + 1 < value < _LAST_DAY:
            return moment
        return moment.replace(tzinfo=datetime.UTC).astimezone(self._tzinfo()).replace(tzinfo=None)

    def _tzinfo(self) -> datetime.tzinfo | None:
        from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

        if self.zone is None:
            return None
        if self.zone.startswith(("+", "-")):
            return datetime.time.fromisoformat(f"00:00{self.zone}").tzinfo
        try:
            return ZoneInfo(self.zone)
        except ZoneInfoNotFoundError:  # Windows has no table of zones, unless tzdata is installed.
            return datetime.UTC


class TimesOfDay(Dates):
    counts_in_ones = False

    def _written(self, moment: datetime.datetime, step: int) -> str:
        return super()._written(moment, min(step, _MINUTE)).partition(" ")[2]


def _with_unit(text: str, unit: str) -> str:
    return "1 day" if (text, unit) == ("1", "days") else f"{text} {unit}"


def _since_midnight(moment: datetime.datetime) -> int:
    return (
        moment.hour * _HOUR + moment.minute * _MINUTE + moment.second * _SECOND + moment.microsecond // 1000
    )


def _precision(moments: list[datetime.datetime], spread: float) -> int:
    """The coarsest step that loses nothing, or that is small beside the spread."""
    times = [_since_midnight(moment) for moment in moments]
    return next(
        step
        for step in _ISO_LENGTHS
        if step * _STEPS_IN_SPREAD <= spread or all(time % step == 0 for time in times)
    )
