"""Check that a new table's columns are like those that a model or a transform was learnt on."""

from collections.abc import Iterable, Sequence
from functools import partial

from covary._data.column import MISSING, Column, Columns
from covary._data.table import Batch, Table
from covary._engine.memory import MemorySource
from covary._engine.source import Source
from covary._numeric.arrays import Mask
from covary.errors import CovaryError
from covary.messages import counted, listed

_HOLDS = {"text": "text", "datetime": "dates", "unsupported": "lists or bytes"}


def with_fitted_layout(source: Source, names: Sequence[str], target: str | None = None) -> Source:
    """An array's columns go by position, so name them as in the table that was learnt from."""
    if not isinstance(source, MemorySource) or source.library != "numpy" or source.names == list(names):
        return source
    table = source.table
    given = [name for name in names if name != target] if len(table.names) < len(names) else names
    if len(given) != len(table.names):
        raise CovaryError(
            f"The array has {counted(len(table.names), 'column')}, and this needs {len(names):,}: "
            f"{listed(names)}. Pass them all, in that order."
        )
    if list(given) == table.names:
        return source
    stores = {new: partial(table.store, old) for new, old in zip(given, table.names, strict=True)}
    return MemorySource(Table(stores, table.rows, table.library, table.native))


def require_columns(source: Source, names: Iterable[str], what: str) -> None:
    """Refuse a table that lacks a column that the `what` was learnt with."""
    present = set(source.names)
    if missing := list(dict.fromkeys(name for name in names if name not in present)):
        raise CovaryError(
            f"The table lacks {listed(missing)}, which the {what} needs. It has {listed(source.names)}. "
            "Add or rename the missing columns."
        )


def check_types(source: Source, columns: Columns, what: str) -> None:
    """Whole numbers, floats and Booleans are alike. Labels are left to `refuse_unseen`."""
    for column in columns:
        if (storage := source.storage(column.name)) == column.storage:
            continue
        wanted, found = _HOLDS.get(column.storage, "numbers"), _HOLDS.get(storage, "numbers")
        if wanted != found and (
            storage == "unsupported" or not (column.labelled or _is_blank(source, column))
        ):
            raise CovaryError(
                f"Column {column.name!r} holds {found}, and the {what} needs {wanted}. Convert its type."
            )


def _is_blank(source: Source, column: Column) -> bool:
    """A column of gaps alone has no type to speak of."""
    return source.storage(column.name) != "text" and not source.distributions([column])[0].n


def refuse_unseen_levels(batch: Batch, column: Column, unseen: Mask, what: str, remedy: str) -> None:
    if unseen.any():
        (codes, labels), row = batch.table.store(column.name).labels, int(unseen.argmax())
        found = "a gap" if (code := codes[batch.start + row]) == MISSING else repr(labels[code])
        raise CovaryError(
            f"Column {column.name!r} holds {found}{batch.row_hint(row)}, "
            f"a level that the {what} was not fitted on. {remedy}"
        )
