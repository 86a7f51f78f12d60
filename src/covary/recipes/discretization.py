"""discretize: cut numbers into bins."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate
from typing import Any, TypeAlias

import numpy as np

from covary._data.column import Column, Columns, names_of
from covary._data.frames import column_store
from covary._data.kinds.rules import Kinds
from covary._data.table import Batch
from covary._encode.bins import even_cuts, frequency_cuts, lowered_to
from covary._encode.scales.statistics import ranges
from covary._engine.choosing import Choice, Names, checked_names
from covary._engine.opening import Data, open_source
from covary._engine.source import Source
from covary._engine.transforming import transform
from covary._numeric.arrays import Vector
from covary._summaries.distribution import Distribution
from covary._summaries.spreads import Ranges
from covary.errors import CovaryError, check_choice, check_whole, public
from covary.messages import counted, listed
from covary.recipes import replay
from covary.recipes.bin_facts import with_facts
from covary.recipes.recipe import Recipe
from covary.recipes.steps import Bins, FittedSteps, Step, need_columns, numbers_to_change, sketched, warn_of

Wanted: TypeAlias = int | Sequence[Any]
Labels: TypeAlias = bool | Sequence[str]

MOST_BINS = 10_000


@public
def discretize(
    data: Data,
    bins: Wanted | Mapping[str, Wanted],
    *,
    columns: Names | None = None,
    exclude: Names | None = None,
    target: str | None = None,
    strategy: str = "frequency",
    labels: Labels | Mapping[str, Labels] = False,
    kinds: Kinds | None = None,
    recipe: bool = False,
) -> Any:
    """Cut numeric columns into bins, with codes from 0. Bins are [a, b), and equal values share one.

    Args:
        bins: a count, a rising list of cut points (k of them give k + 1 bins), or a dict of these by column.
        columns: the columns to cut. By default those of the dict, or all plain numbers but identifiers.
        exclude: columns to leave as they are.
        target: a column to leave as it is. The recipe says how much the bins tell about it.
        strategy: "frequency" for bins of equal counts, or "width".
        labels: True for intervals in place of codes, a list of names, or a dict of these by column.
        kinds: kinds that override the inferred ones.
        recipe: return the Recipe, which holds the edges and can be applied to new rows.

    Example:
        >>> import covary as cv
        >>> cv.discretize({"age": [4, 18, 40, 70]}, [18, 65], labels=True)["age"].to_list()
        ['[4, 18)', '[18, 65)', '[18, 65)', '[65, 70]']
    """
    check_choice("recipe", recipe, (True, False))
    source = open_source(data, kinds)
    choice = _chosen(source, bins, columns, exclude, target, strategy)
    need_columns(choice, "cut into bins")
    lesson = _lesson(source, choice, bins, strategy, labels)
    if recipe:
        return Recipe.of(source, with_facts(source, lesson, target), target)
    warn_of(lesson.exactness)
    return transform(source, replay.forwards(source, lesson.steps, choice.columns))


def learn_discretization(
    source: Source,
    target: str | None,
    *,
    bins: Wanted | Mapping[str, Wanted] | None = None,
    columns: Names | None = None,
    exclude: Names | None = None,
    strategy: str = "frequency",
    labels: Labels | Mapping[str, Labels] = False,
) -> FittedSteps:
    """As a step of `prepare`, where there may be nothing to cut."""
    if bins is None:
        raise CovaryError('The step "discretize" needs its bins, as in ("discretize", {"bins": 4}).')
    choice = _chosen(source, bins, columns, exclude, target, strategy)
    return with_facts(source, _lesson(source, choice, bins, strategy, labels), target)


def _chosen(
    source: Source, bins: Any, columns: Names | None, exclude: Names | None, target: str | None, strategy: str
) -> Choice:
    check_choice("strategy", strategy, ("frequency", "width"))
    if isinstance(bins, Mapping):
        given = checked_names(source, list(bins))
        columns = given if columns is None else checked_names(source, columns)
        if lacking := [name for name in columns if name not in given]:
            raise CovaryError(f"bins has no entry for {listed(lacking)}. Add a count or cut points.")
    return numbers_to_change(source, columns, exclude, target, sorts=strategy == "frequency")


def _by_column(source: Source, option: Any, columns: Columns) -> dict[str, Any]:
    if isinstance(option, Mapping):
        return {source.name(name): value for name, value in option.items()}
    return dict.fromkeys(names_of(columns), list(option) if isinstance(option, Iterator) else option)


def _lesson(source: Source, choice: Choice, bins: Any, strategy: str, labels: Any) -> FittedSteps:
    given, names = _by_column(source, bins, choice.columns), _by_column(source, labels, choice.columns)
    wanted = {column.name: _checked(column, given[column.name]) for column in choice.columns}
    by_count = [c for c in choice.columns if strategy == "frequency" and isinstance(wanted[c.name], int)]
    found = source.each_distribution(by_count, partial(_by_frequency, wanted))
    steps = {step.column: step for step, _ in found}
    if rest := [column for column in choice.columns if column.name not in steps]:
        steps |= zip(names_of(rest), _by_range(source, rest, wanted), strict=True)
    return FittedSteps(
        [_labelled(c, steps[c.name], wanted[c.name], names.get(c.name, False)) for c in choice.columns],
        {column.name: column for column in choice.columns},
        choice.skipped,
        exactness=sketched(max((rank_error for _, rank_error in found), default=0.0)),
    )


def _checked(column: Column, wanted: Any) -> int | Vector:
    """A count, or cut points as numbers."""
    if isinstance(wanted, int | str) or not np.iterable(wanted):
        check_whole("bins", wanted, 2)
        if int(wanted) > MOST_BINS:
            raise CovaryError(
                f'bins={wanted:,} is past the limit of {MOST_BINS:,}. Use normalize(data, "percentile").'
            )
        return int(wanted)
    store = column_store(wanted if hasattr(wanted, "dtype") else list(wanted), "bins")
    expected = ("datetime",) if column.storage == "datetime" else ("float", "integer")
    cuts = store.numbers(0, len(store)) if store.storage in expected else np.empty(0)
    if not len(cuts) or not np.isfinite(cuts).all():
        what = "dates" if column.storage == "datetime" else "finite numbers"
        raise CovaryError(
            f"The cut points of {column.name!r} must be one or more {what}, not {wanted!r}. "
            "The end bins are open, so list only the points between bins."
        )
    if len(falls := np.flatnonzero(cuts[1:] <= cuts[:-1])):
        raise CovaryError(
            f"The cut points of {column.name!r} must rise, and point {falls[0] + 2} is not above the one "
            "before it. Sort them in increasing order, without repeats."
        )
    return cuts.copy()


def _by_frequency(wanted: Mapping[str, Any], column: Column, seen: Distribution) -> tuple[Step, float]:
    count, rows = wanted[column.name], seen.n + seen.missing
    if count > rows:
        raise CovaryError(
            f"Cannot fill {count:,} equal-frequency bins of {column.name!r} from {counted(rows, 'row')}. "
            'Ask for fewer bins, or use strategy="width".'
        )
    cuts = frequency_cuts(seen, count)
    reason = f"{count:,} bins of equal frequency"
    if len(cuts) + 1 < count:
        reason = _fewer(cuts, count, "equal values share a bin")
    return Step((column.name,), "frequency", reason, _bins(cuts, seen.low, seen.high)), seen.rank_error


def _by_range(source: Source, columns: Columns, wanted: Mapping[str, Any]) -> Iterator[Step]:
    """Bins of equal width, or at given cut points."""
    seen = ranges(source, columns)
    ends = dict(zip(columns, zip(seen.low.tolist(), seen.high.tolist(), strict=True), strict=True))
    even = {c: even_cuts(*ends[c], wanted[c.name]) for c in columns if isinstance(wanted[c.name], int)}
    if inexact := {column: cuts for column, cuts in even.items() if column.storage != "integer"}:
        lowered = source.fold(partial(_lowered, inexact, ends), list(inexact), width=len(inexact) // 4).low
        for (column, cuts), stop in zip(inexact.items(), accumulate(map(len, inexact.values())), strict=True):
            even[column] = lowered[stop - len(cuts) : stop]
    for column in columns:
        asked = wanted[column.name]
        if column in even:
            method, cuts, reason = "width", even[column], f"{asked:,} bins of equal width"
            if len(cuts) + 1 < asked:
                reason = _fewer(cuts, asked, "its range has no room for more")
        else:
            method, cuts, reason = "cuts", asked, f"{len(asked) + 1:,} bins at the given cut points"
        yield Step((column.name,), method, reason, _bins(cuts, *ends[column]))


def _lowered(
    even: Mapping[Column, Vector], ends: Mapping[Column, tuple[float, float]], batch: Batch
) -> Ranges:
    """All the columns' cuts end to end, as the low ends of ranges, so that the lowest survives a merge."""
    pairs = zip(even.items(), batch.block(list(even)), strict=True)
    cuts = np.concatenate([lowered_to(values, own, *ends[column]) for (column, own), values in pairs])
    return Ranges(cuts, cuts)


