"""The passes behind clustered errors: each cluster's summed scores, size and information."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from covary._data.column import Column
from covary._encode.design.rows import DesignRows
from covary._numeric.arrays import Array, Integers, Matrix, Vector
from covary._summaries.cluster_grams import ClusterGrams
from covary._summaries.cluster_sums import ClusterSums, DenseClusterSums
from covary._summaries.level_totals import LevelTotals
from covary._summaries.summary import SummaryTuple
from covary.regression.inference.equations import EstimatingEquations, n_coordinates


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
        size = n_coordinates(scored, n_levels)

        sums: list[ClusterSums | DenseClusterSums] = []
        for columns in groupings:
            keys = crossed_keys([rows.role_codes[column.name] for column in columns], columns)
            if n_levels or len(columns) > 1:
                sums.append(ClusterSums.of(keys, score, scored.values, scored.codes, size))
            else:
                sums.append(DenseClusterSums.of(keys, len(columns[0].levels), score, scored.values))

        weights = rows.weighted(np.ones((1, rows.count)))
        sizes = [
            LevelTotals.of(len(each.levels), rows.role_codes[each.name][None], weights) for each in clusters
        ]
        return SummaryTuple((*sums, *sizes))

    parts = equations.summarise(summarise, "Summing clusters").parts
    scores = [ClusterScores(sums, equations.coordinates) for sums in parts[: len(groupings)]]
    return scores, [totals.sums()[0] for totals in parts[len(groupings) :]]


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
