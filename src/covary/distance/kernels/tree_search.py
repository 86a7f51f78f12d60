"""Exact branch-and-bound search of a tree of boxes, depth first, by a panel of queries at a time.

A box is measured at its nearest point by the very code that measures records, so nothing that the full
matrix would choose is ever pruned. Where boxes prune little, this is a tiled scan.
"""

from typing import Any, NamedTuple

import numpy as np

from covary._numeric.arrays import Array, Integers, Matrix
from covary._numeric.jit import inlined
from covary.distance.kernels import bare_kernel
from covary.distance.kernels.boxes import BoxTree
from covary.distance.kernels.heap import NO_ROW, add_pair, precedes, replace_top
from covary.distance.kernels.lane_access import load, store, store_vector
from covary.distance.kernels.lanes import LANES, broadcast, count_lanes, first_lane, mask_of, where
from covary.distance.kernels.measuring import measure
from covary.distance.kernels.rules import COSINE, Rule
from covary.distance.kernels.screening import screen
from covary.distance.kernels.shortlists import (
    WORTH_INSERTING,
    add_candidate,
    insert_candidates,
    move_to_heaps,
)
from covary.distance.kernels.workspace import ACTIVE, DEPTH, LANE, LOWEST_ROW, NODE, Workspace

NO_LEAF = -1

# Beside a screened leaf a box is dear, so a node's boxes are given up if its first queries prune few.
_TRIAL_QUERIES = 2
_ONE_PRUNED_IN = 3


class QueryPanels(NamedTuple):
    panels: Array
    coarse_panels: Array
    """The panels as `screen` takes them. It is empty if leaves are not screened."""
    indices: Integers
    """Which query is in each lane, panel by panel."""
    first_leaf: int
    """The leaf at which the panels start if they are the tree's own, and otherwise NO_LEAF."""


@inlined
def _bound_children(
    rule: Rule,
    terms: Array,
    tree: BoxTree,
    node: int,
    queries: Matrix,
    active: int,
    bounds: Matrix,
    work: Workspace,
) -> int:
    """Measure each query's distance to an inner node's boxes, score the boxes, and note each query's nearest.

    Returns the mask of the boxes that are within some query's limit.
    """
    low, high = tree.low[node], tree.high[node]
    nearest_points = work.nearest_points
    scores = broadcast(0.0)
    may_give_up = len(tree.coarse_leaves) and tree.first_child[node] < len(tree.leaves)
    n_tried = n_pruned = children = 0
    while active:
        lane = first_lane(active)
        active &= active - 1
        limit = work.limits[lane]
        prunes_little = n_tried >= _TRIAL_QUERIES and n_pruned < n_tried * LANES // _ONE_PRUNED_IN
        if rule.form >= COSINE or (may_give_up and limit < np.inf and prunes_little):
            store(bounds, lane, broadcast(0.0))
            children = -1  # Every bit is set.
            continue

        for feature in range(len(low)):
            value = queries[feature, lane]
            lows, highs = load(low, feature), load(high, feature)
            store(nearest_points, feature, where(lows > value, lows, where(value > highs, highs, value)))
        if not measure(rule, terms, work.axes, queries, 1 << lane, nearest_points, work.limits, bounds):
            store(bounds, lane, broadcast(np.inf))
            n_tried += 1
            n_pruned += LANES
            continue

        bound = where(load(bounds, lane) > 0.0, load(bounds, lane) * tree.slack, 0.0)
        store(bounds, lane, bound)
        scores = scores + bound
        children |= ~mask_of(bound > limit)
        if limit < np.inf:
            n_tried += 1
            n_pruned += count_lanes(mask_of(bound > limit))
            continue

        nearest = bounds[lane, 0]
        for child in range(1, LANES):
            nearest = min(nearest, bounds[lane, child])
        work.home_queries[first_lane(mask_of(bound <= nearest))] |= 1 << lane
    store_vector(work.child_scores, scores)
    return children


@inlined
def _push_children(
    tree: BoxTree, node: int, depth: int, active: int, children: int, height: int, work: Workspace
) -> int:
    """Stack the children so that each query meets its nearest box first, and then the rest by score.

    Returns the stack's new height.
    """
    scores = work.child_scores
    order = work.child_order
    count = 0
    for child in range(LANES):
        if not children >> child & 1 or tree.rows[len(tree.leaves) + node, child] == NO_ROW:
            continue
        slot = count
        while slot and scores[order[slot - 1]] <= scores[child]:
            order[slot] = order[slot - 1]
            slot -= 1
        order[slot] = child
        count += 1

    home_queries = work.home_queries
    for is_home_visit in range(2):
        for child in order[:count]:
            entry = work.stack[height]
            entry[NODE] = tree.first_child[node] + child
            entry[DEPTH] = depth + 1
            entry[LANE] = child
            entry[ACTIVE] = home_queries[child] if is_home_visit else active & ~home_queries[child]
            entry[LOWEST_ROW] = tree.rows[len(tree.leaves) + node, child]
            height += entry[ACTIVE] != 0
    for child in range(LANES):
        home_queries[child] = 0
    return height


