"""One strength from 0 to 1 for any pair of kinds: the larger of two chance-corrected measures.

Binned mutual information sees any shape. Ranks keep their power on small tables. Each counts only
where its own test rules out chance.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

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
from covary.association.correlation.correlate import CorrelationOptions, correlation_values
from covary.association.pair_values import pair_indices, with_against
from covary.association.table_statistics import TableStatistics

FEWEST_ROWS = 3
_ALPHA = 0.01
_ROWS_PER_CELL = 25
_FEWEST_BINS = 3
_MOST_BINS = 32
_FEWEST_TAIL_ROWS = 6
_MOST_HALVINGS = 8
_MOST_TIED_SHARE = 0.8
"""A rank test's p-value needs one column whose rows are not nearly all tied."""
_ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class Strengths:
    strength: Vector
    """This and the next three have a value for each of `pair_indices`."""
    p: Vector
    spearman: Vector
    tables: TableStatistics
    codings: Sequence[Coding]
    """This and the next three have a value for each of `with_against`."""
    means: Vector
    present: Vector
    n_missing: Vector
    exactness: Exactness


class BinnedColumn(NamedTuple):
    coding: Coding
    mean: float
    n_present: float
    n_missing: float


def bin_columns(source: Source, columns: Columns) -> list[BinnedColumn]:
    return source.each_distribution(columns, _bin_column)


def measure_strengths(
    source: Source, columns: Columns, against: Column | None, binned: Sequence[BinnedColumn] = ()
) -> Strengths:
    """The strength of every pair, or of each column with `against`, and what it was made from."""
    used = with_against(columns, against)
    codings, means, n_present, n_missing = zip(*(binned or bin_columns(source, used)), strict=True)
    first, second = pair_indices(len(columns), against is not None)
    tables, (spearman, exactness) = source.sharing_a_pass(
        lambda rows: table_statistics(rows, codings, first, second, with_chance=True),
        lambda rows: ordered_correlations(rows, columns, against, "spearman"),
    )

    has_order = np.array([column.has_numbers for column in used])
    strength, p = _larger_strength(tables, spearman, np.array([has_order[first], has_order[second]]))
    return Strengths(
        strength=strength,
        p=p,
        spearman=spearman,
        tables=tables,
        codings=codings,
        means=np.array(means),
        present=np.array(n_present),
        n_missing=np.array(n_missing),
        exactness=exactness,
    )


def ordered_correlations(
    source: Source, columns: Columns, against: Column | None, method: str
) -> tuple[Vector, Exactness]:
    """A correlation for each of `pair_indices`; NaN unless both columns have an order."""
    indices = np.flatnonzero([column.has_numbers and column.kind != "constant" for column in columns])
    if against:
        values = np.full(len(columns), np.nan)
        has_pairs = len(indices) > 0 and against.has_numbers
    else:
        values = np.full((len(columns), len(columns)), np.nan)
        has_pairs = len(indices) > 1

    exactness = EXACT
    if has_pairs:
        ordered = [columns[index] for index in indices.tolist()]
        pairs = correlation_values(source, ordered, against, CorrelationOptions(method))
        values[indices if against else np.ix_(indices, indices)] = pairs.values
        exactness = pairs.exactness
    if not against:
        values = values[pair_indices(len(columns), one_against=False)]
    return values, exactness


def _bin_column(column: Column, distribution: Distribution) -> BinnedColumn:
    if column.labelled:
        coding = Coding(column)
    else:
        coding = Coding.at_cuts(column, distribution, distribution.values[bin_starts(distribution)])
    return BinnedColumn(coding, distribution.moments.mean, distribution.n, distribution.missing)


