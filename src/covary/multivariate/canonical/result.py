"""What `canonical` returns."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np

from covary._display.blocks import Block, Grid, Heading, fixed, number, p_value, shortened
from covary._display.equations import equation
from covary._display.result import Result, Spec, Working
from covary._numeric.arrays import Matrix, Vector
from covary._numeric.inference import f_p
from covary.messages import counted
from covary.multivariate.charts import loading_bars

_MOST_PAIRS = 4
_MOST_COLUMNS = 40


class _ColumnRow(NamedTuple):
    name: str
    side: str
    weights: Vector
    loadings: Vector


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Canonical(Result):
    """Pairs of canonical variates: the weighted sums of two sets of columns that correlate most.

    Attributes:
        left: the names of one set's columns.
        right: those of the other set.
        n: the complete rows.
        correlations: each pair's correlation, largest first.
        left_weights: columns × pairs. The centred columns times the weights have variance 1.
        right_weights: the same for the right set.
        left_loadings: columns × pairs. Each column's correlation with its own set's variates.
        right_loadings: the same for the right set.
        wilks: Wilks' lambda for each correlation together with all the later ones.
        f: Rao's F for each lambda, which is exact where a set has one or two columns.
        df1: its numerator's degrees of freedom.
        df2: its denominator's degrees of freedom.
        p: for each correlation, the p-value of the test that it and all the later ones are zero.
    """

    left: list[str]
    right: list[str]
    n: int
    correlations: Vector
    left_weights: Matrix
    right_weights: Matrix
    left_loadings: Matrix
    right_loadings: Matrix
    _ranks: tuple[int, int]

    _derived: ClassVar[tuple[str, ...]] = ("wilks", "f", "df1", "df2", "p")

    @property
    def wilks(self) -> Vector:
        return np.exp(self._log_wilks)

    @property
    def df1(self) -> Vector:
        return np.multiply(*self._remaining_ranks)

    @property
    def df2(self) -> Vector:
        return (self.n - 1.5 - sum(self._ranks) / 2) * self._rao_power - self.df1 / 2 + 1

    @property
    def f(self) -> Vector:
        return np.expm1(-self._log_wilks / self._rao_power) * self.df2 / self.df1

    @cached_property
    def p(self) -> Vector:
        return f_p(self.f, self.df1, self.df2)

    def explain(self) -> Working:
        """The working for the first pair, and how to read it."""
        terms = " × ".join(f"(1 − {r:.4f}²)" for r in self.correlations[:_MOST_PAIRS])
        if len(self.correlations) > _MOST_PAIRS:
            terms += " × …"
        rows = [[row.name, row.side, row.weights[0], row.loadings[0]] for row in self._column_rows()]
        return Working(
            [
                Heading(f"The first canonical correlation, on {counted(self.n, 'row')}"),
                "u is a weighted sum of the centred left columns, and v of the right. "
                "The weights make their correlation as large as it can be.",
                Grid(["column", "set", "weight", "loading"], shortened(rows, _MOST_COLUMNS), digits=7),
                equation("r(u, v) = #", "r(u, v) = #", f"{self.correlations[0]:.15g}"),
                equation(f"Λ = Π(1 − r²) = {terms} = #", r"\Lambda = \prod (1 - r_i^2) = #", self.wilks[0]),
                f"That gives F = {number(self.f[0])} on {number(self.df1[0])} and {number(self.df2[0], 6)} "
                f"degrees of freedom, and p = {p_value(self.p[0]).text}.",
                "The weights were chosen on these rows, so r overstates the link, and more so with more "
                "columns; the test allows for that. Read each mix by its loadings. It shows no cause.",
            ]
        )

    @property
    def _log_wilks(self) -> Vector:
        with np.errstate(divide="ignore"):
            return np.log1p(-np.square(self.correlations))[::-1].cumsum()[::-1]

    @property
    def _remaining_ranks(self) -> Matrix:
        """Sets × pairs: the dimensions that each set has left once the earlier pairs are taken out."""
        return np.array(self._ranks, np.float64)[:, None] - np.arange(len(self.correlations))

    @property
    def _rao_power(self) -> Vector:
        """Rao's s = √((p²q² − 4) / (p² + q² − 5)), or 1 where that is not defined."""
        p_squared, q_squared = np.square(self._remaining_ranks)
        denominator = p_squared + q_squared - 5
        ratio = np.ones_like(denominator)
        np.divide(p_squared * q_squared - 4, denominator, out=ratio, where=denominator > 0)
        return np.sqrt(ratio)

    def _column_rows(self) -> Iterator[_ColumnRow]:
        for name, weights, loadings in zip(self.left, self.left_weights, self.left_loadings, strict=True):
            yield _ColumnRow(name, "left", weights, loadings)
        for name, weights, loadings in zip(self.right, self.right_weights, self.right_loadings, strict=True):
            yield _ColumnRow(name, "right", weights, loadings)

    def _pair_names(self) -> list[str]:
        shown = min(len(self.correlations), _MOST_PAIRS)
        return [f"pair {index + 1}" for index in range(shown)]

    def _blocks(self) -> Sequence[Block]:
        tests = zip(self.correlations, self.wilks, self.f, self.df1, self.df2, self.p, strict=True)
        test_rows = [
            [pair, fixed(r, 3), wilks, f, df1, df2, p_value(p)]
            for pair, (r, wilks, f, df1, df2, p) in enumerate(tests, 1)
        ]
        loading_rows = [
            [row.name, row.side, *(fixed(loading, 3, signed=True) for loading in row.loadings[:_MOST_PAIRS])]
            for row in self._column_rows()
        ]
        return [
            Heading(f"Canonical correlations, on {counted(self.n, 'row')}"),
            Grid(["pair", "r", "Wilks' Λ", "F", "df1", "df2", "p"], shortened(test_rows)),
            Grid(["loading", "set", *self._pair_names()], shortened(loading_rows, _MOST_COLUMNS)),
        ]

    def _tidy(self) -> Mapping[str, Any]:
        tests = {name: getattr(self, name) for name in self._derived}
        return {"pair": np.arange(1, len(self.correlations) + 1), "r": self.correlations, **tests}

    def _charts(self) -> Mapping[str, Callable[[], Spec]]:
        return {"loadings": self._loadings_chart}

    def _loadings_chart(self) -> Spec:
        pairs = zip(self._pair_names(), self.correlations, strict=False)
        panels = [f"{name} (r = {r:.2f})" for name, r in pairs]
        return {
            "vconcat": [
                loading_bars(self.left, panels, self.left_loadings),
                loading_bars(self.right, panels, self.right_loadings),
            ]
        }
