"""Fit the steps of `discretize`: bins of equal frequency, of equal width, or at given cut points."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from covary._data.column import Column, Columns, names_of
from covary._data.frames import column_store
from covary._data.table import Batch
from covary._encode.bins import even_cuts, frequency_cuts, lowered_to
from covary._encode.scales.statistics import ranges
from covary._engine.choosing import Choice
from covary._engine.source import Source
from covary._numeric.arrays import Vector
from covary._summaries.distribution import Distribution
from covary._summaries.spreads import Ranges
from covary.errors import CovaryError, check_whole
from covary.messages import Call, Option, counted
from covary.recipes.steps import Bins, FittedSteps, Step, sketch_exactness

CountOrCuts: TypeAlias = int | Sequence[Any]
BinsOption: TypeAlias = CountOrCuts | Mapping[str, CountOrCuts]
Labels: TypeAlias = bool | Sequence[str]
LabelsOption: TypeAlias = Labels | Mapping[str, Labels]
_Extremes: TypeAlias = Mapping[Column, tuple[float, float]]

_MOST_BINS = 10_000


def fit_bins(
    source: Source, choice: Choice, *, bins: BinsOption, strategy: str, labels: LabelsOption
) -> FittedSteps:
    """A step for each chosen column. The rows in each bin are not yet counted."""
    columns = choice.columns
    bins_by_name = _by_name(source, bins, columns)
    labels_by_name = _by_name(source, labels, columns)

    counts: dict[str, int] = {}
    given_cuts: dict[str, Vector] = {}
    for column in columns:
        request = bins_by_name[column.name]
        if isinstance(request, int | str) or not np.iterable(request):
            counts[column.name] = _parse_count(request)
        else:
            given_cuts[column.name] = _parse_cuts(column, request)

    by_frequency = [column for column in columns if strategy == "frequency" and column.name in counts]
    fits = source.each_distribution(by_frequency, partial(_fit_equal_frequency, counts))
    steps = {step.column: step for step, _ in fits}
    if by_range := [column for column in columns if column.name not in steps]:
        steps |= {step.column: step for step in _fit_from_range(source, by_range, counts, given_cuts)}

    return FittedSteps(
        steps=[
            _with_labels(steps[column.name], column, labels_by_name.get(column.name), counts.get(column.name))
            for column in columns
        ],
        inputs={column.name: column for column in columns},
        skipped=choice.skipped,
        exactness=sketch_exactness(max((rank_error for _, rank_error in fits), default=0.0)),
    )


def _by_name(source: Source, option: object, columns: Columns) -> dict[str, Any]:
    """An option that is given once for all the columns, or as a dict."""
    if isinstance(option, Mapping):
        return {source.name(name): value for name, value in option.items()}
    if isinstance(option, Iterator):
        option = list(option)
    return dict.fromkeys(names_of(columns), option)


def _parse_count(value: Any) -> int:
    check_whole("bins", value, 2)
    count = int(value)
    if count > _MOST_BINS:
        raise CovaryError(
            "{option} is past the limit of {limit:,}. Use {remedy}.",
            code="too_many_bins",
            option=Option("bins", count),
            limit=_MOST_BINS,
            remedy=Call('normalize(data, "percentile")', "covary normalize --method percentile"),
        )
    return count


def _parse_cuts(column: Column, points: Any) -> Vector:
    is_date = column.storage == "datetime"
    store = column_store(points if hasattr(points, "dtype") else list(points), "bins")
    storages = ("datetime",) if is_date else ("float", "integer")
    cuts = store.numbers(0, len(store)) if store.storage in storages else np.empty(0)
    if not len(cuts) or not np.isfinite(cuts).all():
        raise CovaryError(
            "The cut points of {column!r} must be one or more {expected}, not {value!r}. "
            "The end bins are open, so list only the points between bins.",
            code="bad_cut_points",
            column=column.name,
            expected="dates" if is_date else "finite numbers",
            value=points,
        )

    falls = np.flatnonzero(cuts[1:] <= cuts[:-1])
    if len(falls):
        raise CovaryError(
            "The cut points of {column!r} must rise, and point {position} is not above the one "
            "before it. Sort them in increasing order, without repeats.",
            code="bad_cut_points",
            column=column.name,
            position=int(falls[0]) + 2,  # The later of the two, counting from 1.
        )
    return cuts.copy()


def _fit_equal_frequency(
    counts: Mapping[str, int], column: Column, distribution: Distribution
) -> tuple[Step, float]:
    """The step, and the rank error of its cuts."""
    count = counts[column.name]
    rows = distribution.n + distribution.missing
    if count > rows:
        raise CovaryError(
            "Cannot fill {count:,} equal-frequency bins of {column!r} from {rows:counted row}. "
            "Ask for fewer bins, or use {remedy}.",
            code="too_many_bins",
            count=count,
            column=column.name,
            rows=rows,
            remedy=Option("strategy", "width"),
        )

    cuts = frequency_cuts(distribution, count)
    reason = _reason(cuts, count, equal="frequency", why_fewer="equal values share a bin")
    bins = _make_bins(cuts, distribution.low, distribution.high)
    return Step((column.name,), "frequency", reason, bins), distribution.rank_error


def _fit_from_range(
    source: Source, columns: Columns, counts: Mapping[str, int], given_cuts: Mapping[str, Vector]
) -> Iterator[Step]:
    """Bins of equal width, or at given cut points. Neither needs a sort."""
    observed = ranges(source, columns)
    pairs = zip(observed.low.tolist(), observed.high.tolist(), strict=True)
    extremes = dict(zip(columns, pairs, strict=True))
    even = {
        column: even_cuts(*extremes[column], counts[column.name])
        for column in columns
        if column.name in counts
    }
    even |= _snap_to_values(source, even, extremes)

    for column in columns:
        if column in even:
            method = "width"
            cuts = even[column]
            reason = _reason(
                cuts, counts[column.name], equal="width", why_fewer="its range has no room for more"
            )
        else:
            method = "cuts"
            cuts = given_cuts[column.name]
            reason = f"{len(cuts) + 1:,} bins at the given cut points"
        yield Step((column.name,), method, reason, _make_bins(cuts, *extremes[column]))


def _snap_to_values(
    source: Source, cuts: Mapping[Column, Vector], extremes: _Extremes
) -> dict[Column, Vector]:
    """Lower each cut to a value that only rounding has left below it. Columns of integers are exact."""
    inexact = {column: points for column, points in cuts.items() if column.storage != "integer"}
    if not inexact:
        return {}
    lowered = source.fold(partial(_lowered_cuts, inexact, extremes), list(inexact), width=len(inexact) // 4)

    snapped = {}
    start = 0
    for column, points in inexact.items():
        snapped[column] = lowered.low[start : start + len(points)]
        start += len(points)
    return snapped


def _lowered_cuts(cuts: Mapping[Column, Vector], extremes: _Extremes, batch: Batch) -> Ranges:
    """All the columns' cuts end to end, as the low ends of ranges, so that the lowest survives a merge."""
    pairs = zip(cuts, batch.block(list(cuts)), strict=True)
    lowered = np.concatenate(
        [lowered_to(values, cuts[column], *extremes[column]) for column, values in pairs]
    )
    return Ranges(lowered, lowered)


