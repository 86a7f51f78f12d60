"""What `covariance` returns."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np

from covary._display import charts
from covary._display.blocks import Block, Formula, Grid, Heading, number
from covary._display.equations import equation, typeset
from covary._display.result import Result, Spec, Working
from covary._numeric.arrays import Array, Integers, Matrix
from covary._numeric.linalg import spectra
from covary.association.evidence import PairEvidence
from covary.association.pairwise import WIDEST_SQUARE, PairResult
from covary.errors import CovaryError
from covary.messages import counted

_MOST_SHOWN = 20
_LARGEST_DRAWN = 1e300
_SENSES = {1: "rise together", -1: "move oppositely", 0: "show no line"}
_INDEFINITE = (
    "The matrix is indefinite, as can happen when pairs use different rows: some mix of the columns would "
    "have a negative variance. Use .repaired(), or missing='complete'."
)


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Covariances(PairResult):
    """`.matrix`, `.n` and `.definiteness`; `result["a", "b"]` is one pair."""

    ddof: int
    shrinkage: float
    """The share of the way that the matrix was moved toward its target."""
    is_repaired: bool = False
    _scaled: Array
    """The matrix in units that keep it within a float's range."""
    _evidence: PairEvidence

    _derived: ClassVar[tuple[str, ...]] = ("definiteness",)

    @cached_property
    def definiteness(self) -> str:
        """Judged without the units. It is "undefined" for a vector, or where an entry is NaN."""
        if self.against is not None or np.isnan(self._scaled).any():
            return "undefined"
        rounding = spectra.rounding_share(len(self.columns), min(self.n.max(), 1e8))
        return spectra.definiteness(spectra.balanced_eigenvalues(self._scaled), rounding)

    def repaired(self) -> Covariances:
        """The same variances with the nearest correlations that real rows could have.

        A matrix that is already positive semi-definite is returned as it is.
        """
        if self.against is not None:
            raise CovaryError("Only a whole matrix can be repaired. Leave out against=.")
        if self.definiteness == "undefined":
            raise CovaryError(
                f"A matrix with NaN cannot be repaired. {' '.join(self._causes())} Leave those out."
            )
        if self.definiteness != "indefinite":
            return self
        before = self._standardised
        after = spectra.nearest_correlation(before)

        def rescaled(old: Matrix) -> Matrix:
            sizes = np.sqrt(old.diagonal())
            new = after * (sizes * sizes[:, None])
            np.fill_diagonal(new, old.diagonal())
            return new

        change = np.abs(after - before)[~np.eye(len(after), dtype=bool)].max()
        note = f"Repaired: the variances are kept, and no correlation moved by more than {change:.3g}."
        scaled, matrix = rescaled(self._scaled), rescaled(self.matrix)
        return replace(self, matrix=matrix, _scaled=scaled, is_repaired=True, notes=[*self.notes, note])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.matrix, dtype=dtype, copy=copy)

    def __getitem__(self, key: Any) -> Covariance:
        a, b, place = self._place(key)
        value = self.matrix[place].item()
        notes = self._causes() if math.isnan(value) else []
        return Covariance(a, b, value, self.n[place].item(), self, notes=notes, _library=self._library)

    def explain(self) -> Working:
        """The working for the most closely linked pair. `result["a", "b"].explain()` gives any other."""
        return self[(self._strongest_pairs(1) or [(self.columns[0], self.columns[0])])[0]].explain()

    @cached_property
    def _standardised(self) -> Array:
        """Each covariance over the two standard deviations, and 0 beside a constant."""
        if self.against is not None:
            return np.nan_to_num(self._evidence.found.working.correlation()[:, 0])
        sizes = np.sqrt(np.where(self._scaled.diagonal() > 0, self._scaled.diagonal(), np.inf))
        return self._scaled / sizes / sizes[:, None]

    def _strongest(self, most: int) -> Integers:
        """By correlation: the size of a covariance says more of the units than of the link."""
        return np.argsort(-np.abs(self._standardised[self._pairs]), kind="stable")[:most]

    def _causes(self) -> list[str]:
        return [note for note in self.notes if note.startswith("NaN")]

    def _blocks(self) -> Sequence[Block]:
        rows = f", on {self._rows_used()}" if self._evidence.weights.are_counts else ""
        blocks: list[Block] = [Heading(f"Covariance{rows}")]
        if self.against is None and len(self.columns) <= WIDEST_SQUARE:
            blocks.append(self._square(float))
        else:
            blocks.append(_pair_grid([self[pair] for pair in self._strongest_pairs(_MOST_SHOWN)]))
            if (pairs := self.matrix[self._pairs].size) > _MOST_SHOWN:
                blocks.append(f"These are the {_MOST_SHOWN} most closely linked of {pairs:,} pairs.")
        if self.definiteness != "undefined":
            is_indefinite = self.definiteness == "indefinite"
            blocks.append(_INDEFINITE if is_indefinite else f"The matrix is {self.definiteness}.")
        return blocks

    def _tidy(self) -> Mapping[str, Any]:
        if self.against is not None:
            return self._tidy_pairs(covariance=self.matrix, n=self.n)
        names, at = np.array(self.columns, dtype=object), np.triu_indices(len(self.columns))
        return {
            "a": names[at[0]].tolist(),
            "b": names[at[1]].tolist(),
            "covariance": self.matrix[at],
            "n": self.n[at],
        }

    def _charts(self) -> Mapping[str, Callable[[], Spec]]:
        if self.against is not None:
            return {
                "bars": partial(
                    charts.ranked_bars, self.columns, self.matrix, f"covariance with {self.against}"
                )
            }
        return {"heatmap": self._heat_map}

    def _heat_map(self) -> Spec:
        finite = np.where(np.abs(self.matrix) < _LARGEST_DRAWN, self.matrix, np.nan)
        sizes = np.abs(finite[np.abs(finite) > 0])
        limit, usual = (sizes.max(), np.median(sizes)) if len(sizes) else (1, 1)
        chart = charts.heat_map(self.columns, finite, "covariance", signed=True, limit=limit)
        if limit > 100 * usual:  # Otherwise the column with the largest unit would be the only colour.
            colour = chart["encoding"]["color"]
            colour["scale"] |= {"type": "symlog", "constant": usual}
            colour["legend"] = {"values": [-limit, -10 * usual, 0, 10 * usual, limit], "format": ".2~g"}
        return chart


