"""Records that are rows of numbers."""

from functools import partial

import numpy as np

from covary._display.blocks import Block
from covary._numeric import threads
from covary._numeric.arrays import Array, Integers, Matrix
from covary.distance.kernels import measuring
from covary.distance.kernels.lanes import LANES
from covary.distance.kernels.searching import Tree, search
from covary.distance.ruler import Ruler, as_panels
from covary.distance.space import Search, Space
from covary.distance.tree import alike_together, build_tree, workspace

_STRIP_BYTES = 1 << 22
_QUERIES_WORTH_A_TREE = 96
_STEPS_AT_ONCE = 16


class DenseSpace(Space):
    def __init__(self, ruler: Ruler, block: Matrix, other: Matrix | None) -> None:
        """The blocks are features × records."""
        self.ruler, self.own = ruler, other is None
        self.block, self.other = block, block if other is None else other
        self.rows, self.other_rows = block.shape[1], self.other.shape[1]
        self.work = block.size * self.other_rows / _STEPS_AT_ONCE

    def fill(self, matrix: Matrix) -> int:
        ruler = self.ruler
        asked = as_panels(ruler.coordinates(self.block))
        panels = asked if self.own else as_panels(ruler.coordinates(self.other))

        def fill_strip(span: tuple[int, int]) -> int:
            tile, strip = np.empty((LANES + 1, LANES)), matrix[span[0] : span[1]]
            return measuring.fill(
                ruler.rule, ruler.terms, ruler.axes(), asked[span[0] // LANES :], panels, tile, strip
            )

        # Strips of a few megabytes keep two threads from waiting on the same fresh page.
        height = LANES * max(min(_STRIP_BYTES // (8 * LANES * self.other_rows), len(asked) // 8), 1)
        spans = threads.spans(self.rows, height if self.work >= threads.WORTH_THREADS else self.rows)
        return sum(threads.in_threads(fill_strip, spans, label="Measuring"))

    def searches(self) -> list[Search]:
        ruler, points = self.ruler, self.ruler.coordinates(self.block)
        can_prune = ruler.rule["form"] < measuring.COSINE and self.other_rows >= _QUERIES_WORTH_A_TREE
        can_prune &= self.work >= threads.WORTH_THREADS

        def ordered(block: Matrix) -> Integers:
            return alike_together(block, ruler.terms) if can_prune else np.arange(block.shape[1])

        rounds_unevenly = (
            ruler.rule["form"] == measuring.POWERS or (ruler.terms["absent"] < ruler.terms["weight"]).any()
        )
        queries = ordered(points)
        tree = build_tree(points, queries, 1 - measuring.ROUNDING if rounds_unevenly else 1.0)
        asked = tree.panels
        if not self.own:
            queries = ordered(points := ruler.coordinates(self.other))
            asked = as_panels(points, queries)
        size = min(max(len(asked) // 16, 1), 64) if self.work >= threads.WORTH_THREADS else len(asked)
        pieces = [
            (asked[start:stop], queries[start * LANES : stop * LANES])
            for start, stop in threads.spans(len(asked), size)
        ]
        return [(ids, partial(self._search, tree, panels, ids)) for panels, ids in pieces]

    def _search(
        self, tree: Tree, asked: Array, queries: Integers, within: float, distances: Matrix, rows: Integers
    ) -> int:
        rule, terms = self.ruler.rule, self.ruler.terms
        work = workspace(len(terms), self.ruler.axes())
        return search(rule, terms, tree, asked, queries, self.own, within, work, distances, rows)

    def distance(self, row: int, other_row: int) -> float:
        matrix = np.empty((1, 1))
        DenseSpace(self.ruler, self.block[:, [row]].copy(), self.other[:, [other_row]].copy()).fill(matrix)
        return float(matrix[0, 0])

    def working(self, row: int, other_row: int, names: tuple[str, str]) -> list[Block]:
        from covary.distance.working import column_parts

        return column_parts(self.ruler, self.block[:, row], self.other[:, other_row], names)
