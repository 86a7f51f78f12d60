"""What `information` returns, and the working of one pair."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np

from covary._display import charts
from covary._display.blocks import Block, Formula, Grid, Heading, fixed, number, percent, shortened
from covary._display.equations import typeset
from covary._display.result import Result, Spec, Working
from covary._encode.codings import Coding
from covary._engine.source import Source
from covary._engine.weights import Weights
from covary._numeric.arrays import Array, Matrix, Vector
from covary._summaries.counts import PairCounts
from covary.association.contingency import pair_table
from covary.association.pairwise import PairResult
from covary.association.table_statistics import TableStatistics
from covary.errors import CovaryError

_MOST_ROWS = 20
_WIDEST_TABLE = 12


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Information(PairResult):
    """`.matrix` is the mutual information, and `.entropy` each column's on all its own rows."""

    entropy: Vector
    base: float
    bins: dict[str, int]
    """The columns that were binned, and into how many."""
    _own: Array
    _other: Array
    _test: Callable[[], Array]
    _source: Source
    _codings: dict[str, Coding]
    _weights: Weights

    _derived: ClassVar[tuple[str, ...]] = ("conditional", "joint", "normalized", "p")

    @cached_property
    def conditional(self) -> Array:
        """[i, j] is H(i given j)."""
        return self._own - self.matrix

    @cached_property
    def joint(self) -> Array:
        return self._own + self._other - self.matrix

    @cached_property
    def normalized(self) -> Array:
        """The mutual information ÷ the smaller entropy."""
        smaller = np.minimum(self._own, self._other)
        return self.matrix / np.where(smaller > 0, smaller, np.nan)

    @cached_property
    def p(self) -> Array:
        """The G test of independence. It needs about five rows a cell; `associate` does not."""
        return self._test()

    @property
    def unit(self) -> str:
        return {2: "bits", math.e: "nats"}.get(self.base, f"base-{self.base:g} digits")

    def __getitem__(self, key: Any) -> SharedInformation:
        a, b, place = self._place(key)
        arrays = (self.matrix, self.normalized, self._own, self._other, self.joint, self.n, self.p)
        mi, nmi, own, other, joint, n, p = (array[place].item() for array in arrays)
        return SharedInformation(
            a, b, mi, nmi, own, other, joint, own - mi, other - mi, n, p, self, _library=self._library
        )

    def explain(self) -> Working:
        """The working for the pair that shares most. `result["a", "b"].explain()` gives any other."""
        return self[(self._strongest_pairs(1) or [(self.columns[0],) * 2])[0]].explain()

    def _blocks(self) -> Sequence[Block]:
        order = np.argsort(-self.entropy, kind="stable")
        entropies = [
            [self.columns[k], fixed(self.entropy[k], 3), self.bins.get(self.columns[k])] for k in order
        ]
        rows = f", on {self._rows_used()}" if self._weights.are_counts else ""
        blocks: list[Block] = [
            Heading(f"Information in {self.unit}{rows}"),
            Grid(["column", "entropy", "bins"], shortened(entropies)),
        ]
        if strongest := [self[pair] for pair in self._strongest_pairs(_MOST_ROWS)]:
            blocks.append(_pair_grid(strongest))
        if (pairs := self.matrix[self._pairs].size) > _MOST_ROWS:
            blocks.append(f"These are the {_MOST_ROWS} of {pairs:,} pairs that share most.")
        return blocks

    def _tidy(self) -> Mapping[str, Any]:
        return self._tidy_pairs(
            mi=self.matrix,
            nmi=self.normalized,
            joint=self.joint,
            a_given_b=self.conditional,
            b_given_a=self._other - self.matrix,
            n=self.n,
            p=self.p,
        )

    def _charts(self) -> Mapping[str, Callable[[], Spec]]:
        entropy = partial(charts.ranked_bars, self.columns, self.entropy, f"entropy ({self.unit})")
        if self.against is not None:
            shared = f"{self.unit} shared with {self.against}"
            return {
                "bars": partial(charts.ranked_bars, self.columns, self.matrix, shared),
                "entropy": entropy,
            }
        heat = partial(charts.heat_map, self.columns, self.normalized, "normalised MI", signed=False)
        return {"heatmap": heat, "entropy": entropy}


