"""A preconditioner for poorly connected columns: approximate Cholesky (Kyng and Sachdeva 2016).

But for a sign, the normal equations of two columns are the Laplacian of the graph whose nodes are their
levels and whose edges are their cells. Eliminating a node would join all its neighbours. Here they are joined
by a random tree with the same expected weights, so the factor stays sparse. The node of least degree goes
first, which makes it exact on chains and trees.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from covary._numeric.arrays import Integers, Matrix, Vector
from covary._numeric.jit import allocating_kernel, inlined, kernel
from covary.regression.absorbed.levels.cells import Cells

_N_DRAWS = 65_521
"""The random numbers are used in a cycle, whose length is a prime."""
_NONE = -1


@dataclass(frozen=True, eq=False)
class LaplacianFactor:
    """Its nodes are numbered in the order that they were eliminated."""

    levels: Integers
    """Of each node, counted from the first that is searched for. An eliminated column's are negative."""
    signs: Vector
    """1 in the pair's first column, and −1 in its second."""
    inverse_pivots: Vector
    """0 for the last node of each component, which is held at 0."""
    starts: Integers
    neighbours: Integers
    shares: Vector
    """From starts[k] to starts[k + 1]: the share of the k-th pivot that each neighbour has."""

    @classmethod
    def of(cls, pair: Cells, n_eliminated: int) -> LaplacianFactor:
        """From the cells of two columns. The first `n_eliminated` levels have no sums, and are not wanted."""
        edges = pair.where(pair.weights > 0).distinct()
        n_levels = pair.n_levels
        order = np.empty(n_levels, np.int64)
        inverse_pivots = np.zeros(n_levels)
        starts = np.zeros(n_levels + 1, np.int64)
        neighbours, shares = _eliminate(
            ends=edges.codes.T.astype(np.int64, order="C").ravel(),
            weights=edges.weights.copy(),
            draws=np.random.default_rng(0).random(_N_DRAWS),
            order=order,
            inverse_pivots=inverse_pivots,
            starts=starts,
        )

        # A level that is not wanted matters only if it passes something on.
        degrees = np.diff(starts)
        is_neighbour = np.zeros(n_levels, bool)
        is_neighbour[neighbours] = True
        is_needed = is_neighbour[order] | ((order >= n_eliminated) & (degrees > 0))
        nodes = np.empty(n_levels, np.int32)
        nodes[order] = np.cumsum(is_needed) - 1
        in_needed = np.repeat(is_needed, degrees)
        return cls(
            levels=order[is_needed] - n_eliminated,
            signs=np.where(order[is_needed] < pair.spans[0].stop, 1.0, -1.0),
            inverse_pivots=inverse_pivots[is_needed],
            starts=np.append(0, degrees[is_needed].cumsum()),
            neighbours=nodes[neighbours[in_needed]],
            shares=shares[in_needed],
        )

    def add_solution(self, sums: Matrix, effects: Matrix) -> None:
        """Add about the pair's effects that would give these sums. Both are levels × lanes."""
        for lane in range(sums.shape[1]):
            if sums[:, lane].any():
                values = np.zeros(len(self.levels))
                values[self._wanted] = sums[self._wanted_levels, lane]
                values *= self.signs
                _substitute(self.inverse_pivots, self.starts, self.neighbours, self.shares, values)
                effects[self._wanted_levels, lane] += (values * self.signs)[self._wanted]

    @cached_property
    def _wanted(self) -> Integers:
        return np.flatnonzero(self.levels >= 0)

    @cached_property
    def _wanted_levels(self) -> Integers:
        return self.levels[self._wanted]


@inlined
def _enqueue(node: int, degrees: Integers, first: Integers, links: Integers) -> None:
    """The nodes of each degree form a doubly linked list. `links` has each node's previous and next."""
    degree = min(degrees[node], len(first) - 1)
    links[node, 0] = _NONE
    links[node, 1] = first[degree]
    if first[degree] != _NONE:
        links[first[degree], 0] = node
    first[degree] = node


@inlined
def _dequeue(node: int, degrees: Integers, first: Integers, links: Integers) -> None:
    if links[node, 0] == _NONE:
        first[min(degrees[node], len(first) - 1)] = links[node, 1]
    else:
        links[links[node, 0], 1] = links[node, 1]
    if links[node, 1] != _NONE:
        links[links[node, 1], 0] = links[node, 0]


