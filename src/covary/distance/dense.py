"""Records that are rows of numbers."""

from functools import partial

import numpy as np

from covary._display.blocks import Block
from covary._numeric import threads
from covary._numeric.arrays import Array, Integers, Matrix
from covary.distance.kernels import measuring
from covary.distance.kernels.lanes import LANES
from covary.distance.kernels.searching import Tree, search
from covary.distance.ruler import FittedMetric, as_panels
from covary.distance.space import Search, Space
from covary.distance.tree import alike_together, build_tree, rough_panels, workspace

_STEPS_A_PIECE = 4e9
_STRIP_BYTES = 1 << 22
QUERIES_WORTH_A_TREE = 384
_QUERIES_WORTH_A_SCREEN = 96
_FEATURES_WORTH_A_SCREEN = 8
_STEPS_AT_ONCE = 16
_NO_ROUGH = np.empty((0, 0, LANES), np.float32)


class DenseSpace(Space):
    def __init__(self, ruler: FittedMetric, block: Matrix, other: Matrix | None) -> None:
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
            tile = np.empty((LANES + 1, LANES))
            return measuring.fill(ruler.rule, ruler.terms, ruler.axes(), asked, panels, *span, tile, matrix)

        if self.work < threads.WORTH_THREADS:
            return fill_strip((0, self.rows))
        # Strips of a few megabytes keep two threads from waiting on the same fresh page.
        height = LANES * max(min(_STRIP_BYTES // (8 * LANES * self.other_rows), len(asked) // 8), 1)
        spans = threads.spans(self.rows, min(height, self.rows // 4 + 1))
        return sum(threads.in_threads(fill_strip, spans, label="Measuring"))

    def searches(self) -> list[Search]:
        rule, terms = self.ruler.rule, self.ruler.terms
        asked = self.other_rows if self.work >= threads.WORTH_THREADS else 0
        can_prune = asked >= QUERIES_WORTH_A_TREE and rule["form"] < measuring.COSINE
        sides, orders = [], []
        for block in [self.block] if self.own else [self.block, self.other]:
            points = self.ruler.coordinates(block)
            orders.append(alike_together(points, terms) if can_prune else np.arange(block.shape[1]))
            sides.append(as_panels(points, orders[-1]))
        roughs, scale = [_NO_ROUGH], 1.0
        is_squared = rule["form"] in (measuring.SQUARES, measuring.CHORD) and not rule["partial"]
        if asked >= _QUERIES_WORTH_A_SCREEN and is_squared and len(terms) >= _FEATURES_WORTH_A_SCREEN:
            roughs, scale = rough_panels(sides, terms["factor"])
        rounds_unevenly = rule["form"] == measuring.POWERS or (terms["absent"] < terms["weight"]).any()
        slack = 1 - measuring.ROUNDING if rounds_unevenly else 1.0
        tree, panels = build_tree(sides[0], orders[0], roughs[0], scale, slack), len(sides[-1])

        def piece(start: int, stop: int) -> Search:
            queries = orders[-1][start * LANES : stop * LANES]
            part = sides[-1][start:stop], roughs[-1][start:stop], queries, start if self.own else -1
            return queries, partial(_search, self.ruler, tree, part)

        # An interrupt waits for the pieces in hand, so none may be long.
        pieces = max(16, int(self.work / _STEPS_A_PIECE))
        size = min(panels // pieces + 1, 64) if self.work >= threads.WORTH_THREADS else panels
        return [piece(*span) for span in threads.spans(panels, size)]

    def distance(self, row: int, other_row: int) -> float:
        matrix = np.empty((1, 1))
        DenseSpace(self.ruler, self.block[:, [row]].copy(), self.other[:, [other_row]].copy()).fill(matrix)
        return float(matrix[0, 0])

    def working(self, row: int, other_row: int, names: tuple[str, str]) -> list[Block]:
        from covary.distance.working import column_parts

        return column_parts(self.ruler, self.block[:, row], self.other[:, other_row], names)


def _search(
    ruler: FittedMetric,
    tree: Tree,
    asked: tuple[Array, Array, Integers, int],
    within: float,
    distances: Matrix,
    rows: Integers,
) -> int:
    work = workspace(tree.panels.shape[1], ruler.axes(), rows.shape[1] if within < 0 else 0)
    return search(ruler.rule, ruler.terms, tree, *asked, within, work, distances, rows)
