"""Convert the parts of a recipe to the records of its file, and back."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import assert_never

import numpy as np

from covary._data.column import Column, Level
from covary._display.result import Exactness
from covary._encode.indicators import Fill, OneHot
from covary._encode.scales.by_row import RowScale
from covary._encode.scales.transforms import Affine, Ranks, ShiftedLog
from covary._io.typed_json import require
from covary._numeric.arrays import Vector
from covary.errors import CovaryError
from covary.recipes import schema
from covary.recipes.steps import Bins, Parameters, Step


def step_to_schema(step: Step) -> schema.Step:
    return schema.Step(
        columns=list(step.columns),
        method=step.method,
        reason=step.reason,
        parameters=_parameters_to_schema(step.parameters),
        facts=dict(step.facts),
    )


def step_from_schema(saved: schema.Step) -> Step:
    return Step(
        columns=tuple(saved.columns),
        method=saved.method,
        reason=saved.reason,
        parameters=_parameters_from_schema(saved.parameters),
        facts=saved.facts,
    )


def _parameters_to_schema(parameters: Parameters) -> schema.Parameters:
    match parameters:
        case None:
            return None
        case Affine() as line:
            return schema.Linear(
                center=line.center, spread=line.spread, correction=line.correction, unit=line.unit
            )
        case ShiftedLog() as log:
            return schema.Log(shift=log.shift)
        case Ranks() as ranks:
            return schema.Ranks(values=ranks.values, counts=ranks.counts, normal=ranks.normal)
        case RowScale() as scale:
            return schema.RowScale(method=scale.method, ddof=scale.ddof, keep_stats=scale.keep_stats)
        case Bins() as bins:
            return schema.Bins(
                cuts=bins.cuts,
                low=_finite_or_none(bins.low),
                high=_finite_or_none(bins.high),
                labels=list(bins.labels),
                counts=list(bins.counts),
            )
        case Fill() as fill:
            return schema.Fill(value=fill.value, flags_missing=fill.flags_missing)
        case OneHot() as one_hot:
            return schema.OneHot(
                codes=one_hot.codes,
                labels=list(one_hot.labels),
                shares=one_hot.shares,
                pools_rest=one_hot.pools_rest,
                flags_missing=one_hot.flags_missing,
            )
    assert_never(parameters)


def _parameters_from_schema(saved: schema.Parameters) -> Parameters:
    match saved:
        case None:
            return None
        case schema.Linear():
            return Affine(
                center=saved.center, spread=saved.spread, correction=saved.correction, unit=saved.unit
            )
        case schema.Log():
            return ShiftedLog(shift=saved.shift)
        case schema.Ranks():
            return Ranks(values=saved.values, counts=saved.counts, normal=saved.normal)
        case schema.RowScale():
            return RowScale(method=saved.method, ddof=saved.ddof, keep_stats=saved.keep_stats)
        case schema.Bins():
            return Bins(
                cuts=saved.cuts,
                low=-math.inf if saved.low is None else saved.low,
                high=math.inf if saved.high is None else saved.high,
                labels=tuple(saved.labels),
                counts=tuple(saved.counts),
            )
        case schema.Fill():
            return Fill(value=saved.value, flags_missing=saved.flags_missing)
        case schema.OneHot():
            return OneHot(
                codes=saved.codes,
                labels=tuple(saved.labels),
                shares=saved.shares,
                pools_rest=saved.pools_rest,
                flags_missing=saved.flags_missing,
            )
    assert_never(saved)


def input_to_schema(column: Column, outline: Vector) -> schema.Input:
    if column.storage == "unsupported":
        raise _unsavable_levels(column)
    five_numbers = [_finite_or_none(value) for value in outline.tolist()]
    if column.zone:
        return schema.ZonedInput(storage="datetime", kind=column.kind, outline=five_numbers, zone=column.zone)
    if not column.labelled:
        return schema.NumericInput(storage=column.storage, kind=column.kind, outline=five_numbers)
    levels = [_level_to_schema(level, column) for level in column.levels]
    return schema.LabelledInput(storage=column.storage, kind=column.kind, levels=levels, outline=five_numbers)


def input_from_schema(name: str, saved: schema.Input) -> Column:
    if isinstance(saved, schema.NumericInput):
        zone = saved.zone if isinstance(saved, schema.ZonedInput) else None
        return Column(name=name, kind=saved.kind, storage=saved.storage, zone=zone)
    return Column(
        name=name, kind=saved.kind, storage=saved.storage, levels=tuple(saved.levels), labelled=True
    )


def _level_to_schema(level: Level, column: Column) -> schema.Level:
    value = level.item() if isinstance(level, np.generic) else level
    if not isinstance(value, str | int | float):
        raise _unsavable_levels(column)
    return value


def _unsavable_levels(column: Column) -> CovaryError:
    return CovaryError(
        "Cannot save the levels of {column!r}: they are not text or numbers. Convert them.",
        code="unsavable_level",
        column=column.name,
    )


def exactness_to_schema(exactness: Exactness) -> schema.Exactness:
    return schema.Exactness(method=exactness.method, bound=exactness.bound, detail=exactness.detail)


def exactness_from_schema(saved: schema.Exactness) -> Exactness:
    return Exactness(method=saved.method, bound=saved.bound, detail=saved.detail)


def check_inputs(saved: schema.Recipe, steps: Sequence[Step]) -> None:
    """Require that steps read only the inputs and what earlier steps added, and that every input is read."""
    available = set(saved.inputs)
    unread = set(saved.inputs)
    for step in steps:
        if step.parameters is not None:
            require(available.issuperset(step.columns), f"{step.column!r} is not among its inputs")
            unread.difference_update(step.columns)
        available.update(step.added)
    require(not unread, "an input has no step")


def _finite_or_none(value: float) -> float | None:
    return value if math.isfinite(value) else None
