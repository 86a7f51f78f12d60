"""What `covariance` returns."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np
from numpy.typing import DTypeLike

from covary._display import charts
from covary._display.blocks import Block, Grid, Heading
from covary._display.result import Result, Spec, Working
from covary._numeric.arrays import Array, Matrix
from covary._numeric.linalg import spectra
from covary.association.covariance.working import covariance_steps, interpretation
from covary.association.evidence import PairEvidence
from covary.association.pairwise import MOST_PRINTED_PAIRS, PairKey, PairResult
from covary.errors import CovaryError
from covary.messages import Call, Message, Option, concatenated

_MOST_ROUNDED_ROWS = 1e8
"""Caps the allowance for rounding, as weights can make n as large as they like."""
_LARGEST_DRAWN = 1e300
_WIDEST_LINEAR_RANGE = 100
"""Past this ratio of largest to median, a linear scale would colour only the column with the largest unit."""
_INDEFINITE = Message(
    "The matrix is indefinite, as can happen when pairs use different rows: some mix of the columns would "
    "have a negative variance. Use {repair}, or {remedy}.",
    code="indefinite",
    repair=Call(".repaired()", "--repair"),
    remedy=Option("missing", "complete"),
)


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Covariances(PairResult):
    """The covariance of each pair of columns. `result["a", "b"]` is one pair.

    Attributes:
        columns: the names, in the order of the arrays.
        against: the one column that all were paired with, or None. With it the arrays are vectors.
        matrix: the covariances.
        n: the rows that each pair shares.
        ddof: the sums of products were divided by n − ddof.
        shrinkage: the share of the way that the matrix was moved toward its target.
        is_repaired: whether `repaired` changed the matrix.
        definiteness: "positive definite", "positive semi-definite" or "indefinite", judged without the
            units. It is "undefined" for a vector, or where an entry is NaN.
    """

    ddof: int
    shrinkage: float
    is_repaired: bool = False
    _scaled: Array
    """The matrix in units that keep it within a float's range."""
    _evidence: PairEvidence

    _derived: ClassVar[tuple[str, ...]] = ("definiteness",)

    @cached_property
    def definiteness(self) -> str:
        if self.against is not None or np.isnan(self._scaled).any():
            return "undefined"
        rounding = spectra.rounding_share(len(self.columns), min(self.n.max(), _MOST_ROUNDED_ROWS))
        return spectra.definiteness(spectra.balanced_eigenvalues(self._scaled), rounding)

    def repaired(self) -> Covariances:
        """The same variances with the nearest correlations that real rows could have.

        A matrix that is already positive semi-definite is returned as it is.
        """
        if self.against is not None:
            raise CovaryError(
                "Only a whole matrix can be repaired. Leave out {remedy}.",
                code="needs_all_pairs",
                remedy=Option("against"),
            )
        if self.definiteness == "undefined":
            raise CovaryError(
                "A matrix with NaN cannot be repaired. {causes} Leave those out.",
                code="undefined_matrix",
                causes=concatenated(self._undefined_notes()),
            )
        if self.definiteness != "indefinite":
            return self

        nearest = spectra.nearest_correlation(self._standardised)
        is_off_diagonal = ~np.eye(len(nearest), dtype=bool)
        note = Message(
            "Repaired: the variances are kept, and no correlation moved by more than {change:.3g}.",
            code="repaired",
            change=float(np.abs(nearest - self._standardised)[is_off_diagonal].max()),
        )
        return replace(
            self,
            matrix=_with_correlations(self.matrix, nearest),
            is_repaired=True,
            notes=[*self.notes, note],
            _scaled=_with_correlations(self._scaled, nearest),
        )

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.array(self.matrix, dtype=dtype, copy=copy)

    def __getitem__(self, key: PairKey) -> Covariance:
        a, b = self._names(key)
        index = self._pair_index(a, b)
        value = self.matrix[index].item()
        return Covariance(
            a,
            b,
            covariance=value,
            n=self.n[index].item(),
            notes=self._undefined_notes() if math.isnan(value) else [],
            _parent=self,
            _library=self._library,
        )

    def explain(self) -> Working:
        """The working for the most closely linked pair. `result["a", "b"].explain()` gives any other."""
        return self[self._pair_to_explain()].explain()

    @cached_property
    def _standardised(self) -> Array:
        """Each covariance over the two standard deviations, and 0 beside a constant."""
        if self.against is not None:
            return np.nan_to_num(self._evidence.products.correlation()[:, 0])
        variances = self._scaled.diagonal()
        sds = np.sqrt(np.where(variances > 0, variances, np.inf))
        return self._scaled / sds / sds[:, None]

    def _link_sizes(self) -> Array:
        """Correlations: the size of a covariance says more of the units than of the link."""
        return self._standardised

    def _blocks(self) -> Sequence[Block]:
        title = "Covariance"
        if self._evidence.weights.are_counts:
            title += f", on {self._rows_text()}"
        blocks: list[Block] = [Heading(title)]
        if self._square_fits_page():
            blocks.append(self._square_grid(float))
        else:
            blocks.append(_pair_grid([self[names] for names in self._strongest_pairs(MOST_PRINTED_PAIRS)]))
            blocks += self._cut_notice("These are the {shown} most closely linked of {total:,} pairs.")

        if self.definiteness == "indefinite":
            blocks.append(_INDEFINITE)
        elif self.definiteness != "undefined":
            blocks.append(f"The matrix is {self.definiteness}.")
        return blocks

    def _tidy(self) -> Mapping[str, Any]:
        if self.against is not None:
            return self._tidy_pairs(covariance=self.matrix, n=self.n)
        names = np.array(self.columns, dtype=object)
        first, second = np.triu_indices(len(names))  # With the variances.
        return {
            "a": names[first].tolist(),
            "b": names[second].tolist(),
            "covariance": self.matrix[first, second],
            "n": self.n[first, second],
        }

    def _charts(self) -> Mapping[str, Callable[[], Spec]]:
        if self.against is None:
            return {"heatmap": self._heat_map}
        title = f"covariance with {self.against}"
        return {"bars": partial(charts.ranked_bars, self.columns, self.matrix, title)}

    def _heat_map(self) -> Spec:
        drawn = np.where(np.abs(self.matrix) < _LARGEST_DRAWN, self.matrix, np.nan)
        sizes = np.abs(drawn[np.abs(drawn) > 0])
        largest = sizes.max() if len(sizes) else 1
        median = np.median(sizes) if len(sizes) else 1

        chart = charts.heat_map(self.columns, drawn, "covariance", signed=True, limit=largest)
        if largest > _WIDEST_LINEAR_RANGE * median:
            colour = chart["encoding"]["color"]
            colour["scale"] |= {"type": "symlog", "constant": median}
            colour["legend"] = {"values": [-largest, -10 * median, 0, 10 * median, largest], "format": ".2~g"}
        return chart


