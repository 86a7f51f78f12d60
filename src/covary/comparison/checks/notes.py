"""Notes that follow from the fit itself: rows lost, small groups, and figures that could not be had."""

from collections.abc import Iterator

import numpy as np

from covary._data.column import Level
from covary._display.blocks import percent
from covary.comparison.fit.estimation import Estimation
from covary.comparison.records import group_names
from covary.messages import Message, Option

SMALL_GROUP = 30
_MANY_LOST = 0.1
_FEWEST_OF_A_CLASS = 5


def fit_notes(estimation: Estimation) -> Iterator[str]:
    yield from _undefined(estimation)
    yield from _small_groups(estimation)
    yield from _rows_lost(estimation)
    yield from _entangled_columns(estimation)
    yield from estimation.uncertainty.notes
    yield from _absorbing(estimation)
    if not estimation.tried_every_subset:
        yield Message(
            "The given columns have too many subsets to try. The range is over those that a search found "
            "most extreme, and the true one may be wider.",
            code="subsets_searched",
        )
    if estimation.solution.adjusted.rss == 0:
        yield Message("The fit is exact, so the adjusted figures have no error.", code="exact_fit")
    yield from estimation.question.roles.weights.notes()
    yield from _sampling(estimation)


def _undefined(estimation: Estimation) -> Iterator[Message]:
    by_reason: dict[tuple[str, str], list[Level]] = {}
    for level, difference in estimation.differences.items():
        if difference.reason:
            figure = "adjusted figure" if np.isnan(difference.adjusted.estimate) else "interval"
            by_reason.setdefault((figure, difference.reason), []).append(level)
    for (figure, reason), levels in by_reason.items():
        yield Message(
            "There is no {figure} for {levels}: {reason}.",
            code="not_estimable",
            figure=figure,
            levels=repr(levels[0]) if estimation.question.is_slope else group_names(*levels),
            reason=reason,
        )


def _small_groups(estimation: Estimation) -> Iterator[Message]:
    means = estimation.means
    if small := [level for level, mean in means.items() if mean.n < SMALL_GROUP]:
        yield Message(
            "There are under {limit} rows in {levels}, so a few of them can sway the figures.",
            code="small_groups",
            limit=SMALL_GROUP,
            levels=group_names(*small),
        )
    if not estimation.question.is_share:
        return

    rarer = {
        level: each.n * min(each.crude.estimate, 1 - each.crude.estimate) for level, each in means.items()
    }
    if few := [level for level, count in rarer.items() if round(count) < _FEWEST_OF_A_CLASS]:
        yield Message(
            "One class of the target has under {limit} rows in {levels}, so the intervals are rough.",
            code="rare_class",
            limit=_FEWEST_OF_A_CLASS,
            levels=group_names(*few),
        )
    if any(
        not -1e-9 <= each.adjusted.estimate <= 1 + 1e-9 for each in means.values() if each.adjusted.se >= 0
    ):
        yield Message(
            "An adjusted share lies outside 0 to 1, as a linear fit allows. A logistic model from regress "
            "keeps within them.",
            code="share_out_of_range",
        )


def _rows_lost(estimation: Estimation) -> Iterator[Message]:
    stats = estimation.solution.products.stats
    if lost := stats.n_read - stats.n_complete:
        yield Message(
            "Left out {rows:counted row} ({share}) with missing values, in {columns}.{caution}",
            code="rows_dropped",
            rows=lost,
            share=percent(lost / stats.n_read).text,
            columns=stats.missing_text(),
            caution=" The rest may not be typical." if lost > _MANY_LOST * stats.n_read else "",
        )
    if weightless := stats.n_complete - stats.n_used:
        yield Message("Left out {rows:counted row} of weight 0.", code="zero_weights", rows=weightless)


def _entangled_columns(estimation: Estimation) -> Iterator[Message]:
    """Spare bends of one column's curve are no concern, as its part is the same without them."""
    solution = estimation.solution
    products = solution.products
    owners = [name for name, span in products.given.items() for _ in range(span.start, span.stop)]
    entangled: dict[str, None] = {}
    idle = []
    for dependency in solution.adjusted.aliasing.dependencies():
        if dependency.dependent < len(owners):
            names = dict.fromkeys(owners[member] for member in dependency.members)
            entangled |= names if len(names) > 1 else {}
    for name, span in products.given.items():
        if name not in entangled and not solution.adjusted.aliasing.independent[span].any():
            idle.append(name)

    if entangled:
        yield Message(
            "{columns:listed} repeat one another, so only the sum of their parts has a meaning.",
            code="aliased_columns",
            columns=list(entangled),
        )
    if idle:
        yield Message(
            "Holding {columns:listed} fixed adds nothing: there is no variation{where}.",
            code="constant_given",
            columns=idle,
            where="" if products.census is None else " within the absorbed levels",
        )


def _absorbing(estimation: Estimation) -> Iterator[Message]:
    products = estimation.solution.products
    if products.census is None:
        return
    if large := estimation.question.absorbed_by_default:
        yield Message(
            "With so many levels, {columns:listed} is treated as in {option}: the range always holds "
            "it fixed, and the balance table leaves it out.",
            code="absorbed_by_default",
            columns=large,
            option=Option("absorb", bare=True),
        )
    if alone := products.stats.n_used - products.census.n_kept_rows:
        yield Message(
            "Alone in their level of {columns:listed}: {rows:counted row}. They count in the crude figures, "
            "and cannot inform the adjusted ones.",
            code="singletons",
            columns=products.census.levels.names,
            rows=alone,
        )


def _sampling(estimation: Estimation) -> Iterator[Message]:
    n_sampled = estimation.question.sample.rows
    if n_sampled < estimation.solution.products.stats.n_read:
        yield Message(
            "The figures use every complete row. The candidates, these checks and any curves' knots come "
            "from a sample of {rows:counted row}.",
            code="sampled_checks",
            rows=n_sampled,
        )