def bin_starts(distribution: Distribution) -> Integers:
    """Equal-frequency bins whose two ends are halved again and again, so that rare flags can match them."""
    n = distribution.n
    n_bins = min(max(round(math.sqrt(n) / math.sqrt(_ROWS_PER_CELL)), _FEWEST_BINS), _MOST_BINS)
    rows_per_bin = n / n_bins
    halvings = min(int(math.log2(max(rows_per_bin / _FEWEST_TAIL_ROWS, 1))), _MOST_HALVINGS)
    distinct = len(distribution.values)
    if distinct <= n_bins + 2 * halvings:
        return np.arange(1, distinct)

    tail_rows = rows_per_bin / 2.0 ** np.arange(1, halvings + 1)
    lower = distribution.cumulative.searchsorted(tail_rows)
    upper = distribution.cumulative.searchsorted(n - tail_rows, "right") - 1
    starts = np.unique(np.concatenate([lower, frequency_starts(distribution, n_bins), upper]))
    return starts[(starts > 0) & (starts < distinct)]


def _larger_strength(tables: TableStatistics, spearman: Vector, has_order: Mask) -> tuple[Vector, Vector]:
    """Each pair's strength, and the Bonferroni p-value of its two tests. `has_order` is 2 × pairs."""
    with np.errstate(divide="ignore", invalid="ignore"):
        by_information, information_p = _information_strength(tables)
        by_rank, rank_p = _rank_strength(tables, spearman, has_order)
    is_untied = (has_order & (tables.largest_share <= _MOST_TIED_SHARE)).any(axis=0)
    has_rank_test = is_untied & ~np.isnan(rank_p)
    rank_p = np.where(has_rank_test, rank_p, information_p)

    by_information = np.where(information_p < _ALPHA, by_information, 0)
    by_rank = np.where(rank_p < _ALPHA, by_rank, 0)
    strength = np.minimum(np.maximum(by_information, by_rank), 1)
    n_tests = 1 + has_rank_test
    p = np.minimum(np.minimum(information_p, rank_p) * n_tests, 1)

    is_defined = (tables.df > 0) & (tables.n >= FEWEST_ROWS)
    return np.where(is_defined, strength, np.nan), np.where(is_defined, p, np.nan)


def _information_strength(tables: TableStatistics) -> tuple[Vector, Vector]:
    """Information beyond chance, on the scale of a normal pair's correlation (Linfoot's), and its p-value."""
    expected, variance = tables.chance
    ceiling = tables.entropy.min(axis=0)
    excess = tables.information - expected
    greatest_excess = ceiling - expected
    strength = np.sqrt(np.expm1(-2 * np.maximum(excess, 0)) / np.expm1(-2 * greatest_excess))

    # The G test, with the degrees of freedom and centre that sparse tables really have.
    df = 2 * variance * tables.n**2
    p = inference.chi2_p(2 * tables.n * excess + df, df)

    # Where every row has its own level, chance explains everything and there is nothing to test.
    is_testable = (greatest_excess > _ROUNDING * ceiling) & (variance > 0)
    # Nor can a column that differs in only one row show a pattern.
    differing_rows = tables.n * (1 - tables.largest_share.max(axis=0))
    is_testable &= differing_rows > 1.5
    return np.where(is_testable, strength, 0), np.where(is_testable, p, 1)


def _rank_strength(tables: TableStatistics, spearman: Vector, has_order: Mask) -> tuple[Vector, Vector]:
    """The root of an adjusted R² of ranks, and its F test.

    R² is Spearman's squared for two ordered columns, or the rank variance that a category explains.
    """
    first_has_order, second_has_order = has_order

    def by_kinds(if_both: Array | int, by_category: Array) -> Vector:
        if_one = np.where(first_has_order, by_category[1], np.nan)
        if_one = np.where(second_has_order, by_category[0], if_one)
        return np.where(first_has_order & second_has_order, if_both, if_one)

    r2 = np.minimum(by_kinds(spearman**2, tables.rank_share), 1)
    df_model = by_kinds(1, tables.levels - 1)
    df_residual = tables.n - 1 - df_model
    p = inference.f_p(r2 / df_model / ((1 - r2) / df_residual), df_model, df_residual)
    adjusted_r2 = 1 - (1 - r2) * (tables.n - 1) / np.where(df_residual > 0, df_residual, np.nan)
    return np.sqrt(np.fmax(adjusted_r2, 0)), p
