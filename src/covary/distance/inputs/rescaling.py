"""Fit what is done to a column's numbers before they are compared: ranks, or a method of `normalize`."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, cast

import numpy as np

from covary._data.column import Column, Columns
from covary._data.stores.base import whole_if_possible
from covary._display.result import Exactness
from covary._engine.source import Source
from covary._numeric.arrays import Vector
from covary._summaries.distribution import Distribution
from covary.distance.inputs.encoding import Rescalings
from covary.errors import CovaryError, check_choice
from covary.messages import Cell, Option

if TYPE_CHECKING:
    from covary._encode.scales.transforms import Method, ShiftedLog


def fit_ranks(source: Source, columns: Columns) -> tuple[Rescalings, Vector]:
    """Each measure's dense rank among its distinct values, and the range of every column's ranks."""
    measures = {index: column for index, column in enumerate(columns) if not column.labelled}
    distinct_values = source.each_distribution(list(measures.values()), _distinct_values)

    rescalings: Rescalings = {}
    ranges = np.array([len(column.levels) - 1.0 for column in columns])
    for index, distinct in zip(measures, distinct_values, strict=True):
        if len(distinct):
            rescalings[index] = partial(_dense_ranks, distinct)
            ranges[index] = len(distinct) - 1
    return rescalings, ranges


def _distinct_values(column: Column, distribution: Distribution) -> Vector:
    if distribution.rank_error:
        raise CovaryError(
            "Column {column!r} has too many values to rank in a stream. Use {remedy}.",
            code="too_many_to_rank",
            column=column.name,
            remedy=Option("metric", "gower"),
        )
    return distribution.values


def _dense_ranks(distinct: Vector, values: Vector) -> Vector:
    """From 1. A value that the first table lacks falls between its neighbours, or at the end."""
    ranks = np.interp(values, distinct, np.arange(1.0, len(distinct) + 1))
    return np.where(np.isnan(values), np.nan, ranks)


def fit_normalization(source: Source, columns: Columns, method: str) -> tuple[Rescalings, Exactness]:
    """A scale for every column that counts as numbers, and how exact the quantiles behind them are."""
    from covary._encode.scales.fitting import fit_scales
    from covary._encode.scales.transforms import METHODS, ShiftedLog
    from covary.recipes.automatic import choose_scales
    from covary.recipes.steps import sketch_exactness

    check_choice("normalize", method, ("auto", *METHODS))
    indices = {
        column: index for index, column in enumerate(columns) if column.has_numbers and not column.asymmetric
    }
    if method == "auto":
        fits = [chosen.fitted for chosen in choose_scales(source, list(indices), ddof=1).values()]
    else:
        fits = fit_scales(source, list(indices), cast("Method", method))

    rescalings: Rescalings = {}
    for (column, index), fit in zip(indices.items(), fits, strict=True):
        if isinstance(fit.scale, ShiftedLog):
            rescalings[index] = partial(_checked_log, column.name, fit.scale)
        else:
            rescalings[index] = fit.scale.apply
    return rescalings, sketch_exactness(max((fit.rank_error for fit in fits), default=0.0))


def _checked_log(name: str, log: ShiftedLog, values: Vector) -> Vector:
    refused = log.refuses(values)
    if refused.any():
        raise CovaryError(
            "Cannot take the log of {column!r}: the second table holds {value}. Use {remedy}.",
            code="log_of_negative",
            column=name,
            value=Cell(whole_if_possible(float(values[refused][0]))),
            remedy=Option("normalize", "normal"),
        )
    return log.apply(values)