def _reason(cuts: Vector, requested: int, *, equal: str, why_fewer: str) -> str:
    count = len(cuts) + 1
    if count < requested:
        return f"{counted(count, 'bin')} and not {requested:,}, because {why_fewer}"
    return f"{requested:,} bins of equal {equal}"


def _make_bins(cuts: Vector, low: float, high: float) -> Bins:
    """An end bin that holds no value is open. Adding 0.0 turns -0.0 into 0.0."""
    first_cut = cuts[0] if len(cuts) else math.inf
    last_cut = cuts[-1] if len(cuts) else -math.inf
    return Bins(
        cuts,
        low=low + 0.0 if low < first_cut else -math.inf,
        high=high + 0.0 if high >= last_cut else math.inf,
    )


def _with_labels(step: Step, column: Column, labels: Labels | None, requested: int | None) -> Step:
    """`requested` is the number of bins that was asked for, or None for given cut points."""
    bins = step.parameters
    assert isinstance(bins, Bins)
    count = len(bins.cuts) + 1
    if labels is None or isinstance(labels, bool | np.bool_):
        if not labels:
            return step
        names = bins.intervals(are_dates=column.storage == "datetime")
    else:
        names = _parse_labels(column, labels, requested or count)

    if len(names) > count:
        raise CovaryError(
            "Cannot give {column!r} {count} labels: it has {bins}. "
            "Ask for fewer bins, give cut points, or use {remedy}.",
            code="bad_labels",
            column=column.name,
            count=len(names),
            bins=step.reason,
            remedy=Option("labels", True),
        )
    return replace(step, parameters=replace(bins, labels=names))


def _parse_labels(column: Column, labels: Any, count: int) -> tuple[str, ...]:
    if isinstance(labels, str) or not np.iterable(labels):
        raise CovaryError(
            "{option} must be True, False or a list of names, not {value!r}.",
            code="bad_labels",
            option=Option("labels", bare=True),
            value=labels,
        )
    names = tuple(map(str, labels))
    distinct = len(set(names))
    if not len(names) == distinct == count:
        raise CovaryError(
            "Column {column!r} has {count:,} bins, and {option} has {distinct:counted name}. "
            "Give each bin one name of its own. k cut points make k + 1 bins.",
            code="bad_labels",
            column=column.name,
            count=count,
            option=Option("labels", bare=True),
            distinct=distinct,
        )
    return names
