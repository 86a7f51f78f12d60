"""A plain condition on one column. Its words and its test come from the same record."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import reduce
from typing import TypeAlias

import numpy as np

from covary._data.column import MISSING, UNSEEN, Column
from covary._data.table import Batch
from covary._numeric.arrays import Mask, Vector
from covary.messages import Cell, Message, concatenated

IS_MISSING = "is missing"
IS_PRESENT = "is not missing"
_COMPARISONS = {"<": np.less, "≤": np.less_equal, ">": np.greater, "≥": np.greater_equal}

Values: TypeAlias = Mapping[str, Vector]
"""From a column's name to what `values_of` gives for it."""


def has_codes(column: Column) -> bool:
    return column.is_category or column.kind == "constant"


def values_of(batch: Batch, column: Column) -> Vector:
    """A measure's numbers or a category's codes, with NaN where missing. Never write to them."""
    if not has_codes(column):
        return batch.numbers(column)
    codes = batch.codes(column)
    return np.where(codes == MISSING, np.nan, codes)


@dataclass(frozen=True, eq=False)
class Condition:
    """A missing value meets no condition but IS_MISSING, as in SQL."""

    column: Column
    operator: str
    operands: tuple[float, ...] = ()
    """A cut, or the codes of levels."""
    shown: tuple[Cell | str, ...] = ()
    """The operands as the user knows them."""

    def holds(self, values: Vector) -> Mask:
        if self.operator == IS_MISSING:
            return np.isnan(values)
        if self.operator in _COMPARISONS:
            is_met = _COMPARISONS[self.operator](values, self.operands[0])
            return is_met & (values != UNSEEN) if has_codes(self.column) else is_met
        if self.operator == IS_PRESENT:
            return ~np.isnan(values)

        is_listed = reduce(np.logical_or, (values == operand for operand in self.operands))
        return ~(is_listed | np.isnan(values)) if self.operator == "≠" else is_listed

    @property
    def text(self) -> Message:
        if not self.shown:
            template = "{column} {operator}"
        elif len(self.shown) == 1:
            template = "{column} {operator} {first}"
        else:
            template = "{column} {operator} ({first}, {second})"
        operands = dict(zip(("first", "second"), self.shown, strict=False))
        return Message(
            template, code="condition", column=self.column.name, operator=self.operator, **operands
        )


@dataclass(frozen=True, eq=False)
class Rule:
    """A conjunction of conditions."""

    conditions: tuple[Condition, ...]

    @property
    def text(self) -> Message:
        return concatenated((condition.text for condition in self.conditions), " and ")

    def holds(self, values: Values) -> Mask:
        masks = (condition.holds(values[condition.column.name]) for condition in self.conditions)
        return reduce(np.logical_and, masks)


def columns_in(rules: Iterable[Rule]) -> list[Column]:
    return list(dict.fromkeys(condition.column for rule in rules for condition in rule.conditions))


def read_values(batch: Batch, columns: Iterable[Column]) -> Values:
    return {column.name: values_of(batch, column) for column in columns}
