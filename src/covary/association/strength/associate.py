"""associate: one strength for any two columns, with the classical measures beside it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np

from covary._data.column import Column, Columns, names_of, positive_notes
from covary._data.kinds.rules import Kinds
from covary._display import charts
from covary._display.blocks import Block, Grid, Heading, fixed, p_value
from covary._display.result import Result, Spec
from covary._engine.choosing import Names, choose
from covary._engine.opening import Data, open_source
from covary._engine.source import Source
from covary._numeric.arrays import Array, Vector
from covary._numeric.inference import adjusted
from covary.association import pairwise
from covary.association.pairwise import PairResult, laid_out, pair_indices, with_against
from covary.association.strength.group_means import group_sums
from covary.association.strength.measure import (
    FEWEST_ROWS,
    Strengths,
    measure_strengths,
    ordered_correlations,
)
from covary.errors import public

_CLASSICAL = ("pearson", "spearman", "eta", "cramers_v", "chi2")
_MOST_PAIRS = 20


@public
def associate(
    data: Data, *, columns: Names | None = None, against: str | None = None, kinds: Kinds | None = None
) -> Associations:
    """Measure how strongly each pair of columns is related, whatever their kinds and the link's shape.

    The strength runs from 0 (no more than chance) to 1 (one determines the other). It uses every row.

    Args:
        columns: the columns to use. By default, all but identifiers and free text.
        against: pair each column with this one only. The arrays are then vectors.
        kinds: kinds that override the inferred ones.

    Example:
        >>> import covary as cv
        >>> x = [step / 500 for step in range(-500, 501)]
        >>> pair = cv.associate({"x": x, "square": [value**2 for value in x]})["x", "square"]
        >>> pair.strength > 0.9, abs(pair.pearson) < 1e-9
        (True, True)
    """
    source = open_source(data, kinds)
    target = None if against is None else source.named(against)
    choice = choose(source, columns, besides=[target.name] if target else [], sorts=True)
    used = choice.partners(target, "pair with")
    return associations_of(source, used, target, choice.skipped)


def associations_of(
    source: Source, columns: Columns, against: Column | None, skipped: dict[str, str]
) -> Associations:
    if not against:
        pairwise.check_square_fits(len(columns), 24)
    used, found = with_against(columns, against), measure_strengths(source, columns, against)
    lay = partial(laid_out, count=len(columns), one_against=against is not None)
    itself = np.array([np.nan if column.kind == "constant" else 1.0 for column in used])
    own_order = np.where([column.has_numbers for column in used], itself, np.nan)
    pearson = ordered_correlations(source, columns, against, "pearson")[0]
    chi2, cramers_v = _table_measures(found, against is not None)
    matrix, n = lay(found.strength, itself), pairwise.as_counts(lay(found.tables.n, found.present))
    return Associations(
        columns=names_of(columns),
        against=against.name if against else None,
        matrix=matrix,
        n=n,
        p=lay(found.p, np.nan),
        pearson=lay(pearson, own_order),
        spearman=lay(found.spearman, own_order),
        eta=lay(_eta(source, found, against is not None, pearson), np.nan),
        cramers_v=lay(cramers_v, np.nan),
        chi2=lay(chi2, np.nan),
        kinds={column.name: column.kind for column in used},
        skipped=skipped,
        notes=[
            *pairwise.missing_notes(used, found.gaps, "pairwise"),
            *pairwise.undefined_notes(columns, against, matrix, n, FEWEST_ROWS),
            *positive_notes(used),
        ],
        exactness=found.exactness,
        _library=source.library,
    )


def _table_measures(found: Strengths, one_against: bool) -> tuple[Vector, Vector]:
    """Chi-squared and Cramér's V, where neither column was binned."""
    first, second = pair_indices(len(found.codings) - one_against, one_against)
    whole = np.array([not coding.is_binned for coding in found.codings])
    tables = found.tables
    chi2 = np.where(whole[first] & whole[second] & (tables.df > 0), tables.chi2, np.nan)
    return chi2, np.sqrt(np.minimum(chi2 / np.maximum(tables.n * (tables.levels.min(axis=0) - 1), 1), 1))


