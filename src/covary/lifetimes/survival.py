"""survival: Kaplan-Meier curves and the log-rank test, from one pass."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from covary._data.column import Column, Columns, Level, names_of
from covary._data.kinds.declared import Kinds
from covary._data.table import Batch
from covary._engine.choosing import checked_names, role_name
from covary._engine.opening import Data, open_source
from covary._engine.roles import required_name
from covary._engine.source import Source
from covary._engine.weights import Weights, check_squarable, weight_column, weight_kind_named
from covary._numeric.arrays import Integers
from covary._summaries.summary import SummaryTuple, Total
from covary.errors import CovaryError, check_between, public
from covary.lifetimes.columns import check_times, event_column, event_note, no_events, time_column
from covary.lifetimes.curve import kaplan_meier
from covary.lifetimes.life_table import LifeTable, LifeTables, weighted_counts
from covary.lifetimes.log_rank import log_rank
from covary.lifetimes.result import Survival
from covary.messages import Call, Cell, Message, Option

MOST_GROUPS = 1000
_FEW_EXPECTED = 5


@public
def survival(
    data: Data,
    time: Hashable,
    event: Hashable,
    *,
    by: Hashable | None = None,
    weights: Hashable | None = None,
    weight_kind: str | None = None,
    positive: Level | None = None,
    confidence: float = 0.95,
    kinds: Kinds | None = None,
) -> Survival:
    """Estimate how long times last when some have not ended, by Kaplan and Meier's method.

    Args:
        data: the table.
        time: how long each row was followed: numbers, or durations, which count in days.
        event: whether the time ended then (1, true or yes), or the row was still waiting (0, false or no).
        by: give a curve for each level of this column, and the log-rank test that they differ.
        weights: a column of weights, such as a survey's.
        weight_kind: "frequency" if a row counts that many times. Otherwise the intervals and the test are
            robust, and rest on the real number of rows.
        positive: the value of `event` that means ended, if it is coded in another way.
        confidence: the level of the intervals.
        kinds: overrides of the columns' kinds.

    Returns:
        A `Survival`, with the median, other quantiles and the share that lasts to any time.

    Example:
        >>> import covary as cv
        >>> waits = {"weeks": [2, 4, 5, 9, 12, 20], "treated": [1, 1, 0, 1, 1, 0]}
        >>> curve = cv.survival(waits, "weeks", "treated")
        >>> curve.median.estimate, round(curve.at(6), 3)
        (9.0, 0.667)
    """
    check_between("confidence", confidence, 0, 1, ends=False)
    source = open_source(data, kinds)
    time_name = required_name(source, "time", time)
    event_name = required_name(source, "event", event)
    by_name = role_name(source, "by", by)
    weight = weight_column(source, weights)
    weighting = Weights(weight, weight_kind_named(weight_kind, has_weights=weight is not None))
    names = (time_name, event_name, by_name, weighting.name)
    checked_names(source, [name for name in names if name is not None])

    columns = [time_column(time_name, source.storage(time_name)), event_column(source, event_name, positive)]
    if by_name is not None:
        columns.append(_group_column(source, by_name))
    all_columns = [*columns, *weighting.columns]
    tables, n_missing, n_dropped = source.fold(partial(_summarise, columns, weighting), all_columns).parts
    table = tables.total()
    if not table.events.any():
        raise no_events(event_name)
    if table.is_sampled:
        table = _with_mean_weight_of_one(table, weighting)

    table = table.with_near_ties_joined()
    whole = table.ungrouped()
    describe = partial(_curve_result, source, time=time_name, event=event_name, confidence=float(confidence))
    result = describe(whole)
    if by_name is not None:
        groups = {columns[-1].levels[code]: group for code, group in table.by_group().items()}
        result = _compared(replace(result, by=by_name), whole, groups, describe)

    missing = _missing_notes(all_columns, n_missing.value, n_dropped.value)
    return replace(result, notes=[event_note(columns[1]), *weighting.notes(), *missing, *_cautions(result)])


def _group_column(source: Source, name: str) -> Column:
    column = source.category(name)
    if len(column.levels) > MOST_GROUPS:
        raise CovaryError(
            "{option} would make {groups:,} curves, and the limit is {limit:,}. Bin it first, with {remedy}.",
            code="too_many_groups",
            option=Option("by", name),
            groups=len(column.levels),
            limit=MOST_GROUPS,
            remedy=Call("discretize", "covary discretize"),
        )
    if column.levels == (2, 1):  # A 1 goes last as the positive level, which groups do not have.
        return replace(column, levels=(1, 2))
    return column


def _summarise(columns: Columns, weighting: Weights, batch: Batch) -> SummaryTuple:
    """The complete rows' life table, each column's missing values, and the rows that they cost."""
    time, event, *by = columns
    times = batch.numbers(time)
    check_times(times, time.name, batch)
    ended = batch.codes(event)
    groups = batch.codes(by[0]) if by else np.zeros(batch.rows, np.int32)
    weights = weighting.read_checked(batch)

    missing = np.array([np.isnan(times), ended < 0, groups < 0])[: len(columns)]
    counts = np.array([np.ones(batch.rows), ended])
    if weights is not None:
        missing = np.vstack([missing, np.isnan(weights)])
        counts = weighted_counts(counts, weights, are_counts=weighting.are_counts)

    is_incomplete = missing.any(axis=0)
    is_used = ~is_incomplete & (counts[0] > 0)
    tables = LifeTables.of(times[is_used], counts.compress(is_used, axis=1), groups[is_used])
    return SummaryTuple((tables, Total(missing.sum(axis=1)), Total(int(is_incomplete.sum()))))


def _with_mean_weight_of_one(table: LifeTable, weighting: Weights) -> LifeTable:
    """So that the numbers at risk and expected can be read as rows."""
    mean = table.exits.sum() / table.row_counts[0].sum()
    check_squarable(mean, weighting)
    return table.with_weights_divided(mean)


def _curve_result(source: Source, table: LifeTable, *, time: str, event: str, confidence: float) -> Survival:
    return Survival(
        time=time,
        event=event,
        n=round(table.row_counts[0].sum()),
        events=round(table.row_counts[1].sum()),
        confidence=confidence,
        curve=kaplan_meier(table, confidence),
        _events_by_time=table.events,
        _is_robust=table.is_sampled,
        _library=source.library,
    )


def _compared(
    result: Survival,
    whole: LifeTable,
    tables: dict[Level, LifeTable],
    describe: Callable[[LifeTable], Survival],
) -> Survival:
    """The result with each group's curve, and the test."""
    test = log_rank(whole, list(tables.values()))
    groups = {
        level: replace(describe(table), expected=expected)
        for (level, table), expected in zip(tables.items(), test.expected.tolist(), strict=True)
    }
    return replace(result, groups=groups, statistic=test.statistic, df=test.df, p=test.p)


