"""Each record's nearest neighbours, or all the pairs within a distance."""

from typing import overload

import numpy as np

from covary._data.kinds.declared import Kinds
from covary._engine.choosing import Names
from covary._engine.memory import MemorySource
from covary._engine.opening import Data
from covary._engine.source import Source
from covary.distance.batch_search import is_searched_in_batches, read_keys, search_in_batches
from covary.distance.inputs.opening import Records, open_records, open_space
from covary.distance.options import DistanceOptions, FeatureWeights, PositiveLevels
from covary.distance.results.base import base_fields, undefined_notes
from covary.distance.results.search import ClosePairs, Neighbours
from covary.errors import CovaryError, check_between, check_whole, public
from covary.messages import Message, Option

_DEFAULT_K = 5


@overload
def nearest(
    data: Data,
    queries: Data = None,
    *,
    k: int = _DEFAULT_K,
    within: None = None,
    metric: str = "gower",
    p: float | None = None,
    columns: Names | None = None,
    exclude: Names | None = None,
    kinds: Kinds | None = None,
    weights: FeatureWeights | None = None,
    normalize: str | None = None,
    positive: PositiveLevels | None = None,
    axis: str = "rows",
    shingles: int | None = None,
    key: str | None = None,
) -> Neighbours: ...


@overload
def nearest(
    data: Data,
    queries: Data = None,
    *,
    k: int = _DEFAULT_K,
    within: float,
    metric: str = "gower",
    p: float | None = None,
    columns: Names | None = None,
    exclude: Names | None = None,
    kinds: Kinds | None = None,
    weights: FeatureWeights | None = None,
    normalize: str | None = None,
    positive: PositiveLevels | None = None,
    axis: str = "rows",
    shingles: int | None = None,
    key: str | None = None,
) -> ClosePairs: ...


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
    exclude: Names | None = None,
    kinds: Kinds | None = None,
    weights: FeatureWeights | None = None,
    normalize: str | None = None,
    positive: PositiveLevels | None = None,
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
        metric, p, columns, exclude, kinds, weights, normalize, positive, axis, shingles: as for `distances`.

    Returns:
        Neighbours, with k rows and distances for each query, or ClosePairs if `within` is given.

    Example:
        >>> import covary as cv
        >>> texts = ["Jim likes pizza", "Rain is due", "Shreyas likes pizza"]
        >>> cv.nearest(texts, ["who likes pizza?"], k=2, metric="jaccard").indices.tolist()
        [[0, 2]]
    """
    options = DistanceOptions(
        metric=metric,
        p=p,
        columns=columns,
        exclude=exclude,
        kinds=kinds,
        weights=weights,
        normalize=normalize,
        positive=positive,
        axis=axis,
        shingles=shingles,
        key=key,
    )
    check_whole("k", k, 1)
    if within is not None:
        _check_within(within, k)
        within = float(within)
    if axis == "columns":
        subject = Message(
            "{axis}, where the columns have names", code="records_are_columns", axis=Option("axis", axis)
        )
        options.refuse(["key"], subject)

    records = open_records(data, queries, options)
    if isinstance(records, Source) and is_searched_in_batches(records, queries, options):
        return _search_batches(records, queries, options, k=int(k), within=within)
    return _search_whole(records, queries, options, k=int(k), within=within)


def _search_whole(
    records: Records, queries: Data, options: DistanceOptions, *, k: int, within: float | None
) -> Neighbours | ClosePairs:
    space, facts = open_space(records, queries, options)
    if within is None:
        _check_k(k, space.n_records, is_self_join=space.is_self_join)
        rows, distances = space.nearest(k)
        facts.notes += undefined_notes(distances, options.metric)
    else:
        pairs, distances = space.pairs_within(within)
        rows = pairs[:, 1]

    fields = base_fields(space, space.n_records, options, facts)
    if isinstance(records, MemorySource) and options.key is not None:
        keys = read_keys(records.table, options.key, np.arange(records.rows))
        fields["keys"] = keys[rows]
        fields["query_keys"] = keys if space.is_self_join else None

    if within is None:
        return Neighbours(rows, distances=distances, **fields)
    return ClosePairs(pairs, within, distances=distances, **fields)


def _search_batches(
    source: Source, queries: Data, options: DistanceOptions, *, k: int, within: float | None
) -> Neighbours | ClosePairs:
    matches, space, facts = search_in_batches(source, queries, options, k=k, within=within)
    if within is None:
        _check_k(k, matches.n_searched, is_self_join=False)
        facts.notes += undefined_notes(matches.distances, options.metric)
    fields = base_fields(space, matches.n_searched, options, facts)

    if within is None:
        keys = None if options.key is None else matches.keys.reshape(-1, k)
        distances = matches.distances.reshape(-1, k)
        return Neighbours(matches.rows.reshape(-1, k), distances=distances, keys=keys, **fields)

    order = np.argsort(matches.distances, kind="stable")
    pairs = np.column_stack([matches.queries, matches.rows])[order]
    keys = None if options.key is None else matches.keys[order]
    return ClosePairs(pairs, within, distances=matches.distances[order], keys=keys, **fields)


def _check_within(within: float, k: int) -> None:
    check_between("within", within, 0, np.inf)
    if k != _DEFAULT_K:
        raise CovaryError(
            "{option} finds every pair up to a distance, however many. Give {k} or {within}, not both.",
            code="conflicting_options",
            option=Option("within"),
            k=Option("k", bare=True),
            within=Option("within", bare=True),
        )


def _check_k(k: int, n_records: int, *, is_self_join: bool) -> None:
    most = n_records - 1 if is_self_join else n_records
    if k <= most:
        return

    if most > 0:
        remedy = Message("Use {k} or fewer.", code="use_option", k=Option("k", most))
    else:
        remedy = Message(
            "Add rows, or pass {queries}.", code="use_option", queries=Option("queries", bare=True)
        )
    raise CovaryError(
        "{k} is too many: the data has {rows:counted row}{caveat}. {remedy}",
        code="too_few_rows",
        k=Option("k", k),
        rows=n_records,
        caveat=", and a row is not its own neighbour" if is_self_join else "",
        remedy=remedy,
    )
