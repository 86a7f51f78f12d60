"""The classical measures that `associate` shows beside its strength: chi-squared, Cramér's V and eta."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from covary._data.column import Columns
from covary._data.table import Batch
from covary._encode.codings import Coding
from covary._engine.source import Source
from covary._numeric.arrays import Integers, Vector
from covary._summaries.cross_product import divide_by_units, units_of
from covary._summaries.group_sums import GroupSums
from covary._summaries.summary import SummaryTuple
from covary.association.strength.measure import BinnedColumn, Strengths

# Many levels make a summary large, so batches are made long and few, unless they would be too wide.
_MANY_LEVELS = 2048
_MANY_MEASURES = 64


def chi2_and_cramers_v(strengths: Strengths, first: Integers, second: Integers) -> tuple[Vector, Vector]:
    """For each pair. Both are NaN if either column was binned."""
    tables = strengths.tables
    is_unbinned = np.array([not coding.is_binned for coding in strengths.codings])
    chi2 = np.where(is_unbinned[first] & is_unbinned[second] & (tables.df > 0), tables.chi2, np.nan)
    greatest_chi2 = np.maximum(tables.n * (tables.levels.min(axis=0) - 1), 1)
    return chi2, np.sqrt(np.minimum(chi2 / greatest_chi2, 1))


def correlation_ratios(
    strengths: Strengths, first: Integers, second: Integers, *, pearson: Vector, on_categories: Vector
) -> Vector:
    """Eta, for each pair of a measure and a category. On a binary column it is |Pearson|."""
    columns = [coding.column for coding in strengths.codings]
    is_measure = np.array([column.is_measure for column in columns])
    is_binary = np.array([column.kind == "binary" for column in columns])
    is_on_binary = (is_measure[first] & is_binary[second]) | (is_binary[first] & is_measure[second])
    eta = np.where(is_on_binary, np.abs(pearson), on_categories)
    return np.where(strengths.tables.df > 0, eta, np.nan)


def ratios_on_categories(
    source: Source, binned: Sequence[BinnedColumn], first: Integers, second: Integers
) -> Vector:
    """Eta for each pair of a measure and a nominal or ordinal column, and NaN for the rest."""
    columns = [each.coding.column for each in binned]
    is_measure = np.array([column.is_measure for column in columns])
    is_category = np.array([column.kind in ("nominal", "ordinal") for column in columns])
    group, measure = np.where(is_measure[first], [second, first], [first, second])

    eta = np.full(len(first), np.nan)
    needs_sums = is_measure[measure] & is_category[group]
    if needs_sums.any():
        groups, group_indices = np.unique(group[needs_sums], return_inverse=True)
        measures, measure_indices = np.unique(measure[needs_sums], return_inverse=True)
        all_sums = _group_sums(
            source,
            groups=[binned[index].coding for index in groups],
            measures=[columns[index] for index in measures],
            centres=np.array([binned[index].mean for index in measures]),
        )
        eta[needs_sums] = np.array([sums.eta() for sums in all_sums])[group_indices, measure_indices]
    return eta


def _group_sums(
    source: Source, groups: Sequence[Coding], measures: Columns, centres: Vector
) -> Sequence[GroupSums]:
    """For each grouping, the sums of (measure − centre) ÷ the measure's unit, in one pass."""
    read = {column.name: column for column in (*(group.column for group in groups), *measures)}
    has_many_levels = max(group.size for group in groups) > _MANY_LEVELS
    width = 1 if has_many_levels and len(measures) < _MANY_MEASURES else len(measures)
    summarise = partial(_batch_sums, groups, measures, centres)
    return source.fold(summarise, list(read.values()), label="Comparing groups", width=width).parts


def _batch_sums(groups: Sequence[Coding], measures: Columns, centres: Vector, batch: Batch) -> SummaryTuple:
    block = batch.block(measures)
    units = units_of(measures)
    divide_by_units(block, units)
    block -= (centres / units)[:, None]
    centred = np.ascontiguousarray(block.T)
    return SummaryTuple(tuple(GroupSums.of(group.codes(batch), group.size, centred) for group in groups))
