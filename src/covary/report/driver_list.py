"""The drivers: each one's link alone and adjusted, and the target in each of its bins."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from covary._display.blocks import fixed, number
from covary._numeric.arrays import Vector
from covary.errors import counted
from covary.findings.effects import Effect, Outcome
from covary.findings.study import Study, value_text
from covary.report.plots import Mark, Plot, Scale, minus, share_text, share_tick, tick_text
from covary.report.privacy import FEWEST_IN_GROUP

if TYPE_CHECKING:
    from covary.report.analysis import Analysis


@dataclass(frozen=True)
class Stack:
    """One bin's classes, end to end."""

    label: str
    parts: list[Mark]
    """`at` is each one's width."""


@dataclass(frozen=True)
class Driver:
    name: str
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


def driver_list(analysis: Analysis) -> DriverList | None:
    study, ranking = analysis._study, analysis.drivers
    if not (study.target and ranking and analysis.effects):
        return None
    outcome, real = Outcome.of(study, study.target), {column.name for column in study.real_drivers}
    levels = [] if outcome.classes is None else [str(study.target.levels[k]) for k in outcome.classes]
    classes = levels if study.target.kind == "nominal" else []
    # One scale makes the pictures comparable. A leak would flatten the rest, so it gets its own.
    shared = _scale([effect for effect in analysis.effects if effect.column not in ranking.marks])
    drivers = []
    for effect in analysis.effects:
        place, warning = ranking.columns.index(effect.column), ranking.marks.get(effect.column, "")
        is_signed = _is_signed(study, effect)
        driver = Driver(
            effect.column,
            warning,
            effect.column in real,
            number(ranking.n[place]),
            [_link(ranking.scores[place]), _link(effect.alone, is_signed), _link(effect.adjusted, is_signed)],
            None if classes else _plot(outcome, effect, _scale([effect]) if warning else shared),
            _stacks(effect, classes) if classes else [],
            _remark(outcome, effect),
        )
        drivers.append(driver)
    return DriverList(drivers, len(ranking.columns), outcome.series()[0], classes)


def _is_signed(study: Study, effect: Effect) -> bool:
    column = study.described[effect.column]
    return bool(study.target and column.kind != "ordinal" and study.pair("pearson", column, study.target))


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


def _scale(effects: list[Effect]) -> Scale:
    return Scale.around(means[0] for effect in effects for _, _, means in _bins(effect)).rounded()


def _plot(outcome: Outcome, effect: Effect, scale: Scale) -> Plot | None:
    marks = [Mark(label, outcome.text(means[0]), scale.at(means[0])) for label, _, means in _bins(effect)]
    if not marks:
        return None
    if effect.are_shares:
        ticks = scale.ticks(share_tick)
    else:
        is_date = outcome.column.storage == "datetime"
        ticks = scale.ticks(partial(value_text, outcome.column) if is_date else tick_text)
    mean = (effect.n / effect.n.sum()) @ effect.means[:, 0]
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


def _remark(outcome: Outcome, effect: Effect) -> str:
    remarks = []
    if effect.gap_n >= FEWEST_IN_GROUP and len(effect.series) == 1:
        remarks.append(
            f"Where it is missing ({counted(effect.gap_n, 'row')}): {outcome.text(effect.gap_means[0])}."
        )
    if thin := len(effect.labels) - len(_bins(effect)):
        remarks.append(f"Not drawn: {counted(thin, 'group')} of under {FEWEST_IN_GROUP} rows.")
    return " ".join(remarks)