def _fewer(cuts: Vector, asked: int, cause: str) -> str:
    return f"{counted(len(cuts) + 1, 'bin')} and not {asked:,}, because {cause}"


def _bins(cuts: Vector, low: float, high: float) -> Bins:
    first, last = (cuts[0], cuts[-1]) if len(cuts) else (math.inf, -math.inf)
    return Bins(cuts, low + 0.0 if low < first else -math.inf, high + 0.0 if high >= last else math.inf)


def _labelled(column: Column, step: Step, wanted: int | Vector, labels: Any) -> Step:
    bins = step.parameters
    assert isinstance(bins, Bins)
    if labels is None or isinstance(labels, bool | np.bool_):
        names = bins.intervals(column.storage == "datetime") if labels else ()
    else:
        names = _checked_names(column.name, labels, wanted if isinstance(wanted, int) else len(bins.cuts) + 1)
        if len(names) > len(bins.cuts) + 1:
            raise CovaryError(
                f"Cannot give {column.name!r} {len(names)} labels: it has {step.reason}. "
                "Ask for fewer bins, give cut points, or use labels=True."
            )
    return replace(step, parameters=replace(bins, labels=names)) if names else step


def _checked_names(name: str, labels: Any, count: int) -> tuple[str, ...]:
    if isinstance(labels, str) or not np.iterable(labels):
        raise CovaryError(f"labels must be True, False or a list of names, not {labels!r}.")
    names = tuple(map(str, labels))
    if len(names) != count or len(set(names)) != count:
        raise CovaryError(
            f"Column {name!r} has {count:,} bins, and labels has {counted(len(set(names)), 'name')}. "
            "Give each bin one name of its own. k cut points make k + 1 bins."
        )
    return names
