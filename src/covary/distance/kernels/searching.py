"""Exact search of a tree with LANES branches at each node, by a panel of queries at a time.

A box is measured at its nearest point by the very code that measures records, so nothing that the full
matrix would choose is ever pruned. Where boxes prune little, this is a tiled scan.
"""

from typing import Any, NamedTuple

import numpy as np

from covary._numeric.arrays import Array, Integers, Matrix
from covary._numeric.jit import inlined
from covary.distance.kernels import bare_kernel
from covary.distance.kernels.heap import NO_ROW, add_pair, precedes, replace_worst
from covary.distance.kernels.lanes import LANES, bits, load, lowest, population, spread, store, where
from covary.distance.kernels.measuring import COSINE, measure
from covary.distance.kernels.screening import screen
from covary.distance.kernels.shortlists import WORTH_ADMITTING, Shortlists, admit, hand_over, put_forward

MOST_LEVELS = 8


class Tree(NamedTuple):
    panels: Array
    """The leaves. Node i above them is the boxes `low[i]` to `high[i]`, one in each lane."""
    low: Array
    high: Array
    rows: Integers
    """For the leaves and then the nodes: each lane's row, or the lowest row in its box. NO_ROW if spare."""
    first_child: Integers
    """For each node, where its children start in `rows`. The root is last."""
    rough: Array
    """The leaves as `screen` takes them, or none."""
    scale: float
    slack: float
    """What a box's distance is multiplied by, where rounding could carry it past a record's."""


class Workspace(NamedTuple):
    tiles: Array
    """The distances to a leaf's records, and then to the boxes of the node open at each depth."""
    limits: Matrix
    """Each query's furthest neighbour so far, and a row of scores for a node's children."""
    tallies: Integers
    """Each query's furthest row, each child's own queries, and the children in order."""
    stack: Integers
    corner: Matrix
    by_query: Array
    floors: Array
    axes: Matrix
    lists: Shortlists
    """They have no places if the heaps are too long for them, or if pairs are wanted."""


@inlined
def _bound(
    rule: Any,
    terms: Array,
    tree: Tree,
    node: int,
    asked: Matrix,
    active: int,
    bounds: Matrix,
    work: Workspace,
) -> int:
    """Measure each query's distance to the node's boxes, score the boxes, and note each query's nearest.

    Returns the boxes that are within some query's limit.
    """
    low, high, corner, scores = tree.low[node], tree.high[node], work.corner, spread(0.0)
    # Beside a screened leaf a box is dear, so boxes are given up where the first queries prune few of them.
    may_give_up, tried, pruned = len(tree.rough) and tree.first_child[node] < len(tree.panels), 0, 0
    wanted = 0
    while active:
        lane = lowest(active)
        active &= active - 1
        limit = work.limits[0, lane]
        if rule.form >= COSINE or (
            may_give_up and limit < np.inf and tried >= 2 and pruned < tried * LANES // 3
        ):
            store(bounds, lane, spread(0.0))
            wanted = -1
            continue
        for feature in range(len(low)):
            x, least, most = asked[feature, lane], load(low, feature), load(high, feature)
            store(corner, feature, where(least > x, least, where(x > most, most, x)))
        if not measure(rule, terms, work.axes, asked, 1 << lane, corner, work.limits[0], bounds):
            store(bounds, lane, spread(np.inf))
            tried, pruned = tried + 1, pruned + LANES
            continue
        bound = where(load(bounds, lane) > 0.0, load(bounds, lane) * tree.slack, 0.0)
        store(bounds, lane, bound)
        scores, wanted = scores + bound, wanted | ~bits(bound > limit)
        if limit < np.inf:
            tried, pruned = tried + 1, pruned + population(bits(bound > limit))
            continue
        nearest = bounds[lane, 0]
        for child in range(1, LANES):
            nearest = min(nearest, bounds[lane, child])
        work.tallies[1, lowest(bits(bound <= nearest))] |= 1 << lane
    store(work.limits, 1, scores)
    return wanted


