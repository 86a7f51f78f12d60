"""What `distances` and `nearest` return."""

from __future__ import annotations

import numbers
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from covary._display.blocks import Block, Grid, Heading, number
from covary._display.result import Result, Spec, Working
from covary._numeric.arrays import Array, Integers, Matrix, Vector
from covary._numeric.memory import check_fits
from covary.distance import charts
from covary.distance.metrics import Options, similarity_formula, similarity_of, title, why_undefined
from covary.distance.space import About, Space
from covary.errors import CovaryError, counted, unknown_column

_SHOWN_ROWS = 10
_SHOWN_COLUMNS = 8


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Comparison(Result):
    metric: str
    p: float | None
    n: int
    """The records of `data`."""
    columns: list[str]
    labels: list[str] | None
    """The names of the records of `data`, when they are columns or items."""
    other_labels: list[str] | None
    _space: Space | None

    _derived = ("similarity",)

    @property
    def _title(self) -> str:
        return title(self.metric, self.p)

    def _pair(self, row: Any, other_row: Any) -> Pair:
        space = self._space
        if space is None:
            raise CovaryError(
                "A streamed table's rows are not kept. Load the rows that matter, and use distances on them."
            )
        i, j = _place(row, self.labels, space.rows), _place(other_row, self.other_labels, space.other_rows)
        if self.labels and self.other_labels:
            names = self.labels[i], self.other_labels[j]
        else:
            names = f"row {i}", f"{'row' if space.own else 'other row'} {j}"
        distance = 0.0 if space.own and i == j else space.distance(i, j)
        notes = [f"The distance is NaN: {why_undefined(self.metric)}."] if np.isnan(distance) else []
        return Pair(
            names,
            distance,
            similarity_of(distance, self.metric),
            (i, j),
            self,
            notes=notes,
            _library=self._library,
        )


def common_fields(space: Space | None, n: int, options: Options, about: About) -> dict[str, Any]:
    labels, other_labels = about.labels or (None, None)
    return {
        "metric": options.metric,
        "p": options.order if options.metric == "minkowski" else None,
        "n": n,
        "columns": about.columns,
        "labels": labels,
        "other_labels": other_labels,
        "skipped": about.skipped,
        "notes": about.notes,
        "_library": about.library,
        "_space": space,
    }


