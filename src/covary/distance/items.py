"""Read texts, sets, baskets and sparse matrices as one sparse matrix of records × items."""

import numbers
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence, Set
from itertools import chain, count
from operator import length_hint
from typing import Any, NamedTuple

import numpy as np

from covary._data.table import Table
from covary._numeric.arrays import Mask
from covary.distance.tokens import shingles_of, words_of
from covary.errors import CovaryError, check_whole


class Items(NamedTuple):
    amounts: Any
    """A SciPy CSR array of our own."""
    names: Sequence[Any]
    missing: Mask


def is_sparse(data: Any) -> bool:
    return hasattr(type(data), "tocsr")


def holds_items(data: Any, *, baskets: bool) -> bool:
    """Whether this is a list of texts or sets, and not a table. Lists of words count if `baskets`."""
    if not (
        isinstance(data, list | tuple)
        or (isinstance(data, np.ndarray) and data.ndim == 1 and data.dtype.kind in "OUT")
    ):
        return is_sparse(data)
    for record in data:
        if isinstance(record, str | Set) or (baskets and isinstance(record, Mapping)):
            return True
        if isinstance(record, list | tuple | np.ndarray) and len(record):
            if baskets and not isinstance(record[0], str) and len(set(map(length_hint, data))) > 1:
                raise CovaryError(
                    "The rows differ in length. If they are baskets of numbered items, pass each as a set."
                )
            return baskets and isinstance(record[0], str)
    return False


def column_values(table: Table, name: str, rows: Any = slice(None)) -> list[Any]:
    """Some of a column's values as Python objects, with None for gaps."""
    store = table.store(name)
    if store.storage != "unsupported":
        codes, levels = store.take(rows).labels
        labels = [*levels, None]
        return [labels[code] for code in codes.tolist()]
    if table.library not in ("pandas", "polars", "pyarrow", "dict") or table.native is None:
        raise CovaryError(
            f"Column {name!r} holds lists or sets that cannot be read here. Pass them as a list."
        )
    column = table.native[
        next(label for label in getattr(table.native, "keys", lambda: [name])() if str(label) == name)
    ]
    if table.library == "pyarrow":
        return column.to_pylist()[rows]
    return (column.to_list() if table.library == "polars" else list(column))[rows]


def read_items(parts: Sequence[Any], shingles: int | None) -> Items:
    """The records of all the parts, one after another, over the same items."""
    from scipy import sparse

    if any(map(is_sparse, parts)):
        if shingles is not None:
            raise CovaryError("shingles= cuts up texts, and this is a sparse matrix. Drop it.")
        return _from_matrices(parts)
    if shingles is not None:
        check_whole("shingles", shingles, 1)
    records = [items_of(record, row, shingles) for part in parts for row, record in enumerate(part)]
    missing = np.array([record is None for record in records], bool)
    bags = [() if record is None else record for record in records]
    starts = np.cumsum([0, *map(len, bags)])
    places: dict[Any, int] = defaultdict(count().__next__)
    try:
        members = np.fromiter(map(places.__getitem__, chain.from_iterable(bags)), np.int64, starts[-1])
    except TypeError:
        raise CovaryError(
            "A basket holds a list or a dict. Give each item as a word, a number or a tuple."
        ) from None
    amounts = np.ones(len(members))
    for row, bag in enumerate(bags):
        if type(bag) not in (list, set) and isinstance(bag, Mapping):
            if not all(isinstance(amount, numbers.Real) for amount in bag.values()):
                raise CovaryError(
                    "A dict must map each item to a number. To compare rows, pass a data frame."
                )
            amounts[starts[row] : starts[row + 1]] = list(bag.values())
    matrix = sparse.csr_array((amounts, members, starts), shape=(len(bags), len(places)))
    return Items(_tidied(matrix), list(places), missing)


def items_of(record: Any, row: int, shingles: int | None) -> Collection[Any] | None:
    if isinstance(record, str):
        return words_of(record) if shingles is None else shingles_of(record, shingles)
    if isinstance(record, Collection) and not isinstance(record, bytes):
        return record
    if record is None or type(record).__name__ == "NAType" or record != record:
        return None
    raise CovaryError(
        f"Record {row:,} is a {type(record).__name__}. Give each record as a text, a set or a list of items."
    )


def _from_matrices(parts: Sequence[Any]) -> Items:
    from scipy import sparse

    if not all(is_sparse(part) or (isinstance(part, np.ndarray) and part.ndim == 2) for part in parts):
        raise CovaryError(
            "A sparse matrix can only be compared with another matrix. Pass both in the same form."
        )
    if any(part.dtype.kind not in "fiub" for part in parts):
        raise CovaryError("The matrix must hold real numbers. Convert its type first.")
    matrices = [
        sparse.csr_array(part.reshape(1, -1) if part.ndim == 1 else part, dtype=np.float64, copy=True)
        for part in parts
    ]
    if len(widths := {matrix.shape[1] for matrix in matrices}) > 1:
        raise CovaryError(
            f"The matrices have {min(widths):,} and {max(widths):,} columns. Give both the same columns."
        )
    matrix = _tidied(sparse.vstack(matrices, format="csr") if len(parts) > 1 else matrices[0])
    return Items(matrix, range(matrix.shape[1]), np.zeros(matrix.shape[0], bool))


def _tidied(matrix: Any) -> Any:
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    if not (finite := np.isfinite(matrix.data)).all():
        row = matrix.indptr.searchsorted(finite.argmin(), "right") - 1
        raise CovaryError(
            f"Record {row:,} holds NaN or an infinity, which sparse records cannot. Replace it with a number."
        )
    return matrix


def by_item(items: Items) -> tuple[Items, list[str]]:
    """The items as records, each holding the rows that it is in, and their names in order."""
    order = list(range(len(items.names)))
    if not isinstance(items.names, range):
        order.sort(
            key=lambda place: (
                isinstance(name := items.names[place], str),
                name if isinstance(name, numbers.Real) else 0,
                str(name),
            )
        )
    labels = [f"x{place}" if isinstance(items.names, range) else str(items.names[place]) for place in order]
    amounts = items.amounts.T.tocsr()[order]
    return Items(amounts, range(amounts.shape[1]), np.zeros(len(order), bool)), labels