def _eta(source: Source, found: Strengths, one_against: bool, pearson: Vector) -> Vector:
    """The correlation ratio of a measure on a category. On a binary column it is |Pearson|."""
    columns = [coding.column for coding in found.codings]
    first, second = pair_indices(len(columns) - one_against, one_against)
    is_measure = np.array([column.is_measure for column in columns])
    kinds = np.array([column.kind for column in columns])
    group, measure = np.where(is_measure[first], [second, first], [first, second])
    eta = np.where(is_measure[measure] & (kinds[group] == "binary"), np.abs(pearson), np.nan)
    wanted = is_measure[measure] & ((kinds == "nominal") | (kinds == "ordinal"))[group]
    if wanted.any():
        groups, group_at = np.unique(group[wanted], return_inverse=True)
        measures, measure_at = np.unique(measure[wanted], return_inverse=True)
        codings, measured = [found.codings[k] for k in groups], [columns[k] for k in measures]
        sums = group_sums(source, codings, measured, found.means[measures])
        eta[wanted] = np.array([part.eta() for part in sums])[group_at, measure_at]
    return np.where(found.tables.df > 0, eta, np.nan)


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Associations(PairResult):
    """`.matrix` holds the strengths. A classical measure is NaN for the pairs that it does not suit."""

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
        """Holm's adjustment over all the pairs."""
        return self._over_pairs(adjusted, self.p)

    def __getitem__(self, key: Any) -> Association:
        a, b, place = self._place(key)
        values = {name: getattr(self, name)[place].item() for name in ("n", "p", "p_adjusted", *_CLASSICAL)}
        strength = self.matrix[place].item()
        notes = [note for note in self.notes if note.startswith("NaN")] if np.isnan(strength) else []
        return Association(
            a, b, strength, **values, notes=notes, exactness=self.exactness, _library=self._library
        )

    def strongest_grid(self, most: int) -> Grid | None:
        pairs = [self[pair] for pair in self._strongest_pairs(most)]
        return pair_grid(pairs) if pairs else None

    def _blocks(self) -> Sequence[Block]:
        blocks: list[Block] = [Heading(f"Strength of association, from 0 to 1, on {self._rows_used()}")]
        if self.against is None and len(self.columns) <= pairwise.WIDEST_SQUARE and len(self.columns) != 2:
            blocks.append(self._square(fixed))
        if strongest := self.strongest_grid(_MOST_PAIRS):
            blocks.append(strongest)
        if (pairs := self.matrix[self._pairs].size) > _MOST_PAIRS:
            blocks.append(f"These are the {_MOST_PAIRS} strongest of {pairs:,} pairs.")
        return blocks

    def _tidy(self) -> Mapping[str, Any]:
        arrays = {name: getattr(self, name) for name in ("n", "p", "p_adjusted", *_CLASSICAL)}
        return self._tidy_pairs(strength=self.matrix, **arrays)

    def _charts(self) -> Mapping[str, Callable[[], Spec]]:
        if self.against is not None:
            return {
                "bars": partial(
                    charts.ranked_bars, self.columns, self.matrix, f"strength with {self.against}"
                )
            }
        return {"heatmap": partial(charts.heat_map, self.columns, self.matrix, "strength", signed=False)}


@dataclass(frozen=True, repr=False, eq=False)
class Association(Result):
    """One pair's strength and classical measures."""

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
        return [pair_grid([self])]

    def _tidy(self) -> Mapping[str, Any]:
        return {
            name: [getattr(self, name)]
            for name in ("a", "b", "strength", "n", "p", "p_adjusted", *_CLASSICAL)
        }


def pair_grid(pairs: Sequence[Association]) -> Grid:
    titles = {"pearson": "Pearson", "spearman": "Spearman", "eta": "eta", "cramers_v": "Cramér's V"}
    shown = [name for name in titles if any(not np.isnan(getattr(pair, name)) for pair in pairs)]

    def measure(pair: Association, name: str) -> object:
        value = getattr(pair, name)
        return None if np.isnan(value) else fixed(value, signed=name in ("pearson", "spearman"))

    rows = [
        [
            pair.a,
            pair.b,
            fixed(pair.strength),
            *(measure(pair, name) for name in shown),
            pair.n,
            p_value(pair.p_adjusted),
        ]
        for pair in pairs
    ]
    return Grid(["column", "with", "strength", *(titles[name] for name in shown), "n", "p (Holm)"], rows)
