"""What `information` returns."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np

from covary._display import charts
from covary._display.blocks import Block, Grid, Heading, fixed, shortened
from covary._display.result import Result, Spec, Working
from covary._encode.codings import Coding
from covary._engine.source import Source
from covary._engine.weights import Weights
from covary._numeric.arrays import Array, Vector
from covary.association.contingency import pair_table
from covary.association.entropy.working import WorkedInformation, information_working
from covary.association.pairwise import MOST_PRINTED_PAIRS, PairKey, PairResult

_UNITS = {2: "bits", math.e: "nats"}


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Information(PairResult):
    """Entropies, and the mutual information of each pair of columns. `result["a", "b"]` is one pair.

    Attributes:
        columns: the names, in the order of the arrays.
        against: the one column that all were paired with, or None. With it the arrays are vectors.
        matrix: the mutual information.
        n: the rows that each pair shares.
        entropy: each column's entropy, on all its own rows.
        conditional: [i, j] is H(i given j).
        joint: the entropy of each pair together.
        normalized: the mutual information ÷ the smaller entropy.
        p: the G test of independence. It needs about five rows a cell; `associate` does not.
        base: the base of the logarithms.
        unit: its name, such as "bits".
        bins: the columns that were binned, and into how many.
    """

    entropy: Vector
    base: float
    bins: dict[str, int]
    _entropy_a: Array
    """[i, j] is the entropy of i on the rows that it shares with j."""
    _entropy_b: Array
    """[i, j] is the entropy of j on the same rows."""
    _g_test: Callable[[], Array]
    _source: Source
    _codings: dict[str, Coding]
    _weights: Weights

    _derived: ClassVar[tuple[str, ...]] = ("conditional", "joint", "normalized", "p")

    @cached_property
    def conditional(self) -> Array:
        return self._entropy_a - self.matrix

    @cached_property
    def joint(self) -> Array:
        return self._entropy_a + self._entropy_b - self.matrix

    @cached_property
    def normalized(self) -> Array:
        smaller = np.minimum(self._entropy_a, self._entropy_b)
        return self.matrix / np.where(smaller > 0, smaller, np.nan)

    @cached_property
    def p(self) -> Array:
        return self._g_test()

    @property
    def unit(self) -> str:
        return _UNITS.get(self.base, f"base-{self.base:g} digits")

    def __getitem__(self, key: PairKey) -> SharedInformation:
        a, b = self._names(key)
        index = self._pair_index(a, b)
        mi = self.matrix[index].item()
        entropy_a = self._entropy_a[index].item()
        entropy_b = self._entropy_b[index].item()
        return SharedInformation(
            a,
            b,
            mi=mi,
            nmi=self.normalized[index].item(),
            entropy_a=entropy_a,
            entropy_b=entropy_b,
            joint=self.joint[index].item(),
            a_given_b=entropy_a - mi,
            b_given_a=entropy_b - mi,
            n=self.n[index].item(),
            p=self.p[index].item(),
            _parent=self,
            _library=self._library,
        )

    def explain(self) -> Working:
        """The working for the pair that shares most. `result["a", "b"].explain()` gives any other."""
        return self[self._pair_to_explain()].explain()

    def _blocks(self) -> Sequence[Block]:
        title = f"Information in {self.unit}"
        if self._weights.are_counts:
            title += f", on {self._rows_text()}"
        entropies = [
            [self.columns[index], fixed(self.entropy[index], 3), self.bins.get(self.columns[index])]
            for index in np.argsort(-self.entropy, kind="stable")
        ]
        blocks: list[Block] = [Heading(title), Grid(["column", "entropy", "bins"], shortened(entropies))]
        if strongest := self._strongest_pairs(MOST_PRINTED_PAIRS):
            blocks.append(_pair_grid([self[names] for names in strongest]))
        return [*blocks, *self._cut_notice("These are the {shown} of {total:,} pairs that share most.")]

    def _tidy(self) -> Mapping[str, Any]:
        return self._tidy_pairs(
            mi=self.matrix,
            nmi=self.normalized,
            joint=self.joint,
            a_given_b=self.conditional,
            b_given_a=self._entropy_b - self.matrix,
            n=self.n,
            p=self.p,
        )

    def _charts(self) -> Mapping[str, Callable[[], Spec]]:
        entropy = partial(charts.ranked_bars, self.columns, self.entropy, f"entropy ({self.unit})")
        if self.against is not None:
            bars = partial(
                charts.ranked_bars, self.columns, self.matrix, f"{self.unit} shared with {self.against}"
            )
            return {"bars": bars, "entropy": entropy}
        heat_map = partial(charts.heat_map, self.columns, self.normalized, "normalised MI", signed=False)
        return {"heatmap": heat_map, "entropy": entropy}


@dataclass(frozen=True, repr=False, eq=False)
class SharedInformation(Result):
    """One pair's entropies and mutual information, on the rows that it shares.

    Attributes:
        a, b: the two columns' names.
        mi: the mutual information.
        nmi: the mutual information ÷ the smaller entropy.
        entropy_a, entropy_b: each column's entropy.
        joint: the entropy of the two together.
        a_given_b, b_given_a: the conditional entropies.
        n: the rows that the pair shares.
        p: the G test of independence.
    """

    a: str
    b: str
    mi: float
    nmi: float
    entropy_a: float
    entropy_b: float
    joint: float
    a_given_b: float
    b_given_a: float
    n: float
    p: float
    _parent: Information

    def explain(self) -> Working:
        """The bins, the counts, each sum, and how to read the result."""
        title = Heading(f"Mutual information of X = {self.a} and Y = {self.b}")
        if math.isnan(self.mi):
            return Working([title, "It is undefined: the two share no rows."])

        parent = self._parent
        pair = WorkedInformation(
            x=parent._codings[self.a],
            y=parent._codings[self.b],
            entropy_x=self.entropy_a,
            entropy_y=self.entropy_b,
            joint=self.joint,
            mi=self.mi,
            nmi=self.nmi,
            base=parent.base,
            unit=parent.unit,
        )
        counts = pair_table(parent._source, [pair.x, pair.y], parent._weights)
        return Working([title, *information_working(pair, counts)])

    def _blocks(self) -> Sequence[Block]:
        return [Heading(f"Information in {self._parent.unit}"), _pair_grid([self])]

    def _tidy(self) -> Mapping[str, Any]:
        names = ("a", "b", "mi", "nmi", "joint", "a_given_b", "b_given_a", "n", "p")
        return {name: [getattr(self, name)] for name in names}


def _pair_grid(pairs: Sequence[SharedInformation]) -> Grid:
    rows = []
    for pair in pairs:
        figures = [fixed(value, 3) for value in (pair.mi, pair.nmi, pair.a_given_b, pair.b_given_a)]
        rows.append([pair.a, pair.b, *figures, pair.n])
    return Grid(["a", "b", "MI", "NMI", "H(a given b)", "H(b given a)", "n"], rows)
