"""Check that a new table's columns are like those that a model or a transform was learnt on."""

from covary._data.column import GAP, Column, Columns
from covary._data.table import Batch
from covary._engine.source import Source
from covary._numeric.arrays import Flags
from covary.errors import CovaryError

_HOLDS = {"text": "text", "datetime": "dates", "unsupported": "lists or bytes"}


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


def refuse_unseen(batch: Batch, column: Column, unseen: Flags, what: str, remedy: str) -> None:
    if unseen.any():
        (codes, labels), row = batch.table.store(column.name).labels, int(unseen.argmax())
        found = "a gap" if (code := codes[batch.start + row]) == GAP else repr(labels[code])
        raise CovaryError(
            f"Column {column.name!r} holds {found}{batch.place(row)}, "
            f"a level that the {what} was not fitted on. {remedy}"
        )
