"""A preconditioner for poorly connected columns: approximate Cholesky (Kyng and Sachdeva 2016).

But for a sign, the normal equations of two columns are the Laplacian of the graph whose nodes are their
levels and whose edges are their cells. Eliminating a node would join all its neighbours. Here they are joined
by a random tree with the same expected weights, so the factor stays sparse. On a chain it is exact.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from covary._numeric.arrays import Integers, Matrix, Vector
from covary._numeric.jit import inlined, kernel
from covary.regression.absorbed.levels.cells import Cells

_N_DRAWS = 65_521
"""The random numbers are used in a cycle, whose length is a prime."""


@dataclass(frozen=True, eq=False)
class LaplacianFactor:
    signs: Vector
    """For each level: 1 in the first column, −1 in the second, and 0 in any other."""
    order: Integers
    """The levels, as they were eliminated."""
    inverse_pivots: Vector
    """0 for the last level of each component, which is held at 0."""
    starts: Integers
    neighbours: Integers
    shares: Vector
    """From starts[k] to starts[k + 1]: the share of the k-th pivot that each neighbour has."""

    @classmethod
    def of(cls, pair: Cells, n_levels: int) -> LaplacianFactor:
        """From the cells of two columns. Levels with few neighbours go first, as they cost least."""
        edges = pair.where(pair.weights > 0).distinct()
        rng = np.random.default_rng(0)
        degrees = np.bincount(edges.codes.ravel(), minlength=n_levels)
        order = np.argsort(degrees + rng.random(n_levels))[n_levels - np.count_nonzero(degrees) :]

        turns = np.empty(n_levels, np.int32)
        turns[order] = np.arange(len(order))
        ends = turns[edges.codes]
        inverse_pivots = np.zeros(len(order))
        starts = np.zeros(len(order) + 1, np.int64)
        neighbours, shares = _eliminate(
            early=ends.min(axis=0),
            late=ends.max(axis=0),
            weights=edges.weights.copy(),
            draws=rng.random(_N_DRAWS),
            inverse_pivots=inverse_pivots,
            starts=starts,
        )

        signs = np.zeros(n_levels)
        for sign, span in zip((1, -1), pair.spans, strict=True):
            signs[span.start : span.stop] = sign
        return cls(signs, order, inverse_pivots, starts, order[neighbours], shares)

    def solve(self, sums: Matrix) -> Matrix:
        """About the effects of the two columns that would give these sums. Both are levels × lanes."""
        values = sums * self.signs[:, None]
        _substitute(self.order, self.inverse_pivots, self.starts, self.neighbours, self.shares, values)
        values *= self.signs[:, None]
        return values


@inlined
def _link(edge: int, node: int, last_edge: Integers, earlier_edge: Integers) -> None:
    earlier_edge[edge] = last_edge[node]
    last_edge[node] = edge


@kernel
def _eliminate(
    early: Integers, late: Integers, weights: Vector, draws: Vector, inverse_pivots: Vector, starts: Integers
) -> tuple[Integers, Vector]:
    """Eliminate the nodes in their order. An edge is listed under its earlier end, and its slot is reused."""
    n_nodes = len(inverse_pivots)
    last_edge = np.full(n_nodes, -1, np.int64)
    earlier_edge = np.full(len(weights), -1, np.int64)
    for edge in range(len(weights)):
        _link(edge, early[edge], last_edge, earlier_edge)

    edge_to = np.full(n_nodes, -1, np.int64)
    star = np.full(n_nodes, -1, np.int64)
    running = np.zeros(n_nodes)
    neighbours = np.full(len(weights), -1, np.int64)
    shares = np.zeros(len(weights))

    for node in range(n_nodes):
        # Parallel edges become one.
        degree = 0
        edge = last_edge[node]
        while edge >= 0:
            if edge_to[late[edge]] < 0:
                edge_to[late[edge]] = edge
                star[degree] = edge
                degree += 1
            else:
                weights[edge_to[late[edge]]] += weights[edge]
            edge = earlier_edge[edge]

        start = starts[node]
        starts[node + 1] = start + degree
        if degree == 0:
            continue
        if start + degree > len(shares):
            neighbours = np.concatenate((neighbours, neighbours))
            shares = np.concatenate((shares, shares))

        edges = star[:degree][np.argsort(weights[star[:degree]])]
        pivot = 0.0
        for index in range(degree):
            pivot += weights[edges[index]]
            running[index] = pivot
        inverse_pivots[node] = 1 / pivot
        for index in range(degree):
            neighbours[start + index] = late[edges[index]]
            shares[start + index] = weights[edges[index]] / pivot
            edge_to[late[edges[index]]] = -1

        # Each neighbour but the heaviest is joined to a heavier one, drawn by weight.
        for index in range(degree - 1):
            heavier = pivot - running[index]
            drawn = running[index] + draws[(start + index) % len(draws)] * heavier
            partner = index + 1 + np.searchsorted(running[index + 1 : degree - 1], drawn)
            one = neighbours[start + index]
            other = neighbours[start + partner]

            edge = edges[index]
            late[edge] = max(one, other)
            weights[edge] *= heavier / pivot
            _link(edge, min(one, other), last_edge, earlier_edge)
    return neighbours[: starts[-1]], shares[: starts[-1]]


@kernel
def _substitute(
    order: Integers, inverse_pivots: Vector, starts: Integers, neighbours: Integers, shares: Vector, x: Matrix
) -> None:
    """Forward and then back, in place."""
    for turn in range(len(order)):
        node = np.uint64(order[turn])
        for lane in range(x.shape[1]):
            value = x[node, lane]
            x[node, lane] = value * inverse_pivots[turn]
            if value != 0:
                for entry in range(starts[turn], starts[turn + 1]):
                    x[np.uint64(neighbours[entry]), lane] += shares[entry] * value

    for turn in range(len(order) - 1, -1, -1):
        node = np.uint64(order[turn])
        for lane in range(x.shape[1]):
            value = x[node, lane]
            for entry in range(starts[turn], starts[turn + 1]):
                value += shares[entry] * x[np.uint64(neighbours[entry]), lane]
            x[node, lane] = value
