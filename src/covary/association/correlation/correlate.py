"""correlate: Pearson, Spearman and Kendall, with tests and intervals."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import overload

import numpy as np

from covary._data.column import Column, Columns, Level, names_of, positive_notes
from covary._data.kinds.declared import Kinds
from covary._engine.choosing import Names, checked_names, choose, number_named
from covary._engine.group_results import Grouped
from covary._engine.memory import MemorySource
from covary._engine.opening import Data, need_memory, open_source
from covary._engine.source import Source
from covary._engine.weights import Weights, infer_weights
from covary._numeric.inference import ADJUSTMENTS
from covary.association.correlation.kendall import kendall
from covary.association.correlation.rank_table import RankTable, complete_rows
from covary.association.correlation.result import Correlations, adjust_together
from covary.association.correlation.spearman import spearman
from covary.association.correlation.spearman_sketch import sketched_spearman
from covary.association.effective_rows import RowCounts, count_rows
from covary.association.evidence import PairEvidence
from covary.association.pair_values import PairValues, with_against
from covary.association.pairwise import (
    MISSING_RULES,
    as_counts,
    check_square_fits,
    missing_notes,
    undefined_notes,
)
from covary.association.products import UNWEIGHTED, pearson
from covary.errors import check_between, check_choice, public
from covary.messages import Message, Option

_FEWEST_ROWS = 2
METHODS = ("pearson", "spearman", "kendall")
_INSTEAD_OF_KENDALL = Message(
    "Use {remedy}, or correlate a sample.",
    code="needs_memory",
    remedy=Option("method", "spearman", of="correlate"),
)


@dataclass(frozen=True)
class CorrelationOptions:
    method: str
    missing: str = "pairwise"
    weights: Weights = UNWEIGHTED
    given: Columns = ()
    adjust: str = "holm"
    confidence: float = 0.95


@overload
def correlate(
    data: Data,
    *,
    columns: Names | None = ...,
    exclude: Names | None = ...,
    method: str = ...,
    against: str | None = ...,
    given: Names | None = ...,
    by: None = ...,
    missing: str = ...,
    adjust: str | None = ...,
    confidence: float = ...,
    weights: str | None = ...,
    weight_kind: str | None = ...,
    kinds: Kinds | None = ...,
    positive: Mapping[str, Level] | Level = ...,
) -> Correlations: ...
@overload
def correlate(
    data: Data,
    *,
    columns: Names | None = ...,
    exclude: Names | None = ...,
    method: str = ...,
    against: str | None = ...,
    given: Names | None = ...,
    by: str,
    missing: str = ...,
    adjust: str | None = ...,
    confidence: float = ...,
    weights: str | None = ...,
    weight_kind: str | None = ...,
    kinds: Kinds | None = ...,
    positive: Mapping[str, Level] | Level = ...,
) -> Grouped[Correlations]: ...
@overload
def correlate(
    data: Data,
    *,
    columns: Names | None = ...,
    exclude: Names | None = ...,
    method: str = ...,
    against: str | None = ...,
    given: Names | None = ...,
    by: str | None,
    missing: str = ...,
    adjust: str | None = ...,
    confidence: float = ...,
    weights: str | None = ...,
    weight_kind: str | None = ...,
    kinds: Kinds | None = ...,
    positive: Mapping[str, Level] | Level = ...,
) -> Correlations | Grouped[Correlations]: ...
@public
def correlate(
    data: Data,
    *,
    columns: Names | None = None,
    exclude: Names | None = None,
    method: str = "pearson",
    against: str | None = None,
    given: Names | None = None,
    by: str | None = None,
    missing: str = "pairwise",
    adjust: str | None = "holm",
    confidence: float = 0.95,
    weights: str | None = None,
    weight_kind: str | None = None,
    kinds: Kinds | None = None,
    positive: Mapping[str, Level] | Level = None,
) -> Correlations | Grouped[Correlations]:
    """Correlate every pair of numeric columns, each with its n, p-value and interval.

    Args:
        columns: the columns to use. By default, all that count as numbers.
        exclude: columns to leave out.
        method: "pearson" (phi on two binary columns), "spearman" or "kendall" (tau-b).
        against: correlate each column with this one only. The arrays are then vectors.
        given: columns to hold fixed, numeric or categorical, for partial correlations.
        by: give a result for each level of this column, in `.groups`.
        missing: "pairwise", "complete" or "raise".
        adjust: how `.p_adjusted` allows for all the tests: "holm", "fdr", "bonferroni" or "none".
        confidence: the coverage of the intervals.
        weights: a column of weights.
        weight_kind: "frequency" (a row counts that many times), "precision" or "sampling".
        kinds: kinds that override the inferred ones.
        positive: from a two-valued column to the level that counts as 1, or that level of `against`.

    Returns:
        The Correlations, or with `by`, a Grouped of them whose p-values are adjusted together.

    Example:
        >>> import covary as cv
        >>> round(cv.correlate({"x": [1, 2, 3, 4], "y": [1, 3, 2, 4]})["x", "y"].r, 6)
        0.8
    """
    if adjust is None:
        adjust = "none"
    check_choice("method", method, METHODS)
    check_choice("missing", missing, MISSING_RULES)
    check_choice("adjust", adjust, ADJUSTMENTS)
    check_between("confidence", confidence, 0, 1, ends=False)

    source = open_source(data, kinds).with_positive(positive, against)
    row_weights = infer_weights(source, weights, weight_kind)
    target = None if against is None else number_named(source, against)
    controls = [source.named(name) for name in checked_names(source, given)]
    grouping = None if by is None else source.category(by)
    with_roles = names_of([*controls, *row_weights.columns, *filter(None, [target, grouping])])
    choice = choose(
        source,
        columns,
        exclude=exclude,
        numeric=True,
        besides=with_roles,
        target=target,
        sorts=method == "spearman",
    )
    chosen = choice.partners(target, "correlate with")
    if not target:
        check_square_fits(len(chosen), arrays=8)

    options = CorrelationOptions(
        method, missing=missing, weights=row_weights, given=controls, adjust=adjust, confidence=confidence
    )
    result_for = partial(correlations_of, chosen, target, options, choice.skipped)
    if grouping is None:
        return result_for(source)
    grouped = Grouped._over(source, grouping, result_for, choice.skipped)
    return replace(grouped, groups=adjust_together(grouped.groups, adjust))


def correlations_of(
    columns: Columns,
    against: Column | None,
    options: CorrelationOptions,
    skipped: dict[str, str],
    source: Source,
) -> Correlations:
    """The result for columns that are already chosen."""
    weights = options.weights
    used = with_against(columns, against)
    pairs = correlation_values(source, columns, against, options)

    counts = _row_counts(source, columns, against, options, pairs)
    notes = list(pairs.notes)
    if not options.given:  # A partial correlation gives its own reasons.
        notes += undefined_notes(columns, against, pairs.values, counts.rows, _FEWEST_ROWS)

    return Correlations(
        columns=names_of(columns),
        against=against.name if against else None,
        matrix=pairs.values,
        n=counts.rows,
        method=options.method,
        given=names_of(options.given),
        adjust=options.adjust,
        confidence=options.confidence,
        skipped=skipped,
        notes=[*notes, *positive_notes(used), *weights.notes()],
        exactness=pairs.exactness,
        _library=source.library,
        _evidence=PairEvidence(source, used, options.missing, weights, pairs),
        _effective_rows=counts.effective,
    )


def _row_counts(
    source: Source, columns: Columns, against: Column | None, options: CorrelationOptions, pairs: PairValues
) -> RowCounts:
    weights = options.weights
    if weights.are_counts:
        return RowCounts(as_counts(pairs.n), effective=pairs.n)

    required = [*options.given, *(with_against(columns, against) if options.missing == "complete" else ())]
    is_pearson = options.method == "pearson"
    is_robust = is_pearson and weights.kind.needs_robust_errors and not options.given
    counts = count_rows(
        source, columns, against, weights, required=required, pearson=pairs.values if is_robust else None
    )
    if is_pearson and not weights.kind.needs_robust_errors:
        return counts._replace(effective=counts.rows)  # The test of weighted least squares.
    return counts


def correlation_values(
    source: Source, columns: Columns, against: Column | None, options: CorrelationOptions
) -> PairValues:
    """Each pair's r and n, by the algorithm that suits the method and the source."""
    method = options.method
    missing = options.missing
    weights = options.weights
    if options.given:
        from covary.association.correlation.partial.pairs import partial_correlation

        return partial_correlation(
            source, columns, options.given, against=against, method=method, missing=missing, weights=weights
        )
    if method == "pearson":
        pairs = pearson(source, columns, against, missing=missing, weights=weights)
        if not against:
            np.fill_diagonal(pairs.values, np.rint(pairs.values.diagonal()))  # Exactly 1, or NaN.
        return pairs
    if method == "spearman" and not isinstance(source, MemorySource):
        return sketched_spearman(source, columns, against, missing, weights)
    rows = need_memory(source, "Kendall's tau", _INSTEAD_OF_KENDALL)
    return _exact_rank_correlation(rows, columns, against, options)


def _exact_rank_correlation(
    source: MemorySource, columns: Columns, against: Column | None, options: CorrelationOptions
) -> PairValues:
    used = with_against(columns, against)
    if options.missing == "complete":
        source, n_missing = complete_rows(source, used)
        ranks = RankTable.of(source, used)
    else:
        ranks = RankTable.of(source, used)
        n_missing = ranks.n_missing
    notes = missing_notes(used, n_missing, options.missing)

    statistic = spearman if options.method == "spearman" else kendall
    pairs = statistic(ranks, against is not None, options.weights.of(source.whole()))
    return replace(pairs, notes=notes)
