"""What `correlate` returns. Tests and intervals are worked out when first asked for."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np

from covary._display import charts
from covary._display.blocks import Block, Figure, Grid, Heading, fixed, p_value
from covary._display.result import Result, Spec, Working
from covary._numeric import inference
from covary._numeric.arrays import Array, Vector
from covary.association.correlation.working import correlation_working
from covary.association.evidence import PairEvidence
from covary.association.pairwise import WIDEST_SQUARE, PairResult
from covary.errors import CovaryError
from covary.messages import listed

# The variance of atanh(r) is factor ÷ (n − lost): Fisher's for Pearson, Fieller's for the others.
_Z_VARIANCE = {"pearson": (1.0, 3), "spearman": (1.06, 3), "kendall": (0.437, 4)}
_MOST_PAIRS = 20


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Correlations(PairResult):
    """`.matrix`, `.n`, `.p`, `.p_adjusted`, `.ci_low` and `.ci_high`; `result["a", "b"]` is one pair."""

    method: str
    given: list[str]
    adjust: str
    confidence: float
    _evidence: PairEvidence
    _adjusted: Vector | None = None

    _derived: ClassVar[tuple[str, ...]] = ("p", "p_adjusted", "ci_low", "ci_high")

    @cached_property
    def _free_rows(self) -> Array:
        """The rows behind each test. Probabilities give none."""
        return self.n - self._evidence.found.df_used if self._evidence.weights.are_counts else np.zeros(1)

    @cached_property
    def p(self) -> Array:
        if self.method == "kendall" and self._evidence.weights.are_counts:
            return self._over_pairs(inference.normal_p, self._evidence.found.working.z)
        return self._over_pairs(inference.correlation_p, self.matrix, self._free_rows - 2)

    @cached_property
    def p_adjusted(self) -> Array:
        known = self._adjusted
        return self._over_pairs(
            lambda p: inference.adjusted(p, self.adjust) if known is None else known, self.p
        )

    @cached_property
    def ci_low(self) -> Array:
        return self._over_pairs(partial(self._limit, -1), self.matrix, self._free_rows)

    @cached_property
    def ci_high(self) -> Array:
        return self._over_pairs(partial(self._limit, 1), self.matrix, self._free_rows)

    def _limit(self, side: int, r: Vector, rows: Vector) -> Vector:
        factor, lost = _Z_VARIANCE[self.method]
        error = np.sqrt(factor / np.where(rows > lost, rows - lost, np.nan))
        with np.errstate(divide="ignore"):
            return np.tanh(np.arctanh(r) + side * inference.critical_value(self.confidence) * error)

    def __getitem__(self, key: Any) -> Correlation:
        a, b, place = self._place(key)
        arrays = (self.matrix, self.n, self.p, self.p_adjusted, self.ci_low, self.ci_high)
        r, n, p, p_adjusted, low, high = (array[place].item() for array in arrays)
        notes = [note for note in self.notes if note.startswith("NaN")] if np.isnan(r) else []
        return Correlation(
            a,
            b,
            r,
            n,
            p,
            p_adjusted,
            low,
            high,
            self,
            notes=notes,
            exactness=self.exactness,
            _library=self._library,
        )

    def explain(self) -> Working:
        """The working for the strongest pair. `result["a", "b"].explain()` gives any other."""
        if not (strongest := self._strongest_pairs(1)):
            raise CovaryError("There is no pair to explain. Correlate two columns or more.")
        return self[strongest[0]].explain()

    def _name(self) -> str:
        held = f" given {listed(self.given)}" if self.given else ""
        return f"{self.method.title()} {'partial ' * bool(held)}correlation{held}"

    def _pair_grid(self, pairs: Sequence[Correlation]) -> Grid:
        adjusted = (
            "p" if self.adjust == "none" else f"p ({'FDR' if self.adjust == 'fdr' else self.adjust.title()})"
        )
        rows = [
            [pair.a, pair.b, fixed(pair.r, 3, signed=True), _interval(pair), pair.n, p_value(pair.p_adjusted)]
            for pair in pairs
        ]
        return Grid(["column", "with", "r", f"{100 * self.confidence:g}% interval", "n", adjusted], rows)

    def _blocks(self) -> Sequence[Block]:
        rows = f", on {self._rows_used()}" if self._evidence.weights.are_counts else ""
        blocks: list[Block] = [Heading(self._name() + rows)]
        if self.against is None and len(self.columns) <= WIDEST_SQUARE and len(self.columns) != 2:
            blocks.append(self._square(lambda r: fixed(r, 3)))
        if strongest := [self[pair] for pair in self._strongest_pairs(_MOST_PAIRS)]:
            blocks.append(self._pair_grid(strongest))
        if (pairs := self.matrix[self._pairs].size) > _MOST_PAIRS:
            blocks.append(f"These are the {_MOST_PAIRS} strongest of {pairs:,} pairs.")
        return blocks

    def _tidy(self) -> Mapping[str, Any]:
        return self._tidy_pairs(
            r=self.matrix, n=self.n, **{name: getattr(self, name) for name in self._derived}
        )

    def _charts(self) -> Mapping[str, Callable[[], Spec]]:
        if self.against is not None:
            return {"bars": partial(charts.ranked_bars, self.columns, self.matrix, f"r with {self.against}")}
        return {"heatmap": partial(charts.heat_map, self.columns, self.matrix, "r", signed=True)}


@dataclass(frozen=True, repr=False, eq=False)
class Correlation(Result):
    """One pair's correlation."""

    a: str
    b: str
    r: float
    n: float
    p: float
    p_adjusted: float
    ci_low: float
    ci_high: float
    _all: Correlations

    def explain(self) -> Working:
        """The formula, the intermediate values, the result, and how to read it."""
        return correlation_working(self._all, self)

    def _blocks(self) -> Sequence[Block]:
        return [Heading(self._all._name()), self._all._pair_grid([self])]

    def _tidy(self) -> Mapping[str, Any]:
        return {name: [getattr(self, name)] for name in ("a", "b", "r", "n", *Correlations._derived)}


def _interval(pair: Correlation) -> Figure:
    return Figure("" if np.isnan(pair.ci_low) else f"{pair.ci_low:+z.3f} to {pair.ci_high:+z.3f}")
