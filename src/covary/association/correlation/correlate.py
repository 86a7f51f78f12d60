"""correlate: Pearson, Spearman and Kendall, with tests and intervals."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from covary._data.column import Column, Columns, names_of, positive_notes
from covary._data.kinds.rules import Kinds
from covary._engine.choosing import Names, checked_names, choose, number_named
from covary._engine.group_results import Grouped
from covary._engine.memory import MemorySource
from covary._engine.opening import Data, need_memory, open_source
from covary._engine.source import Source
from covary._engine.weights import Weights, weights_named
from covary._numeric.inference import ADJUSTMENTS, adjusted
from covary.association import pairwise
from covary.association.correlation.kendall import kendall
from covary.association.correlation.rank_table import RankTable, complete_rows
from covary.association.correlation.result import Correlations
from covary.association.correlation.spearman import spearman
from covary.association.correlation.spearman_sketch import sketched_spearman
from covary.association.evidence import PairEvidence
from covary.association.pairwise import PairValues, missing_notes, with_against
from covary.association.products import UNWEIGHTED, pearson
from covary.errors import check_between, check_choice, public

METHODS = ("pearson", "spearman", "kendall")


@dataclass(frozen=True)
class CorrelationOptions:
    method: str
    missing: str = "pairwise"
    weights: Weights = UNWEIGHTED
    given: Columns = ()
    adjust: str = "holm"
    confidence: float = 0.95


@public
def correlate(
    data: Data,
    *,
    columns: Names | None = None,
    method: str = "pearson",
    against: str | None = None,
    given: Names | None = None,
    by: str | None = None,
    missing: str = "pairwise",
    adjust: str | None = "holm",
    confidence: float = 0.95,
    weights: str | None = None,
    kinds: Kinds | None = None,
    positive: Any = None,
) -> Any:
    """Correlate every pair of numeric columns, each with its n, p-value and interval.

    Args:
        columns: the columns to use. By default, all that count as numbers.
        method: "pearson" (phi on two binary columns), "spearman" or "kendall" (tau-b).
        against: correlate each column with this one only. The arrays are then vectors.
        given: columns to hold fixed, numeric or categorical, for partial correlations.
        by: give a result for each level of this column, in `.groups`.
        missing: "pairwise", "complete" or "raise".
        adjust: how `.p_adjusted` allows for all the tests: "holm", "fdr", "bonferroni" or "none".
        confidence: the coverage of the intervals.
        weights: a column of counts or probabilities.
        kinds: kinds that override the inferred ones.
        positive: from a two-valued column to the level that counts as 1, or that level of `against`.

    Example:
        >>> import covary as cv
        >>> round(cv.correlate({"x": [1, 2, 3, 4], "y": [1, 3, 2, 4]})["x", "y"].r, 6)
        0.8
    """
    adjust = "none" if adjust is None else adjust
    check_choice("method", method, METHODS)
    check_choice("missing", missing, pairwise.MISSING_RULES)
    check_choice("adjust", adjust, ADJUSTMENTS)
    check_between("confidence", confidence, 0, 1, ends=False)
    source = open_source(data, kinds).with_positive(positive, against)
    row_weights = weights_named(source, weights)
    target = None if against is None else number_named(source, against)
    held = [source.named(name) for name in checked_names(source, given)]
    groups = None if by is None else source.category(by)
    roles = names_of([*held, *row_weights.columns, *filter(None, [target, groups])])
    choice = choose(source, columns, numeric=True, besides=roles, sorts=method == "spearman")
    used = choice.partners(target, "correlate with")
    if not target:
        pairwise.check_square_fits(len(used), 8)
    options = CorrelationOptions(method, missing, row_weights, held, adjust, confidence)
    result_for = partial(correlations_of, used, target, options, choice.skipped)
    if groups is None:
        return result_for(source)
    grouped = Grouped.over(source, groups, result_for, choice.skipped)
    return replace(grouped, groups=_adjusted_together(grouped.groups, adjust))


def correlations_of(
    columns: Columns,
    against: Column | None,
    options: CorrelationOptions,
    skipped: dict[str, str],
    source: Source,
) -> Correlations:
    weights, used = options.weights, with_against(columns, against)
    found = correlation_values(
        source, columns, against, options.method, options.missing, weights, options.given
    )
    undefined = (
        []
        if options.given
        else pairwise.undefined_notes(columns, against, found.values, found.n, 2 * weights.are_counts)
    )
    return Correlations(
        columns=names_of(columns),
        against=against.name if against else None,
        matrix=found.values,
        n=pairwise.as_counts(found.n) if weights.are_counts else found.n,
        method=options.method,
        given=names_of(options.given),
        adjust=options.adjust,
        confidence=options.confidence,
        skipped=skipped,
        notes=[*found.notes, *undefined, *positive_notes(used), *weights.notes()],
        exactness=found.exactness,
        _library=source.library,
        _evidence=PairEvidence(source, used, options.missing, weights, found),
    )


def correlation_values(
    source: Source,
    columns: Columns,
    against: Column | None,
    method: str,
    missing: str = "pairwise",
    weights: Weights = UNWEIGHTED,
    given: Columns = (),
) -> PairValues:
    if given:
        from covary.association.correlation.partial.pairs import partial_correlation

        return partial_correlation(
            source, columns, list(given), against=against, method=method, missing=missing, weights=weights
        )
    if method == "pearson":
        found = pearson(source, columns, against, missing=missing, weights=weights)
        if not against:
            np.fill_diagonal(found.values, np.rint(found.values.diagonal()))
        return found
    if method == "spearman" and not isinstance(source, MemorySource):
        return sketched_spearman(source, columns, against, missing, weights)
    rows = need_memory(source, "Kendall's tau", "Use method='spearman', or correlate a sample.")
    used, gaps = with_against(columns, against), None
    if missing == "complete":
        rows, gaps = complete_rows(rows, used)
    ranks = RankTable.of(rows, used)
    notes = missing_notes(used, ranks.gaps if gaps is None else gaps, missing)
    found = (spearman if method == "spearman" else kendall)(
        ranks, against is not None, weights.of(rows.whole())
    )
    return replace(found, notes=notes)


def _adjusted_together(results: dict[Any, Correlations], adjust: str) -> dict[Any, Correlations]:
    p = np.array([result.p[result._pairs] for result in results.values()])
    family = adjusted(p.ravel(), adjust).reshape(p.shape)
    return {level: replace(results[level], _adjusted=own) for level, own in zip(results, family, strict=True)}
