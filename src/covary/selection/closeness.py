"""How alike each pair of columns is."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np

from covary._data.column import Columns
from covary._display.result import EXACT, Exactness, least_exact
from covary._engine.source import Source
from covary._numeric.arrays import Integers, Mask, Matrix, Vector
from covary._summaries.pair_products import PairProducts
from covary.association.pair_values import pair_indices
from covary.association.pairwise import check_square_fits
from covary.association.products import pair_products
from covary.association.strength.measure import Strengths, measure_strengths

PERFECT = 1 - 1e-12
"""A closeness that differs from 1 by rounding alone."""
_MATRICES_HELD = 8
_COLUMNS_A_CATEGORY = 50
"""With this many columns for each category, it pays to pair each category with the rest in its own call."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Closeness:
    """Pearson's r for two numeric columns, and otherwise the strength of association."""

    columns: Columns
    signed: Matrix
    """0 where it is undefined, and on the diagonal."""
    n_shared: Matrix
    """The rows that each pair has. The diagonal holds those that each column has."""
    is_numeric: Mask
    products: PairProducts | None
    """Of the numeric columns."""
    exactness: Exactness

    @classmethod
    def of(cls, source: Source, columns: Columns) -> Closeness:
        check_square_fits(len(columns), _MATRICES_HELD)
        is_numeric = np.array([not column.labelled for column in columns], dtype=bool)
        products = pair_products(source, list(compress(columns, is_numeric))) if is_numeric.any() else None

        if products is not None and is_numeric.all():
            pairs = _PairMatrices(products.correlation(), products.counts(), EXACT)
        else:
            pairs = _pairs_with_categories(source, columns, is_numeric)
            if products is not None:
                both_numeric = np.ix_(is_numeric, is_numeric)
                pairs.signed[both_numeric] = products.correlation()
                pairs.n_shared[both_numeric] = products.counts()

        np.fill_diagonal(pairs.signed, 0)
        pairs.signed[np.isnan(pairs.signed)] = 0
        return cls(
            columns=columns,
            signed=pairs.signed,
            n_shared=pairs.n_shared,
            is_numeric=is_numeric,
            products=products,
            exactness=pairs.exactness,
        )

    @cached_property
    def absolute(self) -> Matrix:
        return np.abs(self.signed)

    @property
    def n_present(self) -> Vector:
        return self.n_shared.diagonal()

    def are_copies(self) -> Mask:
        """Pairs of which each tells all that the other does. A city's country is no copy of the city."""
        n_levels = np.array([len(column.levels) for column in self.columns])
        are_alike = np.outer(self.is_numeric, self.is_numeric) | np.equal.outer(n_levels, n_levels)
        return are_alike & (self.absolute >= PERFECT)


class _PairMatrices(NamedTuple):
    signed: Matrix
    n_shared: Matrix
    exactness: Exactness


class _MeasuredPairs(NamedTuple):
    strengths: Strengths
    indices: Integers
    """The columns that were measured, in the order in which they were."""
    first: Integers
    """Each pair's two positions in `indices`."""
    second: Integers


def _pairs_with_categories(source: Source, columns: Columns, is_numeric: Mask) -> _PairMatrices:
    signed = np.zeros((len(columns), len(columns)))
    n_shared = np.zeros_like(signed)
    exactness = EXACT
    for pairs in _measure_categories(source, columns, is_numeric):
        i = pairs.indices[pairs.first]
        j = pairs.indices[pairs.second]
        signed[i, j] = signed[j, i] = np.where(_are_copies(pairs), 1.0, pairs.strengths.strength)
        n_shared[i, j] = n_shared[j, i] = pairs.strengths.tables.n
        n_shared[pairs.indices, pairs.indices] = pairs.strengths.present
        exactness = least_exact([exactness, pairs.strengths.exactness])
    return _PairMatrices(signed, n_shared, exactness)


def _measure_categories(source: Source, columns: Columns, is_numeric: Mask) -> Iterator[_MeasuredPairs]:
    """Strengths that between them cover each pair with a category."""
    categories = np.flatnonzero(~is_numeric).tolist()
    if len(columns) < 2 or not categories:
        return

    # Each call sorts every column, so one call a category pays only where the numeric pairs are very many.
    indices = np.arange(len(columns))
    if len(columns) < _COLUMNS_A_CATEGORY * len(categories):
        strengths = measure_strengths(source, columns, None)
        yield _MeasuredPairs(strengths, indices, *pair_indices(len(columns), False))
        return
    for category in categories:
        others = np.delete(indices, category)
        strengths = measure_strengths(
            source, [columns[index] for index in others.tolist()], columns[category]
        )
        yield _MeasuredPairs(strengths, np.append(others, category), *pair_indices(len(others), True))


def _are_copies(pairs: _MeasuredPairs) -> Mask:
    """Pairs whose levels match one to one. A small table's strength would put that down to chance."""
    tables = pairs.strengths.tables
    codings = pairs.strengths.codings
    is_one_to_one = (tables.df > 0) & (tables.information >= PERFECT * tables.entropy.max(axis=0))

    is_unbinned = np.array([not coding.is_binned for coding in codings])
    both_unbinned = is_unbinned[pairs.first] & is_unbinned[pairs.second]

    # Levels of one row each always match, so a match needs repeats, or the very same levels, to count.
    set_ids: dict[object, int] = {}
    level_set = np.array([set_ids.setdefault(c.column.levels or c, len(set_ids)) for c in codings])
    has_same_levels = level_set[pairs.first] == level_set[pairs.second]
    has_repeats = tables.n >= 2 * tables.levels[0]
    return is_one_to_one & both_unbinned & (has_repeats | has_same_levels)
