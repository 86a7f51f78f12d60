"""Build what a search prunes with: the k-d order, the tree of boxes, and the panels in single precision."""

import numpy as np

from covary._numeric import threads
from covary._numeric.arrays import Array, Integers, Matrix, Vector
from covary.distance.kernels.boxes import BoxTree, fill_boxes
from covary.distance.kernels.heap import NO_ROW
from covary.distance.kernels.kd_order import split_spans
from covary.distance.kernels.lanes import LANES
from covary.distance.kernels.panels import aligned_empty, count_panels
from covary.distance.kernels.screening import fill_coarse_panels

NO_COARSE_PANELS = np.empty((0, 0, LANES), np.float32)

_MOST_SUBTREES = 4
_SMALLEST_SUBTREE = 4096
"""A subtree of fewer records is not worth a thread."""
_RECORDS_FOR_CENTRE = 64


def kd_order(block: Matrix, terms: Array) -> Integers:
    """The records in the order of a k-d tree's leaves, in which neighbours tend to share a panel."""
    n_records = block.shape[1]
    order, edges = _group_by_missing_pattern(block)
    keys = np.empty(n_records)

    # The top of the tree is split here, and then each subtree on a thread.
    subtree_size = max(1 << (n_records // _MOST_SUBTREES).bit_length(), _SMALLEST_SUBTREE)
    split_spans(block, terms, edges, leaf_size=subtree_size, order=order, keys=keys)

    def split_subtree(span: tuple[int, int]) -> None:
        split_spans(block, terms, np.unique(edges.clip(*span)), leaf_size=LANES, order=order, keys=keys)

    threads.in_threads(split_subtree, threads.spans(n_records, subtree_size))
    return order


def _group_by_missing_pattern(block: Matrix) -> tuple[Integers, Integers]:
    """An order of the records, and the edges of the groups in it. One missing value would unbound a box."""
    n_records = block.shape[1]
    incomplete = np.flatnonzero(np.isnan(block.min(axis=1)))
    if not len(incomplete):
        return np.arange(n_records), np.array([0, n_records])

    patterns = np.packbits([np.isnan(block[feature]) for feature in incomplete], axis=0)
    order = np.lexsort(patterns)
    changes = np.flatnonzero(np.diff(patterns[:, order]).any(axis=0)) + 1
    return order, np.concatenate([[0], changes, [n_records]])


def to_coarse_panels(tables: list[Array], weights: Vector) -> tuple[list[Array], float]:
    """Each table's panels as `screen` takes them, and the scale that brings every value within 1."""
    first = tables[0]
    sample = first[:: len(first) // _RECORDS_FOR_CENTRE + 1, :, 0]
    centre = np.median(np.nan_to_num(sample), axis=0)
    root_weights = np.sqrt(weights)

    extremes = [extreme.reduce(panels, axis=0) for panels in tables for extreme in (np.fmin, np.fmax)]
    deviations = np.abs(extremes - centre[:, None]) * root_weights[:, None]
    scale = 1 / (np.fmax.reduce(deviations, axis=None, initial=0) or 1.0)

    coarse_tables = [aligned_empty((len(panels), len(weights) + 1, LANES), np.float32) for panels in tables]
    for panels, coarse in zip(tables, coarse_tables, strict=True):
        fill_coarse_panels(panels, centre, root_weights * scale, coarse)
    return coarse_tables, scale


def build_tree(
    leaves: Array, order: Integers, *, coarse_leaves: Array, coarse_scale: float, slack: float
) -> BoxTree:
    """Enclose the leaves in boxes, level by level up to one root. `order` is the row in each lane."""
    n_leaves = len(leaves)
    level_sizes = [count_panels(n_leaves)]
    while level_sizes[-1] > 1:
        level_sizes.append(count_panels(level_sizes[-1]))
    n_inner = sum(level_sizes)

    low, high = aligned_empty((2, n_inner, *leaves.shape[1:]))
    first_child = np.empty(n_inner, np.int64)
    rows = np.full((n_leaves + n_inner, LANES), NO_ROW)
    rows.reshape(-1)[: len(order)] = order

    child_low = child_high = leaves
    child_start = start = 0
    for size in level_sizes:
        level = slice(start, start + size)
        fill_boxes(
            child_low,
            child_high,
            rows[child_start:],
            parent_low=low[level],
            parent_high=high[level],
            parent_rows=rows[n_leaves + start :],
        )
        first_child[level] = np.arange(child_start, child_start + LANES * size, LANES)
        child_low, child_high = low[level], high[level]
        child_start = n_leaves + start
        start += size

    return BoxTree(
        leaves=leaves,
        low=low,
        high=high,
        rows=rows,
        first_child=first_child,
        coarse_leaves=coarse_leaves,
        coarse_scale=coarse_scale,
        slack=slack,
    )
