"""Findings about what goes with the target: `driver` and `leak`."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

import numpy as np

from covary._data.column import Column
from covary._display.blocks import percent
from covary.analysis.effects import Effect, Outcome
from covary.analysis.finding import FEWEST_QUOTED, Finding, joined, share_bars
from covary.analysis.study import Study

_IMPORTANCE = (0.82, 0.74, 0.6)
_LEAST_STRENGTH = 0.1
_LEAST_COVERAGE = 0.25
_NEAR_COPY = 0.9
_MOST_OF_TARGET = 0.75


def driver_findings(study: Study, effects: Mapping[str, Effect], leaks: Collection[str]) -> Iterator[Finding]:
    """The three strongest real links, other than leaks and near copies of a stronger one."""
    if study.target is None:
        return
    chosen: list[Column] = []
    for column in study.real_drivers:
        if len(chosen) == len(_IMPORTANCE) or study.with_target(column) < _LEAST_STRENGTH:
            return
        is_copy = any(_correlation(study, column, stronger) >= _NEAR_COPY for stronger in chosen)
        if (
            column.name in leaks
            or column.name not in effects
            or is_copy
            or study.is_thin(column)
            or study.coverage(column) < _LEAST_COVERAGE
        ):
            continue
        effect, strength = effects[column.name], study.with_target(column)
        # A mean of a row or two would only quote those rows.
        can_quote = effect.n[effect.well_filled()].min() >= FEWEST_QUOTED
        contrast = f": {_contrast(effect, Outcome.of(study, study.target))}" if can_quote else ""
        yield Finding(
            "driver",
            [column.name, study.target.name],
            f"{column.name} goes with {study.target.name} (strength {strength:.2f}){contrast}.",
            "This shows no cause: check it with the other columns held fixed.",
            strength,
            _IMPORTANCE[len(chosen)] * (0.75 + 0.25 * min(2 * strength, 1)),
            effect.picture(),
        )
        chosen.append(column)


def with_model_advice(finding: Finding, effects: Mapping[str, Effect]) -> Finding:
    """A driver's action, once the model says how much of its link is its own."""
    effect = effects.get(finding.columns[0]) if finding.kind == "driver" else None
    if effect is None or not effect.alone or np.isnan(effect.adjusted):
        return finding
    sizes = f"{abs(effect.alone):.2f} alone, {abs(effect.adjusted):.2f} with the other columns held fixed"
    if effect.alone**2 < effect.explained / 2:
        action = "Give it bins or a spline in a model: a straight line misses most of its link."
    elif abs(effect.adjusted) >= abs(effect.alone) / 2 and effect.alone * effect.adjusted > 0:
        action = f"Keep it in any model: its link is {sizes}. That still shows no cause."
    else:
        action = f"Read it together with the columns that it overlaps: its link is {sizes}."
    return replace(finding, action=action)


def _correlation(study: Study, a: Column, b: Column) -> float:
    return max(abs(study.pair(measure, a, b)) for measure in ("pearson", "spearman", "eta", "cramers_v"))


def _contrast(effect: Effect, outcome: Outcome) -> str:
    """The well-filled bins where the target is lowest and highest."""
    series = effect.main_series()
    filled = effect.well_filled()
    means = effect.means[filled, series]
    low, high = filled[means.argmin()], filled[means.argmax()]

    def at(place: int) -> str:
        label, last = effect.labels[place], len(effect.labels) - 1
        if not effect.is_binned or last == 0:
            return label
        if place == 0:
            return f"below {effect.labels[1]}"
        return f"{label} or more" if place == last else f"from {label} to {effect.labels[place + 1]}"

    least, most = (outcome.text(effect.means[place, series]) for place in (low, high))
    return (
        f"the {effect.series[series]} is {least} where {effect.column} is {at(low)}, "
        f"and {most} where it is {at(high)}"
    )


def leak_findings(study: Study, effects: Mapping[str, Effect]) -> Iterator[Finding]:
    """A column, with its near copies, that explains most of the target and far more than anything else."""
    if study.target is None:
        return
    columns = [column for column in study.real_drivers if column.name in effects]
    shares = {
        column.name: _explained(study, column, study.target, effects[column.name]) for column in columns
    }
    columns.sort(key=lambda column: -shares[column.name])
    if not columns or (best := shares[columns[0].name]) < _MOST_OF_TARGET:
        return
    group = [
        column.name
        for column in columns
        if column is columns[0]
        or (shares[column.name] >= 0.7 * best and study.pair("matrix", column, columns[0]) >= _NEAR_COPY)
    ]
    others = {column.name: shares[column.name] for column in columns if column.name not in group}
    runner_up = max(others.values(), default=0.0)
    # What the rest leave unexplained must be several times what the group leaves.
    is_far_ahead = 1 - runner_up >= (3 if runner_up <= 0.6 else 8) * (1 - best)
    if not is_far_ahead or len(study.features) == len(group):
        return
    copies = ("", ", as does its near copy ", ", as do its near copies ")[min(len(group) - 1, 2)]
    rest = (
        f"no other column explains more than {percent(runner_up).text}"
        if others
        else "no other column is linked to it"
    )
    yield Finding(
        "leak",
        [*group, study.target.name],
        f"{group[0]} alone explains {percent(best).text} of "
        f"{study.target.name}{copies}{joined(group[1:])}; {rest}.",
        leak_action(group, study.target.name),
        best,
        0.99,
        share_bars(
            f"share of {study.target.name} explained",
            {name: shares[name] for name in [*group[:3], *others]},
            5,
        ),
    )


def leak_action(names: list[str], target: str) -> str:
    subject, them = (f"{names[0]} is", "it") if len(names) == 1 else ("these are", "them")
    return f"Ask whether {subject} known before {target} is. The model leaves {them} out as a possible leak."


def _explained(study: Study, column: Column, target: Column, effect: Effect) -> float:
    """The best of a line, of ranks and of bins. Rows that lack the column count as unexplained."""
    measures = ("matrix",) if target.kind in ("binary", "nominal") else ("pearson", "spearman")
    covered = study.pair("n", column, target) / study.seen[target.name].n
    return max(
        effect.explained, *(covered * study.pair(measure, column, target) ** 2 for measure in measures)
    )
