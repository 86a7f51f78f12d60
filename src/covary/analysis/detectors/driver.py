"""`driver`: the columns that go most strongly with the target."""

import math
from collections.abc import Iterator

from covary._data.column import Column
from covary.analysis.detector import Context, Detector, Stage
from covary.analysis.effects import Effect, Outcome
from covary.analysis.finding import INSIGHT, Finding, Flag
from covary.analysis.study import Study
from covary.analysis.thresholds.study import FEWEST_QUOTED
from covary.analysis.thresholds.target import DRIVER


def find_drivers(context: Context) -> Iterator[Finding]:
    study = context.study
    target = study.target
    if target is None:
        return

    outcome = Outcome.of(study, target)
    for column, importance in zip(_distinct_drivers(context), DRIVER.importance_by_rank, strict=False):
        effect = context.effects[column.name]
        strength = study.relevance(column)
        text = f"{column.name} goes with {target.name} (strength {strength:.2f})"
        # A mean of a row or two would only quote those rows.
        if effect.n[effect.well_filled()].min() >= FEWEST_QUOTED:
            text += f": {_contrast(effect, outcome)}"

        yield Finding(
            kind="driver",
            columns=[column.name, target.name],
            text=f"{text}.",
            action=_advice(effect),
            value=strength,
            importance=importance * DRIVER.strength_factor(strength),
            picture=effect.picture(),
        )


def _distinct_drivers(context: Context) -> Iterator[Column]:
    """The real links, strongest first, other than leaks and near copies of a stronger one."""
    study = context.study
    leaks = context.flagged(Flag.LEAK)
    chosen: list[Column] = []
    for column in study.real_drivers:
        if study.relevance(column) < DRIVER.least_strength:
            return
        if column.name in leaks or column.name not in context.effects:
            continue
        if study.is_thin(column) or study.coverage(column) < DRIVER.least_coverage:
            continue
        if all(_correlation(study, column, stronger) < DRIVER.near_copy for stronger in chosen):
            chosen.append(column)
            yield column


def _correlation(study: Study, a: Column, b: Column) -> float:
    """The largest of the classical measures that apply."""
    measures = (study.pearson, study.spearman, study.eta, study.cramers_v)
    return max(abs(measure(a, b)) for measure in measures)


def _advice(effect: Effect) -> str:
    """What to do, given how much of the link the model leaves to the column itself."""
    if not effect.alone or math.isnan(effect.adjusted):
        return "This shows no cause: check it with the other columns held fixed."
    if effect.alone**2 < DRIVER.least_linear_share * effect.explained:
        return "Give it bins or a spline in a model: a straight line misses most of its link."

    sizes = f"{abs(effect.alone):.2f} alone, {abs(effect.adjusted):.2f} with the other columns held fixed"
    if effect.adjusted / effect.alone >= DRIVER.least_kept_share:
        return f"Keep it in any model: its link is {sizes}. That still shows no cause."
    return f"Read it together with the columns that it overlaps: its link is {sizes}."


def _contrast(effect: Effect, outcome: Outcome) -> str:
    """Words for the well-filled bins where the target is lowest and highest."""
    series = effect.main_series()
    filled = effect.well_filled()
    means = effect.means[filled, series]
    lowest = _bin_text(effect, filled[means.argmin()])
    highest = _bin_text(effect, filled[means.argmax()])
    return (
        f"the {effect.series[series]} is {outcome.text(means.min())} where {effect.column} is {lowest}, "
        f"and {outcome.text(means.max())} where it is {highest}"
    )


def _bin_text(effect: Effect, index: int) -> str:
    labels = effect.labels
    if not effect.is_binned or len(labels) == 1:
        return labels[index]
    if index == 0:
        return f"below {labels[1]}"
    if index == len(labels) - 1:
        return f"{labels[index]} or more"
    return f"from {labels[index]} to {labels[index + 1]}"


DETECTOR = Detector(
    kind="driver", stage=Stage.AFTER_MODEL, find=find_drivers, needs=(Flag.LEAK,), tie_order=80, tag=INSIGHT
)
