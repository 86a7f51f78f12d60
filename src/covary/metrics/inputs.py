"""The forms in which `score` takes actual and predicted values, brought to one: a source and names in it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from covary._data.column import Level
from covary._engine.choosing import is_label
from covary._engine.opening import Data, open_source
from covary._engine.source import Source
from covary.errors import CovaryError
from covary.messages import Call, Option

Values: TypeAlias = Any
"""A list, an array or a Series; several as a 2-D array, a table or a dict; or else their names in a table."""

_WITH_TABLE = Call("score('y', 'guess', data=table)", "covary score FILE --actual y --predicted guess")


class ScoreInputs(NamedTuple):
    source: Source
    actual: str
    predicted: str | list[str] | dict[Level, str]
    """One column, or a column for each class: in the classes' order, or by class."""


def inputs_from_values(actual: Values, predicted: Values) -> ScoreInputs:
    """Gather loose values into one table."""
    if isinstance(actual, str) or isinstance(predicted, str):
        raise CovaryError(
            "A column's name needs its table, as in {remedy}.", code="name_without_table", remedy=_WITH_TABLE
        )
    actual_columns = _split_columns(actual, "actual")
    predicted_columns = _split_columns(predicted, "predicted")
    if len(actual_columns) > 1:
        raise CovaryError(
            "{option} must be one column. Score each target by itself.",
            code="not_one_column",
            option=Option("actual", bare=True),
        )

    names = _predicted_names(predicted, len(predicted_columns))
    source = open_source({"actual": actual_columns[0], **dict(zip(names, predicted_columns, strict=True))})
    if isinstance(predicted, Mapping):
        return ScoreInputs(source, "actual", dict(zip(predicted, names, strict=True)))
    return ScoreInputs(source, "actual", _one_or_several(names))


def inputs_from_table(data: Data, actual: Values, predicted: Values) -> ScoreInputs:
    """Check that the names are in the table."""
    source = open_source(data)
    names: str | list[str] | dict[Level, str]
    if isinstance(predicted, Mapping) and predicted:
        names = {level: _column_name(source, name) for level, name in predicted.items()}
    elif isinstance(predicted, list | tuple) and predicted:
        names = _one_or_several([_column_name(source, name) for name in predicted])
    else:
        names = _column_name(source, predicted)
    return ScoreInputs(source, _column_name(source, actual), names)


def _column_name(source: Source, name: object) -> str:
    if not is_label(source, name):
        raise CovaryError(
            "With {option}, actual and predicted are names of columns. Or leave out {option}.",
            code="not_a_column_name",
            option=Option("data"),
        )
    return source.name(name)


def _one_or_several(names: list[str]) -> str | list[str]:
    return names if len(names) > 1 else names[0]


def _predicted_names(predicted: Values, count: int) -> list[str]:
    """A table's columns keep their names, which may be those of the classes."""
    if count == 1:
        return ["predicted"]
    if _is_frame(predicted):
        names = [str(label) for label in _frame_labels(predicted)]
        if "actual" not in names:
            return names
    return [f"predicted[{index}]" for index in range(count)]


def _split_columns(values: Values, keyword: str) -> list[Values]:
    """One column or several, as a list."""
    if isinstance(values, Mapping):
        columns = list(values.values())
    elif _is_list_of_rows(values):
        if len({np.shape(row) for row in values}) > 1:
            raise CovaryError(
                "The rows of {option} differ in length. Give each a value for every class.",
                code="ragged_rows",
                option=Option(keyword, bare=True),
            )
        columns = list(np.array(values).T)
    elif isinstance(values, np.ndarray) and values.ndim == 2:
        columns = list(np.asarray(values).T)
    elif _is_frame(values):
        columns = [values[label] for label in _frame_labels(values)]
    else:
        columns = [values]

    if not columns:
        raise CovaryError(
            "{option} is empty. Pass a value for each row.",
            code="no_values",
            option=Option(keyword, bare=True),
        )
    return columns


def _is_list_of_rows(values: object) -> bool:
    if not isinstance(values, list | tuple) or not values:
        return False
    return isinstance(values[0], list | tuple | np.ndarray)


def _is_frame(values: object) -> bool:
    return len(getattr(values, "shape", ())) == 2 and hasattr(values, "columns")


def _frame_labels(frame: Values) -> list[object]:
    """A PyArrow table's `columns` are the arrays themselves."""
    return list(getattr(frame, "column_names", frame.columns))
