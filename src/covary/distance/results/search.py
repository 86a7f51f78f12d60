"""What `nearest` returns."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from covary._display.blocks import Block, Grid, Heading, number
from covary._display.result import Spec, Working
from covary._numeric.arrays import Array, Integers, Vector
from covary.distance.metrics import to_similarity
from covary.distance.results import charts
from covary.distance.results.base import (
    SHOWN_ROWS,
    DistanceResult,
    RecordKey,
    label_records,
    unpack_pair,
    with_remainder,
)
from covary.distance.results.pair import Pair
from covary.messages import counted

_SHOWN_NEIGHBOURS = 5
_SHOWN_PAIRS = 2 * SHOWN_ROWS


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class SearchResult(DistanceResult):
    """The base of Neighbours and ClosePairs. `result[query, row]` gives one Pair.

    Attributes:
        distances: the distance of each match: queries × k for Neighbours, and one a pair for ClosePairs.
        similarity: 1 − distance for a bounded metric, and 1 ÷ (1 + distance) for the rest.
        keys: with `key=`, that column's value for each row found, in the shape of `distances`.
        query_keys: with `key=` and no queries, its value for every row.
    """

    distances: Array
    keys: Array | None = None
    query_keys: Array | None = None

    @cached_property
    def similarity(self) -> Array:
        return to_similarity(self.distances, self.metric)

    def __getitem__(self, index: tuple[RecordKey, RecordKey]) -> Pair:
        """A query and a row of `data`."""
        query, row = unpack_pair(index)
        return self._pair(query, row) if self._is_self_join else self._pair(row, query)

    def _match_columns(self, queries: Integers, rows: Integers, distances: Vector) -> dict[str, Array | list]:
        """A table of the first matches, as many as are given."""
        columns = {
            "query": label_records(queries, self.other_labels),
            "neighbour": label_records(rows, self.labels),
        }
        if self.query_keys is not None:
            columns["query_key"] = self.query_keys[queries].tolist()
        if self.keys is not None:
            columns["key"] = self.keys.ravel()[: len(rows)].tolist()
        return {**columns, "distance": distances, "similarity": to_similarity(distances, self.metric)}


@dataclass(frozen=True, repr=False, eq=False)
class Neighbours(SearchResult):
    """Each query's k nearest rows.

    Attributes:
        indices: for each query, the positions of its k nearest rows, nearest first.
    """

    indices: Integers

    def explain(self) -> Working:
        """The working for the first query's nearest row. `result[query, row].explain()` gives any pair's."""
        return self[0, self.indices[0, 0]].explain()

    def _blocks(self) -> Sequence[Block]:
        n_queries, k = self.indices.shape
        corner = np.s_[:SHOWN_ROWS, :_SHOWN_NEIGHBOURS]
        neighbours = (
            label_records(self.indices[corner], self.labels) if self.keys is None else self.keys[corner]
        )
        query_labels = self.other_labels if self.query_keys is None else self.query_keys
        queries = label_records(np.arange(len(neighbours)), query_labels)

        rows = []
        for query, names, distances in zip(queries, neighbours, self.distances[corner], strict=True):
            cells = [
                f"{name} ({number(value, digits=3)})" for name, value in zip(names, distances, strict=True)
            ]
            rows.append([query, *cells])

        header = ["query", *(f"nearest {rank + 1}" for rank in range(len(neighbours[0])))]
        heading = f"The {k:,} nearest of {counted(self.n, 'record')}, with their {self._title} distances"
        return [Heading(heading), Grid(header, with_remainder(rows, n_queries))]

    def _tidy(self) -> Mapping[str, object]:
        queries, ranks = np.indices(self.indices.shape).reshape(2, -1)
        columns = self._match_columns(queries, self.indices.ravel(), self.distances.ravel())
        return {"query": columns["query"], "rank": ranks + 1, **columns}

    def _charts(self) -> Mapping[str, Callable[[], Spec]]:
        k = self.indices.shape[1]
        nearest = self.distances[:, 0]
        furthest = self.distances[:, -1]
        return {
            "histogram": lambda: charts.histogram(nearest, f"{self._title} distance to the nearest"),
            "curve": lambda: charts.k_distance_curve(furthest, f"Distance to neighbour {k:,}"),
        }


@dataclass(frozen=True, repr=False, eq=False)
class ClosePairs(SearchResult):
    """Every pair of a query and a row that lie within a distance of each other.

    Attributes:
        pairs: a query and a row of `data` in each row, nearest first. Within one table, the lower is first.
        within: the greatest distance that was allowed.
    """

    pairs: Integers
    within: float

    def explain(self) -> Working:
        """The working for the nearest pair. `result[query, row].explain()` gives any pair's."""
        if not len(self.pairs):
            return Working(self._blocks())
        query, row = self.pairs[0]
        return self[query, row].explain()

    def _blocks(self) -> Sequence[Block]:
        heading = Heading(
            f"{counted(len(self.pairs), 'pair')} within a {self._title} distance of {self.within:g}, "
            f"among {counted(self.n, 'record')}"
        )
        if not len(self.pairs):
            return [heading]

        shown = self.pairs[:_SHOWN_PAIRS]
        columns = self._match_columns(shown[:, 0], shown[:, 1], self.distances[:_SHOWN_PAIRS])
        rows = [
            [*map(str, names), distance, similarity]
            for *names, distance, similarity in zip(*columns.values(), strict=True)
        ]
        return [heading, Grid(list(columns), with_remainder(rows, len(self.pairs)))]

    def _tidy(self) -> Mapping[str, object]:
        return self._match_columns(self.pairs[:, 0], self.pairs[:, 1], self.distances)

    def _charts(self) -> Mapping[str, Callable[[], Spec]]:
        return {"histogram": lambda: charts.histogram(self.distances, f"{self._title} distance")}
