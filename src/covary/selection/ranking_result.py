"""What `rank` returns."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from covary._display import charts
from covary._display.blocks import Block, Grid, Heading, fixed, p_value
from covary._display.result import Result, Spec
from covary._numeric.arrays import Integers, Vector
from covary._numeric.inference import adjusted
from covary.association.correlation.correlate import METHODS
from covary.errors import unknown_column

_MOST_ROWS = 25


@dataclass(frozen=True, repr=False, eq=False)
class Ranking(Result):
    """The columns that go with a target, best first. `result["column"]` is that column's score.

    Attributes:
        target: the column that they were ranked against.
        by: the measure, such as "strength" or "pearson".
        columns: their names, by falling absolute score, or for "added" in the order of entry. The arrays
            follow this order.
        scores: each column's score. A correlation keeps its sign.
        p: the p-value of each score. It is NaN for "added".
        p_adjusted: the same after Holm's step-down adjustment for the number of columns.
        n: the rows that each column shares with the target, or for "added" those of the model.
        marks: from a column to a warning that is printed beside it, such as "possible leak".
    """

    target: str
    by: str
    columns: list[str]
    scores: Vector
    p: Vector
    p_adjusted: Vector
    n: Integers
    marks: dict[str, str] = field(default_factory=dict)

    @classmethod
    def _sorted(
        cls, target: str, by: str, names: list[str], scores: Vector, p: Vector, n: Integers, **fields: Any
    ) -> Ranking:
        """Sort by absolute score, then by p, then by name. `fields` are those that every result has."""
        # In single precision, values that differ by rounding alone are a tie.
        sizes = np.abs(scores).astype(np.float32)
        order = np.lexsort((np.array(names), p.astype(np.float32), -sizes))
        return cls(
            target=target,
            by=by,
            columns=[names[index] for index in order.tolist()],
            scores=scores[order],
            p=p[order],
            p_adjusted=adjusted(p)[order],
            n=n[order],
            **fields,
        )

    def __getitem__(self, name: str) -> float:
        if name not in self.columns:
            raise unknown_column(name, self.columns, "this ranking")
        return float(self.scores[self.columns.index(name)])

    def _grid(self, most: int) -> Grid:
        is_signed = self.by in METHODS
        leading = zip(self.columns[:most], self.scores, self.n, self.p_adjusted, strict=False)
        rows = [
            [name, fixed(score, 3, signed=is_signed), n, p_value(p), self.marks.get(name)]
            for name, score, n, p in leading
        ]
        return Grid(["column", self.by, "n", "p (Holm)", ""], rows)

    def _additions_grid(self, most: int) -> Grid:
        leading = zip(self.columns[:most], self.scores, self.scores.cumsum(), strict=False)
        rows = [
            [name, fixed(gain, 3), fixed(total, 3), self.marks.get(name)] for name, gain, total in leading
        ]
        return Grid(["column", "added", "R² so far", ""], rows)

    def _blocks(self) -> Sequence[Block]:
        blocks: list[Block]
        if self.by == "added":
            title = f"What each column adds to those above it, for {self.target}"
            blocks = [Heading(title), self._additions_grid(_MOST_ROWS)]
        else:
            blocks = [Heading(f"What goes with {self.target}"), self._grid(_MOST_ROWS)]
        if len(self.columns) > _MOST_ROWS:
            blocks.append(f"These are the first {_MOST_ROWS} of {len(self.columns):,}.")
        return blocks

    def _tidy(self) -> Mapping[str, Any]:
        return {
            "column": self.columns,
            "score": self.scores,
            "n": self.n,
            "p": self.p,
            "p_adjusted": self.p_adjusted,
        }

    def _charts(self) -> Mapping[str, Callable[[], Spec]]:
        title = f"added to the R² of {self.target}" if self.by == "added" else f"{self.by} with {self.target}"
        return {"bars": partial(charts.ranked_bars, self.columns, self.scores, title)}
