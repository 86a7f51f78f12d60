"""Each record's nearest neighbours, or all the pairs within a distance."""

from typing import Any

import numpy as np

from covary._data.kinds.rules import Kinds
from covary._engine.choosing import Names
from covary._engine.memory import MemorySource
from covary._engine.opening import Data
from covary._engine.source import Source
from covary.distance.comparison import common_fields, undefined_notes
from covary.distance.inputs import open_space, opened
from covary.distance.matches import goes_in_batches, keys_of, search_in_batches
from covary.distance.metrics import Options
from covary.distance.search_results import ClosePairs, Neighbours
from covary.errors import CovaryError, check_between, check_whole, public
from covary.messages import counted

_DEFAULT_K = 5


@public
def nearest(
    data: Data,
    queries: Data = None,
    *,
    k: int = _DEFAULT_K,
    within: float | None = None,
    metric: str = "gower",
    p: float | None = None,
    columns: Names | None = None,
    kinds: Kinds | None = None,
    weights: Any = None,
    normalize: str | None = None,
    positive: Any = None,
    axis: str = "rows",
    shingles: int | None = None,
    key: str | None = None,
) -> Neighbours | ClosePairs:
    """The exact nearest rows to each row, or to each query. Ties go to the lower row.

    Args:
        data: the records to search, as for `distances`. With `queries`, it may be a stream or on Spark.
        queries: the records to look up. Without them each row is looked up, and is not its own neighbour.
        k: how many neighbours to find.
        within: instead of k, find every pair that is at most this far apart.
        key: a column that names the rows. It is not compared, and its values come back as `.keys`.
        metric, p, columns, kinds, weights, normalize, positive, axis, shingles: as for `distances`.

    Example:
        >>> import covary as cv
        >>> texts = ["Jim likes pizza", "Rain is due", "Shreyas likes pizza"]
        >>> cv.nearest(texts, ["who likes pizza?"], k=2, metric="jaccard").indices.tolist()
        [[0, 2]]
    """
    options = Options(metric, p, columns, kinds, weights, normalize, positive, axis, shingles, key)
    check_whole("k", k, 1)
    if within is not None:
        check_between("within", within, 0, np.inf)
        if k != _DEFAULT_K:
            raise CovaryError(
                "within= finds every pair up to a distance, however many. Give k or within, not both."
            )
        within = float(within)
    if axis == "columns":
        options.refuse(("key",), "axis='columns', where the columns have names")
    data = opened(data, queries, options)
    if isinstance(data, Source) and goes_in_batches(data, queries, options):
        return _from_batches(data, queries, int(k), within, options)
    space, about = open_space(data, queries, options)
    if within is not None:
        pairs, distances = space.within(within)
        rows = pairs[:, 1]
    else:
        _check_k(k, space.rows, own=space.own)
        rows, distances = space.nearest(int(k))
        about.notes += undefined_notes(distances, metric)
    keys = query_keys = None
    if isinstance(data, MemorySource) and options.key is not None:
        names = keys_of(data.table, options.key, np.arange(data.rows))
        keys, query_keys = names[rows], names if space.own else None
    common = common_fields(space, space.rows, options, about)
    if within is None:
        return Neighbours(rows, distances=distances, keys=keys, query_keys=query_keys, **common)
    return ClosePairs(pairs, within, distances=distances, keys=keys, query_keys=query_keys, **common)


def _check_k(k: int, rows: int, *, own: bool) -> None:
    if k > rows - own:
        besides = ", and a row is not its own neighbour" if own else ""
        remedy = f"Use k={rows - own:,} or fewer." if rows > own else "Add rows, or pass queries."
        raise CovaryError(f"k={k:,} is too many: the data has {counted(rows, 'row')}{besides}. {remedy}")


def _from_batches(
    source: Source, queries: Data, k: int, within: float | None, options: Options
) -> Neighbours | ClosePairs:
    found, space, about = search_in_batches(source, queries, k, within, options)
    common = common_fields(space, found.searched, options, about)
    if within is not None:
        order = np.argsort(found.distances, kind="stable")
        pairs = np.column_stack([found.queries, found.rows])[order]
        keys = None if options.key is None else found.keys[order]
        return ClosePairs(pairs, within, distances=found.distances[order], keys=keys, **common)
    _check_k(k, found.searched, own=False)
    about.notes += undefined_notes(found.distances, options.metric)
    keys = None if options.key is None else found.keys.reshape(-1, k)
    return Neighbours(
        found.rows.reshape(-1, k), distances=found.distances.reshape(-1, k), keys=keys, **common
    )
