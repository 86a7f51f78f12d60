"""outliers: the values that lie far from the rest of their column."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from covary._data.column import Column, Columns, names_of
from covary._data.kinds.declared import Kinds
from covary._encode.scales.statistics import spreads
from covary._engine.choosing import Choice, Names, choose
from covary._engine.memory import MemorySource
from covary._engine.opening import Data, need_memory, open_source
from covary._numeric.arrays import Integers, Mask, Vector
from covary.describe.fences import THRESHOLDS, FenceRule, Fences, MeanAndSd, find_fences
from covary.describe.outliers_result import Outliers
from covary.errors import CovaryError, check_between, check_choice, public
from covary.messages import Message, Option


class _Flagged(NamedTuple):
    """One column's limits, and the rows and values beyond them."""

    fences: Fences
    rows: Integers
    values: Vector


@public
def outliers(
    data: Data,
    *,
    columns: Names | None = None,
    exclude: Names | None = None,
    method: str = "iqr",
    threshold: float | None = None,
    center: str | None = None,
    kinds: Kinds | None = None,
) -> Outliers:
    """Flag the values that lie beyond each numeric column's limits. Nothing is removed.

    Args:
        data: a table that fits in memory.
        columns: the columns to check. By default, all numbers and dates, but not flags.
        exclude: columns to leave out.
        method: "iqr" (from the quartiles), "sd", or "mad" (scaled to match the sd of a normal).
        threshold: how many of those spreads away a limit lies: by default 1.5, 3 and 3.5.
        center: "mean" or "median". By default the mean for "sd", and the median for "mad".
        kinds: kinds that override the inferred ones.

    Returns:
        Each column's limits, and a mask of the values beyond them.

    Example:
        >>> import covary as cv
        >>> cv.outliers({"wait": [3, 4, 5, 6, 40]}).mask[:, 0].tolist()
        [False, False, False, False, True]
    """
    rule = _fence_rule(method, threshold, center)
    source = need_memory(
        open_source(data, kinds), "outliers", "Use profile, whose whiskers are the IQR limits."
    )
    choice = _choose_columns(source, columns, exclude)

    mask, flagged = _flag_columns(source, choice.columns, rule)
    names = names_of(choice.columns)
    fences = [column.fences for column in flagged]
    return Outliers(
        columns=names,
        mask=mask,
        bounds=np.array([(limits.low, limits.high) for limits in fences]),
        counts=np.array([len(column.rows) for column in flagged]),
        n=np.array([limits.n for limits in fences]),
        method=method,
        threshold=rule.threshold,
        skipped=choice.skipped,
        notes=_notes(names, fences),
        _rows=[column.rows for column in flagged],
        _values=[column.values for column in flagged],
        _library=source.library,
    )


def _fence_rule(method: str, threshold: float | None, center: str | None) -> FenceRule:
    check_choice("method", method, THRESHOLDS)
    check_choice("center", center, ("mean", "median", None))
    if method == "iqr" and center is not None:
        raise CovaryError(
            "{option} does not apply to {method}, which uses the quartiles. Use 'sd' or 'mad'.",
            code="option_does_not_apply",
            option=Option("center"),
            method=Option("method", "iqr"),
        )
    if threshold is None:
        threshold = THRESHOLDS[method]
    check_between("threshold", threshold, 0, math.inf, ends=False)
    if center is None:
        center = "mean" if method == "sd" else "median"
    return FenceRule(method, threshold, center)


def _choose_columns(source: MemorySource, columns: Names | None, exclude: Names | None) -> Choice:
    choice = choose(source, columns, exclude=exclude, numeric=True)
    if columns is None:
        flags = dict.fromkeys(column.name for column in choice.columns if _is_flag(column))
        choice = choice.without(flags, "a flag or a category")
    if not choice.columns:
        raise CovaryError(
            "There is no column of numbers or dates to check. Name one in {option}.",
            code="no_usable_columns",
            option=Option("columns"),
        )
    return choice


def _is_flag(column: Column) -> bool:
    return column.labelled or column.is_flag


def _flag_columns(source: MemorySource, columns: Columns, rule: FenceRule) -> tuple[Mask, list[_Flagged]]:
    mask = np.empty((source.rows, len(columns)), dtype=bool, order="F")
    moments = _means_and_sds(source, columns) if rule.needs_moments else None

    def flag(index: int, values: Vector) -> _Flagged:
        fences = find_fences(values, rule, moments[index] if moments else None)
        is_outlier = np.logical_or(values < fences.low, values > fences.high, out=mask[:, index])
        (rows,) = is_outlier.nonzero()
        return _Flagged(fences, rows, values[rows])

    return mask, source.each_column(columns, flag, label="Checking columns")


@np.errstate(over="ignore")
def _means_and_sds(source: MemorySource, columns: Columns) -> list[MeanAndSd]:
    summary = spreads(source, columns)
    sd = summary.sd(ddof=1) * summary.unit
    return list(map(MeanAndSd, summary.n.astype(int).tolist(), summary.mean.tolist(), sd.tolist()))


def _notes(names: list[str], fences: list[Fences]) -> list[str]:
    by_name = dict(zip(names, fences, strict=True))
    dominated = [name for name, limits in by_name.items() if limits.ignores_mode]
    empty = [name for name, limits in by_name.items() if not limits.n]

    notes: list[str] = []
    if dominated:
        notes.append(
            Message(
                "In {columns:listed}, most rows share one value, so the limits come from the other values.",
                code="limits_ignore_mode",
                columns=dominated,
            )
        )
    if empty:
        notes.append(
            Message(
                "In {columns:listed}, there are no values, so the limits are NaN.",
                code="no_values",
                columns=empty,
            )
        )
    return notes
