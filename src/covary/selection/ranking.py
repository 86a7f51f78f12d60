"""rank: the columns that go with a target, best first."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from covary._data.column import Column, Columns, names_of
from covary._data.kinds.rules import Kinds
from covary._display import charts
from covary._display.blocks import Block, Grid, Heading, fixed, p_value
from covary._display.result import Exactness, Result, Spec
from covary._engine.choosing import Names, checked_names, choose, number_named
from covary._engine.opening import Data, open_source
from covary._engine.source import Source
from covary._engine.weights import Weights
from covary._numeric.arrays import Array, Vector
from covary._numeric.inference import adjusted
from covary.association import pairwise
from covary.association.correlation.correlate import METHODS, CorrelationOptions, correlations_of
from covary.association.entropy.information import Bins, information_of
from covary.association.strength.measure import FEWEST_ROWS, measure_strengths
from covary.errors import CovaryError, check_choice, public, unknown_column

_MEASURES = ("strength", *METHODS, "mi", "nmi")
_MOST_ROWS = 25


@public
def rank(
    data: Data,
    target: str,
    *,
    by: str = "strength",
    columns: Names | None = None,
    exclude: Names | None = None,
    bins: Bins = None,
    kinds: Kinds | None = None,
    positive: Any = None,
) -> Ranking:
    """Rank the columns by how strongly each one, alone, goes with a target.

    Args:
        target: the column to explain.
        by: "strength" (any kinds and shapes), "pearson", "spearman", "kendall", "mi" (bits) or "nmi".
        columns: the candidates. By default, all but identifiers, free text and constants.
        exclude: columns to leave out.
        bins: for "mi" and "nmi", as in `information`.
        kinds: kinds that override the inferred ones.
        positive: the level of a two-valued target that counts as 1.

    Example:
        >>> import covary as cv
        >>> cv.rank({"y": [1, 2, 3, 4], "a": [1, 3, 2, 4], "b": [8, 6, 4, 2]}, "y", by="pearson").columns
        ['b', 'a']
    """
    check_choice("by", by, _MEASURES)
    source = open_source(data, kinds).with_positive(positive, target)
    goal = target_named(source, target, numeric=by in METHODS)
    left_out = [goal.name, *checked_names(source, exclude)]
    choice = choose(
        source, columns, numeric=by in METHODS, constants=False, besides=left_out, sorts=by != "pearson"
    )
    used = choice.partners(goal, "rank against", left_out)
    scores, p, n, notes, exactness = _scores(source, used, goal, by, bins)
    return Ranking.of(
        goal.name,
        by,
        names_of(used),
        scores,
        p,
        n,
        skipped=choice.skipped,
        notes=notes,
        exactness=exactness,
        _library=source.library,
    )


def target_named(source: Source, name: str, *, numeric: bool = False) -> Column:
    """The column to explain, which must vary."""
    target = number_named(source, name) if numeric else source.named(name)
    if target.kind == "constant":
        cause = f"is always {target.levels[0]!r}" if target.levels else "has no values"
        raise CovaryError(
            f"The target {target.name!r} {cause}, so there is nothing to explain. Choose another."
        )
    return target


def _scores(
    source: Source, columns: Columns, target: Column, by: str, bins: Bins
) -> tuple[Vector, Vector, Array, list[str], Exactness]:
    if by == "strength":
        found = measure_strengths(source, columns, target)
        n = pairwise.as_counts(found.tables.n)
        notes = pairwise.missing_notes([*columns, target], found.gaps, "pairwise")
        notes += pairwise.undefined_notes(columns, target, found.strength, n, FEWEST_ROWS)
        return found.strength, found.p, n, notes, found.exactness
    if by in METHODS:
        r = correlations_of(columns, target, CorrelationOptions(by), {}, source)
        return r.matrix, r.p, r.n, r.notes, r.exactness
    shared = information_of(source, columns, target, {}, bins, "frequency", 2, Weights())
    return (
        shared.matrix if by == "mi" else shared.normalized,
        shared.p,
        shared.n,
        shared.notes,
        shared.exactness,
    )


@dataclass(frozen=True, repr=False, eq=False)
class Ranking(Result):
    """`columns` is best first, and the arrays follow it. `result["column"]` is that column's score."""

    target: str
    by: str
    columns: list[str]
    scores: Vector
    p: Vector
    p_adjusted: Vector
    n: Array
    marks: dict[str, str] = field(default_factory=dict)
    """A warning beside a column, such as 'possible leak'."""

    @classmethod
    def of(
        cls, target: str, by: str, names: list[str], scores: Vector, p: Vector, n: Array, **rest: Any
    ) -> Ranking:
        """Sort by absolute score. Scores equal up to rounding go by p, and then by name."""
        size = np.abs(scores).astype(np.float32)
        order = np.lexsort((np.array(names), p.astype(np.float32), -size))
        return cls(
            target,
            by,
            [names[k] for k in order.tolist()],
            scores[order],
            p[order],
            adjusted(p)[order],
            n[order],
            **rest,
        )

    def __getitem__(self, name: str) -> float:
        if name not in self.columns:
            raise unknown_column(name, self.columns, "this ranking")
        return float(self.scores[self.columns.index(name)])

    def _grid(self, most: int) -> Grid:
        rows = [
            [name, fixed(score, 3, signed=self.by in METHODS), n, p_value(p), self.marks.get(name)]
            for name, score, n, p in zip(
                self.columns[:most], self.scores, self.n, self.p_adjusted, strict=False
            )
        ]
        return Grid(["column", self.by, "n", "p (Holm)", ""], rows)

    def _blocks(self) -> Sequence[Block]:
        rest = [f"These are the first {_MOST_ROWS} of {len(self.columns):,}."] * (
            len(self.columns) > _MOST_ROWS
        )
        return [Heading(f"What goes with {self.target}"), self._grid(_MOST_ROWS), *rest]

    def _tidy(self) -> Mapping[str, Any]:
        return {
            "column": self.columns,
            "score": self.scores,
            "n": self.n,
            "p": self.p,
            "p_adjusted": self.p_adjusted,
        }

    def _charts(self) -> Mapping[str, Callable[[], Spec]]:
        return {
            "bars": partial(charts.ranked_bars, self.columns, self.scores, f"{self.by} with {self.target}")
        }
