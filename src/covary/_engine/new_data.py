"""Check that a new table's columns are like those that a model or a transform was fitted on."""

from collections.abc import Iterable, Sequence
from functools import partial

from covary._data.column import MISSING, Column, Columns
from covary._data.table import Batch, Table
from covary._engine.memory import MemorySource
from covary._engine.source import Source
from covary._numeric.arrays import Mask
from covary.errors import CovaryError
from covary.messages import Cell

_CONTENTS = {
    "float": "numbers",
    "integer": "numbers",
    "boolean": "numbers",
    "text": "text",
    "datetime": "dates",
    "unsupported": "lists or bytes",
}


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
            present=source.names,
        )


def check_types(source: Source, columns: Columns, what: str) -> None:
    """Whole numbers, floats and Booleans are alike. Labels are left to `refuse_unseen_levels`."""
    for column in columns:
        storage = source.storage(column.name)
        if _CONTENTS[storage] == _CONTENTS[column.storage]:
            continue
        if storage != "unsupported" and (column.labelled or _is_all_missing(source, column)):
            continue
        raise CovaryError(
            "Column {column!r} holds {contents}, and the {what} needs {needed}. Convert its type.",
            code="wrong_type",
            column=column.name,
            contents=_CONTENTS[storage],
            what=what,
            needed=_CONTENTS[column.storage],
        )


def _is_all_missing(source: Source, column: Column) -> bool:
    """Such a column has no type to speak of."""
    return source.storage(column.name) != "text" and not source.distributions([column])[0].n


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
