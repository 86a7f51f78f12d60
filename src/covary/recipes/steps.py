"""The fitted steps that a recipe is made of."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from covary._data.column import Column
from covary._display.blocks import ROUND_TRIP_DIGITS, number
from covary._display.result import EXACT, Exactness, least_exact
from covary._encode.bins import bin_codes
from covary._encode.indicators import Fill, OneHot
from covary._encode.scales.by_row import STATISTICS, RowScale
from covary._encode.scales.transforms import Scale
from covary._numeric.arrays import Vector
from covary.errors import warn
from covary.messages import Message

_FURTHEST_DAY = 1e8
"""Beyond this many days from 1970, microseconds overflow 64 bits."""
_MICROSECONDS_A_DAY = 86_400e6


@dataclass(frozen=True, eq=False)
class Bins:
    """The bins of one column. Each is [a, b), and the last is closed.

    Attributes:
        cuts: the points between the bins, rising.
        low: the start of the first bin. It is infinite if no fitted value fell in that bin.
        high: the end of the last bin, likewise.
        labels: each bin's name. It is empty where the column holds codes.
        counts: the fitted rows in each bin.
        edges: the cuts with both ends.
    """

    cuts: Vector
    low: float
    high: float
    labels: tuple[str, ...] = ()
    counts: tuple[int, ...] = ()

    @property
    def edges(self) -> Vector:
        return np.concatenate([[self.low], self.cuts, [self.high]])

    def intervals(self, are_dates: bool) -> tuple[str, ...]:
        """Each bin as text. Edges are in full, as a rounded one could leave a value outside its interval."""
        edge_text = _date_text if are_dates else exact_text
        *starts, end = map(edge_text, self.edges.tolist())
        half_open = (f"[{start}, {stop})" for start, stop in pairwise(starts))
        return (*half_open, f"[{starts[-1]}, {end}]")

    def apply(self, values: Vector, out: Vector) -> Vector:
        """Write each value's code into `out`, as a float, with NaN where the value is missing."""
        # Times 0, NaN stays NaN and every other value adds nothing.
        return np.add(bin_codes(values, self.cuts), np.multiply(values, 0.0, out=out), out=out)


def exact_text(value: float) -> str:
    return number(value, ROUND_TRIP_DIGITS)


def _date_text(days: float) -> str:
    if abs(days) > _FURTHEST_DAY:
        return exact_text(days)
    moment = np.datetime64(round(days * _MICROSECONDS_A_DAY), "us")
    return str(np.datetime_as_string(moment, "auto")).replace("T", " ")


Parameters: TypeAlias = Scale | RowScale | Bins | Fill | OneHot | None


@dataclass(frozen=True, eq=False)
class Step:
    """What is done to a column, or by row to several, and why.

    Attributes:
        columns: the columns that it applies to. Only a step by row has more than one.
        method: a method of `normalize`; "frequency", "width" or "cuts" for bins; "fill" or "onehot"; or
            "keep" or "drop".
        reason: why this method, in words.
        parameters: the fitted scale, bins or encoding. None for "keep" and "drop".
        facts: the statistics behind the parameters, by name.
        column: the columns as one text.
        added: the columns that it adds: row statistics, or indicators.
    """

    columns: tuple[str, ...]
    method: str
    reason: str
    parameters: Parameters = None
    facts: Mapping[str, float] = field(default_factory=dict)

    @property
    def column(self) -> str:
        return ", ".join(self.columns)

    @property
    def added(self) -> tuple[str, ...]:
        if isinstance(self.parameters, RowScale) and self.parameters.keep_stats:
            return STATISTICS
        if isinstance(self.parameters, Fill | OneHot):
            return tuple(f"{self.column}={level}" for level in self.parameters.indicators)
        return ()

    @property
    def _outputs(self) -> tuple[str, ...]:
        """What its columns become."""
        if self.method in ("drop", "onehot"):
            return self.added
        return (*self.columns, *self.added)

    def __repr__(self) -> str:
        return f"Step({self.column!r}, {self.method!r}, {self.reason!r})"


@dataclass(frozen=True)
class FittedSteps:
    """What normalize, discretize or select fitted to a table, or several of them in turn."""

    steps: list[Step] = field(default_factory=list)
    inputs: dict[str, Column] = field(default_factory=dict)
    """How the steps read each column that they change."""
    skipped: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    exactness: Exactness = EXACT

    def followed_by(self, later: FittedSteps) -> FittedSteps:
        """These steps, and then those that were fitted to their result."""
        steps = [*self.steps, *later.steps]
        changed = {name for step in steps if step.method != "keep" for name in step.columns}
        known = {*self.inputs, *(name for step in self.steps for name in step.added)}
        new_inputs = {name: column for name, column in later.inputs.items() if name not in known}
        skipped = self.skipped | later.skipped
        return FittedSteps(
            steps=steps,
            inputs=self.inputs | new_inputs,
            skipped={name: reason for name, reason in skipped.items() if name not in changed},
            notes=list(dict.fromkeys([*self.notes, *later.notes])),
            exactness=least_exact([self.exactness, later.exactness]),
        )


def sketch_exactness(rank_error: float) -> Exactness:
    """The exactness of quantiles with this rank error."""
    if not rank_error:
        return EXACT
    detail = Message(
        "Quantiles come from a sketch: each is within {rank_error:.2g} of its share of the rows.",
        code="sketched_quantiles",
        rank_error=rank_error,
    )
    return Exactness("sketched", rank_error, detail)


def warn_if_inexact(exactness: Exactness) -> None:
    """For a function that returns a table, which has no `.exactness` to say this."""
    if exactness.detail:
        warn(exactness.detail)
