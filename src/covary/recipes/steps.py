"""One learnt step of a recipe, and what the functions that learn steps hand back."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from covary._data.column import Column
from covary._display.blocks import number
from covary._display.result import EXACT, Exactness
from covary._encode.bins import bin_codes
from covary._encode.scales.by_row import STATISTICS, RowScale
from covary._encode.scales.transforms import Scale
from covary._engine.choosing import Choice, Names, checked_names, choose
from covary._engine.source import Source
from covary._numeric.arrays import Vector
from covary.errors import CovaryError, warn

_FURTHEST_DAY = 1e8
_NOT_MEASURES = {"boolean": "a flag", "datetime": "a date"}


@dataclass(frozen=True, eq=False)
class Bins:
    """Bins are [a, b), and the last is closed. An end that no learnt value reached is infinite."""

    cuts: Vector
    low: float
    high: float
    labels: tuple[str, ...] = ()
    """Empty where the column holds codes."""
    counts: tuple[int, ...] = ()

    @property
    def edges(self) -> Vector:
        return np.concatenate([[self.low], self.cuts, [self.high]])

    def intervals(self, are_dates: bool) -> tuple[str, ...]:
        """Each edge is written in full, because a rounded one could leave a value outside its interval."""
        *starts, end = (_date_text(edge) if are_dates else number(edge, 17) for edge in self.edges.tolist())
        return (*(f"[{start}, {stop})" for start, stop in pairwise(starts)), f"[{starts[-1]}, {end}]")

    def apply(self, values: Vector, out: Vector) -> Vector:
        # Times 0, a gap stays a gap and every other value adds nothing.
        return np.add(bin_codes(values, self.cuts), np.multiply(values, 0.0, out=out), out=out)


def _date_text(days: float) -> str:
    if abs(days) > _FURTHEST_DAY:
        return number(days, 17)
    moment = np.datetime64(round(days * 86_400e6), "us")
    return str(np.datetime_as_string(moment, "auto")).replace("T", " ")


Parameters: TypeAlias = Scale | RowScale | Bins | None


@dataclass(frozen=True, eq=False)
class Step:
    """What is done to a column, or by row to several, and why."""

    columns: tuple[str, ...]
    method: str
    """A method of `normalize`; "frequency", "width" or "cuts" for bins; or "keep" or "drop"."""
    reason: str
    parameters: Parameters = None
    facts: Mapping[str, float] = field(default_factory=dict)
    """The statistics behind the parameters, by name."""

    @property
    def column(self) -> str:
        return ", ".join(self.columns)

    @property
    def added(self) -> tuple[str, ...]:
        return STATISTICS if isinstance(self.parameters, RowScale) and self.parameters.keep_stats else ()

    def __repr__(self) -> str:
        return f"Step({self.column!r}, {self.method!r}, {self.reason!r})"


@dataclass(frozen=True)
class FittedSteps:
    """What one of normalize, discretize and select learnt from a table."""

    steps: list[Step]
    inputs: dict[str, Column]
    """How the steps read each column that they change."""
    skipped: dict[str, str]
    notes: list[str] = field(default_factory=list)
    exactness: Exactness = EXACT


def sketched(rank_error: float) -> Exactness:
    if not rank_error:
        return EXACT
    detail = f"Quantiles come from a sketch: each is within {rank_error:.2g} of its share of the rows."
    return Exactness("sketched", rank_error, detail)


def warn_of(exactness: Exactness) -> None:
    """A table that is returned has no `.exactness` to say this."""
    if exactness.detail:
        warn(exactness.detail)


def numbers_to_change(
    source: Source,
    columns: Names | None,
    exclude: Names | None,
    target: str | None,
    *,
    empty: bool = False,
    sorts: bool = False,
) -> Choice:
    """The named columns, or else the plain numbers. With `empty`, columns without values count too."""
    left_out = {*checked_names(source, exclude), *checked_names(source, target)}
    if sorts:
        source.anticipate(source.names if columns is None else checked_names(source, columns))
    if columns is not None:
        names = [name for name in checked_names(source, columns) if name not in left_out]
        return Choice(tuple(map(_without_text, choose(source, names, numeric=True, least=0).columns)), {})
    choice = choose(source, numeric=True, besides=left_out, least=0)
    reasons = choice.skipped | {
        column.name: reason for column in choice.columns if (reason := _reason_to_pass(column, empty))
    }
    if not reasons:
        return choice
    used = tuple(column for column in choice.columns if column.name not in reasons)
    return Choice(used, {name: reasons[name] for name in source.names if name in reasons})


def _without_text(column: Column) -> Column:
    if column.storage == "text" and column.kind == "constant":
        raise CovaryError(f"Column {column.name!r} holds text, and this needs numbers. Leave it out.")
    return column


def _reason_to_pass(column: Column, empty: bool) -> str | None:
    if column.labelled:
        return "a category"
    if column.kind == "constant" and not column.levels and not empty:
        return "without values"
    return _NOT_MEASURES.get(column.storage)


def need_columns(choice: Choice, job: str) -> None:
    if not choice.columns:
        found = "; ".join(f"{name!r} is {reason}" for name, reason in list(choice.skipped.items())[:5])
        raise CovaryError(
            f"There is no numeric column to {job}{f' ({found})' if found else ''}. "
            "Name the columns, or set their kinds."
        )
