"""select: drop the columns that add nothing, each with its reason."""

from __future__ import annotations

import math
from typing import Literal, TypeAlias

from covary._data.column import names_of
from covary._data.kinds.declared import Kinds
from covary._display.result import least_exact
from covary._engine.choosing import Names, checked_names, choose
from covary._engine.opening import Data, open_source
from covary.errors import CovaryError, check_between, check_choice, check_whole, public
from covary.messages import Message, Option
from covary.selection.candidates import Candidates
from covary.selection.closeness import Closeness
from covary.selection.overlap import AUTO_CORRELATION, Pruning
from covary.selection.pruning_result import Selection
from covary.selection.ranking import target_named
from covary.selection.relevance import Relevance
from covary.selection.rules.low_variance import drop_low_variance

MaxCorrelation: TypeAlias = float | Literal["auto"] | None

_MOST_SCALED_VARIANCE = 0.25
"""That of a column with half its rows at each end of its range."""


@public
def select(
    data: Data,
    *,
    target: str | None = None,
    max_correlation: MaxCorrelation = "auto",
    min_variance: float | None = None,
    max_vif: float | None = None,
    k: int | None = None,
    columns: Names | None = None,
    exclude: Names | None = None,
    kinds: Kinds | None = None,
) -> Selection:
    """Drop constants, copies, codes, identities, and close columns that add nothing to one another.

    Args:
        data: the table.
        target: of columns that are alike, keep the one that tells most about this.
        max_correlation: the most that two kept columns may share: |Pearson| for two numeric columns, and
            otherwise the strength of `associate`. None drops only exact copies. "auto" is 0.9, but keeps a
            column whose loss would cost 1% of the fit to the target; with `k` it drops only copies.
        min_variance: drop columns whose variance after min-max scaling is below this. By default, drop
            those where one value has 99% of the rows, unless they tell about the target.
        max_vif: drop columns until no variance inflation factor is above this.
        k: keep at most this many, in the order of `rank(by="added")`.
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
    pruning = _drop_overlapping(candidates, max_correlation=max_correlation, max_vif=max_vif, k=k)
    dropped |= {closeness.columns[index].name: reason for index, reason in pruning.reasons.items()}
    notes = pruning.notes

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
        exactness=least_exact([closeness.exactness, relevance.exactness, pruning.exactness]),
        _layout=list(source.names),
        _compared=names_of(closeness.columns),
        _closeness=closeness.absolute,
        _library=source.library,
    )


def _check_limits(*, max_correlation: object, min_variance: object, max_vif: object) -> None:
    if isinstance(max_correlation, str):
        check_choice("max_correlation", max_correlation, ("auto",))
    elif max_correlation is not None:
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
    candidates: Candidates, *, max_correlation: MaxCorrelation, max_vif: float | None, k: int | None
) -> Pruning:
    pruning = Pruning(candidates)
    pruning.drop_codes()
    if k is not None:
        # Forward selection passes over a close column that adds nothing, so it needs no limit of its own.
        limit = None if max_correlation == "auto" else max_correlation
        pruning.keep_best(k, max_correlation=limit, max_vif=max_vif)
        return pruning

    if max_correlation != "auto":
        pruning.drop_close(max_correlation)
    elif candidates.relevance.target is None:
        pruning.drop_close(AUTO_CORRELATION)
    else:
        pruning.drop_close_unless_needed()
    pruning.drop_dependent(max_vif)
    return pruning
