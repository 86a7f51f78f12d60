"""Predict for every row: a value that a regression cannot use is averaged over the fitted ones."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np

from covary._data.column import Column
from covary._data.outputs import NewColumn, OutputColumn
from covary._data.stores.base import LabelStore, Store
from covary._data.table import Table
from covary._engine.memory import MemorySource, sample_of
from covary._numeric.arrays import Array, Vector
from covary.regression.model import Model

_SAMPLE_ROWS = 1000
_STAND_INS = 20
_SHARES = (np.arange(_STAND_INS) + 0.5) / _STAND_INS


@dataclass(frozen=True, eq=False)
class StandIns:
    """Evenly spaced quantiles of each of a model's columns, as `Batch.numbers` gives them."""

    model: Model
    quantiles: dict[str, Vector]

    @classmethod
    def of(cls, model: Model, source: MemorySource) -> StandIns:
        columns = model._predictor.columns
        sample = sample_of(source, _SAMPLE_ROWS)
        if not all(_has_usable_value(model, sample, column) for column in columns):
            sample = source

        quantiles = {}
        for column in columns:
            values = _usable_values(model, sample.table, column)
            present = values[~np.isnan(values)]
            quantiles[column.name] = np.quantile(present, _SHARES, method="inverted_cdf")
        return cls(model, quantiles)

    def predict(self, rows: MemorySource) -> Array:
        """The model's prediction, or else its mean over the stand-ins for a row's missing and new values."""
        predictions = self.model.predict(rows, unseen="missing")
        unpredicted = np.flatnonzero(np.isnan(predictions).reshape(rows.rows, -1).any(axis=1))
        if len(unpredicted):
            table = rows.table.take(unpredicted)
            trials = (self.model.predict(self._completed(table, turn)) for turn in range(_STAND_INS))
            predictions[unpredicted] = sum(trials) / _STAND_INS
        return predictions

    def _completed(self, table: Table, turn: int) -> MemorySource:
        stores = {}
        for column in self.model._predictor.columns:
            values = _usable_values(self.model, table, column)
            completed = np.where(np.isnan(values), self.quantiles[column.name][turn], values)
            stores[column.name] = partial(_as_store, column, completed)
        return MemorySource(Table(stores, table.rows, "dict", None))


def _has_usable_value(model: Model, rows: MemorySource, column: Column) -> bool:
    return not np.isnan(_usable_values(model, rows.table, column)).all()


def _usable_values(model: Model, table: Table, column: Column) -> Vector:
    """NaN where a value is missing, or is a level that no fitted row had."""
    values = table.batch().numbers(column)
    predictor = model._predictor
    for category in predictor.design.categories:
        if category.name == column.name:
            absent = np.flatnonzero(predictor.is_absent[predictor.design.spans[category]])
            return np.where(np.isin(values - column.first_number, absent), np.nan, values)
    return values


def _as_store(column: Column, values: Vector) -> Store:
    if column.labelled:
        return LabelStore((values - column.first_number).astype(np.int32), column.levels)
    output = OutputColumn(column.name, "datetime" if column.storage == "datetime" else "number")
    return NewColumn(output, values, has_missing=False).as_store()
