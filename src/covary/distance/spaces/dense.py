"""Records that are rows of numbers."""

from functools import partial

import numpy as np

from covary._display.blocks import Block
from covary._numeric import threads
from covary._numeric.arrays import Integers, Matrix
from covary.distance.fitting.metric import FittedMetric
from covary.distance.kernels import measuring, rules
from covary.distance.kernels.boxes import BoxTree
from covary.distance.kernels.lanes import LANES
from covary.distance.kernels.panels import to_compact_panels, to_panels, with_lane_axis
from covary.distance.kernels.tree_search import NO_LEAF, QueryPanels, search_tree
from covary.distance.kernels.workspace import new_workspace
from covary.distance.spaces.space import MetricSpace, SearchTask
from covary.distance.spaces.tree import NO_COARSE_PANELS, build_tree, kd_order, to_coarse_panels

QUERIES_WORTH_A_TREE = 384
_QUERIES_WORTH_A_SCREEN = 96
_FEATURES_WORTH_A_SCREEN = 8
_DIFFERENCES_PER_STEP = 16
"""About how many differences SIMD takes in the time of one scalar step."""

_STRIP_BYTES = 1 << 22
"""Strips of the matrix this large keep two threads from waiting on the same fresh page."""
_FEWEST_PANEL_STRIPS = 8
_FEWEST_STRIPS = 4
"""A few long records are shared among threads even if that cuts a panel."""

_STEPS_PER_TASK = 4e9
"""An interrupt waits for the tasks in hand, so none may be long."""
_FEWEST_TASKS = 16
_MOST_PANELS_PER_TASK = 64


class DenseSpace(MetricSpace):
    def __init__(self, metric: FittedMetric, block: Matrix, other: Matrix | None) -> None:
        """The blocks are features × records."""
        self.metric = metric
        self.block = block
        self.other = block if other is None else other
        self.is_self_join = other is None
        self.n_records = block.shape[1]
        self.n_other = self.other.shape[1]
        self.work = block.size * self.n_other / _DIFFERENCES_PER_STEP

    def fill(self, matrix: Matrix) -> int:
        metric = self.metric
        row_panels = column_panels = to_compact_panels(metric.coordinates(self.block))
        if not self.is_self_join:
            column_panels = to_compact_panels(metric.coordinates(self.other))

        def fill_strip(span: tuple[int, int]) -> int:
            return measuring.fill_rows(
                metric.rule,
                metric.terms,
                metric.axes(),
                query_panels=with_lane_axis(row_panels),
                panels=column_panels,
                start=span[0],
                stop=span[1],
                tile=np.empty(measuring.TILE_SHAPE),
                out=matrix,
            )

        if self.work < threads.WORTH_THREADS:
            return fill_strip((0, self.n_records))
        strips = threads.spans(self.n_records, self._strip_height(len(row_panels)))
        return sum(threads.in_threads(fill_strip, strips, label="Measuring"))

    def _strip_height(self, n_panels: int) -> int:
        bytes_per_panel = 8 * LANES * self.n_other
        panels_per_strip = min(_STRIP_BYTES // bytes_per_panel, n_panels // _FEWEST_PANEL_STRIPS)
        return min(LANES * max(panels_per_strip, 1), self.n_records // _FEWEST_STRIPS + 1)

    def search_tasks(self) -> list[SearchTask]:
        metric = self.metric
        is_large = self.work >= threads.WORTH_THREADS
        can_prune = is_large and self.n_other >= QUERIES_WORTH_A_TREE and metric.rule["form"] < rules.COSINE

        # Each list has the records of `data` first and the queries last, which may be the same.
        orders = []
        panels = []
        for block in [self.block] if self.is_self_join else [self.block, self.other]:
            points = metric.coordinates(block)
            order = kd_order(points, metric.terms) if can_prune else np.arange(block.shape[1])
            orders.append(order)
            panels.append(to_panels(points, order))

        coarse = [NO_COARSE_PANELS]
        coarse_scale = 1.0
        if is_large and self._can_screen():
            coarse, coarse_scale = to_coarse_panels(panels, metric.terms["factor"])
        tree = build_tree(
            panels[0], orders[0], coarse_leaves=coarse[0], coarse_scale=coarse_scale, slack=self._slack()
        )

        tasks = []
        for start, stop in self._task_spans(len(panels[-1])):
            queries = QueryPanels(
                panels=panels[-1][start:stop],
                coarse_panels=coarse[-1][start:stop],
                indices=orders[-1][start * LANES : stop * LANES],
                first_leaf=start if self.is_self_join else NO_LEAF,
            )
            tasks.append(SearchTask(queries.indices, partial(self._search, tree, queries)))
        return tasks

    def _can_screen(self) -> bool:
        rule = self.metric.rule
        is_sum_of_squares = rule["form"] in (rules.SQUARES, rules.CHORD) and not rule["is_partial"]
        is_wide = len(self.metric.terms) >= _FEATURES_WORTH_A_SCREEN
        return is_sum_of_squares and is_wide and self.n_other >= _QUERIES_WORTH_A_SCREEN

    def _slack(self) -> float:
        """Below 1 where rounding is not monotonic, so that a box could seem further than a record in it."""
        terms = self.metric.terms
        if self.metric.rule["form"] == rules.POWERS or (terms["absent_weight"] < terms["weight"]).any():
            return 1 - rules.ROUNDING
        return 1.0

    def _task_spans(self, n_panels: int) -> list[tuple[int, int]]:
        if self.work < threads.WORTH_THREADS:
            return [(0, n_panels)]
        n_tasks = max(_FEWEST_TASKS, int(self.work / _STEPS_PER_TASK))
        return threads.spans(n_panels, min(n_panels // n_tasks + 1, _MOST_PANELS_PER_TASK))

    def _search(
        self, tree: BoxTree, queries: QueryPanels, radius: float, distances: Matrix, rows: Integers
    ) -> int:
        metric = self.metric
        k = rows.shape[1] if radius < 0 else 0
        work = new_workspace(tree.leaves.shape[1], metric.axes(), k)
        return search_tree(
            metric.rule, metric.terms, tree, queries, radius, work=work, distances=distances, rows=rows
        )

    def distance(self, row: int, other_row: int) -> float:
        record = self.block[:, row, None].copy()
        other_record = self.other[:, other_row, None].copy()
        matrix = np.empty((1, 1))
        DenseSpace(self.metric, record, other_record).fill(matrix)
        return float(matrix[0, 0])

    def working(self, row: int, other_row: int, names: tuple[str, str]) -> list[Block]:
        from covary.distance.spaces.dense_working import explain_features

        return explain_features(self.metric, self.block[:, row], self.other[:, other_row], names)
