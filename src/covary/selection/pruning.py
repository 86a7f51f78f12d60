"""select: drop the columns that add nothing, each with its reason."""

from __future__ import annotations

import math

from covary._data.column import names_of
from covary._data.kinds.declared import Kinds
from covary._display.result import least_exact
from covary._engine.choosing import Names, checked_names, choose
from covary._engine.opening import Data, open_source
from covary.errors import CovaryError, check_between, check_whole, public
from covary.messages import Message, Option
from covary.selection.candidates import Candidates
from covary.selection.closeness import Closeness
from covary.selection.pruning_result import Selection
from covary.selection.ranking import target_named
from covary.selection.relevance import Relevance
from covary.selection.rules.dependencies import drop_identities, drop_inflated
from covary.selection.rules.low_variance import drop_low_variance
from covary.selection.rules.redundancy import drop_outside_best, drop_redundant

_MOST_SCALED_VARIANCE = 0.25
"""That of a column with half its rows at each end of its range."""


@public
def select(
    data: Data,
    *,
    target: str | None = None,
    max_correlation: float | None = 0.9,
    min_variance: float | None = None,
    max_vif: float | None = None,
    k: int | None = None,
    columns: Names | None = None,
    exclude: Names | None = None,
    kinds: Kinds | None = None,
) -> Selection:
    """Drop constants, copies, identities and all but one of each highly correlated group.

    Args:
        data: the table.
        target: of columns that are alike, keep the one that tells most about this.
        max_correlation: the most that two kept columns may share: |Pearson| for two numeric columns, and
            otherwise the strength of `associate`. None drops only exact copies.
        min_variance: drop columns whose variance after min-max scaling is below this. By default, drop
            those where one value has 99% of the rows, unless they tell about the target.
        max_vif: drop columns until no variance inflation factor is above this.
        k: keep at most this many, chosen in turn by strength with the target less mean redundancy.
        columns: the candidates. By default, all but identifiers and free text.
        exclude: columns to leave as they are.
        kinds: kinds that override the inferred ones.

    Returns:
        The kept columns, and each dropped one with its reason. Its `apply` drops them from any table.

    Example:
        >>> import covary as cv
        >>> table = {"cm": [1, 2, 4, 3], "mm": [10, 20, 40, 30], "age": [5, 9, 6, 1], "site": [7] * 4}
        >>> chosen = cv.select(table)
        >>> chosen.kept, chosen.dropped["site"]
        (['cm', 'age'], 'constant')
    """
    _check_limits(max_correlation=max_correlation, min_variance=min_variance, max_vif=max_vif)
    _check_k(k, target)
    source = open_source(data, kinds)
    target_column = None if target is None else target_named(source, target)
    left_out = [*checked_names(source, target), *checked_names(source, exclude)]
    choice = choose(source, columns, besides=left_out, target=target_column, sorts=True)
    features = [column for column in choice.columns if column.name not in left_out]

    relevance = Relevance(source, target_column)
    dropped = drop_low_variance(source, features, relevance, min_variance)
    closeness = Closeness.of(source, [column for column in features if column.name not in dropped])
    candidates = Candidates(source, closeness, relevance)
    overlapping, notes = _drop_overlapping(candidates, max_correlation=max_correlation, max_vif=max_vif, k=k)
    dropped |= overlapping

    names = names_of(features)
    kept = [name for name in names if name not in dropped]
    if k is not None and len(kept) < k:
        notes.append(
            Message(
                "{option} is {k:,}, and the other rules leave {kept:counted column}.",
                code="fewer_than_k",
                option=Option("k", bare=True),
                k=k,
                kept=len(kept),
            )
        )
    return Selection(
        kept=kept,
        dropped={name: dropped[name] for name in names if name in dropped},
        target=target_column.name if target_column else None,
        skipped=choice.skipped,
        notes=notes,
        exactness=least_exact([closeness.exactness, relevance.exactness]),
        _layout=list(source.names),
        _compared=names_of(closeness.columns),
        _closeness=closeness.absolute,
        _library=source.library,
    )


def _check_limits(*, max_correlation: object, min_variance: object, max_vif: object) -> None:
    if max_correlation is not None:
        check_between("max_correlation", max_correlation, 0, 1)
    if min_variance is not None:
        check_between("min_variance", min_variance, 0, _MOST_SCALED_VARIANCE)
    if max_vif is not None:
        check_between("max_vif", max_vif, 1, math.inf)


def _check_k(k: object, target: str | None) -> None:
    if k is None:
        return
    check_whole("k", k, 1)
    if target is None:
        raise CovaryError(
            "{option} keeps the columns that tell most about a target. Name one in {remedy}.",
            code="target_required",
            option=Option("k", bare=True),
            remedy=Option("target"),
        )


def _drop_overlapping(
    candidates: Candidates, *, max_correlation: float | None, max_vif: float | None, k: int | None
) -> tuple[dict[str, str], list[str]]:
    """Run the rules that compare columns, each on what the last left. Gives the reasons, and notes."""
    columns = candidates.closeness.columns
    reasons = drop_redundant(candidates, max_correlation)

    def remaining() -> list[int]:
        return [index for index in range(len(columns)) if index not in reasons]

    def remaining_ordered() -> list[int]:
        return [index for index in remaining() if columns[index].has_numbers]

    identities, notes = drop_identities(candidates, remaining_ordered())
    reasons |= identities
    if max_vif is not None:
        reasons |= drop_inflated(candidates, remaining_ordered(), max_vif)
    if k is not None:
        reasons |= drop_outside_best(candidates, remaining(), k)
    return {columns[index].name: reason for index, reason in reasons.items()}, notes
