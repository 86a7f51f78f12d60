"""Read texts, sets, baskets and sparse matrices as one sparse matrix of records × items."""

from __future__ import annotations

import numbers
from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping, Sequence, Set
from itertools import chain, count
from operator import length_hint
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from covary._numeric.arrays import Mask
from covary.distance.items.tokens import shingles_of, words_of
from covary.errors import CovaryError, check_whole
from covary.messages import Option

if TYPE_CHECKING:
    from scipy.sparse import csr_array

ItemRecords: TypeAlias = Any
"""A list or a 1-D array of texts, sets, lists of words or dicts of amounts, or a SciPy sparse matrix."""


class Items(NamedTuple):
    amounts: csr_array
    """Records × items. It is never the caller's own matrix."""
    names: Sequence[Hashable]
    """Each item, or a range if items are a matrix's columns."""
    missing: Mask
    """The records that are missing, as against empty."""


def is_sparse(data: object) -> bool:
    return hasattr(type(data), "tocsr")


def holds_items(data: Any, *, baskets: bool) -> bool:
    """Whether this lists texts or sets, and is not a table. Lists of words and dicts count if `baskets`."""
    is_array_of_objects = isinstance(data, np.ndarray) and data.ndim == 1 and data.dtype.kind in "OUT"
    if not (isinstance(data, list | tuple) or is_array_of_objects):
        return is_sparse(data)

    for record in data:
        if isinstance(record, str | Set) or (baskets and isinstance(record, Mapping)):
            return True
        if isinstance(record, list | tuple | np.ndarray) and len(record):
            holds_words = isinstance(record[0], str)
            if baskets and not holds_words and len(set(map(length_hint, data))) > 1:
                raise CovaryError(
                    "The rows differ in length. If they are baskets of numbered items, pass each as a set.",
                    code="ragged_rows",
                )
            return baskets and holds_words
    return False


def count_records(records: ItemRecords) -> int:
    if is_sparse(records):
        return records.shape[0] if records.ndim == 2 else 1
    return len(records)


def read_items(parts: Sequence[ItemRecords], shingles: int | None) -> Items:
    """The records of all the parts, one after another, over the same items."""
    if any(map(is_sparse, parts)):
        if shingles is not None:
            raise CovaryError(
                "{option} cuts up texts, and this is a sparse matrix. Drop it.",
                code="option_does_not_apply",
                option=Option("shingles"),
            )
        return _from_matrices(parts)

    if shingles is not None:
        check_whole("shingles", shingles, 1)
    return _from_bags([_bag_of(record, row, shingles) for part in parts for row, record in enumerate(part)])


def _bag_of(record: object, row: int, shingles: int | None) -> Collection[Hashable] | None:
    """A record's items, or None if the record is missing."""
    if isinstance(record, str):
        return words_of(record) if shingles is None else shingles_of(record, shingles)
    if isinstance(record, Collection) and not isinstance(record, bytes):
        return record
    if record is None or type(record).__name__ == "NAType" or record != record:
        return None
    raise CovaryError(
        "Record {row:,} is a {type}. Give each record as a text, a set or a list of items.",
        code="wrong_type",
        row=row,
        type=type(record).__name__,
    )


def _from_bags(records: Sequence[Collection[Hashable] | None]) -> Items:
    from scipy import sparse

    missing = np.array([record is None for record in records], bool)
    bags = [() if record is None else record for record in records]
    starts = np.cumsum([0, *map(len, bags)])

    vocabulary: dict[Hashable, int] = defaultdict(count().__next__)
    try:
        indices = np.fromiter(map(vocabulary.__getitem__, chain.from_iterable(bags)), np.int64, starts[-1])
    except TypeError:
        raise CovaryError(
            "A basket holds a list or a dict. Give each item as a word, a number or a tuple.",
            code="wrong_type",
        ) from None

    amounts = np.ones(len(indices))
    for row, bag in enumerate(bags):
        # The test of the exact type spares most bags the slow test for a Mapping.
        if type(bag) not in (list, set) and isinstance(bag, Mapping):
            if not all(isinstance(amount, numbers.Real) for amount in bag.values()):
                raise CovaryError(
                    "A dict must map each item to a number. To compare rows, pass a data frame.",
                    code="not_numeric",
                )
            amounts[starts[row] : starts[row + 1]] = list(bag.values())

    matrix = sparse.csr_array((amounts, indices, starts), shape=(len(bags), len(vocabulary)))
    return Items(_canonical(matrix), list(vocabulary), missing)


def _from_matrices(parts: Sequence[ItemRecords]) -> Items:
    from scipy import sparse

    if not all(is_sparse(part) or (isinstance(part, np.ndarray) and part.ndim == 2) for part in parts):
        raise CovaryError(
            "A sparse matrix can only be compared with another matrix. Pass both in the same form.",
            code="mismatched_records",
        )
    if any(part.dtype.kind not in "fiub" for part in parts):
        raise CovaryError("The matrix must hold real numbers. Convert its type first.", code="not_numeric")

    two_dimensional = [part.reshape(1, -1) if part.ndim == 1 else part for part in parts]
    matrices = [sparse.csr_array(part, dtype=np.float64, copy=True) for part in two_dimensional]
    widths = {matrix.shape[1] for matrix in matrices}
    if len(widths) > 1:
        raise CovaryError(
            "The matrices have {fewer:,} and {more:,} columns. Give both the same columns.",
            code="mismatched_columns",
            fewer=min(widths),
            more=max(widths),
        )

    stacked = sparse.vstack(matrices, format="csr") if len(parts) > 1 else matrices[0]
    n_records, n_items = stacked.shape
    return Items(_canonical(stacked), range(n_items), np.zeros(n_records, bool))


def _canonical(matrix: csr_array) -> csr_array:
    """The same matrix, changed to have one finite entry other than 0 for each item of a record."""
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    is_finite = np.isfinite(matrix.data)
    if not is_finite.all():
        raise CovaryError(
            "Record {row:,} holds NaN or an infinity, which sparse records cannot. Replace it with a number.",
            code="not_finite",
            row=int(matrix.indptr.searchsorted(is_finite.argmin(), "right")) - 1,
        )
    return matrix


def transpose_items(items: Items) -> tuple[Items, list[str]]:
    """The items as records, each holding the rows that it is in, and their labels in sorted order."""
    order = list(range(len(items.names)))
    if isinstance(items.names, range):
        labels = [f"x{index}" for index in order]
    else:
        order.sort(key=lambda index: _sort_key(items.names[index]))
        labels = [str(items.names[index]) for index in order]

    amounts = items.amounts.T.tocsr()[order]
    return Items(amounts, range(amounts.shape[1]), np.zeros(len(order), bool)), labels


def _sort_key(item: Hashable) -> tuple[object, ...]:
    """Numbers come by value, and words after them."""
    value = item if isinstance(item, numbers.Real) else 0
    return isinstance(item, str), value, str(item)
