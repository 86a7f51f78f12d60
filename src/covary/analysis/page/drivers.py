"""The drivers: each one's link alone and adjusted, and the target in each of its bins."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from covary._data.column import Column
from covary._display.blocks import fixed, minus, number
from covary._numeric.arrays import Vector
from covary.analysis.effects import Effect, Outcome
from covary.analysis.model.adjusted_effects import has_signed_link
from covary.analysis.study import Study
from covary.analysis.thresholds.study import BINS
from covary.analysis.wording import value_text
from covary.messages import counted
from covary.report.plots import Mark, Plot, Scale, number_tick, share_text, share_tick
from covary.report.privacy import FEWEST_IN_GROUP, Privacy
from covary.report.records import Driver, DriverList, Stack
from covary.selection.ranking_result import Ranking

_FIRST_PICTURES = 6


class _Bin(NamedTuple):
    label: str
    n: float
    means: Vector


def driver_list(
    study: Study, privacy: Privacy, ranking: Ranking | None, effects: Sequence[Effect]
) -> DriverList | None:
    target = study.target
    if target is None or ranking is None or not effects:
        return None

    effects = [effect for effect in effects if not privacy.is_key(effect.column)]
    outcome = Outcome.of(study, target)
    scales = _scales(effects, leaks=ranking.marks)
    return DriverList(
        drivers=[_driver(study, ranking, outcome, *drawn) for drawn in zip(effects, scales, strict=True)],
        total=len(ranking.columns),
        measure=outcome.series()[0],
        classes=_classes(outcome),
        order=[str(level) for level in target.levels] if target.kind == "ordinal" else [],
        has_leaks=bool(ranking.marks),
        thin_rows=BINS.well_filled,
        first_pictures=_FIRST_PICTURES,
    )


def _driver(study: Study, ranking: Ranking, outcome: Outcome, effect: Effect, scale: Scale) -> Driver:
    column = study.described[effect.column]
    index = ranking.columns.index(column.name)
    is_signed = has_signed_link(study, column)
    classes = _classes(outcome)
    return Driver(
        name=column.name,
        positive=str(column.levels[1]) if is_signed and column.labelled else "",
        warning=ranking.marks.get(column.name, ""),
        is_real=column in study.real_drivers,
        n=number(ranking.n[index]),
        links=[
            _link_mark(ranking.scores[index], is_signed=False),
            _link_mark(effect.alone, is_signed=is_signed),
            _link_mark(effect.adjusted, is_signed=is_signed),
        ],
        plot=None if classes else _plot(study, outcome, effect, scale),
        stacks=_stacks(effect, classes) if classes else [],
        remark=_remark(study, outcome, effect),
    )


def _classes(outcome: Outcome) -> list[str]:
    """The classes that are drawn, if there are more than two."""
    if outcome.column.kind != "nominal" or outcome.classes is None:
        return []
    return [str(outcome.column.levels[code]) for code in outcome.classes]


def _link_mark(size: float, *, is_signed: bool) -> Mark | None:
    if not math.isfinite(size):
        return None
    return Mark("", minus(fixed(size, signed=is_signed).text), 100 * float(size))


def _shown_bins(effect: Effect) -> list[_Bin]:
    bins = map(_Bin, effect.labels, effect.n, effect.means)
    return [group for group in bins if group.n >= FEWEST_IN_GROUP and np.isfinite(group.means).all()]


def _scales(effects: Sequence[Effect], leaks: Collection[str]) -> list[Scale]:
    """Pictures that are seen together share a scale. A leak would flatten the rest, so it gets its own."""
    scales = []
    for together in (effects[:_FIRST_PICTURES], effects[_FIRST_PICTURES:]):
        shared = _scale([effect for effect in together if effect.column not in leaks])
        scales += [_scale([effect]) if effect.column in leaks else shared for effect in together]
    return scales


def _scale(effects: Sequence[Effect]) -> Scale:
    return Scale.around(group.means[0] for effect in effects for group in _shown_bins(effect)).rounded()


def _plot(study: Study, outcome: Outcome, effect: Effect, scale: Scale) -> Plot | None:
    marks = [
        Mark(label, minus(outcome.text(means[0])), scale.position(means[0]), is_thin=n < BINS.well_filled)
        for label, n, means in _shown_bins(effect)
    ]
    if not marks:
        return None

    if effect.are_shares:
        ticks = scale.ticks(share_tick)
    elif outcome.column.storage == "datetime":
        ticks = scale.ticks(partial(value_text, outcome.column))
    else:
        ticks = scale.ticks(number_tick)
    return Plot(
        shape="line" if effect.is_ordered and len(marks) > 2 else "dots",
        title=f"{effect.series[0]} by {effect.column}",
        marks=marks,
        base=scale.position(_overall_mean(study, outcome.column)),
        ticks=ticks,
    )


def _overall_mean(study: Study, target: Column) -> float:
    """For two classes, the share of the positive one."""
    if target.kind != "binary":
        return study.mean(target)
    profile = study.profile[target.name]
    return dict(profile.top).get(target.levels[1], 0) / profile.n


def _stacks(effect: Effect, classes: list[str]) -> list[Stack]:
    stacks = []
    for group in _shown_bins(effect):
        shares = zip(classes, group.means.tolist(), strict=True)
        parts = [Mark(name, share_text(share), 100 * share) for name, share in shares]
        stacks.append(Stack(group.label, parts))
    return stacks


def _remark(study: Study, outcome: Outcome, effect: Effect) -> str:
    """Words for what the picture leaves out."""
    remarks = []
    n_levels = study.profile[effect.column].distinct
    n_bins = len(effect.labels)
    if not effect.is_ordered and n_levels > n_bins:
        remarks.append(f"The {n_bins} commonest of {n_levels:,} levels.")
    if effect.gap_n >= FEWEST_IN_GROUP and len(effect.series) == 1:
        mean = outcome.text(effect.gap_means[0])
        remarks.append(f"Where it is missing ({counted(effect.gap_n, 'row')}): {mean}.")
    if n_hidden := n_bins - len(_shown_bins(effect)):
        remarks.append(f"Not drawn: {counted(n_hidden, 'group')} of under {FEWEST_IN_GROUP} rows.")
    return " ".join(remarks)