@allocating_kernel
def _eliminate(
    ends: Integers, weights: Vector, draws: Vector, order: Integers, inverse_pivots: Vector, starts: Integers
) -> tuple[Integers, Vector]:
    """Edge e has the halves 2e and 2e + 1. Each points to one of its `ends`, and is listed under the other.

    A new edge takes the place of one that has gone. A weight of 0 marks the places that are left over.
    """
    n_nodes = len(order)
    last_half = np.full(n_nodes, _NONE, np.int64)
    earlier_half = np.full(len(ends), _NONE, np.int64)
    degrees = np.full(n_nodes, 0, np.int64)
    for half in range(len(ends)):
        owner = ends[half ^ 1]
        earlier_half[half] = last_half[owner]
        last_half[owner] = half
        degrees[owner] += 1

    first = np.full(n_nodes + 1, _NONE, np.int64)
    links = np.full(2 * n_nodes, _NONE, np.int64).reshape(n_nodes, 2)
    for node in range(n_nodes - 1, -1, -1):
        _enqueue(node, degrees, first, links)

    half_to = np.full(n_nodes, _NONE, np.int64)
    star = np.full(n_nodes, _NONE, np.int64)
    running = np.zeros(n_nodes)
    neighbours = np.full(len(weights), _NONE, np.int64)
    shares = np.zeros(len(weights))
    least = 0

    for turn in range(n_nodes):
        while first[least] == _NONE:
            least += 1
        node = first[least]
        order[turn] = node
        _dequeue(node, degrees, first, links)

        # The neighbours leave the queue while their degrees change, and parallel edges become one.
        degree = 0
        half = last_half[node]
        while half != _NONE:
            other = ends[half]
            if weights[half >> 1] > 0 and half_to[other] == _NONE:
                _dequeue(other, degrees, first, links)
                half_to[other] = half
                star[degree] = half
                degree += 1
            elif weights[half >> 1] > 0:
                weights[half_to[other] >> 1] += weights[half >> 1]
                weights[half >> 1] = 0
                degrees[other] -= 1
            half = earlier_half[half]

        start = starts[turn]
        starts[turn + 1] = start + degree
        if degree == 0:
            continue
        if start + degree > len(shares):
            neighbours = np.concatenate((neighbours, neighbours))
            shares = np.concatenate((shares, shares))

        halves = star[:degree]
        if degree > 2:
            halves = halves[np.argsort(weights[halves >> 1])]
        pivot = 0.0
        for index in range(degree):
            pivot += weights[halves[index] >> 1]
            running[index] = pivot
        inverse_pivots[turn] = 1 / pivot
        for index in range(degree):
            neighbours[start + index] = ends[halves[index]]
            shares[start + index] = weights[halves[index] >> 1] / pivot

        # Each neighbour but the heaviest is joined to a heavier one, drawn by weight.
        for index in range(degree - 1):
            heavier = pivot - running[index] if degree > 2 else weights[halves[1] >> 1]
            drawn = running[index] + draws[(start + index) % len(draws)] * heavier
            partner = neighbours[start + index + 1 + np.searchsorted(running[index + 1 : degree - 1], drawn)]
            half = halves[index]
            weights[half >> 1] *= heavier / pivot
            ends[half ^ 1] = partner
            earlier_half[half] = last_half[partner]
            last_half[partner] = half
            degrees[partner] += 1
        weights[halves[-1] >> 1] = 0
        degrees[ends[halves[-1]]] -= 1

        for other in neighbours[start : start + degree]:
            half_to[other] = _NONE
            _enqueue(other, degrees, first, links)
            least = min(least, degrees[other])
    return neighbours[: starts[-1]], shares[: starts[-1]]


@kernel
def _substitute(
    inverse_pivots: Vector, starts: Integers, neighbours: Integers, shares: Vector, values: Vector
) -> None:
    """Forward and then back, in place."""
    for node in range(len(values)):
        value = values[node]
        values[node] = value * inverse_pivots[node]
        for entry in range(np.uint64(starts[node]), np.uint64(starts[node + 1])):
            values[np.uint32(neighbours[entry])] += shares[entry] * value

    for node in range(len(values) - 1, -1, -1):
        value = values[node]
        for entry in range(np.uint64(starts[node]), np.uint64(starts[node + 1])):
            value += shares[entry] * values[np.uint32(neighbours[entry])]
        values[node] = value
