"""The passes behind clustered errors: each cluster's summed scores, size and information."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np

from covary._data.column import Column
from covary._encode.design.rows import DesignRows
from covary._numeric.arrays import Array, Integers, Matrix, Vector
from covary._summaries.cluster_grams import ClusterGrams
from covary._summaries.cluster_sums import ClusterSums, DenseClusterSums
from covary._summaries.gram import Gram
from covary._summaries.level_totals import LevelTotals
from covary._summaries.repeated_keys import RepeatedKeys
from covary._summaries.summary import SummaryTuple, Total
from covary.regression.inference.equations import EstimatingEquations, ScaledRows, n_coordinates

_FEW_CELLS = 1 << 16
_FEW_DUMMIES = 16


class Meat(NamedTuple):
    n_clusters: int
    products: Matrix
    """Of the clusters' scores."""


@dataclass(frozen=True, eq=False)
class ClusterScores:
    """Of the clusters that have rows, in the order of their keys."""

    sums: ClusterSums | DenseClusterSums
    coordinates: Integers

    @cached_property
    def _products(self) -> tuple[int, Matrix]:
        return self.sums.products()

    @property
    def count(self) -> int:
        return self._products[0]

    @property
    def meat(self) -> Matrix:
        """The cross-products of the clusters' scores."""
        return self._products[1][np.ix_(self.coordinates, self.coordinates)]

    def dense(self) -> tuple[Integers, Matrix]:
        """The keys, and the scores as clusters × parameters."""
        keys, sums = self.sums.dense()
        return keys, sums[:, self.coordinates]


def crossed_keys(codes: Sequence[Integers], columns: Sequence[Column]) -> Integers:
    """One number for each combination of the columns' levels. The first column varies slowest."""
    keys = codes[0]
    for more, column in zip(codes[1:], columns[1:], strict=True):
        keys = keys.astype(np.int64) * len(column.levels) + more
    return keys


def sum_scores(
    equations: EstimatingEquations, groupings: Sequence[Sequence[Column]]
) -> tuple[list[ClusterScores], list[Vector]]:
    """In one pass: the scores by each grouping's crossed columns, and the total weight of each cluster."""
    row_scores = equations.row_scores
    n_levels = equations.n_levels
    clusters = equations.stats.roles.clusters

    def summarise(rows: DesignRows) -> SummaryTuple:
        scored, score = row_scores.scores(rows)
        score = rows.weighted(score)
        sums = [
            _sum_by_key(_keys(rows, columns), _n_dense_keys(columns), ScaledRows(scored, score), n_levels)
            for columns in groupings
        ]
        weights = rows.weighted(np.ones((1, rows.count)))
        sizes = [
            LevelTotals.of(len(each.levels), rows.role_codes[each.name][None], weights) for each in clusters
        ]
        return SummaryTuple((*sums, *sizes))

    parts = equations.summarise(summarise, "Summing clusters").parts
    scores = [ClusterScores(sums, equations.coordinates) for sums in parts[: len(groupings)]]
    return scores, [totals.sums()[0] for totals in parts[len(groupings) :]]


def sum_cells(equations: EstimatingEquations, columns: Sequence[Column]) -> Meat:
    """The meat of the cells that the columns cross in.

    In a panel most cells are one row, whose score needs no summing. So where there could be many, a first
    pass finds those that several rows share, and only their sums are held.
    """
    row_scores = equations.row_scores
    n_levels = equations.n_levels
    shared: Integers
    if _count_keys(columns) <= _FEW_CELLS:
        shared = np.arange(_count_keys(columns))
    else:
        keys = equations.summarise(lambda rows: RepeatedKeys.of(_keys(rows, columns)), "Counting cells")
        shared = keys.repeated()
    shared = np.append(shared, _count_keys(columns))  # So that every search ends at a key.

    def summarise(rows: DesignRows) -> SummaryTuple:
        scored, score = row_scores.scores(rows)
        score = rows.weighted(score)
        keys = _keys(rows, columns)
        indices = shared.searchsorted(keys).astype(np.int32)
        is_alone = shared[indices] != keys

        squares = Gram.of(scored.values, scored.codes, n_levels, is_alone * score * score)
        sharing = np.flatnonzero(~is_alone)
        sums = _sum_by_key(
            indices[sharing], len(shared), ScaledRows(scored.take(sharing), score[sharing]), n_levels
        )
        return SummaryTuple((squares, Total(int(is_alone.sum())), sums))

    squares, n_alone, sums = equations.summarise(summarise, "Summing cells").parts
    scores = ClusterScores(sums, equations.coordinates)
    return Meat(n_alone.value + scores.count, squares.matrix(equations.coordinates) + scores.meat)


def _keys(rows: DesignRows, columns: Sequence[Column]) -> Integers:
    return crossed_keys([rows.role_codes[column.name] for column in columns], columns)


def _count_keys(columns: Sequence[Column]) -> int:
    return math.prod(len(column.levels) for column in columns)


def _n_dense_keys(columns: Sequence[Column]) -> int | None:
    return len(columns[0].levels) if len(columns) == 1 else None


def _sum_by_key(
    keys: Integers, n_keys: int | None, scores: ScaledRows, n_levels: Sequence[int]
) -> ClusterSums | DenseClusterSums:
    """`n_keys` is None if most of the possible keys may have no row."""
    rows, factor = scores
    size = n_coordinates(rows, n_levels)
    if n_keys is None or sum(n_levels) > _FEW_DUMMIES:
        return ClusterSums.of(keys, factor, rows.values, rows.codes, size)
    return DenseClusterSums.of(keys, n_keys, factor, rows.values, rows.codes, size)


def sum_information(equations: EstimatingEquations, column: Column, clusters: Integers) -> Array:
    """The information in each of these clusters, as clusters × parameters × parameters."""
    row_scores = equations.row_scores
    n_levels = equations.n_levels

    def summarise(rows: DesignRows) -> ClusterGrams:
        codes = rows.role_codes[column.name]
        grams = [
            ClusterGrams.of(
                codes, rows.weighted(weight), part.values, part.codes, n_coordinates(part, n_levels)
            )
            for part, weight in row_scores.information(rows)
        ]
        return reduce(ClusterGrams.merge, grams)

    grams = equations.summarise(summarise, "Summing clusters")
    return grams.matrices(clusters, equations.coordinates)