@dataclass(frozen=True, repr=False, eq=False)
class Covariance(Result):
    """One pair's covariance. `float(pair)` gives it too.

    Attributes:
        a, b: the two columns' names.
        covariance: in the units of `a` times those of `b`.
        n: the rows that the pair shares.
    """

    a: str
    b: str
    covariance: float
    n: float
    _parent: Covariances

    def __float__(self) -> float:
        return self.covariance

    def explain(self) -> Working:
        """The formula, the intermediate values, the result, and how to read it."""
        title = Heading(f"Covariance of x = {self.a} and y = {self.b}")
        if math.isnan(self.covariance):
            return Working([title, "It is undefined.", *self.notes])

        parent = self._parent
        sums = parent._evidence.pair_sums(self.a, self.b, parent._pair_index(self.a, self.b))
        steps = covariance_steps(sums, self.n, parent.ddof)
        if parent.is_repaired:
            steps.append(f"The repair makes it {self.covariance:.15g}.")
        elif parent.shrinkage:
            steps.append(f"Shrinking by {parent.shrinkage:.2%} makes it {self.covariance:.15g}.")
        return Working([title, *steps, interpretation(self.covariance)])

    def _blocks(self) -> Sequence[Block]:
        return [_pair_grid([self])]

    def _tidy(self) -> Mapping[str, Any]:
        return {name: [getattr(self, name)] for name in ("a", "b", "covariance", "n")}


def _with_correlations(covariances: Matrix, correlations: Matrix) -> Matrix:
    """Covariances with exactly the same variances, and these correlations."""
    sds = np.sqrt(covariances.diagonal())
    rescaled = correlations * (sds * sds[:, None])
    np.fill_diagonal(rescaled, covariances.diagonal())
    return rescaled


def _pair_grid(pairs: Sequence[Covariance]) -> Grid:
    rows = [[pair.a, pair.b, pair.covariance, pair.n] for pair in pairs]
    return Grid(["column", "with", "covariance", "n"], rows)
