"""Version 1 of the additive model's file. Field names are the file's keys, in order: never rename them.

Nothing here imports a working class, so no change to one can change a file. `saving` converts.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Literal, TypeAlias

from covary._display.times import is_known_zone
from covary._io.documents import DocumentFormat
from covary._io.typed_json import Finite, FiniteFloats, Floats, Record, Temporal, require

Level: TypeAlias = str | bool | int | float | Temporal


@dataclass(frozen=True, kw_only=True)
class Column(Record):
    name: str
    kind: Literal[
        "binary", "nominal", "ordinal", "discrete", "continuous", "datetime", "text", "identifier", "constant"
    ]
    storage: Literal["float", "integer", "boolean", "text", "datetime", "unsupported"]
    levels: list[Level]
    labelled: bool


@dataclass(frozen=True, kw_only=True)
class ZonedColumn(Column):
    zone: str

    def validate(self) -> None:
        require(is_known_zone(self.zone), "its time zone is not known")


@dataclass(frozen=True, kw_only=True)
class Axis(Record):
    column: int
    cycle: Literal["hour", "weekday", "season"] | None
    knots: FiniteFloats
    """Rising values, or the indices of levels."""
    has_missing: bool
    has_every_value: bool

    def validate(self) -> None:
        require(len(self.knots) and (self.knots[1:] > self.knots[:-1]).all(), "its knots do not rise")


@dataclass(frozen=True, kw_only=True)
class Term(Record):
    axes: list[Axis]
    effects: Floats
    """By cell, with the last axis running fastest. A cell for missing values follows an axis's knots."""
    rows: Floats
    half_widths: Floats | None

    def validate(self) -> None:
        require(len(self.axes) == (2 if self.half_widths is None else 1), "it is neither a curve nor a pair")
        cells = math.prod(len(axis.knots) + axis.has_missing for axis in self.axes)
        arrays = [array for array in (self.effects, self.rows, self.half_widths) if array is not None]
        require(all(len(array) == cells for array in arrays), "its effects do not match its knots")


@dataclass(frozen=True, kw_only=True)
class Fit(Record):
    family: Literal["linear", "poisson", "logistic"]
    intercept: Finite
    ceiling: float
    terms: list[Term]


@dataclass(frozen=True, kw_only=True)
class Importance(Record):
    columns: list[str]
    share: float


@dataclass(frozen=True, kw_only=True)
class HeldOut(Record):
    measure: str
    value: float
    n: int
    fitted_on: int
    folds: int


@dataclass(frozen=True, kw_only=True)
class Exactness(Record):
    method: Literal["exact", "sketched", "sampled"]
    bound: float
    detail: str


@dataclass(frozen=True, kw_only=True)
class Additive(Record):
    target: str
    positive: Level | None
    classes: list[Level]
    n: int | float
    dropped: int
    df: float
    held_out: HeldOut
    importance: list[Importance]
    pairs: list[Importance]
    skipped: dict[str, str]
    notes: list[str]
    exactness: Exactness
    layout: list[str]
    by_position: bool
    columns: list[Column | ZonedColumn]
    fits: list[Fit]

    def validate(self) -> None:
        require(len(self.fits) == (len(self.classes) or 1), "its fits do not match its classes")
        for fit in self.fits:
            for term in fit.terms:
                for axis in term.axes:
                    self._validate_axis(axis)

    def _validate_axis(self, axis: Axis) -> None:
        require(0 <= axis.column < len(self.columns), "a term has no column")
        column = self.columns[axis.column]
        if column.labelled:
            require(0 <= axis.knots[0] <= axis.knots[-1] < len(column.levels), "a knot has no level")
        if axis.cycle == "weekday":
            require(0 <= axis.knots[0] <= axis.knots[-1] < 7, "a knot has no weekday")


FORMAT = DocumentFormat(
    kind="additive", version=1, schema=Additive, command="covary additive --save", has_checksum=True
)
