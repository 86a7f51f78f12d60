"""How `information` turns each column into a few codes."""

import math
from collections.abc import Mapping
from functools import partial
from typing import NamedTuple, TypeAlias

from covary._data.column import Column, Columns, names_of
from covary._encode.bins import frequency_cuts, width_cuts
from covary._encode.codings import Coding
from covary._engine.source import Source
from covary._engine.weights import Weights
from covary._summaries.distribution import Distribution
from covary.association.products import UNWEIGHTED
from covary.errors import check_whole

Bins: TypeAlias = int | Mapping[str, int] | None

STRATEGIES = {"frequency": frequency_cuts, "width": width_cuts}
_ROWS_PER_CELL = 5
"""What the G test needs."""
_MOST_DEFAULT_BINS = 10
_MOST_VALUES_KEPT = 32
"""By default, a discrete column with no more values than this is not binned."""


class CodedColumn(NamedTuple):
    coding: Coding
    n_missing: float
    rank_error: float
    """Of the sketch that the cuts came from, or 0."""


def code_columns(
    source: Source,
    columns: Columns,
    *,
    bins: Bins = None,
    strategy: str = "frequency",
    weights: Weights = UNWEIGHTED,
) -> list[CodedColumn]:
    """Each category's levels, and each number's bins."""
    code = partial(_code_column, _requested_bins(source, bins, columns), strategy, weights.describe_a_sample)
    return source.each_distribution(columns, code, weights=weights.column)


def _requested_bins(source: Source, bins: Bins, columns: Columns) -> dict[str, int]:
    if bins is None:
        return {}
    if isinstance(bins, Mapping):
        requested = {source.name(name): count for name, count in bins.items()}
    else:
        requested = dict.fromkeys(names_of(columns), bins)
    for count in requested.values():
        check_whole("bins", count, 1)
    return requested


def _code_column(
    requested: Mapping[str, int], strategy: str, are_counts: bool, column: Column, distribution: Distribution
) -> CodedColumn:
    if column.labelled:
        return CodedColumn(Coding(column), distribution.missing, 0.0)
    n_bins = requested.get(column.name) or _default_bins(column, distribution, are_counts)
    if distribution.distinct <= n_bins and not distribution.rank_error:
        cuts = distribution.values[1:]
    else:
        cuts = STRATEGIES[strategy](distribution, n_bins)
    coding = Coding.at_cuts(column, distribution, cuts)
    return CodedColumn(coding, distribution.missing, distribution.rank_error)


def _default_bins(column: Column, distribution: Distribution, are_counts: bool) -> int:
    has_few_values = column.kind == "discrete" and distribution.distinct <= _MOST_VALUES_KEPT
    if has_few_values or not are_counts:
        return _MOST_VALUES_KEPT
    return min(max(int(math.sqrt(distribution.n / _ROWS_PER_CELL)), 2), _MOST_DEFAULT_BINS)