def _missing_notes(columns: Columns, n_missing: Integers, n_dropped: int) -> Iterator[Message]:
    if n_dropped:
        yield Message(
            "Left out {rows:counted row} with a missing value in {columns:listed}.",
            code="dropped_rows",
            rows=n_dropped,
            columns=[name for name, count in zip(names_of(columns), n_missing, strict=True) if count],
        )
    if n_missing[0]:
        yield Message(
            "If a row has no {column!r} because it is still waiting, leaving it out makes times look short. "
            "Give it the time that it has waited so far.",
            code="missing_times",
            column=columns[0].name,
        )


def _cautions(result: Survival) -> Iterator[Message]:
    if math.isnan(result.median):
        yield Message(
            "The median is NaN: over half had not ended when the last row left.", code="median_not_reached"
        )
    if result.by is None:
        return

    if math.isnan(result.p):
        yield Message(
            "The log-rank test is NaN: no event fell while two groups of {column!r} could be told apart.",
            code="undefined_test",
            column=result.by,
        )
    elif thin := [Cell(level) for level, group in result.groups.items() if group.expected < _FEW_EXPECTED]:
        yield Message(
            "Under {count} events are expected in {levels:listed 4}, so the log-rank p is rough.",
            code="few_events",
            count=_FEW_EXPECTED,
            levels=thin,
        )