@dataclass(frozen=True, repr=False, eq=False)
class Covariance(Result):
    """One pair's covariance."""

    a: str
    b: str
    covariance: float
    n: float
    _all: Covariances

    def __float__(self) -> float:
        return self.covariance

    def explain(self) -> Working:
        """The formula, the intermediate values, the result, and how to read it."""
        steps: list[Block] = [Heading(f"Covariance of x = {self.a} and y = {self.b}")]
        if math.isnan(self.covariance):
            return Working([*steps, "It is undefined.", *self.notes])
        steps += self._sums()
        if self._all.shrinkage or self._all.is_repaired:
            change = "The repair" if self._all.is_repaired else f"Shrinking by {self._all.shrinkage:.2%}"
            steps.append(f"{change} makes it {self.covariance:.15g}.")
        sense = _SENSES[int(np.sign(self.covariance))]
        return Working(
            [
                *steps,
                f"By its sign, x and y {sense}. Its size is in the units of x times those of y, so use a "
                "correlation to judge strength. A covariance does not show that one column causes the other.",
            ]
        )

    def _sums(self) -> list[Block]:
        sums = self._all._evidence.pair_sums(self.a, self.b, self._all._place((self.a, self.b))[2])
        w, ddof = "w" * (sums.weights is not None), self._all.ddof
        below, divisor = ("Σw" if w else "n") + (f" − {ddof}" if ddof else ""), self.n - ddof
        figures = sums.product, divisor, f"{sums.product / divisor:.15g}"
        return [
            Formula(
                f"cov = Σ{w}(x − x̄)(y − ȳ) ÷ ({below})",
                rf"\mathrm{{cov}} = \frac{{\sum {w}(x - \bar x)(y - \bar y)}}{{{typeset(below)}}}",
            ),
            f"On {'these weights' if w else counted(self.n, 'row')}, the means are "
            f"x̄ = {number(sums.means[0], 7)} and ȳ = {number(sums.means[1], 7)}. The first rows' deviations:",
            sums.table(with_squares=False),
            equation("cov = # ÷ # = #", r"\mathrm{cov} = \frac{#}{#} = #", *figures, digits=11),
        ]

    def _blocks(self) -> Sequence[Block]:
        return [_pair_grid([self])]

    def _tidy(self) -> Mapping[str, Any]:
        return {name: [getattr(self, name)] for name in ("a", "b", "covariance", "n")}


def _pair_grid(pairs: Sequence[Covariance]) -> Grid:
    return Grid(
        ["column", "with", "covariance", "n"], [[pair.a, pair.b, pair.covariance, pair.n] for pair in pairs]
    )
