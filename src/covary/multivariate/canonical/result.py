"""What `canonical` returns."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from covary._display.blocks import Block, Grid, Heading, fixed, number, p_value, shortened
from covary._display.equations import equation
from covary._display.result import Result, Spec, Working
from covary._numeric.arrays import Matrix, Vector
from covary._numeric.inference import f_p
from covary.messages import counted
from covary.multivariate.components.result import signed_bars

_MOST_PAIRS = 4
_MOST_COLUMNS = 40


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Canonical(Result):
    """Weights and loadings are columns × pairs. The centred columns times the weights have variance 1."""

    left: list[str]
    right: list[str]
    n: int
    correlations: Vector
    left_weights: Matrix
    right_weights: Matrix
    left_loadings: Matrix
    """Each column's correlation with its own set's mixes."""
    right_loadings: Matrix
    _ranks: tuple[int, int]

    _derived: ClassVar[tuple[str, ...]] = ("wilks", "f", "df1", "df2", "p")

    @property
    def wilks(self) -> Vector:
        """Wilks' lambda for each correlation together with all the later ones."""
        return np.exp(self._log_wilks)

    @property
    def df1(self) -> Vector:
        return np.multiply(*self._remaining)

    @property
    def df2(self) -> Vector:
        return (self.n - 1.5 - sum(self._ranks) / 2) * self._rao_power - self.df1 / 2 + 1

    @property
    def f(self) -> Vector:
        """Rao's approximation, which is exact where a set has one or two columns."""
        return np.expm1(-self._log_wilks / self._rao_power) * self.df2 / self.df1

    @cached_property
    def p(self) -> Vector:
        """For each correlation, the test that it and all the later ones are zero."""
        return f_p(self.f, self.df1, self.df2)

    def explain(self) -> Working:
        """The working for the first pair, and how to read it."""
        terms = " × ".join(f"(1 − {r:.4f}²)" for r in self.correlations[:_MOST_PAIRS])
        terms += " × …" * (len(self.correlations) > _MOST_PAIRS)
        rows = [
            [name, side, weights[0], loadings[0]]
            for name, side, weights, loadings in zip(*self._by_column(), strict=True)
        ]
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
    def _remaining(self) -> Matrix:
        return np.array(self._ranks, np.float64)[:, None] - np.arange(len(self.correlations))

    @property
    def _rao_power(self) -> Vector:
        p, q = np.square(self._remaining)
        return np.sqrt(np.divide(p * q - 4, p + q - 5, out=np.ones_like(p), where=p + q > 5))

    def _by_column(self) -> tuple[list[str], list[str], Matrix, Matrix]:
        return (
            [*self.left, *self.right],
            ["left"] * len(self.left) + ["right"] * len(self.right),
            np.vstack([self.left_weights, self.right_weights]),
            np.vstack([self.left_loadings, self.right_loadings]),
        )

    def _pair_names(self) -> list[str]:
        return [f"pair {place}" for place in range(1, min(len(self.correlations), _MOST_PAIRS) + 1)]

    def _blocks(self) -> Sequence[Block]:
        tests = zip(self.correlations, self.wilks, self.f, self.df1, self.df2, self.p, strict=True)
        rows = [[place, fixed(r, 3), *rest, p_value(p)] for place, (r, *rest, p) in enumerate(tests, 1)]
        loadings = [
            [name, side, *(fixed(value, 3, signed=True) for value in values[:_MOST_PAIRS])]
            for name, side, _, values in zip(*self._by_column(), strict=True)
        ]
        return [
            Heading(f"Canonical correlations, on {counted(self.n, 'row')}"),
            Grid(["pair", "r", "Wilks' Λ", "F", "df1", "df2", "p"], shortened(rows)),
            Grid(["loading", "set", *self._pair_names()], shortened(loadings, _MOST_COLUMNS)),
        ]

    def _tidy(self) -> Mapping[str, Any]:
        tests = {name: getattr(self, name) for name in self._derived}
        return {"pair": np.arange(1, len(self.correlations) + 1), "r": self.correlations, **tests}

    def _charts(self) -> Mapping[str, Callable[[], Spec]]:
        panels = [
            f"{name} (r = {r:.2f})" for name, r in zip(self._pair_names(), self.correlations, strict=False)
        ]
        sides = (self.left, self.left_loadings), (self.right, self.right_loadings)
        return {
            "loadings": lambda: {
                "vconcat": [signed_bars(names, panels, values, "loading") for names, values in sides]
            }
        }