@dataclass(frozen=True, repr=False, eq=False)
class SharedInformation(Result):
    """One pair's entropies and mutual information, on the rows that it shares."""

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
    _all: Information

    def _blocks(self) -> Sequence[Block]:
        return [Heading(f"Information in {self._all.unit}"), _pair_grid([self])]

    def _tidy(self) -> Mapping[str, Any]:
        names = ("a", "b", "mi", "nmi", "joint", "a_given_b", "b_given_a", "n", "p")
        return {name: [getattr(self, name)] for name in names}

    def explain(self) -> Working:
        """The bins, the counts, each sum, and how to read the result."""
        result, title = self._all, Heading(f"Mutual information of X = {self.a} and Y = {self.b}")
        if math.isnan(self.mi):
            return Working([title, "It is undefined: the two share no rows."])
        codings = [result._codings[self.a], result._codings[self.b]]
        counts = pair_table(result._source, codings, result._weights)
        recounted = TableStatistics.of(counts, with_chance=False).information[0] / math.log(result.base)
        if not math.isclose(recounted, self.mi, abs_tol=1e-9):
            raise CovaryError("The table has changed since it was measured. Call information again.")
        places, cells = _filled_cells(counts)
        labels = [coding.labels() for coding in codings]
        steps: list[Block] = [title, Formula("H = −Σ p · log p", r"H = -\sum p \log p")]
        steps.append(f"Logarithms are to base {result.base:g}, so the results are in {result.unit}.")
        for symbol, name, entropy, side in (
            ("X", self.a, self.entropy_a, 0),
            ("Y", self.b, self.entropy_b, 1),
        ):
            totals = np.bincount(places[side], cells, len(labels[side])).astype(np.float64)
            steps += _entropy_steps(symbol, name, labels[side], totals, result.base, entropy)
        if max(map(len, labels)) <= _WIDEST_TABLE:
            table = [
                [label, *row] for label, row in zip(labels[0], counts.table()[1:, 1:].tolist(), strict=True)
            ]
            steps += [Heading("The two together"), Grid([f"{self.a} \\ {self.b}", *labels[1]], table)]
        both = [f"{labels[0][i]} and {labels[1][j]}" for i, j in places.T.tolist()]
        steps += _entropy_steps("X, Y", "cell", both, cells, result.base, self.joint)
        return Working([*steps, *self._conclusion()])

    def _conclusion(self) -> list[Block]:
        x, y, both = (f"{entropy:.3f}" for entropy in (self.entropy_a, self.entropy_b, self.joint))
        smaller = f"{min(self.entropy_a, self.entropy_b):.3f}"
        lines = [
            ("H(X given Y) = H(X, Y) − H(Y)", f"{both} − {y} = {self.a_given_b:.3f}"),
            ("H(Y given X) = H(X, Y) − H(X)", f"{both} − {x} = {self.b_given_a:.3f}"),
            ("MI = H(X) − H(X given Y)", f"{x} − {self.a_given_b:.3f} = {self.mi:.15g}"),
            ("NMI = MI ÷ min(H(X), H(Y))", f"{self.mi:.3f} ÷ {smaller} = {self.nmi:.15g}"),
        ]
        formulas = [
            Formula(text, typeset(text).replace(" given ", r" \mid ").replace("min", r"\min"))
            for text in map(" = ".join, lines)
        ]
        if not self.entropy_a:
            return [*formulas, f"{self.a} is constant, so it has no information to share."]
        return [
            *formulas,
            f"Knowing {self.b} removes {percent(self.mi / self.entropy_a).text} of the "
            f"uncertainty about {self.a}. "
            "This shows neither a direction nor a cause, and with few rows to a cell chance alone raises it.",
        ]


def _filled_cells(counts: PairCounts) -> tuple[Matrix, Vector]:
    """The two codes and the count of each cell that has rows and no gap."""
    places = np.array(np.divmod(counts.cells, counts.shapes[0, 1])) - 1
    kept = (places >= 0).all(axis=0) & (counts.counts > 0)
    return places[:, kept], counts.counts[kept]


def _entropy_steps(
    symbol: str, name: str, labels: Sequence[str], counts: Vector, base: float, entropy: float
) -> list[Block]:
    shares = counts / counts.sum()
    rows: list[list[Any]] = [
        [label, count, share, -share * math.log(share, base)]
        for label, count, share in zip(labels, counts.tolist(), shares.tolist(), strict=True)
        if count
    ]
    terms = " + ".join(f"{abs(row[3]):.3f}" for row in rows[:8]) + " + ..." * (len(rows) > 8)
    total = f"H({symbol}) = {terms} = {number(entropy)}"
    return [Grid([name, "count", "p", "−p · log p"], shortened(rows)), Formula(total, typeset(total))]


def _pair_grid(pairs: Sequence[SharedInformation]) -> Grid:
    rows = [
        [
            pair.a,
            pair.b,
            *(fixed(value, 3) for value in (pair.mi, pair.nmi, pair.a_given_b, pair.b_given_a)),
            pair.n,
        ]
        for pair in pairs
    ]
    return Grid(["a", "b", "MI", "NMI", "H(a given b)", "H(b given a)", "n"], rows)
