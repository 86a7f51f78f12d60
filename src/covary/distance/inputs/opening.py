"""Tell tables, plain arrays and lists of items apart, and open each as a space of records."""

from collections.abc import Set
from typing import TypeAlias, TypeGuard

import numpy as np

from covary._engine.choosing import checked_names
from covary._engine.memory import MemorySource
from covary._engine.opening import Data, open_source
from covary._engine.source import Source
from covary._numeric.arrays import Array
from covary.distance.fitting.features import Features
from covary.distance.inputs.facts import InputFacts
from covary.distance.inputs.item_lists import column_values, find_item_column, item_space, open_other_items
from covary.distance.inputs.second_table import open_second_table
from covary.distance.inputs.tables import block_space, row_space
from covary.distance.inputs.transposed import column_space, row_names
from covary.distance.items.reading import ItemRecords, holds_items, is_sparse
from covary.distance.metrics import SET_METRICS
from covary.distance.options import DistanceOptions
from covary.distance.spaces.space import MetricSpace
from covary.errors import CovaryError, unknown_column

LONG_TABLE_ROWS = 1 << 17
"""A table with more rows than this is searched in batches, if there are few queries."""

Records: TypeAlias = "Source | Array | ItemRecords"

_TABLE_OPTIONS = ("columns", "exclude", "kinds", "weights", "normalize", "positive", "key", "shingles")
"""Any of these needs an array's columns to be described."""


def open_records(data: Data, other: Data, options: DistanceOptions) -> Records:
    """A Source, unless the records can be read as they are. Checks the column names in `options`."""
    if _is_matrix(data) and is_sparse(other):
        raise CovaryError(
            "The second matrix is sparse and the first is not. Pass scipy.sparse.csr_array(data).",
            code="mismatched_records",
        )
    if _are_plain_arrays(data, other, options) or holds_items(data, baskets=options.metric in SET_METRICS):
        return data

    source = open_source(data, options.kinds)
    if options.columns is not None:
        options.columns = checked_names(source, options.columns)
    if options.exclude is not None:
        _check_excluded(options.excluded, source, other)
    if options.key is not None:
        options.key = source.name(options.key)
    return source


def open_space(records: Records, other: Data, options: DistanceOptions) -> tuple[MetricSpace, InputFacts]:
    """The space of what `open_records` returned, which must be in memory."""
    if isinstance(records, MemorySource):
        return _table_space(records, other, options)
    if _is_matrix(records):
        return _array_space(records, other, options)
    options.refuse(("columns", "exclude", "kinds", "key"), "a list of texts or sets")
    return item_space(records, open_other_items(other, None), options)


def _check_excluded(excluded: list[str], source: Source, other: Data) -> None:
    """Each name must be in one of the two tables. The second is opened only if the first lacks one."""
    in_first = set(source.names)
    checked_names(source, [name for name in excluded if name in in_first])
    elsewhere = [name for name in excluded if name not in in_first]

    names = source.names
    if elsewhere and not (other is None or isinstance(other, Set) or holds_items(other, baskets=False)):
        names = list(dict.fromkeys([*names, *open_second_table(other, source).names]))
    for name in elsewhere:
        if name not in names:
            raise unknown_column(name, names)


def _table_space(
    source: MemorySource, other: Data, options: DistanceOptions
) -> tuple[MetricSpace, InputFacts]:
    name = find_item_column(source, options)
    if name:
        space, facts = item_space(column_values(source.table, name), open_other_items(other, name), options)
        facts.columns = [name]
        facts.library = source.library
        return space, facts

    second = None if other is None else open_second_table(other, source)
    if options.axis == "columns":
        return column_space(source, second, options)
    return row_space(source, second, options)


def _array_space(
    data: Array, other: Array | None, options: DistanceOptions
) -> tuple[MetricSpace, InputFacts]:
    names = [f"x{index}" for index in range(data.shape[1])]
    facts = InputFacts(columns=names, library="numpy")
    if options.axis == "columns":
        facts.labels = facts.other_labels = names
        features = Features(row_names(len(data)))
        block = np.array(data, np.float64, order="C")
    else:
        features = Features(names)
        block = np.array(data.T, np.float64, order="C")

    other_block = None if other is None else np.array(other.T, np.float64, order="C")
    return block_space(block, other_block, features, options, facts), facts


def _are_plain_arrays(data: Data, other: Data, options: DistanceOptions) -> bool:
    """Arrays of numbers have no kinds to infer, which saves most of the time on small or wide ones."""
    if options.metric in ("ordinal", "nominal") or not _is_matrix(data):
        return False
    if any(getattr(options, keyword) is not None for keyword in _TABLE_OPTIONS):
        return False
    if other is None:
        return _is_plain(data)
    if options.axis == "columns" or len(data) > LONG_TABLE_ROWS:
        return False
    return _is_plain(data) and _is_plain(other) and other.shape[1] == data.shape[1]


def _is_matrix(data: object) -> TypeGuard[Array]:
    return isinstance(data, np.ndarray) and data.ndim == 2


def _is_plain(data: Data) -> bool:
    """Whether this is a matrix of numbers with no infinity, and not a subclass such as a masked array."""
    is_table = type(data) is np.ndarray and data.ndim == 2 and data.size > 0
    return is_table and data.dtype.kind in "fiub" and not np.isinf(data).any()
