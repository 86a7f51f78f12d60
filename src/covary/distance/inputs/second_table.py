"""Open the second table, and match its columns and levels to the first's."""

from collections.abc import Mapping, Sized
from dataclasses import replace
from operator import length_hint

import numpy as np

from covary._data.column import Column, Columns, Level, names_of
from covary._data.frames import library_of
from covary._engine.memory import MemorySource
from covary._engine.opening import Data, need_memory, open_source
from covary._engine.source import Source
from covary.distance.metrics import CATEGORY_METRICS
from covary.distance.options import DistanceOptions
from covary.errors import CovaryError
from covary.messages import Cell, Message, Option

_CONTENTS = {"text": "text", "datetime": "dates", "unsupported": "lists or bytes"}
"""What a column of each storage holds. Every other storage holds numbers."""
_MATCH_COLUMNS = Message(
    "Give both the same columns, or name the shared ones in {option}.",
    code="use_option",
    option=Option("columns"),
)


def open_second_table(other: Data, first: Source) -> MemorySource:
    """The second table, which may be a single record."""
    record = _as_single_record(other, first.names)
    if record is not None:
        other = {name: [value] for name, value in record.items()}
    alternative = "Load it, or swap the two so that the smaller is second."
    return need_memory(open_source(other), "The second table", alternative)


def _as_single_record(other: Data, names: list[str]) -> Mapping[object, object] | None:
    """A dict of single values, a row of a pandas table, or a flat list with a value for each column."""
    if isinstance(other, list | tuple | np.ndarray) and 1 < len(names) == length_hint(other):
        other = dict(zip(names, other, strict=True))
    elif library_of(other) == "pandas" and other.ndim == 1 and len(names) > 1:
        other = other.to_dict()

    if not isinstance(other, Mapping):
        return None
    holds_scalars = all(isinstance(value, str) or not isinstance(value, Sized) for value in other.values())
    return other if holds_scalars else None


def check_same_columns(first: Source, second: Source, compared: Columns, options: DistanceOptions) -> None:
    """The second table must have every compared column, and none that the options do not account for."""
    in_second = set(second.names)
    lacking = [name for name in names_of(compared) if name not in in_second]
    if lacking:
        raise CovaryError(
            "The tables' columns differ: the second lacks {lacking:listed}, and has {names:listed}. {remedy}",
            code="mismatched_columns",
            lacking=lacking,
            names=second.names,
            remedy=_MATCH_COLUMNS,
        )

    expected = {*first.names, *options.excluded}
    extra = [name for name in second.names if name not in expected]
    if extra and options.columns is None:
        raise CovaryError(
            "The tables' columns differ: only the second has {extra:listed}. {remedy}",
            code="mismatched_columns",
            extra=extra,
            remedy=_MATCH_COLUMNS,
        )


def match_column(column: Column, second: MemorySource, metric: str) -> Column:
    """How to read the second table's column, so that equal values get equal numbers."""
    store = second.table.store(column.name)
    first_holds = _CONTENTS.get(column.storage, "numbers")
    second_holds = _CONTENTS.get(store.storage, "numbers")
    if first_holds != second_holds:
        # A column without values has no type of its own, and is missing from every pair.
        first_is_empty = column.is_empty
        if store.storage != "unsupported" and (first_is_empty or not store.count_labels()[0]):
            return Column(column.name, "nominal", store.storage, labelled=True)
        raise CovaryError(
            "Column {column!r} holds {first} in the first table and {second} in the second. "
            "Convert one of them.",
            code="wrong_type",
            column=column.name,
            first=first_holds,
            second=second_holds,
        )

    if not column.labelled:
        return replace(column, storage=store.storage)
    _, labels = store.labels
    return _with_new_levels(column, sorted(set(labels).difference(column.levels), key=str), metric)


def _with_new_levels(column: Column, new_levels: list[Level], metric: str) -> Column:
    if new_levels and None in column.levels:
        # A flag that the first table always has takes the name of its absence from the second.
        column = replace(column, levels=(new_levels.pop(), column.levels[1]))

    levels = (*column.levels, *new_levels)
    is_flag = column.asymmetric or metric not in CATEGORY_METRICS
    is_ordered = column.kind == "ordinal" and metric != "nominal"
    if new_levels and (is_ordered or (is_flag and len(levels) > 2)):
        raise CovaryError(
            "Column {column!r} holds {values:listed} in the second table, which has no place among "
            "{levels:listed}. List every level, in order, in {option}.",
            code="unseen_level",
            column=column.name,
            values=[Cell(level) for level in new_levels],
            levels=[Cell(level) for level in column.levels],
            option=Option("kinds"),
        )
    return replace(column, levels=levels)
