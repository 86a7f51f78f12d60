"""What a curve is drawn over: a column, or a date's hour, weekday or season."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from covary._data.column import Column, Columns, Level, shown_value
from covary._numeric.arrays import Matrix, Vector
from covary.gam.data.clocks import on_clocks

CycleName: TypeAlias = Literal["hour", "weekday", "season"]

_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_EPOCH_WEEKDAY = _WEEKDAYS.index("Thursday")
_DAYS_A_YEAR = 365.2425
_HOURS_A_DAY = 24
_ROUNDING = 1e-8  # In days: a whole hour may be held as slightly less.
_FEWEST_CYCLES = 1.5


@dataclass(frozen=True)
class Cycle:
    days: float
    position: Callable[[Vector], Vector]
    """From days since 1970 to a whole number within the cycle."""


def _hour(days: Vector) -> Vector:
    return np.floor(days * _HOURS_A_DAY) % _HOURS_A_DAY


def _weekday(days: Vector) -> Vector:
    return (np.floor(days) + _EPOCH_WEEKDAY) % len(_WEEKDAYS)


def _day_of_year(days: Vector) -> Vector:
    return np.floor(np.floor(days) % _DAYS_A_YEAR) + 1


CYCLES: dict[CycleName, Cycle] = {
    "hour": Cycle(1, _hour),
    "weekday": Cycle(len(_WEEKDAYS), _weekday),
    "season": Cycle(_DAYS_A_YEAR, _day_of_year),
}


@dataclass(frozen=True)
class Feature:
    column: Column
    index: int
    """The column's row in a matrix of values."""
    cycle: CycleName | None = None

    @property
    def name(self) -> str:
        return f"{self.column.name} ({self.cycle})" if self.cycle else self.column.name

    @property
    def position(self) -> tuple[int, float]:
        return self.index, CYCLES[self.cycle].days if self.cycle else 0

    @property
    def is_nominal(self) -> bool:
        return self.column.labelled and self.column.kind != "ordinal"

    @property
    def has_labels(self) -> bool:
        return self.column.labelled or self.cycle == "weekday"

    def of(self, values: Matrix) -> Vector:
        column = values[self.index]
        if not self.cycle:
            return column
        return CYCLES[self.cycle].position(on_clocks(column + _ROUNDING, self.column.zone))

    def shown(self, value: float) -> Level:
        """A value as the user knows it."""
        if self.cycle == "weekday":
            return _WEEKDAYS[int(value)]
        if self.cycle:
            return int(value)
        if self.column.labelled:
            return self.column.levels[int(value)]
        if self.column.storage == "boolean":
            return bool(value)
        return int(value) if self.column.storage == "integer" else shown_value(self.column, value)


def features_of(columns: Columns, values: Matrix) -> list[Feature]:
    """Each column, and each cycle that a date runs through more than once."""
    features = []
    for index, column in enumerate(columns):
        features.append(Feature(column, index))
        if column.storage == "datetime" and not column.labelled:
            days = values[index][~np.isnan(values[index])]
            features += [Feature(column, index, name) for name in CYCLES if _repeats(CYCLES[name], days)]
    return features


def _repeats(cycle: Cycle, days: Vector) -> bool:
    """Dates that are spaced by a cycle or more, as months are by weeks, do not show it."""
    distinct = np.unique(days)
    if len(distinct) < 2 or np.ptp(distinct) < _FEWEST_CYCLES * cycle.days:
        return False
    return bool(np.diff(distinct).min() <= cycle.days / 2)
