"""Compare texts, sets and baskets, given as a list or as one column of a table."""

from collections.abc import Set

import numpy as np

from covary._data.table import Table
from covary._engine.opening import Data, need_memory, open_source
from covary._engine.source import Source
from covary._numeric.arrays import Integers
from covary.distance.inputs.facts import InputFacts
from covary.distance.items.reading import ItemRecords, count_records, is_sparse, read_items, transpose_items
from covary.distance.metrics import SET_METRICS
from covary.distance.options import DistanceOptions
from covary.distance.spaces.sparse import SparseSpace
from covary.errors import CovaryError
from covary.messages import Option

_JACCARD = Option("metric", "jaccard")
_ALL_ROWS = slice(None)


def find_item_column(source: Source, options: DistanceOptions) -> str | None:
    """The one column to compare, if it holds texts or baskets and the metric reads those."""
    if options.columns is None:
        names = [name for name in source.names if name != options.key]
    else:
        names = list(options.columns)
    excluded = set(options.excluded)
    names = [name for name in names if name not in excluded]

    if len(names) == 1 and options.metric in SET_METRICS:
        (name,) = names
        if source.declared.get(name) in (None, "text") and source.storage(name) in ("text", "unsupported"):
            return name
    if options.shingles is not None:
        raise CovaryError(
            "{option} cuts up texts. Name one column of text in {columns}, with {jaccard} or 'cosine'.",
            code="option_does_not_apply",
            option=Option("shingles"),
            columns=Option("columns"),
            jaccard=_JACCARD,
        )
    return None


def column_values(table: Table, name: str, rows: slice | Integers = _ALL_ROWS) -> list[object]:
    """Some of a column's values as Python objects, with None for a missing one. Lists need a slice."""
    store = table.store(name)
    if store.storage != "unsupported":
        codes, levels = store.take(rows).labels
        labels = [*levels, None]  # A missing value's code is -1.
        return [labels[code] for code in codes.tolist()]

    if table.library not in ("pandas", "polars", "pyarrow", "dict") or table.native is None:
        raise CovaryError(
            "Column {column!r} holds lists or sets that cannot be read here. Pass them as a list.",
            code="wrong_type",
            column=name,
        )
    assert isinstance(rows, slice)
    # A dict's or a pandas table's own label need not be text.
    native_labels = table.native.keys() if hasattr(table.native, "keys") else [name]
    column = table.native[next(label for label in native_labels if str(label) == name)]
    if table.library == "pyarrow":
        return column.to_pylist()[rows]
    if table.library == "polars":
        return column.to_list()[rows]
    return list(column)[rows]


def open_other_items(other: Data, name: str | None) -> ItemRecords:
    """The second list of records, if any. `name` is the first table's column, if the first is a table."""
    if isinstance(other, Set) or (isinstance(other, str) and name is None):
        return [other]
    if other is None or isinstance(other, list | tuple | np.ndarray) or is_sparse(other):
        return other

    second = need_memory(open_source(other), "The second table", "Load it first.")
    if len(second.names) == 1:
        return column_values(second.table, second.names[0])
    if name is None:
        raise CovaryError(
            "Texts and sets can only be compared with texts and sets. Pass one column of the second table.",
            code="mismatched_records",
        )
    return column_values(second.table, second.name(name))


def item_space(
    records: ItemRecords, other: ItemRecords | None, options: DistanceOptions
) -> tuple[SparseSpace, InputFacts]:
    """Each text or basket is a record, or with axis="columns" each item."""
    if options.metric not in SET_METRICS:
        raise CovaryError(
            "{metric} compares the rows of a table. For texts, sets and sparse matrices, "
            "use {jaccard} or 'cosine'.",
            code="option_does_not_apply",
            metric=Option("metric", options.metric),
            jaccard=_JACCARD,
        )
    options.refuse(("weights", "normalize", "positive"), "texts, sets and sparse matrices")

    items = read_items([records] if other is None else [records, other], options.shingles)
    n_records = count_records(records)
    facts = InputFacts()
    if options.axis == "columns":
        if other is not None:
            raise CovaryError(
                "{axis} compares the items of one list of baskets. Join the two lists first.",
                code="option_does_not_apply",
                axis=Option("axis", "columns"),
            )
        items, labels = transpose_items(items)
        n_records = len(labels)
        facts.labels = facts.other_labels = labels

    space = SparseSpace(items, n_records, is_cosine=options.metric == "cosine", is_self_join=other is None)
    if not space.n_records or not space.n_other:
        raise CovaryError(
            "There are no records to compare. Check the list or the filter that made it.", code="no_rows"
        )
    return space, facts
