"""An absorbed model's section of the model file. Field names are the file's keys: never rename them."""

from __future__ import annotations

from dataclasses import dataclass

from covary._io.typed_json import FiniteFloats, Floats, Record, require
from covary.regression.schema import Column


@dataclass(frozen=True, kw_only=True)
class Intervals(Record):
    """Matrices are flat, row by row."""

    first: FiniteFloats
    across: FiniteFloats
    others: FiniteFloats
    projections: FiniteFloats


@dataclass(frozen=True, kw_only=True)
class Absorbed(Record):
    """Each array has a value for every level of the first column, then of the second, and so on."""

    names: list[str]
    """In the order that they were given."""
    columns: list[Column]
    effects: Floats
    rows: FiniteFloats
    verdicts: list[int] | None
    null_effects: FiniteFloats | None
    intervals: Intervals | None
    within_r2: float
    means: Absorbed | None
    """Of the second fit, if a logged target's means have one."""

    def validate(self) -> None:
        are_labelled = all(column.labelled and column.levels for column in self.columns)
        is_named = sorted(self.names) == sorted(column.name for column in self.columns)
        require(self.columns and are_labelled and is_named, "its absorbed columns are not described")

        n_levels = sum(len(column.levels) for column in self.columns)
        arrays = [self.effects, self.rows, self.null_effects]
        fit = all(values is None or values.shape == (n_levels,) for values in arrays)
        require(fit and len(self.verdicts or self.rows) == n_levels, "its effects do not match its levels")
