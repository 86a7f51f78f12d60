"""Each cluster's weighted sum of a design's rows, held sparsely."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from covary._numeric.arrays import Integers, Matrix, Vector

_DENSE_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class ClusterSums:
    parts: tuple[tuple[Integers, Any], ...]
    """Some clusters and their sums. Each part is under half the one before, so merging is cheap."""

    @classmethod
    def of(
        cls, clusters: Integers, weights: Vector, values: Matrix, codes: Integers, size: int
    ) -> ClusterSums:
        """The coordinates are those of a Gram."""
        from scipy import sparse

        present, members = _members(clusters, weights)
        numeric = np.column_stack([members.sum(axis=1), members @ values.T])
        starts = np.arange(len(weights) + 1) * len(codes)
        dummies = sparse.csr_array(
            (np.ones(codes.size), codes.T.ravel() - numeric.shape[1], starts),
            shape=(len(weights), size - numeric.shape[1]),
        )
        return cls(((present, sparse.hstack([sparse.csr_array(numeric), members @ dummies], format="csr")),))

    def merge(self, other: ClusterSums) -> ClusterSums:
        parts = [*self.parts, *other.parts]
        while len(parts) > 1 and 2 * parts[-1][1].nnz >= parts[-2][1].nnz:
            parts[-2:] = [_added(parts[-2:])]
        return ClusterSums(tuple(parts))

    def products(self) -> tuple[int, Matrix]:
        """The number of clusters, and the cross-products of their sums."""
        present, sums = _added(self.parts)
        if sums.nnz < _DENSE_SHARE * sums.shape[0] * sums.shape[1]:
            return len(present), (sums.T @ sums).toarray()
        sums = sums.toarray()
        return len(present), sums.T @ sums


def _members(clusters: Integers, weights: Vector) -> tuple[Integers, Any]:
    """The clusters that occur, and the matrix that adds up each one's weighted rows."""
    from scipy import sparse

    present, places = np.unique(clusters, return_inverse=True)
    shape = (len(present), len(clusters))
    return present, sparse.csc_array((weights, places, np.arange(len(clusters) + 1)), shape=shape).tocsr()


def _added(parts: Any) -> tuple[Integers, Any]:
    from scipy import sparse

    if len(parts) == 1:
        return parts[0]
    clusters = np.concatenate([present for present, _ in parts])
    present, members = _members(clusters, np.ones(len(clusters)))
    return present, members @ sparse.vstack([sums for _, sums in parts], format="csr")
