"""What stops an additive model from being fitted, and what its reader should be told."""

from __future__ import annotations

import math

import numpy as np

from covary._display.result import EXACT, Exactness
from covary._engine.roles import constant_target
from covary.errors import CovaryError
from covary.gam.data.reader import AdditiveReader
from covary.gam.data.rows import AdditiveRows
from covary.gam.data.sampling import BottomKSample
from covary.gam.fit.response import POISSON, WorkingResponse
from covary.gam.results.predictor import AdditivePredictor
from covary.gam.specification import AdditiveSpecification
from covary.messages import Cell, Message, Option
from covary.metrics.held_out import HeldOut

FEWEST_ROWS = 10
_FEW_GROUPS = 20


def check_fittable(specification: AdditiveSpecification, sample: BottomKSample) -> None:
    reader = specification.reader
    (rows,) = sample.parts
    if sample.n < FEWEST_ROWS:
        raise CovaryError(
            "Too few rows: an additive model needs {least}, and {column!r} has {rows:counted usable row}. "
            "Add rows, or use regress.",
            code="too_few_rows",
            least=FEWEST_ROWS,
            column=reader.target.name,
            rows=sample.n,
        )
    if sample.is_whole and rows.target.min() == rows.target.max():
        raise constant_target(reader.target.name)
    if specification.family is POISSON and rows.target.min() < 0:
        raise CovaryError(
            "{option} needs a target of 0 or more, and {column!r} has a negative value. Leave it out.",
            code="negative_target",
            option=Option("family", POISSON.name),
            column=reader.target.name,
        )
    if reader.groups and len(np.unique(reader.groups.folds[rows.group])) < 2:
        raise CovaryError(
            "The usable rows have too few values of {column!r} to hold any out. Do not group the rows by it.",
            code="too_few_clusters",
            column=reader.groups.column.name,
        )


def notes(reader: AdditiveReader, predictor: AdditivePredictor, held_out: HeldOut, dropped: int) -> list[str]:
    found = [*reader.weights.notes(), *_group_notes(reader), *_level_notes(predictor)]
    if dropped:
        needed = [column.name for column in reader.columns[len(reader.features) :]]
        found.append(
            Message(
                "Left out {rows:counted row} with a missing value in {columns}{or_zero}.",
                code="rows_dropped",
                rows=dropped,
                columns=" or ".join(map(repr, needed)),
                or_zero=", or a weight of 0" if reader.weights.column else "",
            )
        )
    if math.isnan(held_out.value):
        found.append(
            Message("The score is NaN: the target does not vary in the held-out rows.", code="undefined")
        )
    return found


def exactness(reader: AdditiveReader, sample: BottomKSample, pilot: AdditiveRows) -> Exactness:
    if sample.is_whole:
        return EXACT
    detail = Message(
        "Every row was fitted. The {chosen} came from a sample of {rows:counted row}.",
        code="sampled",
        chosen="knots, pairs and importances" if reader.has_classes else "knots and pairs",
        rows=pilot.count.sum(),
    )
    return Exactness("sampled", 1 / math.sqrt(len(pilot)), detail)


def _group_notes(reader: AdditiveReader) -> list[str]:
    groups = reader.groups
    if groups is None:
        return []
    name = groups.column.name
    if groups.period_starts is not None:
        return [Message("Each held-out fold is one stretch of {column!r}.", code="time_folds", column=name)]
    note = Message(
        "The {count:,} clusters of {column!r} were held out whole, so the score is for new ones.{caution}",
        code="clustered",
        count=len(groups.folds),
        column=name,
        caution=" With so few, the score and the bands are rough." if len(groups.folds) < _FEW_GROUPS else "",
    )
    return [note]


def winsorising_notes(reader: AdditiveReader, response: WorkingResponse) -> list[str]:
    return [
        Message(
            "A few values of {column!r} lie far {side} the rest, and no feature accounts for them. They were "
            "fitted as {limit}, and scored as they are. Check that they are real.",
            code="winsorised",
            column=reader.target.name,
            side=side,
            limit=Cell(limit * reader.target.unit),
        )
        for side, limit in zip(("below", "above"), response.limits, strict=True)
        if math.isfinite(limit)
    ]


def _level_notes(predictor: AdditivePredictor) -> list[str]:
    axes = [term.grid[0] for term in predictor.fits[0].terms if len(term.grid) == 1]
    return [
        Message(
            "Only the {kept:,} commonest of the {count:,} levels of {column!r} have an effect of their own.",
            code="rare_levels",
            kept=len(axis.knots),
            count=len(axis.feature.column.levels),
            column=axis.feature.name,
        )
        for axis in axes
        if axis.leaves_out_levels
    ]
