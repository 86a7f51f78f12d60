"""Version 1 of the recipe file. Field names are the file's keys, in order: never rename them.

Nothing here imports a working class, so no change to one can change a file. `storing.py` converts.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

from covary._display.times import is_known_zone
from covary._io.documents import DocumentFormat
from covary._io.typed_json import Finite, FiniteFloats, Floats, Record, require

Kind: TypeAlias = Literal[
    "binary", "nominal", "ordinal", "discrete", "continuous", "datetime", "text", "identifier", "constant"
]
Storage: TypeAlias = Literal["float", "integer", "boolean", "text", "datetime"]
Level: TypeAlias = str | bool | int | Finite
ScaleMethod: TypeAlias = Literal["zscore", "minmax", "robust", "percentile", "normal", "log", "unit", "share"]

_SCALE_METHODS = get_args(ScaleMethod)
_BIN_METHODS = ("frequency", "width", "cuts")
_SELECTION_METHODS = ("keep", "drop")
_OUTLINE_LENGTH = 5
_COUNT_LIMIT = 1e15
"""Below this, a float holds every whole number and every half."""


@dataclass(frozen=True, kw_only=True)
class Linear(Record):
    center: Finite
    spread: Finite
    correction: Finite
    unit: Finite

    def validate(self) -> None:
        require(self.unit > 0 and math.isfinite(1 / self.unit), "a unit is not positive")


@dataclass(frozen=True, kw_only=True)
class Log(Record):
    shift: Finite

    def validate(self) -> None:
        require(self.shift >= 0, "a log's shift is negative")


@dataclass(frozen=True, kw_only=True)
class Ranks(Record):
    values: FiniteFloats
    counts: FiniteFloats
    normal: bool

    def validate(self) -> None:
        counts = self.counts
        require(_is_increasing(self.values), "its values do not rise")
        require(counts.shape == self.values.shape and counts.size, "its counts do not match its values")
        are_counts = (counts >= 0) & (counts < _COUNT_LIMIT) & (counts == counts.round())
        require(are_counts.all() and counts[0] and counts[-1], "its counts are not counts")


@dataclass(frozen=True, kw_only=True)
class RowScale(Record):
    method: ScaleMethod
    ddof: int
    keep_stats: bool

    def validate(self) -> None:
        require(self.ddof >= 0, "its ddof is negative")


@dataclass(frozen=True, kw_only=True)
class Bins(Record):
    cuts: FiniteFloats
    low: Finite | None
    """None at an open end."""
    high: Finite | None
    labels: list[str]
    counts: list[int]

    def validate(self) -> None:
        bin_count = len(self.cuts) + 1
        require(_is_increasing(self.cuts), "its cuts do not rise")
        if self.labels:
            require(
                len(self.labels) == len(set(self.labels)) == bin_count, "its labels do not match its bins"
            )
        require(len(self.counts) == bin_count, "its counts do not match its bins")
        require(all(0 <= count < _COUNT_LIMIT for count in self.counts), "its counts are not counts")


@dataclass(frozen=True, kw_only=True)
class Fill(Record):
    value: Finite
    flags_missing: bool


@dataclass(frozen=True, kw_only=True)
class OneHot(Record):
    codes: FiniteFloats
    labels: list[str]
    shares: FiniteFloats
    pools_rest: bool
    flags_missing: bool

    def validate(self) -> None:
        require(_is_increasing(self.codes), "its codes do not rise")
        require(len(self.labels) == len(self.codes) > 0, "its labels do not match its codes")
        indicator_count = len(self.codes) + self.pools_rest + self.flags_missing
        require(self.shares.shape == (indicator_count,), "its shares do not match its indicators")


Parameters: TypeAlias = Linear | Log | Ranks | RowScale | Bins | Fill | OneHot | None


@dataclass(frozen=True, kw_only=True)
class Step(Record):
    columns: list[str]
    method: str
    reason: str
    parameters: Parameters
    facts: dict[str, Finite]

    def validate(self) -> None:
        is_by_row = isinstance(self.parameters, RowScale)
        require(len(self.columns) == 1 or (self.columns and is_by_row), "a step has the wrong columns")
        require(self.method in self._possible_methods(), f"its parameters do not fit {self.method!r}")
        if isinstance(self.parameters, Linear):
            # Shares are divided by a total, which may be negative.
            spread = self.parameters.spread
            require(spread > 0 or (self.method == "share" and spread), "a spread is not positive")

    def _possible_methods(self) -> tuple[str, ...]:
        match self.parameters:
            case None:
                return _SELECTION_METHODS
            case Bins():
                return _BIN_METHODS
            case RowScale(method=method):
                return (method,)
            case Fill():
                return ("fill",)
            case OneHot():
                return ("onehot",)
            case Log():
                return ("log",)
            case Ranks(normal=normal):
                return ("normal",) if normal else ("percentile",)
        # Any method leaves a column without values as it is, by a linear scale.
        return _SCALE_METHODS


@dataclass(frozen=True, kw_only=True)
class NumericInput(Record):
    storage: Storage
    kind: Kind
    outline: list[Finite | None]
    """The five-number summary, or five times None for a column without values."""

    def validate(self) -> None:
        require(self.storage != "text", "a column of text has no levels")
        _validate_outline(self.outline)


@dataclass(frozen=True, kw_only=True)
class ZonedInput(NumericInput):
    zone: str

    def validate(self) -> None:
        super().validate()
        require(self.storage == "datetime", "a column with a time zone holds no dates")
        require(is_known_zone(self.zone), "its time zone is not known")


@dataclass(frozen=True, kw_only=True)
class LabelledInput(Record):
    storage: Storage
    kind: Kind
    levels: list[Level]
    outline: list[Finite | None]

    def validate(self) -> None:
        require(self.levels or self.storage != "text", "a column of text has no levels")
        require(len(set(self.levels)) == len(self.levels), "its levels repeat")
        _validate_outline(self.outline)


Input: TypeAlias = NumericInput | ZonedInput | LabelledInput


@dataclass(frozen=True, kw_only=True)
class Exactness(Record):
    method: Literal["exact", "sketched", "sampled"]
    bound: Finite
    detail: str


@dataclass(frozen=True, kw_only=True)
class Recipe(Record):
    target: str | None
    columns: list[str]
    steps: list[Step]
    skipped: dict[str, str]
    notes: list[str]
    exactness: Exactness
    inputs: dict[str, Input]

    def validate(self) -> None:
        require(self.target is None or self.target in self.columns, "its target is not among its columns")
        require(self.inputs.keys() <= set(self.columns), "an input is not among its columns")


FORMAT = DocumentFormat(kind="recipe", version=1, schema=Recipe, command="covary prepare")


def _is_increasing(values: Floats) -> bool:
    return values.ndim == 1 and bool((values[1:] > values[:-1]).all())


def _validate_outline(outline: list[float | None]) -> None:
    is_whole_or_empty = outline.count(None) in (0, _OUTLINE_LENGTH)
    require(len(outline) == _OUTLINE_LENGTH and is_whole_or_empty, "its outline is not five numbers")
