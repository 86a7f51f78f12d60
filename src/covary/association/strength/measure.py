"""One strength from 0 to 1 for any pair of kinds: the larger of two chance-corrected measures.

Binned mutual information sees any shape. Ranks keep their power on small tables. Each counts only
where its own test rules out chance.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from covary._data.column import Column, Columns
from covary._display.result import EXACT, Exactness
from covary._encode.bins import frequency_starts
from covary._encode.codings import Coding
from covary._engine.source import Source
from covary._numeric import inference
from covary._numeric.arrays import Array, Integers, Mask, Vector
from covary._summaries.distribution import Distribution
from covary.association.contingency import table_statistics
from covary.association.correlation.correlate import correlation_values
from covary.association.pairwise import PairValues, pair_indices, with_against
from covary.association.table_statistics import TableStatistics

NOISE_LEVEL = 0.01
FEWEST_ROWS = 3
_SMALLEST_TAIL = 6
_MOST_HALVINGS = 8
# A rank test's p-value needs one column whose rows are not nearly all tied.
_MOST_TIED = 0.8


@dataclass(frozen=True, eq=False)
class Strengths:
    """One value for each of `pair_places`; `codings`, `means` and `present` follow `with_against`."""

    strength: Vector
    p: Vector
    spearman: Vector
    tables: TableStatistics
    codings: Sequence[Coding]
    means: Vector
    present: Vector
    gaps: Vector
    exactness: Exactness


def measure_strengths(source: Source, columns: Columns, against: Column | None) -> Strengths:
    used = with_against(columns, against)
    described = source.each_distribution(used, lambda c, d: (_coding(c, d), d.moments.mean, d.n, d.missing))
    codings, means, present, gaps = zip(*described, strict=True)
    first, second = pair_indices(len(columns), against is not None)
    tables = table_statistics(source, codings, first, second, with_chance=True)
    spearman, exactness = ordered_correlations(source, columns, against, "spearman")
    ordered = np.array([column.has_numbers for column in used])
    strength, p = _combined(tables, spearman, ordered[first], ordered[second])
    return Strengths(
        strength, p, spearman, tables, codings, np.array(means), np.array(present), np.array(gaps), exactness
    )


def ordered_correlations(
    source: Source, columns: Columns, against: Column | None, method: str
) -> tuple[Vector, Exactness]:
    """A correlation for each of `pair_places`; NaN unless both columns have an order."""
    places = np.flatnonzero([column.has_numbers and column.kind != "constant" for column in columns])
    values = np.full(len(columns) if against else (len(columns), len(columns)), np.nan)
    found = PairValues(values, values, exactness=EXACT)
    if len(places) > 1 if against is None else len(places) and against.has_numbers:
        found = correlation_values(source, [columns[place] for place in places.tolist()], against, method)
        values[places if against else np.ix_(places, places)] = found.values
    return values if against else values[pair_indices(len(columns), False)], found.exactness


def _coding(column: Column, distribution: Distribution) -> Coding:
    if column.labelled:
        return Coding(column)
    return Coding.at_cuts(column, distribution, distribution.values[_bin_starts(distribution)])


def _bin_starts(distribution: Distribution) -> Integers:
    """Equal-frequency bins whose two ends are halved again and again, so that rare flags can match them."""
    n = distribution.n
    bins = min(max(round(math.sqrt(n) / 5), 3), 32)
    halvings = min(int(math.log2(max(n / bins / _SMALLEST_TAIL, 1))), _MOST_HALVINGS)
    distinct = len(distribution.values)
    if distinct <= bins + 2 * halvings:
        return np.arange(1, distinct)
    tails, cumulative = n / bins / 2.0 ** np.arange(1, halvings + 1), distribution.cumulative
    lower, upper = cumulative.searchsorted(tails), cumulative.searchsorted(n - tails, "right") - 1
    starts = np.unique(np.concatenate([lower, frequency_starts(distribution, bins), upper]))
    return starts[(starts > 0) & (starts < distinct)]


def _combined(
    tables: TableStatistics, spearman: Vector, first_ordered: Mask, second_ordered: Mask
) -> tuple[Vector, Vector]:
    with np.errstate(divide="ignore", invalid="ignore"):
        by_information, information_p = _information_strength(tables)
        by_rank, rank_p = _rank_strength(tables, spearman, first_ordered, second_ordered)
    untied = (np.array([first_ordered, second_ordered]) & (tables.largest_share <= _MOST_TIED)).any(axis=0)
    has_rank_test = untied & ~np.isnan(rank_p)
    rank_p = np.where(has_rank_test, rank_p, information_p)
    strength = np.maximum(
        np.where(information_p < NOISE_LEVEL, by_information, 0), np.where(rank_p < NOISE_LEVEL, by_rank, 0)
    )
    p = np.minimum(np.minimum(information_p, rank_p) * (1 + has_rank_test), 1)
    defined = (tables.df > 0) & (tables.n >= FEWEST_ROWS)
    return np.where(defined, np.minimum(strength, 1), np.nan), np.where(defined, p, np.nan)


def _information_strength(tables: TableStatistics) -> tuple[Vector, Vector]:
    """Information beyond chance, on the scale of a normal pair's correlation."""
    expected, variance = tables.chance
    most = tables.entropy.min(axis=0)
    excess, room = np.maximum(tables.information - expected, 0), most - expected
    # Where every row has its own level, chance explains everything and there is nothing to test.
    has_room = (room > 1e-9 * most) & (variance > 0)
    # Nor can a column that differs in only one row show a pattern.
    has_room &= tables.n * (1 - tables.largest_share.max(axis=0)) > 1.5
    # The G test, with the degrees of freedom and centre that sparse tables really have.
    df = 2 * variance * tables.n**2
    p = inference.chi2_p(2 * tables.n * (tables.information - expected) + df, df)
    strength = np.sqrt(np.expm1(-2 * excess) / np.expm1(-2 * room))
    return np.where(has_room, strength, 0), np.where(has_room, p, 1)


def _rank_strength(
    tables: TableStatistics, spearman: Vector, first_ordered: Mask, second_ordered: Mask
) -> tuple[Vector, Vector]:
    """Spearman for two ordered columns, or the rank variance that a category explains, less chance's."""

    def by_kinds(both: Array | int, by_side: Array) -> Vector:
        one = np.where(second_ordered, by_side[0], np.where(first_ordered, by_side[1], np.nan))
        return np.where(first_ordered & second_ordered, both, one)

    share, df = np.minimum(by_kinds(spearman**2, tables.rank_share), 1), by_kinds(1, tables.levels - 1)
    left = tables.n - 1 - df
    p = inference.f_p(share / df / ((1 - share) / left), df, left)
    return np.sqrt(np.fmax(1 - (1 - share) * (tables.n - 1) / np.where(left > 0, left, np.nan), 0)), p
