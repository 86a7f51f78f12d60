"""Each cluster's weighted sum of a design's rows, for cluster-robust errors.

The sums are sparse in two ways: a batch holds only the clusters that it meets, and a cluster has few of the
design's dummies.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from covary._numeric.arrays import Integers, Matrix, Vector
from covary._summaries.level_totals import LevelTotals
from covary._summaries.summary import halving

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_DENSE_SHARE = 0.1
"""Once this share of the sums is not 0, a dense product is the faster."""


class _Part(NamedTuple):
    clusters: Integers
    sums: csr_array
    """A row for each of the clusters."""


@dataclass(frozen=True, eq=False)
class ClusterSums:
    parts: tuple[_Part, ...]
    """They add up to the whole. Each is under half the one before, so merging is cheap."""

    @classmethod
    def of(
        cls, clusters: Integers, weights: Vector, values: Matrix, codes: Integers, size: int
    ) -> ClusterSums:
        """`values` and `codes` are as for a Gram, and `size` is its number of coordinates."""
        from scipy import sparse

        present, membership = _membership(clusters, weights)
        numeric_sums = np.column_stack([membership.sum(axis=1), membership @ values.T])

        n_numeric = numeric_sums.shape[1]
        row_starts = np.arange(len(weights) + 1) * len(codes)
        dummies = sparse.csr_array(
            (np.ones(codes.size), codes.T.ravel() - n_numeric, row_starts),
            shape=(len(weights), size - n_numeric),
        )
        sums = sparse.hstack([sparse.csr_array(numeric_sums), membership @ dummies], format="csr")
        return cls((_Part(present, sums),))

    def merge(self, other: ClusterSums) -> ClusterSums:
        return ClusterSums(halving(self.parts + other.parts, lambda part: part.sums.nnz, _add_parts))

    def dense(self) -> tuple[Integers, Matrix]:
        """The clusters in order, and their sums as clusters × coordinates."""
        clusters, sums = _add_parts(self.parts)
        return clusters, sums.toarray()

    def products(self) -> tuple[int, Matrix]:
        """The number of clusters, and the cross-products of their sums: the meat of the sandwich."""
        clusters, sums = _add_parts(self.parts)
        if sums.nnz < _DENSE_SHARE * sums.shape[0] * sums.shape[1]:
            return len(clusters), (sums.T @ sums).toarray()
        dense = sums.toarray()
        return len(clusters), dense.T @ dense


@dataclass(frozen=True, eq=False)
class DenseClusterSums:
    """The same for a design with few dummies, whose clusters are numbered from 0. It needs no sorting."""

    totals: LevelTotals
    """Of the rows, and then of the coordinates."""

    @classmethod
    def of(
        cls, clusters: Integers, n_clusters: int, weights: Vector, values: Matrix, codes: Integers, size: int
    ) -> DenseClusterSums:
        addends = np.empty((1 + size, len(weights)))
        addends[0] = 1
        addends[1] = weights
        first_dummy = 2 + len(values)
        np.multiply(values, weights, out=addends[2:first_dummy])
        addends[first_dummy:] = 0
        np.put_along_axis(addends[1:], codes, weights, axis=0)
        return cls(LevelTotals.of(n_clusters, clusters[None], addends))

    def merge(self, other: DenseClusterSums) -> DenseClusterSums:
        return DenseClusterSums(self.totals.merge(other.totals))

    def dense(self) -> tuple[Integers, Matrix]:
        sums = self.totals.sums()
        clusters = np.flatnonzero(sums[0])
        return clusters, sums[1:, clusters].T

    def products(self) -> tuple[int, Matrix]:
        sums = self.totals.sums()
        return int(np.count_nonzero(sums[0])), sums[1:] @ sums[1:].T


def _membership(clusters: Integers, weights: Vector) -> tuple[Integers, csr_array]:
    """The clusters that occur, and the matrix that adds up each one's weighted rows."""
    from scipy import sparse

    present, indices = np.unique(clusters, return_inverse=True)
    column_starts = np.arange(len(clusters) + 1)
    membership = sparse.csc_array((weights, indices, column_starts), shape=(len(present), len(clusters)))
    return present, membership.tocsr()


def _add_parts(parts: Sequence[_Part]) -> _Part:
    from scipy import sparse

    if len(parts) == 1:
        return parts[0]
    clusters = np.concatenate([part.clusters for part in parts])
    present, membership = _membership(clusters, np.ones(len(clusters)))
    return _Part(present, membership @ sparse.vstack([part.sums for part in parts], format="csr"))
