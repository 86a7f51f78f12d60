"""What `nearest` returns."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from covary._display.blocks import Block, Grid, Heading, number
from covary._display.result import Spec, Working
from covary._numeric.arrays import Array, Integers, Vector
from covary.distance import charts
from covary.distance.comparison import SHOWN_ROWS, Comparison, Pair, first_rows, named, two_records
from covary.distance.metrics import similarity_of
from covary.messages import counted


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Found(Comparison):
    """What both kinds of search share."""

    distances: Array
    keys: Array | None = None
    """With `key=`, that column's value for each row found."""
    query_keys: Array | None = None
    """With `key=` and no queries, its value for every row."""

    @cached_property
    def similarity(self) -> Array:
        return similarity_of(self.distances, self.metric)

    def __getitem__(self, index: tuple[Any, Any]) -> Pair:
        """A query and a row of `data`."""
        query, row = two_records(index)
        return self._pair(query, row) if self._space and self._space.own else self._pair(row, query)

    def _columns(self, queries: Integers, rows: Integers, distances: Vector) -> dict[str, Any]:
        """The first of the matches, as many as are given."""
        columns = {"query": named(queries, self.other_labels), "neighbour": named(rows, self.labels)}
        if self.query_keys is not None:
            columns["query_key"] = self.query_keys[queries].tolist()
        if self.keys is not None:
            columns["key"] = self.keys.ravel()[: len(rows)].tolist()
        return columns | {"distance": distances, "similarity": similarity_of(distances, self.metric)}


@dataclass(frozen=True, repr=False, eq=False)
class Neighbours(Found):
    indices: Integers
    """For each query, the positions of its k nearest rows, nearest first."""

    def explain(self) -> Working:
        """The working for the first query's nearest row. `result[query, row].explain()` gives any pair's."""
        return self[0, self.indices[0, 0]].explain()

    def _blocks(self) -> Sequence[Block]:
        queries, k = self.indices.shape
        corner = np.s_[:SHOWN_ROWS, :5]
        found = named(self.indices[corner], self.labels) if self.keys is None else self.keys[corner]
        names = named(
            np.arange(len(found)), self.other_labels if self.query_keys is None else self.query_keys
        )
        rows = (
            [name, *(f"{row} ({number(distance, 3)})" for row, distance in zip(near, distances, strict=True))]
            for name, near, distances in zip(names, found, self.distances[corner], strict=True)
        )
        header = ["query", *(f"nearest {rank + 1}" for rank in range(len(found[0])))]
        heading = f"The {k:,} nearest of {counted(self.n, 'record')}, with their {self._title} distances"
        return [Heading(heading), Grid(header, first_rows(rows, queries))]

    def _tidy(self) -> Mapping[str, Any]:
        queries, ranks = np.indices(self.indices.shape).reshape(2, -1)
        columns = self._columns(queries, self.indices.ravel(), self.distances.ravel())
        return {"query": columns["query"], "rank": ranks + 1} | columns

    def _charts(self) -> Mapping[str, Callable[[], Spec]]:
        return {
            "histogram": lambda: charts.histogram(
                self.distances[:, 0], f"{self._title} distance to the nearest"
            ),
            "curve": lambda: charts.rising_curve(
                self.distances[:, -1], f"Distance to neighbour {self.indices.shape[1]:,}"
            ),
        }


@dataclass(frozen=True, repr=False, eq=False)
class ClosePairs(Found):
    pairs: Integers
    """A query and a row of `data` in each row, nearest first. Within one table, the lower row is first."""
    within: float

    def explain(self) -> Working:
        """The working for the nearest pair. `result[query, row].explain()` gives any pair's."""
        return (
            self[self.pairs[0, 0], self.pairs[0, 1]].explain() if len(self.pairs) else Working(self._blocks())
        )

    def _blocks(self) -> Sequence[Block]:
        heading = Heading(
            f"{counted(len(self.pairs), 'pair')} within a {self._title} distance of {self.within:g}, "
            f"among {counted(self.n, 'record')}"
        )
        shown = 2 * SHOWN_ROWS
        columns = self._columns(self.pairs[:shown, 0], self.pairs[:shown, 1], self.distances[:shown])
        rows = ([*map(str, row[:-2]), *row[-2:]] for row in zip(*columns.values(), strict=True))
        return (
            [heading, Grid(list(columns), first_rows(rows, len(self.pairs)))]
            if len(self.pairs)
            else [heading]
        )

    def _tidy(self) -> Mapping[str, Any]:
        return self._columns(self.pairs[:, 0], self.pairs[:, 1], self.distances)

    def _charts(self) -> Mapping[str, Callable[[], Spec]]:
        return {"histogram": lambda: charts.histogram(self.distances, f"{self._title} distance")}
