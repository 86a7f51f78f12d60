"""Turn whatever the user passed into records that can be measured."""

from collections.abc import Mapping, Set, Sized
from operator import length_hint
from typing import Any

import numpy as np

from covary._data.frames import library_of
from covary._engine.choosing import checked_names
from covary._engine.memory import MemorySource
from covary._engine.opening import Data, need_memory, open_source
from covary._engine.source import Source
from covary.distance import tables
from covary.distance.items import by_item, column_values, holds_items, is_sparse, read_items
from covary.distance.metrics import FOR_SETS, Options
from covary.distance.ruler import Features, RowNames
from covary.distance.space import About, Space
from covary.distance.sparse import SparseSpace
from covary.errors import CovaryError

LONG = 1 << 17
"""A table with more rows than this is searched in batches, if there are few queries."""


def opened(data: Data, other: Data, options: Options) -> Any:
    """A Source, unless the records can be read as they are."""
    if isinstance(data, np.ndarray) and data.ndim == 2 and is_sparse(other):
        raise CovaryError(
            "The second matrix is sparse and the first is not. Pass scipy.sparse.csr_array(data)."
        )
    if _are_plain_arrays(data, other, options) or holds_items(data, baskets=options.metric in FOR_SETS):
        return data
    source = open_source(data, options.kinds)
    if options.columns is not None:
        options.columns = checked_names(source, options.columns)
    if options.key is not None:
        options.key = source.name(options.key)
    return source


def open_space(data: Any, other: Data, options: Options) -> tuple[Space, About]:
    """The records of what `opened` returned, which must be in memory."""
    if not isinstance(data, MemorySource):
        if isinstance(data, np.ndarray) and data.ndim == 2:
            return _array_space(data, other, options)
        options.refuse(("columns", "kinds", "key"), "a list of texts or sets")
        return item_space(data, other if other is None else other_items(other, None), options)
    if name := item_column(data, options):
        space, about = item_space(
            column_values(data.table, name), other if other is None else other_items(other, name), options
        )
        about.columns, about.library = [name], data.library
        return space, about
    build = tables.row_space if options.axis == "rows" else tables.column_space
    return build(data, None if other is None else other_table(other, data), options)


def _are_plain_arrays(data: Data, other: Data, options: Options) -> bool:
    """Arrays of numbers have no kinds to infer, which saves most of the time on small or wide ones."""
    if options.metric in ("ordinal", "nominal") or type(data) is not np.ndarray or data.ndim != 2:
        return False
    if (other is not None and len(data) > LONG) or not _is_plain(data):
        return False
    settings = (
        options.columns,
        options.kinds,
        options.weights,
        options.normalize,
        options.positive,
        options.key,
        options.shingles,
    )
    alike = other is None or (options.axis == "rows" and _is_plain(other) and other.shape[1] == data.shape[1])
    return alike and all(setting is None for setting in settings)


def _is_plain(data: Data) -> bool:
    is_table = type(data) is np.ndarray and data.ndim == 2 and data.size > 0
    return is_table and data.dtype.kind in "fiub" and not np.isinf(data).any()


def _array_space(data: Any, other: Any, options: Options) -> tuple[Space, About]:
    names = [f"x{place}" for place in range(data.shape[1])]
    about, features = About(names, library="numpy"), Features(names)
    if options.axis == "columns":
        data, about.labels, features = data.T, (names, names), Features(RowNames(len(data)))
    block = np.array(data.T, np.float64, order="C")
    other = None if other is None else np.array(other.T, np.float64, order="C")
    return tables.block_space(block, other, features, options, about), about


def other_table(other: Data, source: Source) -> MemorySource:
    """The second table, which may be a single record."""
    record = _one_record(other, source.names)
    opened = open_source(other if record is None else {name: [value] for name, value in record.items()})
    return need_memory(opened, "The second table", "Load it, or swap the two so that the smaller is second.")


def _one_record(other: Data, names: list[str]) -> Mapping[Any, Any] | None:
    """A dict of single values, a row of a pandas table, or a flat list with a value for each column."""
    if isinstance(other, list | tuple | np.ndarray) and 1 < len(names) == length_hint(other):
        other = dict(zip(names, other, strict=True))
    elif library_of(other) == "pandas" and other.ndim == 1 and len(names) > 1:
        other = other.to_dict()
    is_record = isinstance(other, Mapping) and all(
        isinstance(value, str) or not isinstance(value, Sized) for value in other.values()
    )
    return other if is_record else None


def item_column(source: Source, options: Options) -> str | None:
    """The one column to compare, if it holds texts or baskets and the metric reads those."""
    names = (
        [name for name in source.names if name != options.key]
        if options.columns is None
        else list(options.columns)
    )
    is_lone = len(names) == 1 and source.declared.get(names[0]) in (None, "text")
    if is_lone and options.metric in FOR_SETS and source.storage(names[0]) in ("text", "unsupported"):
        return names[0]
    if options.shingles is not None:
        raise CovaryError(
            "shingles= cuts up texts. Name one column of text in columns=, with metric='jaccard' or 'cosine'."
        )
    return None


def other_items(other: Data, name: str | None) -> Any:
    if isinstance(other, Set) or (isinstance(other, str) and name is None):
        return [other]
    if isinstance(other, list | tuple | np.ndarray) or is_sparse(other):
        return other
    table = need_memory(open_source(other), "The second table", "Load it first.")
    if name is None and len(table.names) > 1:
        raise CovaryError(
            "Texts and sets can only be compared with texts and sets. Pass one column of the second table."
        )
    return column_values(table.table, table.names[0] if len(table.names) == 1 else table.name(name))


def item_space(records: Any, other: Any, options: Options) -> tuple[SparseSpace, About]:
    if options.metric not in FOR_SETS:
        raise CovaryError(
            f"metric={options.metric!r} compares the rows of a table. For texts, sets and sparse matrices, "
            "use metric='jaccard' or 'cosine'."
        )
    options.refuse(("weights", "normalize", "positive"), "texts, sets and sparse matrices")
    items, about = read_items([records] if other is None else [records, other], options.shingles), About()
    rows = (records.shape[0] if records.ndim == 2 else 1) if is_sparse(records) else len(records)
    if options.axis == "columns":
        if other is not None:
            raise CovaryError(
                "axis='columns' compares the items of one list of baskets. Join the two lists first."
            )
        items, labels = by_item(items)
        rows, about.labels = len(labels), (labels, labels)
    space = SparseSpace(items, rows, options.metric == "cosine", own=other is None)
    if not space.rows or not space.other_rows:
        raise CovaryError("There are no records to compare. Check the list or the filter that made it.")
    return space, about
