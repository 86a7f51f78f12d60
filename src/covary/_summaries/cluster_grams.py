"""Each cluster's own Gram matrix, for the cluster jackknife."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from covary._numeric.arrays import Array, Integers, Matrix, Vector
from covary._numeric.jit import summing_kernel


@dataclass(frozen=True, eq=False)
class ClusterGrams:
    """Of the clusters that have rows. The coordinates are those of a `Gram`."""

    clusters: Integers
    """In order."""
    triangles: Array
    """Clusters × coordinates × coordinates, with only the lower triangles filled."""

    @classmethod
    def of(
        cls, clusters: Integers, weights: Vector, values: Matrix, codes: Integers, size: int
    ) -> ClusterGrams:
        """`values` and `codes` are as for a Gram, and `size` is its number of coordinates."""
        is_present = np.bincount(clusters) > 0
        indices = (np.cumsum(is_present) - 1).take(clusters)
        triangles = np.zeros((np.count_nonzero(is_present), size, size))
        weights = np.array(weights, float)
        _add_rows(indices, weights, values, codes.astype(np.int32), np.ones(len(values) + 1), triangles)
        return cls(np.flatnonzero(is_present), triangles)

    def merge(self, other: ClusterGrams) -> ClusterGrams:
        clusters = np.union1d(self.clusters, other.clusters)
        triangles = np.zeros((len(clusters), *self.triangles.shape[1:]))
        for part in (self, other):
            triangles[np.searchsorted(clusters, part.clusters)] += part.triangles
        return ClusterGrams(clusters, triangles)

    def matrices(self, clusters: Integers, coordinates: Integers) -> Array:
        """The symmetric matrices of these clusters, over these coordinates."""
        rows = np.maximum.outer(coordinates, coordinates)
        columns = np.minimum.outer(coordinates, coordinates)
        return self.triangles[np.searchsorted(self.clusters, clusters)[:, None, None], rows, columns]


@summing_kernel
def _add_rows(
    clusters: Integers, weights: Vector, values: Matrix, codes: Integers, terms: Vector, triangles: Array
) -> None:
    """`terms` is scratch space for one row, and starts with a 1."""
    for row in range(len(clusters)):
        triangle = triangles[clusters[row]]
        weight = weights[row]
        for term in range(len(values)):
            terms[term + 1] = values[term, row]

        for first in range(len(terms)):
            weighted = weight * terms[first]
            for second in range(first + 1):
                triangle[first, second] += weighted * terms[second]
        for category in range(len(codes)):
            sums = triangle[codes[category, row]]
            for term in range(len(terms)):
                sums[term] += weight * terms[term]
            for other in range(category + 1):
                sums[codes[other, row]] += weight
