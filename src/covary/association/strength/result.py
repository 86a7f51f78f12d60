"""What `associate` returns."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np

from covary._display import charts
from covary._display.blocks import Block, Figure, Grid, Heading, fixed, p_value
from covary._display.result import Result, Spec
from covary._numeric.arrays import Array
from covary._numeric.inference import adjusted
from covary.association.pairwise import MOST_PRINTED_PAIRS, PairKey, PairResult

_PAIR_FIELDS = ("n", "p", "p_adjusted", "pearson", "spearman", "eta", "cramers_v", "chi2")
"""What one pair and the whole result hold under the same names."""
_PRINTED_MEASURES = {"pearson": "Pearson", "spearman": "Spearman", "eta": "eta", "cramers_v": "Cramér's V"}


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Associations(PairResult):
    """The strength of each pair of columns. `result["a", "b"]` is one pair.

    A classical measure is NaN for the pairs that it does not suit.

    Attributes:
        columns: the names, in the order of the arrays.
        against: the one column that all were paired with, or None. With it the arrays are vectors.
        matrix: the strengths, from 0 to 1.
        n: the rows that each pair shares.
        p: the p-values of the test that a pair is independent.
        p_adjusted: the same, by Holm's step-down over all the pairs.
        pearson, spearman: the correlations, where both columns have an order.
        eta: the correlation ratio of a measure on a category.
        cramers_v, chi2: from the table of counts, where neither column was binned.
        kinds: from each column to its kind.
    """

    p: Array
    pearson: Array
    spearman: Array
    eta: Array
    cramers_v: Array
    chi2: Array
    kinds: dict[str, str]

    _derived: ClassVar[tuple[str, ...]] = ("p_adjusted",)

    @cached_property
    def p_adjusted(self) -> Array:
        return self._map_pairs(adjusted, self.p)

    def __getitem__(self, key: PairKey) -> Association:
        a, b = self._names(key)
        index = self._pair_index(a, b)
        strength = self.matrix[index].item()
        return Association(
            a,
            b,
            strength,
            **{name: getattr(self, name)[index].item() for name in _PAIR_FIELDS},
            notes=self._undefined_notes() if np.isnan(strength) else [],
            exactness=self.exactness,
            _library=self._library,
        )

    def _strongest_grid(self, most: int) -> Grid | None:
        """The printed table of at most this many of the strongest pairs, or None if there is no pair."""
        pairs = [self[names] for names in self._strongest_pairs(most)]
        return _pair_grid(pairs) if pairs else None

    def _blocks(self) -> Sequence[Block]:
        blocks: list[Block] = [Heading(f"Strength of association, from 0 to 1, on {self._rows_text()}")]
        if self._square_fits_page() and len(self.columns) != 2:
            blocks.append(self._square_grid(fixed))
        if strongest := self._strongest_grid(MOST_PRINTED_PAIRS):
            blocks.append(strongest)
        return [*blocks, *self._cut_notice()]

    def _tidy(self) -> Mapping[str, Any]:
        return self._tidy_pairs(strength=self.matrix, **{name: getattr(self, name) for name in _PAIR_FIELDS})

    def _charts(self) -> Mapping[str, Callable[[], Spec]]:
        if self.against is None:
            return {"heatmap": partial(charts.heat_map, self.columns, self.matrix, "strength", signed=False)}
        title = f"strength with {self.against}"
        return {"bars": partial(charts.ranked_bars, self.columns, self.matrix, title)}


@dataclass(frozen=True, repr=False, eq=False)
class Association(Result):
    """One pair's strength. A classical measure is NaN if it does not suit the pair.

    Attributes:
        a, b: the two columns' names.
        strength: from 0 (no more than chance) to 1 (one determines the other).
        n: the rows that the pair shares.
        p: the p-value of the test that the two are independent.
        p_adjusted: the same, by Holm's step-down over all the pairs of the whole result.
        pearson, spearman: the correlations, if both columns have an order.
        eta: the correlation ratio of a measure on a category.
        cramers_v, chi2: from the table of counts, if neither column was binned.
    """

    a: str
    b: str
    strength: float
    n: int
    p: float
    p_adjusted: float
    pearson: float
    spearman: float
    eta: float
    cramers_v: float
    chi2: float

    def _blocks(self) -> Sequence[Block]:
        return [_pair_grid([self])]

    def _tidy(self) -> Mapping[str, Any]:
        return {name: [getattr(self, name)] for name in ("a", "b", "strength", *_PAIR_FIELDS)}


def _pair_grid(pairs: Sequence[Association]) -> Grid:
    """With only the classical measures that suit some of the pairs."""
    shown = [name for name in _PRINTED_MEASURES if any(not np.isnan(getattr(pair, name)) for pair in pairs)]
    rows = []
    for pair in pairs:
        measures = [_measure_cell(pair, name) for name in shown]
        rows.append([pair.a, pair.b, fixed(pair.strength), *measures, pair.n, p_value(pair.p_adjusted)])
    titles = [_PRINTED_MEASURES[name] for name in shown]
    return Grid(["column", "with", "strength", *titles, "n", "p (Holm)"], rows)


def _measure_cell(pair: Association, name: str) -> Figure | None:
    value = getattr(pair, name)
    return None if np.isnan(value) else fixed(value, signed=name in ("pearson", "spearman"))
