"""rank: the columns that go with a target, best first."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from covary._data.column import Column, Columns, Level, names_of
from covary._data.kinds.declared import Kinds
from covary._display.result import Exactness
from covary._engine.choosing import Names, checked_names, choose, number_named
from covary._engine.opening import Data, open_source
from covary._engine.source import Source
from covary._engine.weights import Weights
from covary._numeric.arrays import Integers, Vector
from covary.association import pairwise
from covary.association.correlation.correlate import METHODS, CorrelationOptions, correlations_of
from covary.association.entropy.binning import Bins
from covary.association.entropy.information import information_of
from covary.association.strength.measure import FEWEST_ROWS, measure_strengths
from covary.errors import CovaryError, check_choice, public
from covary.messages import Cell, Message
from covary.selection.candidates import Candidates
from covary.selection.closeness import Closeness
from covary.selection.gains import Gains
from covary.selection.overlap import Pruning
from covary.selection.ranking_result import Ranking
from covary.selection.relevance import Relevance

_MEASURES = ("strength", "added", *METHODS, "mi", "nmi")


@public
def rank(
    data: Data,
    target: str,
    *,
    by: str = "strength",
    columns: Names | None = None,
    exclude: Names | None = None,
    bins: Bins = None,
    kinds: Kinds | None = None,
    positive: Level | Mapping[str, Level] | None = None,
) -> Ranking:
    """Rank the columns by how strongly each goes with a target, or by what each adds to those before it.

    Args:
        data: the table.
        target: the column to explain.
        by: "strength" (any kinds and shapes), "pearson", "spearman", "kendall", "mi" (bits) or "nmi",
            which judge each column alone. "added" is forward selection on an `additive` model: the score is
            the share of the target's variance that a column explains beyond those before it.
        columns: the candidates. By default, all but identifiers, free text and constants.
        exclude: columns to leave out.
        bins: for "mi" and "nmi", as in `information`.
        kinds: kinds that override the inferred ones.
        positive: the level of a two-valued target that counts as 1.

    Returns:
        The columns, best first, with their scores and p-values.

    Example:
        >>> import covary as cv
        >>> cv.rank({"y": [1, 2, 3, 4], "a": [1, 3, 2, 4], "b": [8, 6, 4, 2]}, "y", by="pearson").columns
        ['b', 'a']
    """
    check_choice("by", by, _MEASURES)
    source = open_source(data, kinds).with_positive(positive, target)
    needs_numbers = by in METHODS
    target_column = target_named(source, target, numeric=needs_numbers)
    left_out = [target_column.name, *checked_names(source, exclude)]
    choice = choose(
        source,
        columns,
        numeric=needs_numbers,
        constants=False,
        besides=left_out,
        target=target_column,
        sorts=by != "pearson",
    )
    features = choice.partners(target_column, "rank against", left_out)

    if by == "added":
        return _rank_by_addition(source, features, target_column, choice.skipped)
    if by == "strength":
        scored = _score_by_strength(source, features, target_column)
    elif by in METHODS:
        scored = _score_by_correlation(source, features, target_column, method=by)
    else:
        scored = _score_by_information(source, features, target_column, bins=bins, normalized=by == "nmi")
    return Ranking._sorted(
        target=target_column.name,
        by=by,
        names=names_of(features),
        scores=scored.scores,
        p=scored.p,
        n=scored.n,
        skipped=choice.skipped,
        notes=scored.notes,
        exactness=scored.exactness,
        _library=source.library,
    )


def target_named(source: Source, name: str, *, numeric: bool = False) -> Column:
    """The column to explain, which must vary."""
    target = number_named(source, name) if numeric else source.named(name)
    if target.kind != "constant":
        return target
    if target.levels:
        raise CovaryError(
            "The target {column!r} is always {value}, so there is nothing to explain. Choose another.",
            code="constant_target",
            column=target.name,
            value=Cell(target.levels[0]),
        )
    raise CovaryError(
        "The target {column!r} has no values, so there is nothing to explain. Choose another.",
        code="constant_target",
        column=target.name,
    )


def _rank_by_addition(source: Source, columns: Columns, target: Column, skipped: dict[str, str]) -> Ranking:
    """Codes and copies add nothing to the columns that they repeat, so they come last."""
    candidates = Candidates(source, Closeness.of(source, columns), Relevance(source, target))
    pruning = Pruning(candidates)
    pruning.drop_codes()
    pruning.drop_close(None)
    gains = Gains.of(candidates, pruning.remaining)
    repeats = sorted(pruning.reasons, key=lambda index: columns[index].name)
    order = gains.in_order(set(pruning.remaining)) | dict.fromkeys(repeats, 0.0)

    no_p = Message("There are no p-values: the same rows chose the order.", code="undefined")
    return Ranking(
        target=target.name,
        by="added",
        columns=names_of(candidates.columns_at(order)),
        scores=np.array(list(order.values())),
        p=np.full(len(order), np.nan),
        p_adjusted=np.full(len(order), np.nan),
        n=np.full(len(order), int(gains.n)),
        marks={columns[index].name: reason for index, reason in pruning.reasons.items()},
        skipped=skipped,
        notes=[*gains.notes, no_p],
        exactness=gains.exactness,
        _library=source.library,
    )


class _Scored(NamedTuple):
    scores: Vector
    p: Vector
    n: Integers
    notes: list[str]
    exactness: Exactness


def _score_by_strength(source: Source, columns: Columns, target: Column) -> _Scored:
    measured = measure_strengths(source, columns, target)
    n = pairwise.as_counts(measured.tables.n)
    notes = [
        *pairwise.missing_notes([*columns, target], measured.n_missing, "pairwise"),
        *pairwise.undefined_notes(columns, target, measured.strength, n, FEWEST_ROWS),
    ]
    return _Scored(measured.strength, measured.p, n, notes, measured.exactness)


def _score_by_correlation(source: Source, columns: Columns, target: Column, *, method: str) -> _Scored:
    result = correlations_of(columns, target, CorrelationOptions(method), {}, source)
    return _Scored(result.matrix, result.p, result.n, result.notes, result.exactness)


def _score_by_information(
    source: Source, columns: Columns, target: Column, *, bins: Bins, normalized: bool
) -> _Scored:
    result = information_of(
        source, columns, target, {}, bins=bins, strategy="frequency", base=2, weights=Weights()
    )
    scores = result.normalized if normalized else result.matrix
    return _Scored(scores, result.p, result.n, result.notes, result.exactness)
