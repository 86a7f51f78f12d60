"""What `correlate` returns. Tests and intervals are worked out when first asked for."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np

from covary._data.column import Level
from covary._display import charts
from covary._display.blocks import Block, Figure, Grid, Heading, fixed, p_value
from covary._display.result import Result, Spec, Working
from covary._numeric import inference
from covary._numeric.arrays import Array, Vector
from covary.association.correlation.exact_tests import with_exact_p
from covary.association.correlation.working import WorkedCorrelation, correlation_working
from covary.association.evidence import PairEvidence
from covary.association.pairwise import MOST_PRINTED_PAIRS, PairKey, PairResult
from covary.errors import CovaryError
from covary.messages import listed

_Z_VARIANCE = {"pearson": (1.0, 3), "spearman": (1.06, 3), "kendall": (0.437, 4)}
"""The variance of atanh(r) is factor ÷ (n − offset): Fisher's for Pearson, Fieller's for the others."""
_P_TITLES = {"none": "p", "holm": "p (Holm)", "fdr": "p (FDR)", "bonferroni": "p (Bonferroni)"}


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Correlations(PairResult):
    """The correlation of each pair of columns. `result["a", "b"]` is one pair.

    Attributes:
        columns: the names, in the order of the arrays.
        against: the one column that all were paired with, or None. With it the arrays are vectors.
        matrix: the correlations.
        n: the rows that each pair shares, or their total weight if weights are frequencies.
        p: two-sided p-values, by the t test, or for Kendall's tau by the normal approximation. Those of
            ranks are exact on up to 8 rows.
        p_adjusted: the same, allowing for all the tests.
        ci_low, ci_high: the ends of each interval, by Fisher's z.
        method: "pearson", "spearman" or "kendall".
        given: the columns that were held fixed.
        adjust: how `p_adjusted` was made.
        confidence: the coverage of the intervals.
    """

    method: str
    given: list[str]
    adjust: str
    confidence: float
    _evidence: PairEvidence
    _effective_rows: Array
    _jointly_adjusted: Vector | None = None
    """Each pair's p-value, if it was adjusted together with other groups'."""

    _derived: ClassVar[tuple[str, ...]] = ("p", "p_adjusted", "ci_low", "ci_high")

    @cached_property
    def p(self) -> Array:
        if self.method == "pearson" or self.given or self._evidence.weights.column:
            return self._approximate_p()
        exact = partial(with_exact_p, self._evidence, self.method, self.against is not None)
        return self._map_pairs(exact, self._approximate_p(), self.matrix, self.n)

    @cached_property
    def p_adjusted(self) -> Array:
        joint = self._jointly_adjusted
        if joint is not None:
            return self._map_pairs(lambda: joint)
        return self._map_pairs(lambda p: inference.adjusted(p, self.adjust), self.p)

    @cached_property
    def ci_low(self) -> Array:
        return self._map_pairs(partial(self._interval_end, -1), self.matrix, self._effective_n)

    @cached_property
    def ci_high(self) -> Array:
        return self._map_pairs(partial(self._interval_end, 1), self.matrix, self._effective_n)

    def __getitem__(self, key: PairKey) -> Correlation:
        a, b = self._names(key)
        index = self._pair_index(a, b)
        r = self.matrix[index].item()
        return Correlation(
            a,
            b,
            r=r,
            n=self.n[index].item(),
            **{name: getattr(self, name)[index].item() for name in self._derived},
            notes=self._undefined_notes() if np.isnan(r) else [],
            exactness=self.exactness,
            _parent=self,
            _library=self._library,
        )

    def explain(self) -> Working:
        """The working for the strongest pair. `result["a", "b"].explain()` gives any other."""
        strongest = self._strongest_pairs(1)
        if not strongest:
            raise CovaryError("There is no pair to explain. Correlate two columns or more.", code="no_pair")
        return self[strongest[0]].explain()

    @cached_property
    def _effective_n(self) -> Array:
        """The rows behind each test, less those that the controls use."""
        return self._effective_rows - self._evidence.pairs.df_used

    def _approximate_p(self) -> Array:
        pairs = self._evidence.pairs
        if pairs.concordance is None:
            return self._map_pairs(inference.correlation_p, self.matrix, self._effective_n - 2)
        if self._evidence.weights.are_counts:
            return self._map_pairs(inference.normal_p, pairs.concordance.z)

        # The null variance of tau, at the rows that the weights are worth.
        n = np.where(self._effective_n > 2, self._effective_n, np.nan)
        return self._map_pairs(inference.normal_p, self.matrix / np.sqrt((4 * n + 10) / (9 * n * (n - 1))))

    def _interval_end(self, sign: int, r: Vector, n: Vector) -> Vector:
        factor, offset = _Z_VARIANCE[self.method]
        se = np.sqrt(factor / np.where(n > offset, n - offset, np.nan))
        with np.errstate(divide="ignore"):
            return np.tanh(np.arctanh(r) + sign * inference.critical_value(self.confidence) * se)

    def _title(self) -> str:
        if self.given:
            return f"{self.method.title()} partial correlation given {listed(self.given)}"
        return f"{self.method.title()} correlation"

    def _pair_grid(self, pairs: Sequence[Correlation]) -> Grid:
        header = ["column", "with", "r", f"{100 * self.confidence:g}% interval", "n", _P_TITLES[self.adjust]]
        return Grid(header, [pair._row() for pair in pairs])

    def _blocks(self) -> Sequence[Block]:
        blocks: list[Block] = [Heading(f"{self._title()}, on {self._rows_text()}")]
        if self._square_fits_page() and len(self.columns) != 2:
            blocks.append(self._square_grid(lambda r: fixed(r, 3)))
        if strongest := self._strongest_pairs(MOST_PRINTED_PAIRS):
            blocks.append(self._pair_grid([self[names] for names in strongest]))
        return [*blocks, *self._cut_notice()]

    def _tidy(self) -> Mapping[str, Any]:
        derived = {name: getattr(self, name) for name in self._derived}
        return self._tidy_pairs(r=self.matrix, n=self.n, **derived)

    def _charts(self) -> Mapping[str, Callable[[], Spec]]:
        if self.against is not None:
            return {"bars": partial(charts.ranked_bars, self.columns, self.matrix, f"r with {self.against}")}
        return {"heatmap": partial(charts.heat_map, self.columns, self.matrix, "r", signed=True)}


@dataclass(frozen=True, repr=False, eq=False)
class Correlation(Result):
    """One pair's correlation.

    Attributes:
        a, b: the two columns' names.
        r: the correlation.
        n: the rows that the pair shares.
        p: the two-sided p-value.
        p_adjusted: the same, allowing for all the tests of the whole result.
        ci_low, ci_high: the ends of the interval.
    """

    a: str
    b: str
    r: float
    n: float
    p: float
    p_adjusted: float
    ci_low: float
    ci_high: float
    _parent: Correlations

    def explain(self) -> Working:
        """The formula, the intermediate values, the result, and how to read it."""
        parent = self._parent
        title = Heading(f"{parent._title()} of x = {self.a} and y = {self.b}")
        if np.isnan(self.r):
            return Working([title, "It is undefined.", *self.notes])
        pair = WorkedCorrelation(
            self.a,
            self.b,
            index=parent._pair_index(self.a, self.b),
            method=parent.method,
            given=parent.given,
            r=self.r,
            n=self.n,
            p=self.p,
        )
        return Working([title, *correlation_working(pair, parent._evidence)])

    def _row(self) -> list[object]:
        interval = Figure("" if np.isnan(self.ci_low) else f"{self.ci_low:+z.3f} to {self.ci_high:+z.3f}")
        return [self.a, self.b, fixed(self.r, 3, signed=True), interval, self.n, p_value(self.p_adjusted)]

    def _blocks(self) -> Sequence[Block]:
        return [Heading(self._parent._title()), self._parent._pair_grid([self])]

    def _tidy(self) -> Mapping[str, Any]:
        return {name: [getattr(self, name)] for name in ("a", "b", "r", "n", *Correlations._derived)}


def adjust_together(groups: Mapping[Level, Correlations], adjust: str) -> dict[Level, Correlations]:
    """The same results, with the tests of all the groups as one family."""
    p = np.array([result.p[result._pairs] for result in groups.values()])
    adjusted = inference.adjusted(p.ravel(), adjust).reshape(p.shape)
    return {
        level: replace(result, _jointly_adjusted=group_p)
        for (level, result), group_p in zip(groups.items(), adjusted, strict=True)
    }
