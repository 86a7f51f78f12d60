"""Open new rows for a model or a transform, with each column typed as it was when that was fitted.

`open_new` tells a file's reader the types that were learnt, so that it does not guess. Every other
difference is met where values are read: by `Column.indices_of` and `Store.numbers`.
"""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from covary._data.column import MISSING, Column, Columns, Storage, names_of
from covary._data.kinds.facts import spellings_in
from covary._data.spellings import Spelling
from covary._data.table import Batch, Table
from covary._data.written import is_twin
from covary._engine.memory import MemorySource
from covary._engine.opening import Data, open_files, open_source
from covary._engine.source import Source
from covary._io.byte_source import STANDARD_INPUT
from covary._numeric.arrays import Mask
from covary.errors import CovaryError, warn
from covary.messages import Cell

_CONTENTS = {
    "float": "numbers",
    "integer": "numbers",
    "boolean": "numbers",
    "text": "text",
    "datetime": "dates",
    "unsupported": "lists or bytes",
}


@dataclass(frozen=True)
class UnreadFile:
    """A command's file, which must wait for `open_new` because a pipe can be read only once."""

    read: Callable[[Mapping[str, Storage]], Source]
    """Given `ReadOptions.learnt`."""


def open_new(data: Data, learnt: Iterable[Column] = ()) -> Source:
    """`open_source`, for the rows that something fitted to the `learnt` columns is to be applied to.

    A few rows may all look like numbers, Booleans or missing values, in a column that was learnt as text.
    """
    storages = {column.name: column.storage for column in learnt}
    if isinstance(data, UnreadFile):
        return data.read(storages)
    if isinstance(data, str | os.PathLike):
        from covary._io.options import ReadOptions

        return open_files(data, ReadOptions(learnt=storages), report=warn)

    source = open_source(data)
    if source.origin is None or not any(_was_misjudged(source, *pair) for pair in storages.items()):
        return source
    path, options = source.origin
    if path == STANDARD_INPUT:
        return source
    return open_files(path, replace(options, learnt=storages), stream=not source.in_memory, report=warn)


def _was_misjudged(source: Source, name: str, learnt: Storage) -> bool:
    return name in source.names and (source.storage(name) == "text") != (learnt == "text")


def with_fitted_layout(source: Source, names: Sequence[str], target: str | None = None) -> Source:
    """An array's columns go by position, so name them as in the table of the fit. It may lack the target."""
    if not isinstance(source, MemorySource) or source.library != "numpy" or source.names == list(names):
        return source

    table = source.table
    lacks_target = len(table.names) < len(names)
    new_names = [name for name in names if name != target] if lacks_target else list(names)
    if len(new_names) != len(table.names):
        raise CovaryError(
            "The array has {count:counted column}, and this needs {needed:,}: {columns:listed}. "
            "Pass them all, in that order.",
            code="wrong_width",
            count=len(table.names),
            needed=len(names),
            columns=list(names),
        )
    if new_names == table.names:
        return source

    makers = {new: partial(table.store, old) for new, old in zip(new_names, table.names, strict=True)}
    return MemorySource(Table(makers, table.rows, table.library, table.native))


def open_for_model(
    data: Data, columns: Columns, *, layout: Sequence[str], by_position: bool, target: str
) -> Source:
    """The table with a model's columns under their names, checked to be there and of their types.

    `layout` lists the columns of the table that was fitted, and `by_position` says that it was an array.
    """
    source = open_new(data, columns)
    names = names_of(columns)
    if by_position or not set(names).issubset(source.names):
        source = with_fitted_layout(source, layout, target)
    require_columns(source, names, "model")
    check_types(source, columns, "model")
    return source


def require_columns(source: Source, names: Iterable[str], what: str) -> None:
    """Refuse a table that lacks a column that the `what` was fitted with."""
    present = set(source.names)
    absent = [name for name in dict.fromkeys(names) if name not in present]
    if absent:
        raise CovaryError(
            "The table lacks {columns:listed}, which the {what} needs. It has {present:listed}. "
            "Add or rename the missing columns.",
            code="missing_columns",
            columns=absent,
            what=what,
            present=[name for name in source.names if not is_twin(name)],
        )


def check_types(source: Source, columns: Columns, what: str) -> None:
    """Numbers, Booleans and text that spells them are alike. Labels are left to `refuse_unseen_levels`."""
    for column in columns:
        storage = source.storage(column.name)
        if _CONTENTS[storage] == _CONTENTS[column.storage]:
            continue
        if storage != "unsupported" and (column.labelled or _can_be_read(source, column)):
            continue
        raise CovaryError(
            "Column {column!r} holds {contents}, and the {what} needs {needed}. Convert its type.",
            code="wrong_type",
            column=column.name,
            contents=_CONTENTS[storage],
            what=what,
            needed=_CONTENTS[column.storage],
        )


def _can_be_read(source: Source, column: Column) -> bool:
    """Whether a column of another type spells numbers, or is all missing and so has no real type."""
    if source.storage(column.name) != "text":
        return not source.distributions([column])[0].n
    (spelling,) = spellings_in(source, [column.name])
    return spelling in Spelling.MARKER if column.storage == "datetime" else Spelling.WORD not in spelling


def refuse_unseen_levels(batch: Batch, column: Column, unseen: Mask, what: str, remedy: str) -> None:
    """Name the first of the batch's rows that `unseen` marks, if any."""
    if not unseen.any():
        return

    row = int(unseen.argmax())
    codes, levels = batch.table.store(column.name).labels
    code = codes[batch.start + row]
    raise CovaryError(
        "Column {column!r} holds {value}{where}, a level that the {what} was not fitted on. {remedy}",
        code="unseen_level",
        column=column.name,
        value="a missing value" if code == MISSING else Cell(levels[code]),
        where=batch.row_hint(row),
        what=what,
        remedy=remedy,
    )
