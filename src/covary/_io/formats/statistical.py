"""SPSS, Stata and SAS files: value labels become levels, and declared missing codes become missing values."""

import contextlib
import os
import pickle
import shutil
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import replace
from typing import IO, Any

import polars as pl

from covary._data.column import EXACT_INTEGERS
from covary._data.table_types import PolarsTable
from covary._io.byte_source import ByteSource, refusing_damage
from covary._io.codebook import Codebook
from covary._io.formats import readstat_process
from covary._io.formats.readstat_process import Variable
from covary._io.formats.statistical_dates import as_temporal
from covary._io.formats.typed import apply_options
from covary._io.limits import check_columns, check_memory
from covary._io.log import ReadLog
from covary._io.options import ReadOptions
from covary._io.values.missing import mask_numbers
from covary.errors import CovaryError
from covary.messages import Cell, Message, Option

_READERS = {
    "SPSS": "read_sav",
    "SPSS portable": "read_por",
    "Stata": "read_dta",
    "SAS": "read_sas7bdat",
    "SAS transport": "read_xport",
}
_BYTES_PER_CELL = 8
_MOST_UNLABELLED_POINTS = 10
"""A scale from 0 to 10 may label only one end. With more codes unlabelled than this, it is a measurement."""
_TRANSPORT_RECORD_BYTES = 80
_TRANSPORT_MEMBER = b"HEADER RECORD*******MEMB"


def read_statistical(source: ByteSource, options: ReadOptions) -> tuple[PolarsTable, ReadLog]:
    log = ReadLog(source.format, encoding=options.encoding)
    package = source.format.split()[0]
    columns = []
    taken_as_ordered = []
    codebook = Codebook()
    with refusing_damage(source.format, pickle.UnpicklingError, pl.exceptions.PolarsError):
        if source.format == "SAS transport":
            _check_transport(source)
        for variable, values in _variables(source, options.encoding):
            column = _as_column(variable, values, package, options, log)
            columns.append(column.alias(variable.name))
            if variable.label and variable.label != variable.name:
                codebook.labels[variable.name] = variable.label
            if kind := _unordered_kind(variable, column):
                codebook.kinds[variable.name] = kind
            elif column.dtype == pl.Enum and variable.measure != "ordinal":
                taken_as_ordered.append(variable.name)
        table = pl.DataFrame(columns)

    if taken_as_ordered:
        log.remarks.append(_order_remark(taken_as_ordered))
    return apply_options(table, options), replace(log, codebook=codebook)


def _check_transport(source: ByteSource) -> None:
    """The format does not count its rows, so ReadStat would read a cut file, or a second table, as rows."""
    if source.size() % _TRANSPORT_RECORD_BYTES:
        raise EOFError("its last record is cut short")
    file = source.rewound()
    blocks = iter(lambda: file.read(_TRANSPORT_RECORD_BYTES << 12), b"")
    if sum(block.count(_TRANSPORT_MEMBER) for block in blocks) > 1:
        raise CovaryError("The file holds several tables. Export one of them alone.", code="several_tables")


def _variables(source: ByteSource, encoding: str | None) -> Iterator[tuple[Variable, pl.Series]]:
    """Each variable with its values, as floats or text."""
    with _readstat_output(source, encoding) as output:
        variables = [Variable(**fields) for fields in _receive(output)]
        if not variables:
            raise EOFError("it has no columns")
        if not all(variable.name for variable in variables):
            raise ValueError("a column has no name")
        check_columns(len(variables))
        check_memory(variables[0].rows * len(variables) * _BYTES_PER_CELL)
        for variable in variables:
            dtype = pl.String if variable.storage == "string" else pl.Float64
            yield variable, pl.Series(_receive(output), dtype=dtype, nan_to_null=True)


@contextlib.contextmanager
def _readstat_output(source: ByteSource, encoding: str | None) -> Iterator[IO[bytes]]:
    arguments = [_READERS[source.format], source.path or "", encoding or ""]
    with subprocess.Popen(
        [sys.executable, "-P", readstat_process.__file__, *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env={**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
    ) as process:
        assert process.stdin is not None
        assert process.stdout is not None
        try:
            with process.stdin:
                if source.path is None:
                    shutil.copyfileobj(source.rewound(), process.stdin)
            yield process.stdout
        finally:
            process.kill()


def _receive(output: IO[bytes]) -> Any:
    try:
        item = pickle.load(output)
    except EOFError:
        raise EOFError("its reader crashed") from None
    if not isinstance(item, str):
        return item
    if any(word in item for word in ("encoding", "codec", "character set")):
        raise CovaryError(
            "Its text cannot be decoded ({cause}). Name its encoding, as in {remedy}.",
            code="wrong_encoding",
            cause=item,
            remedy=Option("encoding", "cp1252"),
        )
    raise ValueError(item)


def _as_column(
    variable: Variable, values: pl.Series, package: str, options: ReadOptions, log: ReadLog
) -> pl.Series:
    if values.dtype == pl.String:
        values = values.replace("", None)
    elif (temporal := as_temporal(values, package, variable.display_format)) is not None:
        return temporal
    elif ((values == values.floor()) & (values.abs() <= EXACT_INTEGERS)).all():
        values = values.cast(pl.Int64)

    if not variable.value_labels or variable.name in options.text_columns():
        return values
    values = mask_numbers(values.to_frame(), options.missing_spellings()).lazy().collect().to_series()
    return _with_value_labels(variable, values, log)


def _with_value_labels(variable: Variable, codes: pl.Series, log: ReadLog) -> pl.Series:
    """Levels in the order of their codes, unless the labels mark only a few values of a measurement."""
    used = codes.drop_nulls().unique().sort().to_list()
    labels = {code: variable.value_labels[code] for code in used if variable.value_labels.get(code)}
    if not labels:
        return codes

    unlabelled = [code for code in used if code not in labels]
    is_long = len(unlabelled) > max(_MOST_UNLABELLED_POINTS, len(labels))
    if codes.dtype != pl.String and (is_long or any(code % 1 for code in unlabelled)):
        log.warnings.append(
            Message(
                "Column {column!r} is read as numbers, though it labels {labels:listed 4}. "
                "If these are not amounts, name their codes in {remedy}.",
                code="labels_among_numbers",
                column=variable.name,
                labels=[Cell(f"{code} = {label}") for code, label in labels.items()],
                remedy=Option("missing"),
            )
        )
        return codes

    levels = [labels.get(code, str(code)) for code in used]
    if len(set(levels)) < len(levels):
        levels = [f"{labels[code]} ({code})" if code in labels else str(code) for code in used]
    return codes.replace_strict(used, levels, return_dtype=pl.Enum(levels))


def _unordered_kind(variable: Variable, column: pl.Series) -> str | None:
    """Numeric codes give an order, unless there are just two or the file says that they do not."""
    if not isinstance(column.dtype, pl.Enum) or len(column.dtype.categories) < 2:
        return None
    if len(column.dtype.categories) == 2:
        return "binary"
    return "nominal" if variable.measure == "nominal" or variable.storage == "string" else None


def _order_remark(names: list[str]) -> Message:
    return Message(
        "The levels of {columns:listed 5} count as ordered by their codes. If they are not, set {remedy}.",
        code="ordered_by_codes",
        columns=names,
        remedy=Option("kinds", {names[0]: "nominal"}),
    )
