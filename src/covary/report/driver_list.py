"""The drivers: each one's link alone and adjusted, and the target in each of its bins."""

from __future__ import annotations

import math
from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from covary._display.blocks import fixed, minus, number
from covary._numeric.arrays import Vector
from covary.analysis.effects import Effect, Outcome
from covary.analysis.study import Study, value_text
from covary.messages import counted
from covary.report.plots import Mark, Plot, Scale, share_text, share_tick, tick_text
from covary.report.privacy import FEWEST_IN_GROUP

if TYPE_CHECKING:
    from covary.analysis.analyze import Analysis

_THIN_ROWS = 30
_FIRST_PICTURES = 6


@dataclass(frozen=True)
class Stack:
    """One bin's classes, end to end."""

    label: str
    parts: list[Mark]
    """`at` is each one's width."""


@dataclass(frozen=True)
class Driver:
    name: str
    positive: str
    """Of two labels, the one that a signed link is about."""
    warning: str
    is_real: bool
    n: str
    links: list[Mark | None]
    """Its strength, and its link alone and adjusted. `at` is negative for a falling one."""
    plot: Plot | None
    stacks: list[Stack]
    remark: str


@dataclass(frozen=True)
class DriverList:
    drivers: list[Driver]
    total: int
    measure: str
    classes: list[str]
    """Empty unless the target has more than two."""
    order: list[str]
    """An ordinal target's levels, which count from 1."""
    thin_rows: int = _THIN_ROWS
    first_pictures: int = _FIRST_PICTURES


def driver_list(analysis: Analysis) -> DriverList | None:
    study, ranking = analysis._study, analysis.drivers
    if not (study.target and ranking and analysis.effects):
        return None
    outcome, real = Outcome.of(study, study.target), {column.name for column in study.real_drivers}
    levels = [] if outcome.classes is None else [str(study.target.levels[k]) for k in outcome.classes]
    classes = levels if study.target.kind == "nominal" else []
    drivers = []
    for effect, scale in zip(analysis.effects, _scales(analysis.effects, ranking.marks), strict=True):
        place = ranking.columns.index(effect.column)
        is_signed = _is_signed(study, effect)
        driver = Driver(
            effect.column,
            _positive(study, effect) if is_signed else "",
            ranking.marks.get(effect.column, ""),
            effect.column in real,
            number(ranking.n[place]),
            [_link(ranking.scores[place]), _link(effect.alone, is_signed), _link(effect.adjusted, is_signed)],
            None if classes else _plot(outcome, effect, scale, _mean(study, outcome)),
            _stacks(effect, classes) if classes else [],
            _remark(study, outcome, effect),
        )
        drivers.append(driver)
    order = [str(level) for level in study.target.levels] if study.target.kind == "ordinal" else []
    return DriverList(drivers, len(ranking.columns), outcome.series()[0], classes, order)


def _mean(study: Study, outcome: Outcome) -> float:
    """The target's mean over every row, which for two classes is the share of the positive one."""
    column = outcome.column
    if column.kind == "binary":
        return dict(study.profile[column.name].top).get(column.levels[1], 0) / study.profile[column.name].n
    return study.mean(column)


def _is_signed(study: Study, effect: Effect) -> bool:
    column = study.described[effect.column]
    return bool(study.target and column.kind != "ordinal" and study.pair("pearson", column, study.target))


def _positive(study: Study, effect: Effect) -> str:
    column = study.described[effect.column]
    return str(column.levels[1]) if column.labelled else ""


def _link(value: float, is_signed: bool = False) -> Mark | None:
    if not math.isfinite(value):
        return None
    return Mark("", minus(fixed(value, signed=is_signed).text), 100 * float(value))


def _bins(effect: Effect) -> list[tuple[str, float, Vector]]:
    """The label, rows and means of each bin that is full enough to show."""
    return [
        (label, n, means)
        for label, n, means in zip(effect.labels, effect.n, effect.means, strict=True)
        if n >= FEWEST_IN_GROUP and np.isfinite(means).all()
    ]


def _scales(effects: list[Effect], leaks: Collection[str]) -> list[Scale]:
    """Pictures that are seen together share a scale. A leak would flatten the rest, so it gets its own."""
    scales = []
    for together in (effects[:_FIRST_PICTURES], effects[_FIRST_PICTURES:]):
        shared = _scale([effect for effect in together if effect.column not in leaks])
        scales += [_scale([effect]) if effect.column in leaks else shared for effect in together]
    return scales


def _scale(effects: list[Effect]) -> Scale:
    return Scale.around(means[0] for effect in effects for _, _, means in _bins(effect)).rounded()


def _plot(outcome: Outcome, effect: Effect, scale: Scale, mean: float) -> Plot | None:
    marks = [
        Mark(label, minus(outcome.text(means[0])), scale.at(means[0]), n < _THIN_ROWS)
        for label, n, means in _bins(effect)
    ]
    if not marks:
        return None
    if effect.are_shares:
        ticks = scale.ticks(share_tick)
    else:
        is_date = outcome.column.storage == "datetime"
        ticks = scale.ticks(partial(value_text, outcome.column) if is_date else tick_text)
    shape = "line" if effect.is_ordered and len(marks) > 2 else "dots"
    return Plot(shape, f"{effect.series[0]} by {effect.column}", marks, scale.at(mean), ticks)


def _stacks(effect: Effect, classes: list[str]) -> list[Stack]:
    return [
        Stack(
            label,
            [Mark(name, share_text(s), 100 * s) for name, s in zip(classes, shares.tolist(), strict=True)],
        )
        for label, _, shares in _bins(effect)
    ]


def _remark(study: Study, outcome: Outcome, effect: Effect) -> str:
    remarks = []
    levels, shown = study.profile[effect.column].distinct, len(effect.labels)
    if not effect.is_ordered and levels > shown:
        remarks.append(f"The {shown} commonest of {levels:,} levels.")
    if effect.gap_n >= FEWEST_IN_GROUP and len(effect.series) == 1:
        remarks.append(
            f"Where it is missing ({counted(effect.gap_n, 'row')}): {outcome.text(effect.gap_means[0])}."
        )
    if thin := shown - len(_bins(effect)):
        remarks.append(f"Not drawn: {counted(thin, 'group')} of under {FEWEST_IN_GROUP} rows.")
    return " ".join(remarks)