@inlined
def _push_children(
    tree: Tree, node: int, depth: int, active: int, wanted: int, height: int, work: Workspace
) -> int:
    """Stack the children so that each query meets its nearest box first, and then the rest by score."""
    scores, own, order, count = work.limits[1], work.tallies[1], work.tallies[2], 0
    for child in range(LANES):
        if not wanted >> child & 1 or tree.rows[len(tree.panels) + node, child] == NO_ROW:
            continue
        place = count
        while place and scores[order[place - 1]] <= scores[child]:
            order[place] = order[place - 1]
            place -= 1
        order[place] = child
        count += 1
    for turn in range(2):
        for child in order[:count]:
            entry = work.stack[height]
            entry[0], entry[1], entry[2] = tree.first_child[node] + child, depth + 1, child
            entry[3] = own[child] if turn else active & ~own[child]
            entry[4] = tree.rows[len(tree.panels) + node, child]
            height += entry[3] != 0
    for child in range(LANES):
        own[child] = 0
    return height


@inlined
def _still_wanting(entry: Integers, work: Workspace) -> int:
    """The queries of a stacked box that it could still hold a neighbour for. The root has no box."""
    wanting: int = entry[3]
    if not entry[1]:
        return wanting
    bounds, active = work.tiles[entry[1], :, entry[2]], 0
    for lane in range(LANES):
        active |= precedes(bounds[lane], entry[4], work.limits[0, lane], work.tallies[0, lane]) << lane
    return active & wanting


@bare_kernel
def search(
    rule: Any,
    terms: Array,
    tree: Tree,
    panels: Array,
    rough: Array,
    queries: Integers,
    own_leaf: int,
    within: float,
    work: Workspace,
    distances: Matrix,
    rows: Integers,
) -> int:
    """Fill the heaps of `queries`, whose records are `panels`; or list and count pairs, if `within` ≥ 0.

    `own_leaf` is the leaf at which `panels` start if they are the tree's own, and otherwise -1.
    """
    own, once = own_leaf >= 0, own_leaf >= 0 and within >= 0
    limits, worst, tile, leaves = work.limits[0], work.tallies[0], work.tiles[0], len(tree.panels)
    count: Any = np.int64(0)
    lists, is_short = work.lists, len(work.lists.rows) > 0
    for packet in range(len(panels)):
        asked, ids = panels[packet], queries[packet * LANES : (packet + 1) * LANES]
        for lane in range(LANES):
            limits[lane], worst[lane] = within if within >= 0 else np.inf, NO_ROW
            for feature in range(rough.shape[1]):
                work.by_query[lane, feature] = rough[packet, feature, lane]
        node, depth, active, height = len(tree.rows) - 1, 0, (1 << len(ids)) - 1, 0
        home, waiting = -1, 0
        if own and is_short:
            # The queries' own leaf goes first: it sets limits that prune from the root down.
            root = work.stack[0]
            root[0], root[1], root[2], root[3], root[4] = node, 0, 0, active, 0
            node = home = own_leaf + packet
            height = 1
        while True:
            if active and node >= leaves:
                wanted = _bound(rule, terms, tree, node - leaves, asked, active, work.tiles[depth + 1], work)
                height = _push_children(tree, node - leaves, depth, active, wanted, height, work)
            elif active and not (once and node < own_leaf + packet):
                if len(rough):
                    active = screen(
                        rule.form,
                        tree.scale,
                        rough[packet],
                        work.by_query,
                        work.floors,
                        active,
                        tree.rough[node],
                        work.limits,
                    )
                active = measure(rule, terms, work.axes, asked, active, tree.panels[node], limits, tile)
                while active:
                    lane = lowest(active)
                    active &= active - 1
                    query, hits = ids[lane], bits(load(tile, lane) <= limits[lane])
                    while hits:
                        distance, row = tile[lane, lowest(hits)], tree.rows[node, lowest(hits)]
                        hits &= hits - 1
                        if row == NO_ROW or (own and row == query):
                            continue
                        if within >= 0:
                            if not once or node > own_leaf + packet or row > query:
                                first, second = (row, query) if once and row < query else (query, row)
                                count = add_pair(distances, rows, count, first, second, distance)
                        elif is_short:
                            put_forward(lists, lane, distance, row)
                            waiting += 1
                        elif precedes(distance, row, limits[lane], worst[lane]):
                            replace_worst(distances[query], rows[query], distance, row)
                            limits[lane], worst[lane] = distances[query, 0], rows[query, 0]
                if waiting >= WORTH_ADMITTING:
                    admit(lists)
                    store(limits, 0, load(lists.distances, 0))
                    store(worst, 0, load(lists.rows, 0))
                    waiting = 0
            if not height:
                break
            height -= 1
            entry = work.stack[height]
            node, depth = entry[0], entry[1]
            active = 0 if node == home else _still_wanting(entry, work)
        if is_short:
            hand_over(lists, ids, distances, rows)
    return count
