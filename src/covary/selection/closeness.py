"""How alike each pair of columns is, and which of two alike columns to prefer."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np

from covary._data.column import Column, Columns, names_of
from covary._display.result import EXACT, Exactness, least_exact
from covary._engine.source import Source
from covary._numeric.arrays import Integers, Mask, Matrix, Vector
from covary._summaries.distribution import Distribution
from covary._summaries.pair_products import PairProducts
from covary.association.pairwise import check_square_fits, pair_indices
from covary.association.products import pair_products
from covary.association.strength.measure import Strengths, measure_strengths, ordered_correlations

PERFECT = 1 - 1e-12
"""A closeness that differs from 1 by rounding alone."""


@dataclass(frozen=True, eq=False)
class Closeness:
    """Pearson's r for two numeric columns, and otherwise the strength of association."""

    columns: Columns
    signed: Matrix
    """0 where it is undefined, and on the diagonal."""
    shared: Matrix
    """The rows that each pair has. The diagonal is each column's own."""
    numeric: Mask
    products: PairProducts | None
    """Of the numeric columns."""
    exactness: Exactness

    @classmethod
    def of(cls, source: Source, columns: Columns) -> Closeness:
        check_square_fits(len(columns), 8)
        numeric = np.array([not column.labelled for column in columns], dtype=bool)
        products = pair_products(source, list(compress(columns, numeric))) if numeric.any() else None
        if products is not None and numeric.all():
            signed, shared, exactness = products.correlation(), products.counts(), EXACT
        else:
            signed, shared, exactness = _with_categories(source, columns, numeric, products)
        np.fill_diagonal(signed, 0)
        signed[np.isnan(signed)] = 0
        return cls(columns, signed, shared, numeric, products, exactness)

    @cached_property
    def size(self) -> Matrix:
        return np.abs(self.signed)

    @property
    def present(self) -> Vector:
        return self.shared.diagonal()

    def words(self, place: int, other: int) -> str:
        name, value = self.columns[other].name, self.signed[place, other]
        is_pearson = self.numeric[place] and self.numeric[other]
        if is_pearson and abs(value) >= PERFECT:
            return f"a copy of {name!r}, up to its units (r = {value:+.0f})"
        return f"redundant with {name!r} ({f'r = {value:+.3f}' if is_pearson else f'strength {value:.3f}'})"


def _with_categories(
    source: Source, columns: Columns, numeric: Mask, products: PairProducts | None
) -> tuple[Matrix, Matrix, Exactness]:
    (signed, shared), exactness = np.zeros((2, len(columns), len(columns))), EXACT
    for places, first, second, found in _strengths(source, columns, numeric):
        i, j = places[first], places[second]
        signed[i, j] = signed[j, i] = np.where(_are_copies(found, first, second), 1.0, found.strength)
        shared[i, j] = shared[j, i] = found.tables.n
        shared[places, places] = found.present
        exactness = least_exact([exactness, found.exactness])
    if products is not None:
        square = np.ix_(numeric, numeric)
        signed[square], shared[square] = products.correlation(), products.counts()
    return signed, shared, exactness


def _strengths(
    source: Source, columns: Columns, numeric: Mask
) -> Iterator[tuple[Integers, Integers, Integers, Strengths]]:
    """Strengths that cover each pair with a category: the columns' places, and each pair's among those."""
    categories, everything = np.flatnonzero(~numeric).tolist(), np.arange(len(columns))
    if len(columns) < 2 or not categories:
        return
    # Each call sorts every column, so one call a category pays only where the numeric pairs are very many.
    if len(columns) < 50 * len(categories):
        yield everything, *pair_indices(len(columns), False), measure_strengths(source, columns, None)
        return
    for category in categories:
        others = np.delete(everything, category)
        found = measure_strengths(source, [columns[place] for place in others.tolist()], columns[category])
        yield np.append(others, category), *pair_indices(len(others), True), found


def _are_copies(found: Strengths, first: Integers, second: Integers) -> Mask:
    """Pairs whose levels match one to one. A small table's strength would put that down to chance."""
    tables = found.tables
    whole = np.array([not coding.is_binned for coding in found.codings])
    keys: dict[object, int] = {}
    level_sets = np.array(
        [keys.setdefault(coding.column.levels or coding, len(keys)) for coding in found.codings]
    )
    could_differ = (tables.n >= 2 * tables.levels[0]) | (level_sets[first] == level_sets[second])
    matched = (tables.df > 0) & (tables.information >= PERFECT * tables.entropy.max(axis=0))
    return matched & whole[first] & whole[second] & could_differ


class Relevance:
    """Each column's strength with the target. It costs a sort, so it is measured only when asked for."""

    def __init__(self, source: Source, target: Column | None) -> None:
        self.source, self.target = source, target
        self.strength: dict[str, float] = {}
        self.pearson: dict[str, float] = {}
        self.exactness = EXACT

    def of(self, columns: Columns) -> Vector:
        """Zeros where there is no target."""
        if self.target and (new := [column for column in columns if column.name not in self.strength]):
            found = measure_strengths(self.source, new, self.target)
            r = ordered_correlations(self.source, new, self.target, "pearson")[0]
            for column, strength, size in zip(
                new, np.nan_to_num(found.strength), np.nan_to_num(abs(r)), strict=True
            ):
                self.strength[column.name], self.pearson[column.name] = float(strength), float(size)
            self.exactness = max(self.exactness, found.exactness, key=lambda each: each.bound)
        return np.array([self.strength.get(column.name, 0.0) for column in columns])


def best_first(places: Iterable[int], closeness: Closeness, relevance: Relevance) -> list[int]:
    """Order columns by what they hold, never by where they stand. Names part only what nothing else can."""
    columns = {int(place): closeness.columns[place] for place in places}
    at, names = list(columns), names_of(list(columns.values()))
    # A column says nothing about the rows that it lacks, and explained variance goes as strength².
    coverage = np.sqrt(closeness.present[at] / max(closeness.present.max(initial=0), 1))
    merits = [
        relevance.of(list(columns.values())) * coverage,
        np.array([relevance.pearson.get(name, 0.0) for name in names]) * coverage,
        coverage,
        [len(column.levels) or math.inf for column in columns.values()],
        -closeness.size[at].sum(axis=1),
    ]
    keys = dict(zip(at, map(tuple, (-np.array(merits).round(9)).T.tolist()), strict=True))
    counts = Counter(keys.values())
    tied = [place for place in at if counts[keys[place]] > 1]
    shapes = relevance.source.each_distribution([columns[place] for place in tied], _shape) if tied else []
    shape_of = dict(zip(tied, shapes, strict=True))
    return sorted(columns, key=lambda place: (keys[place], shape_of.get(place, ()), columns[place].name))


def _shape(column: Column, seen: Distribution) -> tuple[float, float]:
    """Prefer more distinct values, and then lighter tails. Neither depends on units or on levels' names."""
    tails = float(seen.counts @ seen.counts) if column.labelled else seen.moments.kurtosis(sample=False)
    return -seen.distinct, round(float(np.nan_to_num(tails)), 7)
