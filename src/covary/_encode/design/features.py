"""The ways in which columns enter a model: as numeric terms, or as a category's codes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar, TypeAlias

import numpy as np

from covary._data.column import MISSING, Column, Level
from covary._data.table import Batch
from covary._encode.design.expressions import Node, evaluate
from covary._numeric.arrays import Integers, Matrix

MISSING_LEVEL = "(missing)"
MOST_PRODUCT_TERMS = 1000
"""A product is held densely."""


class NumericFeature:
    """A feature that gives one or more numeric terms."""

    name: str
    terms: list[str]
    columns: tuple[Column, ...]
    is_plain: ClassVar[bool] = False
    """Whether its one term is its column, so that there is nothing to compute."""
    keeps_missing: ClassVar[bool] = False
    """Whether a row with a missing value in its columns is still used."""

    def compute(self, batch: Batch) -> Matrix:
        """Terms × rows, with NaN where missing."""
        raise NotImplementedError


class PlainNumber(NumericFeature):
    """A column as it is."""

    is_plain = True

    def __init__(self, column: Column) -> None:
        self.name = column.name
        self.terms = [column.name]
        self.columns = (column,)


class FilledNumber(NumericFeature):
    """A column whose missing values take one value, and an indicator that marks them."""

    keeps_missing = True

    def __init__(self, column: Column, fill: float) -> None:
        self.name = column.name
        self.terms = [column.name, f"{column.name}={MISSING_LEVEL}"]
        self.columns = (column,)
        self.fill = fill

    def compute(self, batch: Batch) -> Matrix:
        values = batch.numbers(self.columns[0])
        missing = np.isnan(values)
        return np.array([np.where(missing, self.fill, values), missing])


class Product(NumericFeature):
    """A formula's term: every product of one term from each factor."""

    def __init__(self, name: str, terms: list[str], columns: tuple[Column, ...], factors: list[Node]) -> None:
        self.name = name
        self.terms = terms
        self.columns = columns
        self.factors = factors

    def compute(self, batch: Batch) -> Matrix:
        columns = {column.name: column for column in self.columns}
        product = np.ones((1, batch.rows))
        for factor in self.factors:
            values = np.atleast_2d(evaluate(factor, columns, batch, self.name))
            product = (product[:, None] * values).reshape(len(product) * len(values), batch.rows)
        return product


@dataclass(frozen=True, eq=False)
class Category:
    column: Column
    keeps_missing: bool = False
    """Whether missing values are a level of their own, which comes last."""

    @property
    def name(self) -> str:
        return self.column.name

    @property
    def columns(self) -> tuple[Column, ...]:
        return (self.column,)

    @property
    def levels(self) -> tuple[Level, ...]:
        return (*self.column.levels, MISSING_LEVEL) if self.keeps_missing else self.column.levels

    def term(self, level: Level) -> str:
        return f"{self.name}={level}"

    def codes(self, batch: Batch) -> Integers:
        codes = batch.codes(self.column)
        if not self.keeps_missing:
            return codes
        return np.where(codes == MISSING, np.int32(len(self.column.levels)), codes)


Feature: TypeAlias = NumericFeature | Category