@inlined
def _still_active(entry: Integers, work: Workspace) -> int:
    """The queries of a stacked box for which it could still hold a neighbour. The root has no box."""
    active: int = entry[ACTIVE]
    if not entry[DEPTH]:
        return active
    bounds = work.tiles[entry[DEPTH], :, entry[LANE]]
    in_range = 0
    for lane in range(LANES):
        in_range |= (
            precedes(bounds[lane], entry[LOWEST_ROW], work.limits[lane], work.worst_rows[lane]) << lane
        )
    return in_range & active


@bare_kernel
def search_tree(
    rule: Rule,
    terms: Array,
    tree: BoxTree,
    queries: QueryPanels,
    radius: float,
    work: Workspace,
    distances: Matrix,
    rows: Integers,
) -> int:
    """Fill the heaps of the queries. Given a radius, list the pairs within it instead, and count them."""
    is_self_join = queries.first_leaf >= 0
    lists_pairs_once = is_self_join and radius >= 0
    n_leaves = len(tree.leaves)
    coarse = queries.coarse_panels
    limits = work.limits
    worst_rows = work.worst_rows
    tile = work.tiles[0]
    shortlists = work.shortlists
    uses_shortlists = len(shortlists.rows) > 0

    count: Any = np.int64(0)
    for panel_index in range(len(queries.panels)):
        panel = queries.panels[panel_index]
        indices = queries.indices[panel_index * LANES : (panel_index + 1) * LANES]
        own_leaf = queries.first_leaf + panel_index
        for lane in range(LANES):
            limits[lane] = radius if radius >= 0 else np.inf
            worst_rows[lane] = NO_ROW
            for feature in range(coarse.shape[1]):
                work.coarse_by_query[lane, feature] = coarse[panel_index, feature, lane]

        node = len(tree.rows) - 1
        active = (1 << len(indices)) - 1
        depth = height = n_pending = 0
        visited_leaf = NO_LEAF
        if is_self_join and uses_shortlists:
            # The queries' own leaf goes first: it sets limits that prune from the root down.
            root = work.stack[0]
            root[NODE] = node
            root[ACTIVE] = active
            root[DEPTH] = root[LANE] = root[LOWEST_ROW] = 0
            node = visited_leaf = own_leaf
            height = 1

        while True:
            if active and node >= n_leaves:
                inner = node - n_leaves
                bounds = work.tiles[depth + 1]
                children = _bound_children(rule, terms, tree, inner, panel, active, bounds, work)
                height = _push_children(tree, inner, depth, active, children, height, work)
            elif active and not (lists_pairs_once and node < own_leaf):
                if len(coarse):
                    active = screen(
                        form=rule.form,
                        scale=tree.coarse_scale,
                        queries=coarse[panel_index],
                        by_query=work.coarse_by_query,
                        thresholds=work.thresholds,
                        active=active,
                        panel=tree.coarse_leaves[node],
                        limits=limits,
                    )
                active = measure(rule, terms, work.axes, panel, active, tree.leaves[node], limits, tile)

                while active:
                    lane = first_lane(active)
                    active &= active - 1
                    query = indices[lane]
                    hits = mask_of(load(tile, lane) <= limits[lane])
                    while hits:
                        distance = tile[lane, first_lane(hits)]
                        row = tree.rows[node, first_lane(hits)]
                        hits &= hits - 1
                        if row == NO_ROW or (is_self_join and row == query):
                            continue
                        if radius >= 0:
                            if not lists_pairs_once or row > query:
                                count = add_pair(distances, rows, count, query, row, distance)
                            elif node > own_leaf:
                                count = add_pair(distances, rows, count, row, query, distance)
                        elif uses_shortlists:
                            add_candidate(shortlists, lane, distance, row)
                            n_pending += 1
                        elif precedes(distance, row, limits[lane], worst_rows[lane]):
                            replace_top(distances[query], rows[query], distance, row)
                            limits[lane] = distances[query, 0]
                            worst_rows[lane] = rows[query, 0]

                if n_pending >= WORTH_INSERTING:
                    insert_candidates(shortlists)
                    store_vector(limits, load(shortlists.distances, 0))
                    store_vector(worst_rows, load(shortlists.rows, 0))
                    n_pending = 0

            if not height:
                break
            height -= 1
            entry = work.stack[height]
            node = entry[NODE]
            depth = entry[DEPTH]
            active = 0 if node == visited_leaf else _still_active(entry, work)

        if uses_shortlists:
            move_to_heaps(shortlists, indices, distances, rows)
    return count
