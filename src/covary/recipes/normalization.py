"""normalize: put columns, or rows, on a common footing."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from covary._data.column import Column, Columns, names_of, positive_notes
from covary._data.kinds.rules import Kinds
from covary._encode.ranks import Ranked
from covary._encode.scales.by_row import RowScale
from covary._encode.scales.fitting import learn
from covary._encode.scales.linear import LINEAR_METHODS, learn_lines
from covary._encode.scales.transforms import METHODS, rank_scores
from covary._engine.choosing import Choice, Names
from covary._engine.memory import MemorySource
from covary._engine.opening import Data, open_source
from covary._engine.source import Source
from covary._engine.transforming import filled_by_column, transform
from covary._numeric.arrays import Vector
from covary.errors import CovaryError, check_choice, check_whole, public, warn
from covary.messages import listed
from covary.recipes import automatic, replay
from covary.recipes.automatic import Bounds, Chosen
from covary.recipes.recipe import Recipe
from covary.recipes.steps import FittedSteps, Step, need_columns, numbers_to_change, sketched, warn_of


@public
def normalize(
    data: Data,
    method: str = "auto",
    *,
    columns: Names | None = None,
    exclude: Names | None = None,
    target: str | None = None,
    axis: str = "columns",
    keep_stats: bool = False,
    ddof: int = 1,
    bounds: Bounds | None = None,
    kinds: Kinds | None = None,
    recipe: bool = False,
) -> Any:
    """Rescale numeric columns, or each row. Gaps stay gaps, and other columns pass through.

    Args:
        method: "zscore", "minmax", "robust" (median and IQR), "percentile", "normal" (normal scores), "log",
            "unit" (length 1), "share" (sums to 1), or "auto" to choose for each column.
        columns: the columns to change. By default, all plain numbers but identifiers.
        exclude: columns to leave as they are.
        target: a column to leave as it is, which new rows may lack.
        axis: "columns", or "rows" to normalise each row by its own values.
        keep_stats: by row, add row_mean, row_variance, row_min and row_max.
        ddof: what is taken from n in a standard deviation: 1 for a sample, 0 for a population.
        bounds: from a column to the (low, high) that it cannot pass, for "auto" and "minmax".
        kinds: kinds that override the inferred ones.
        recipe: return the Recipe, which holds the reasons and can be applied to new rows.

    Example:
        >>> import covary as cv
        >>> cv.normalize({"x": [10, 20, None, 50]}, "minmax")["x"].to_list()
        [0.0, 0.25, None, 1.0]
    """
    check_choice("recipe", recipe, (True, False))
    source = open_source(data, kinds)
    _check(method, axis, keep_stats, ddof, bounds)
    choice = _chosen(source, columns, exclude, target, method, axis)
    need_columns(choice, "normalise")
    if axis == "columns" and bounds is None and not recipe:
        table = _without_steps(source, choice.columns, method, ddof)
        if table is not None:
            return table
    lesson = _lesson(source, choice, columns is not None, method, axis, keep_stats, ddof, bounds)
    if recipe:
        return Recipe.of(source, lesson, target)
    warn_of(lesson.exactness)
    if with_zeros := [step.column for step in lesson.steps if "zeros" in step.facts]:
        warn(f"Zeros have no log, so the smallest positive value was added first to {listed(with_zeros)}.")
    return transform(source, replay.forwards(source, lesson.steps, list(lesson.inputs.values())))


def learn_normalization(
    source: Source,
    target: str | None,
    *,
    method: str = "auto",
    columns: Names | None = None,
    exclude: Names | None = None,
    axis: str = "columns",
    keep_stats: bool = False,
    ddof: int = 1,
    bounds: Bounds | None = None,
) -> FittedSteps:
    """As a step of `prepare`, where there may be nothing to change, and the target may be named."""
    _check(method, axis, keep_stats, ddof, bounds)
    spared = target if columns is None or axis == "rows" else None
    choice = _chosen(source, columns, exclude, spared, method, axis)
    return _lesson(source, choice, columns is not None, method, axis, keep_stats, ddof, bounds)


def _chosen(
    source: Source, columns: Names | None, exclude: Names | None, target: str | None, method: str, axis: str
) -> Choice:
    sorts = axis == "columns" and method in ("auto", "robust", "percentile", "normal")
    return numbers_to_change(source, columns, exclude, target, empty=axis == "rows", sorts=sorts)


def _check(method: str, axis: str, keep_stats: bool, ddof: int, bounds: Bounds | None) -> None:
    check_choice("method", method, ("auto", *METHODS))
    check_choice("axis", axis, ("columns", "rows"))
    check_choice("keep_stats", keep_stats, (False, True))
    check_whole("ddof", ddof)
    if axis == "rows" and method == "auto":
        raise CovaryError('axis="rows" needs a named method, such as method="zscore".')
    if keep_stats and axis != "rows":
        raise CovaryError('keep_stats adds each row\'s statistics, so it needs axis="rows".')
    if bounds is not None and (axis == "rows" or method not in ("auto", "minmax")):
        raise CovaryError('bounds applies only to columns, with method="auto" or "minmax". Leave it out.')


def _without_steps(source: Source, columns: Columns, method: str, ddof: int) -> Any:
    """The table, where one rule serves every column. Otherwise None."""
    if method in LINEAR_METHODS:
        lines = learn_lines(source, columns, method, ddof)
        warn_of(sketched(lines.rank_error))
        return transform(source, replay.linear(columns, lines.coefficients, source.names))
    if isinstance(source, MemorySource) and method in ("percentile", "normal"):
        return filled_by_column(source, columns, partial(_own_rank_scores, method == "normal"))
    if source.in_memory and method == "log":
        with suppress(CovaryError):  # There is nothing to learn unless a value is refused.
            return transform(source, replay.logs(columns, source.names))
    return None


def _own_rank_scores(normal: bool, values: Vector, out: Vector) -> bool:
    """The rows that teach the ranks have them from the sort, with no need to look each one up."""
    ranked = Ranked.of(values)
    np.append(rank_scores(ranked.counts, normal), np.nan).take(ranked.codes, out=out, mode="wrap")
    return ranked.present < len(values)


def _lesson(
    source: Source,
    choice: Choice,
    are_named: bool,
    method: Any,
    axis: str,
    keep_stats: bool,
    ddof: int,
    bounds: Bounds | None,
) -> FittedSteps:
    columns, skipped = choice.columns, choice.skipped
    if axis == "rows":
        scale = RowScale(method, int(ddof), bool(keep_stats))
        steps = [Step(tuple(names_of(columns)), method, "asked for, by row", scale)] if columns else []
        replay.names_after(source.names, steps)
        return FittedSteps(steps, _by_name(columns), skipped, positive_notes(columns))
    chosen = automatic.within_bounds(source, columns, {} if bounds is None else bounds)
    rest = [column for column in columns if column.name not in chosen]
    if method != "auto":
        learnt = learn(source, rest, method, ddof)
        chosen |= {
            column.name: (method, "asked for", each) for column, each in zip(rest, learnt, strict=True)
        }
    else:
        flags = {} if are_named else {column.name: "a flag" for column in rest if automatic.is_flag(column)}
        chosen |= automatic.choices(source, [column for column in rest if column.name not in flags], ddof)
        skipped = skipped | flags
    return scaling_lesson([column for column in columns if column.name in chosen], chosen, skipped)


def scaling_lesson(columns: Columns, chosen: Mapping[str, Chosen], skipped: dict[str, str]) -> FittedSteps:
    steps, rank_error = [], 0.0
    for column in columns:
        method, reason, learnt = chosen[column.name]
        if learnt.remark:
            reason = f"{reason}; {learnt.remark}" if reason else learnt.remark
        steps.append(Step((column.name,), method, reason, learnt.scale, learnt.facts))
        rank_error = max(rank_error, learnt.rank_error)
    return FittedSteps(steps, _by_name(columns), skipped, positive_notes(columns), sketched(rank_error))


def _by_name(columns: Columns) -> dict[str, Column]:
    return {column.name: column for column in columns}
