"""JSON Lines, parsed by Polars."""

import itertools
from collections.abc import Iterator

import numpy as np
import polars as pl

from covary._io.byte_source import ByteSource

_HEAD_RECORDS = 100
_NATIVE_TYPES = (pl.Int64, pl.Float64, pl.Null)
_KEY_END = '[" ]:'
_NULL_MEMBER = '[" ]: ?n'


def parse_json_lines(source: ByteSource) -> list[pl.Series] | None:
    """Each member as a column of numbers or of text, named as in address.city.

    None unless every line is an object in strict JSON whose members keep their nesting. Polars passes over
    a key that its schema lacks, so the values that it gives are counted against those in the file.
    """
    first_lines = list(itertools.islice(filter(bytes.strip, source.rewound()), 2))
    if len(first_lines) < 2 or not all(line.rstrip().endswith(b"}") for line in first_lines):
        return None

    written_values = _count_written_values(source)
    for sampled_records in (_HEAD_RECORDS, None):
        try:
            guess = pl.scan_ndjson(source.rewound(), infer_schema_length=sampled_records).collect_schema()
            schema = {name: _safe_type(dtype) for name, dtype in guess.items()}
            table = pl.scan_ndjson(source.rewound(), schema=schema).collect()
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
            continue
        if sum(map(_count_values, table)) == written_values:
            columns = [column for member in table for column in _flatten(member)]
            return None if any(map(_holds_objects, columns)) else columns
    return None


def _safe_type(dtype: pl.DataType) -> pl.DataType:
    """Any value can be read as text, with all its digits. A number's type fails on a value that differs."""
    if isinstance(dtype, pl.Struct) and dtype.fields:
        return pl.Struct({field.name: _safe_type(field.dtype) for field in dtype.fields})  # type: ignore[arg-type]
    return dtype if dtype in _NATIVE_TYPES else pl.String()


def _count_written_values(source: ByteSource) -> int:
    """The members that are not null, at any depth. Text that looks like one counts too."""
    count = 0
    for chunk in source.whole_line_chunks():
        codes = np.frombuffer(chunk + b"  ", np.uint8)
        is_space = codes == ord(" ")
        is_null = codes == ord("n")
        ends_key = (codes[1:-2] == ord(":")) & ((codes[:-3] == ord('"')) | is_space[:-3])
        starts_null = is_null[2:-1] | (is_space[2:-1] & is_null[3:])
        count += int(np.count_nonzero(ends_key & ~starts_null))
    return count


def _count_values(member: pl.Series) -> int:
    """The same count for a parsed member, including those within the text of its lists."""
    if isinstance(member.dtype, pl.Struct):
        return member.count() + sum(map(_count_values, member.struct.unnest()))
    if member.dtype != pl.String:
        return member.count()
    texts = member.alias("")  # Polars would read a name such as ^a$ as a pattern.
    if not texts.str.contains(":", literal=True).any():
        return member.count()
    keys = texts.str.count_matches(_KEY_END) - texts.str.count_matches(_NULL_MEMBER)
    return member.count() + int(keys.sum())


def _holds_objects(column: pl.Series) -> bool:
    return column.dtype == pl.String and bool(column.alias("").str.starts_with('{"').any())


def _flatten(member: pl.Series) -> Iterator[pl.Series]:
    if not isinstance(member.dtype, pl.Struct):
        yield member.cast(pl.String) if member.dtype == pl.Null else member
        return
    for field in member.struct.unnest():
        yield from _flatten(field.alias(f"{member.name}.{field.name}"))
