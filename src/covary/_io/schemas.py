"""Give several files one schema, or name the file that differs."""

import graphlib
import itertools
from collections.abc import Hashable, Mapping

import polars as pl

from covary._data.stores.polars import storage_of
from covary.errors import CovaryError
from covary.messages import Option


def with_common_schema(frames: Mapping[str, pl.LazyFrame]) -> dict[str, pl.LazyFrame]:
    """Each path's frame with the same columns, in the first's order and of the same types."""
    schemas = {path: frame.collect_schema() for path, frame in frames.items()}
    check_same_names(schemas)
    # Columns are chosen by index, because Polars reads a name such as "^a$" as a pattern.
    indices = {path: {name: index for index, name in enumerate(schema)} for path, schema in schemas.items()}

    common = pl.Schema(next(iter(schemas.values())))
    for name in common.names():
        if any(schema[name] != common[name] for schema in schemas.values()):
            columns = {path: frame.select(pl.nth(indices[path][name])) for path, frame in frames.items()}
            common[name] = _common_type(name, columns)

    aligned = dict(frames)
    for path, frame in frames.items():
        if schemas[path] != common:
            aligned[path] = frame.select(
                pl.nth(indices[path][name]).cast(dtype) for name, dtype in common.items()
            )
    return aligned


def check_same_names(schemas: Mapping[str, pl.Schema]) -> None:
    first_path, first_schema = next(iter(schemas.items()))
    for path, schema in schemas.items():
        lacking = [name for name in first_schema if name not in schema]
        extra = [name for name in schema if name not in first_schema]
        if lacking or extra:
            raise CovaryError(
                "File {path!r} {verb} column {columns:listed}, unlike {first_path!r}. "
                "Give every file the same columns.",
                code="columns_differ",
                path=path,
                verb="lacks" if lacking else "has",
                columns=lacking or extra,
                first_path=first_path,
            )


def _common_type(name: str, columns: Mapping[str, pl.LazyFrame]) -> pl.DataType:
    """Whole numbers widen to fractions, and a file where the column is empty has no say."""
    filled = {path: column for path, column in columns.items() if _has_values(column)}
    if not filled:
        return next(iter(columns.values())).collect_schema()[name]

    dtypes = {path: column.collect_schema()[name] for path, column in filled.items()}
    first_path, first_dtype = next(iter(dtypes.items()))
    for path, dtype in dtypes.items():
        if _type_group(dtype) != _type_group(first_dtype):
            raise CovaryError(
                "Column {column!r} holds {dtype} in file {path!r} but {first_dtype} in {first_path!r}. "
                "Give it one type in every file; {remedy} keeps a CSV column as text.",
                code="types_differ",
                column=name,
                dtype=str(dtype),
                path=path,
                first_dtype=str(first_dtype),
                first_path=first_path,
                remedy=Option("text"),
            )

    if len(set(dtypes.values())) == 1:
        return first_dtype
    if storage_of(first_dtype) == "text":
        return _common_text_type(list(dtypes.values()))
    return pl.concat(filled.values(), how="vertical_relaxed").collect_schema()[name]


def _common_text_type(dtypes: list[pl.DataType]) -> pl.DataType:
    """Ordered categories keep their order, if the files together settle it."""
    orders = [dtype.categories.to_list() for dtype in dtypes if isinstance(dtype, pl.Enum)]
    if len(orders) < len(dtypes):
        return pl.String()

    sorter: graphlib.TopologicalSorter[str] = graphlib.TopologicalSorter()
    steps = {step for order in orders for step in itertools.pairwise(order)}
    for level in itertools.chain(*orders):
        sorter.add(level)
    for lower, higher in steps:
        sorter.add(higher, lower)
    try:
        levels = list(sorter.static_order())
    except graphlib.CycleError:
        return pl.String()
    return pl.Enum(levels) if steps.issuperset(itertools.pairwise(levels)) else pl.String()


def _has_values(column: pl.LazyFrame) -> bool:
    return column.collect_schema().dtypes() != [pl.Null] and len(column.drop_nulls().head(1).collect()) > 0


def _type_group(dtype: pl.DataType) -> Hashable:
    """A key that is equal for types that can share a column."""
    if dtype.is_numeric():
        return "number"
    storage = storage_of(dtype)
    if storage == "datetime":
        return storage, getattr(dtype, "time_zone", None)
    return storage if storage == "text" else dtype