def undefined_notes(distances: Array, metric: str, repeats: int = 1) -> list[str]:
    # One row at a time would be slow, and all at once would add an eighth to the memory.
    parts = np.array_split(distances, distances.size // 2**22 + 1) if distances.size > 2**22 else [distances]
    reasons = (
        (np.isnan, "NaN", why_undefined(metric)),
        (np.isinf, "infinite", "that is past the largest float"),
    )
    return [
        f"The distance is {value} for {counted(count, 'pair')}: {reason}."
        for test, value, reason in reasons
        if (count := sum(np.count_nonzero(test(part)) for part in parts) // repeats)
    ]


def _place(record: Any, labels: list[str] | None, count: int) -> int:
    if labels is not None and isinstance(record, str):
        if record not in labels:
            raise unknown_column(record, labels, "the result")
        return labels.index(record)
    if not isinstance(record, numbers.Integral) or not -count <= int(record) < count:
        raise CovaryError(f"There is no row {record!r}. Give a position from 0 to {count - 1:,}.")
    return int(record) % count


def _two(index: Any) -> tuple[Any, Any]:
    if not isinstance(index, tuple) or len(index) != 2:
        raise CovaryError("Name two records, as in result[0, 1].")
    return index


def _named(places: Integers, labels: Sequence[Any] | Array | None) -> Any:
    return places if labels is None else np.array(labels, dtype=object)[places].tolist()


def _first_rows(rows: Iterable[Sequence[object]], total: int) -> list[Sequence[object]]:
    shown = [[str(row[0]), *row[1:]] for row in rows]
    rest = [[f"… {total - len(shown):,} more", *[None] * (len(shown[0]) - 1)]] if total > len(shown) else []
    return [*shown, *rest]


@dataclass(frozen=True, repr=False, eq=False)
class Pair(Result):
    """Two records, from `result[i, j]`."""

    names: tuple[str, str]
    distance: float
    similarity: float
    _places: tuple[int, int]
    _whole: Comparison

    def __float__(self) -> float:
        return self.distance

    def explain(self) -> Working:
        """Each column's part in the distance."""
        whole = self._whole
        assert whole._space is not None
        heading = Heading(f"{whole._title} distance between {self.names[0]} and {self.names[1]}")
        outcome = f"The distance is {number(self.distance, 6)}. The similarity is {similarity_formula(whole.metric)} = {number(self.similarity, 6)}."
        return Working(
            [heading, *whole._space.working(*self._places, self.names), *(self.notes or [outcome])]
        )

    def _blocks(self) -> Sequence[Block]:
        return [
            f"{self._whole._title} distance between {self.names[0]} and {self.names[1]}: "
            f"{number(self.distance)} (similarity {number(self.similarity)})."
        ]

    def _tidy(self) -> Mapping[str, Any]:
        return {
            "a": [self.names[0]],
            "b": [self.names[1]],
            "distance": [self.distance],
            "similarity": [self.similarity],
        }


@dataclass(frozen=True, repr=False, eq=False)
class Distances(Comparison):
    matrix: Matrix

    def __getitem__(self, index: tuple[Any, Any]) -> Pair:
        return self._pair(*_two(index))

    @property
    def _own(self) -> bool:
        return self._space is not None and self._space.own

    @cached_property
    def similarity(self) -> Matrix:
        """1 − distance for a bounded metric, and 1 ÷ (1 + distance) for the rest."""
        check_fits(2 * self.matrix.nbytes, "The similarities with the distances", "Work from .matrix.")
        return similarity_of(self.matrix, self.metric)

    @cached_property
    def condensed(self) -> Vector:
        """The distances above the diagonal, row by row, as SciPy's `linkage` takes them."""
        if not self._own:
            raise CovaryError("Only the distances within one table have a condensed form. Use .matrix.")
        return np.concatenate([row[place + 1 :] for place, row in enumerate(self.matrix)])

    def explain(self) -> Working:
        """The working for the first two records. `result[i, j].explain()` gives any pair's."""
        return self[0, int(self._own and self.n > 1)].explain()

    def _blocks(self) -> Sequence[Block]:
        height, width = self.matrix.shape
        corner = self.matrix[:_SHOWN_ROWS, :_SHOWN_COLUMNS].tolist()
        header = [str(name) for name in _named(np.arange(len(corner[0])), self.other_labels)]
        names = _named(np.arange(len(corner)), self.labels)
        rows = _first_rows(([name, *row] for name, row in zip(names, corner, strict=True)), height)
        if width > len(header):
            header, rows = [*header, f"… {width - len(header):,} more"], [[*row, None] for row in rows]
        on = f", on {counted(len(self.columns), 'column')}" if self.columns and not self.labels else ""
        return [Heading(f"{self._title} distances, {height:,} × {width:,}{on}"), Grid(["", *header], rows)]

    def _tidy(self) -> Mapping[str, Any]:
        check_fits(
            (32 if self._own else 56) * self.matrix.size, "A table of every pair", "Use .matrix, or nearest."
        )
        a, b = np.triu_indices(self.n, 1) if self._own else np.indices(self.matrix.shape).reshape(2, -1)
        distance = self.condensed if self._own else self.matrix.ravel()
        pairs = {"a": _named(a, self.labels), "b": _named(b, self.other_labels)}
        return pairs | {"distance": distance, "similarity": similarity_of(distance, self.metric)}

    def _charts(self) -> Mapping[str, Callable[[], Spec]]:
        measure = f"{self._title} distance"
        if not self._own:
            return {"histogram": lambda: charts.histogram(self.matrix.ravel(), measure)}
        return {
            "heatmap": lambda: charts.heat(self.matrix, self.labels, measure),
            "map": lambda: charts.scaling_map(self.matrix, self.labels),
            "histogram": lambda: charts.histogram(self.condensed, measure),
        }


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Found(Comparison):
    """What both kinds of search share."""

    keys: Array | None = None
    """With `key=`, that column's value for each row found."""
    query_keys: Array | None = None
    """With `key=` and no queries, its value for every row."""

    def __getitem__(self, index: tuple[Any, Any]) -> Pair:
        """A query and a row of `data`."""
        query, row = _two(index)
        return self._pair(query, row) if self._space and self._space.own else self._pair(row, query)

    def _columns(self, queries: Integers, rows: Integers, distances: Vector) -> dict[str, Any]:
        """The first of the matches, as many as are given."""
        columns = {"query": _named(queries, self.other_labels), "neighbour": _named(rows, self.labels)}
        if self.query_keys is not None:
            columns["query_key"] = self.query_keys[queries].tolist()
        if self.keys is not None:
            columns["key"] = self.keys.ravel()[: len(rows)].tolist()
        return columns | {"distance": distances, "similarity": similarity_of(distances, self.metric)}


@dataclass(frozen=True, repr=False, eq=False)
class Neighbours(Found):
    indices: Integers
    """For each query, the positions of its k nearest rows, nearest first."""
    distances: Matrix

    @cached_property
    def similarity(self) -> Matrix:
        return similarity_of(self.distances, self.metric)

    def explain(self) -> Working:
        """The working for the first query and its nearest row. `result[query, row].explain()` gives any pair's."""
        return self[0, self.indices[0, 0]].explain()

    def _blocks(self) -> Sequence[Block]:
        queries, k = self.indices.shape
        corner = np.s_[:_SHOWN_ROWS, :5]
        found = _named(self.indices[corner], self.labels) if self.keys is None else self.keys[corner]
        names = _named(
            np.arange(len(found)), self.other_labels if self.query_keys is None else self.query_keys
        )
        rows = (
            [name, *(f"{row} ({number(distance, 3)})" for row, distance in zip(near, distances, strict=True))]
            for name, near, distances in zip(names, found, self.distances[corner], strict=True)
        )
        header = ["query", *(f"nearest {rank + 1}" for rank in range(len(found[0])))]
        heading = f"The {k:,} nearest of {counted(self.n, 'record')}, with their {self._title} distances"
        return [Heading(heading), Grid(header, _first_rows(rows, queries))]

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
    distances: Vector
    within: float

    @cached_property
    def similarity(self) -> Vector:
        return similarity_of(self.distances, self.metric)

    def explain(self) -> Working:
        """The working for the nearest pair. `result[query, row].explain()` gives any pair's."""
        return (
            self[self.pairs[0, 0], self.pairs[0, 1]].explain() if len(self.pairs) else Working(self._blocks())
        )

    def _blocks(self) -> Sequence[Block]:
        heading = Heading(
            f"{counted(len(self.pairs), 'pair')} within a {self._title} distance of {self.within:g}, among {counted(self.n, 'record')}"
        )
        shown = 2 * _SHOWN_ROWS
        columns = self._columns(self.pairs[:shown, 0], self.pairs[:shown, 1], self.distances[:shown])
        rows = ([*map(str, row[:-2]), *row[-2:]] for row in zip(*columns.values(), strict=True))
        return (
            [heading, Grid(list(columns), _first_rows(rows, len(self.pairs)))]
            if len(self.pairs)
            else [heading]
        )

    def _tidy(self) -> Mapping[str, Any]:
        return self._columns(self.pairs[:, 0], self.pairs[:, 1], self.distances)

    def _charts(self) -> Mapping[str, Callable[[], Spec]]:
        return {"histogram": lambda: charts.histogram(self.distances, f"{self._title} distance")}
