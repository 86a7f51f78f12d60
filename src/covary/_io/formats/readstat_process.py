"""Run ReadStat, through pyreadstat, in a process of its own, because a damaged file can crash it.

Only this file's `__main__` imports pyreadstat. It writes pickles to standard output: the file's Variables,
then the values of each, or at any point the text of an error.
"""

import io
import pickle
import sys
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

import numpy as np

_MOST_CELLS_AT_ONCE = 20_000_000
"""pyreadstat makes a Python object of each cell, so a large file is read a few columns at a time."""


class Variable(NamedTuple):
    """A column, as the file describes it."""

    name: str
    label: str | None
    storage: str
    """ReadStat's name for the type, such as 'double', 'int8' or 'string'."""
    display_format: str
    measure: str
    value_labels: dict[float | str, str]
    rows: int


def _read(reader: str, file: IO[bytes], encoding: str) -> Iterator[object]:
    import pyreadstat

    def load(**options: object) -> Any:
        file.seek(0)
        if encoding:
            options["encoding"] = encoding
        read = getattr(pyreadstat, reader)
        return read(file, output_format="dict", disable_datetime_conversion=True, **options)

    _, facts = load(metadataonly=True)
    names = facts.column_names
    rows = facts.number_rows or 0
    variables = [
        Variable(
            name=name,
            label=facts.column_names_to_labels.get(name),
            storage=facts.readstat_variable_types[name],
            display_format=facts.original_variable_types.get(name) or "",
            measure=facts.variable_measure.get(name, "unknown"),
            value_labels=facts.variable_value_labels.get(name, {}),
            rows=rows,
        )
        for name in names
    ]
    yield [variable._asdict() for variable in variables]

    # Where the rows are not counted, a cell takes about eight bytes of the file.
    cells = rows * len(names) or file.seek(0, io.SEEK_END) // 8
    step = max(len(names) * _MOST_CELLS_AT_ONCE // max(cells, 1), 1)
    for start in range(0, len(names), step):
        columns, _ = load(usecols=names[start : start + step]) if step < len(names) else load()
        for variable in variables[start : start + step]:
            values = columns.pop(variable.name)
            yield list(values) if variable.storage == "string" else np.array(values, dtype=float)


def _main(reader: str, path: str, encoding: str) -> None:
    output = sys.stdout.buffer
    try:
        with open(path, "rb") if path else io.BytesIO(sys.stdin.buffer.read()) as file:
            for item in _read(reader, file, encoding):
                pickle.dump(item, output)
    except Exception as error:
        pickle.dump(str(error) or type(error).__name__, output)


if __name__ == "__main__":
    _main(*sys.argv[1:])
