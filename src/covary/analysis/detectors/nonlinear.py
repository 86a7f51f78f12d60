"""`nonlinear`: links that a straight line misses."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from covary._data.column import Column, names_of
from covary._display.blocks import percent
from covary._numeric.arrays import Vector
from covary.analysis.calls import call, row_roles
from covary.analysis.detector import Context, Detector, Stage
from covary.analysis.effects import Effect, effects_on
from covary.analysis.finding import INSIGHT, Finding, Flag
from covary.analysis.model.adjusting import Adjustment
from covary.analysis.searches.driver_effects import held_with
from covary.analysis.structure.dependence import correlation
from covary.analysis.study import Study
from covary.analysis.thresholds.target import NONLINEAR
from covary.analysis.turning_points import turning_points
from covary.analysis.wording import joined, signed
from covary.messages import Message


class _Curve(NamedTuple):
    """The mean of y in each bin of x."""

    x: Column
    y: Column
    effect: Effect


def find_nonlinear(context: Context) -> Iterator[Finding]:
    study = context.study
    outlying = context.flagged(Flag.OUTLYING)
    findings = []
    for curve in _curves(context):
        # Far rows bend the line through a monotone link, but do not make a link turn.
        has_far_rows = curve.x.name in outlying or curve.y.name in outlying
        if has_far_rows and _is_monotone(study, curve):
            continue
        if finding := _judge(context, curve):
            findings.append(finding)

    findings.sort(key=lambda finding: (finding.columns[0] not in context.fit.drivers, -finding.importance))
    if study.target is None or not findings:
        yield from findings[: NONLINEAR.most_findings]
        return
    first, *others = findings
    told = [study.described[first.columns[0]]]
    for column in (study.described[finding.columns[0]] for finding in others):
        if all(abs(study.spearman(column, earlier)) < NONLINEAR.same_column for earlier in told):
            told.append(column)
    names = names_of(told[1:])
    likewise = f" It also bends along {joined(names, most=3)}." if names else ""
    yield replace(first, columns=[*first.columns, *names], text=first.text + likewise)


def _curves(context: Context) -> Iterator[_Curve]:
    """The target along each driver. Without one, the pairs that r most understates, each the better way."""
    study = context.study
    spoiled = context.flagged(Flag.FALSE_VALUES, Flag.LABELS)  # A line is off for another reason in these.
    time = study.structure.time

    def suits(x: Column, y: Column) -> bool:
        if time and {x.name, y.name}.issubset(time.drifting):
            return False
        return x.is_measure and y.has_numbers and x.name not in spoiled and y.name not in spoiled

    if study.target is not None:
        for x in _columns_that_matter(context):
            if x.name in context.effects and suits(x, study.target):
                yield _Curve(x, study.target, context.effects[x.name])
        return

    missed = study.associations.matrix - np.abs(study.associations.pearson)
    missed = np.where(missed > NONLINEAR.least_missed_strength, missed, 0)
    for a, b in study.strongest_pairs(missed, NONLINEAR.most_pairs):
        if suits(a, b) and suits(b, a):
            ways = [(x, y) for x, y in ((a, b), (b, a)) if not (time and y.name == time.name)]
            curves = [_Curve(x, y, *effects_on(study, y, [x], study.rows)) for x, y in ways]
            yield max(curves, key=lambda curve: curve.effect.explained)


def _columns_that_matter(context: Context) -> list[Column]:
    """The drivers and their stand-ins. A curve in any other column is borrowed from those."""
    study = context.study
    fit = context.fit
    if fit.response and fit.response.is_derived:
        return []
    columns = [column for column in study.real_drivers if column in fit.features]
    if fit.gains is None or not fit.drivers:
        return columns
    names = {name for driver in fit.gains.drivers for name in (driver.column, *driver.stand_ins)}
    return [column for column in columns if column.name in names.intersection(fit.gains.subsets.columns)]


def _bends_in_model(context: Context, x: Column) -> bool:
    """Whether a line still misses the curve on the model's scale, with other drivers held fixed."""
    fit = context.fit
    if fit.rows is None or fit.response is None:
        return True
    columns = [x, *held_with(context, x)]
    curved = Adjustment.fit(fit.rows, fit.response, columns)
    values = fit.rows.values(x)
    values = values[~np.isnan(values)]
    if not 1 - correlation(values, curved.curve(x, values)) ** 2 >= NONLINEAR.least_bend:
        return False
    straight = Adjustment.fit(fit.rows, fit.response, columns, straight=x)
    return curved.squared_error() <= (1 - NONLINEAR.least_error_saved) * straight.squared_error()


def curve_advice(study: Study, x: Column, y: Column) -> Message:
    names = [x.name, y.name]
    roles = row_roles(study) | {"absorb": None}
    return Message(
        "Do not judge {column} by a correlation or a slope. See its curve: {call}.",
        code="see_curve",
        column=x.name,
        call=call(study, "additive", names, target=y.name, features=[x.name], **roles),
    )


def _is_monotone(study: Study, curve: _Curve) -> bool:
    return abs(study.spearman(curve.x, curve.y)) >= NONLINEAR.monotone_share * study.strength(
        curve.x, curve.y
    )


def _judge(context: Context, curve: _Curve) -> Finding | None:
    """Compare the adjusted eta squared of the bins with the r squared of a line."""
    study = context.study
    x, y, effect = curve
    n = effect.n
    has_enough = len(n) >= NONLINEAR.fewest_bins and n.sum() >= NONLINEAR.fewest_rows
    if not has_enough or study.coverage(x) < NONLINEAR.least_coverage:
        return None

    scores = effect.means[:, 0] / _sd(study, y)
    scores -= np.average(scores, weights=n)
    eta_squared = min(float(np.average(scores**2, weights=n)), 1.0)
    adjusted = eta_squared - (1 - eta_squared) * (len(n) - 1) / n.sum()
    r = study.pearson(x, y)
    gain_over_line = adjusted - r**2
    if not gain_over_line >= _least_gain(study, adjusted, n / study.design_effect(x, y)):
        return _level_mean_finding(study, curve, adjusted)

    turns = turning_points(scores, errors=np.sqrt(max(1 - adjusted, 0) / n))
    if y.kind == "binary" and not turns:
        return None  # A share that levels off is what a logistic model expects.
    if not _bends_in_model(context, x):
        return None

    if turns:
        shape = _turning_shape(scores, turns, effect)
    else:
        shape = _monotone_shape(scores, effect, _bin_medians(study, x, effect))
    return Finding(
        kind="nonlinear",
        columns=[x.name, y.name],
        text=f"{y.name} {shape} as {x.name} grows: a straight line explains {percent(r**2).text} of it "
        f"(r = {signed(r)}), and a curve {percent(adjusted).text}.",
        action=curve_advice(study, x, y),
        value=adjusted,
        importance=NONLINEAR.importance(gain_over_line),
        picture=effect.picture(),
    )


def _sd(study: Study, column: Column) -> float:
    """Of two values, as 0 and 1."""
    distribution = study.distribution(column)
    if column.kind == "binary":
        return float(np.sqrt(np.prod(distribution.counts / distribution.n)))
    return distribution.moments.sd()


def _least_gain(study: Study, explained: float, n: Vector) -> float:
    """The gain over a line that is beyond chance, and worth telling."""
    chi2_sd = np.sqrt(2 * len(n))
    noise = (1 - explained) * NONLINEAR.noise_sds * (chi2_sd + 1) / n.sum()
    absolute = NONLINEAR.least_gain if study.target else NONLINEAR.least_gain_of_pair
    relative = min(NONLINEAR.least_relative_gain * explained, NONLINEAR.ample_gain)
    return max(absolute, noise, relative)


def _level_mean_finding(study: Study, curve: _Curve, explained: float) -> Finding | None:
    """A strong link that leaves the mean level, as in a ring or a fan."""
    x, y, effect = curve
    strength = study.strength(x, y)
    distribution = study.distribution(y)
    is_level = explained < NONLINEAR.level_mean_share and not _is_monotone(study, curve)
    has_few_ties = y.is_measure and distribution.counts.max() < NONLINEAR.level_mean_ties * distribution.n
    if not (strength >= NONLINEAR.level_mean_strength and is_level and has_few_ties):
        return None

    return Finding(
        kind="nonlinear",
        columns=[x.name, y.name],
        text=f"{y.name} is tied to {x.name} (strength {strength:.2f}) although its mean stays level "
        f"(r = {signed(study.pearson(x, y))}): its spread or its branches change.",
        action="Plot the two against each other; neither a line nor a curve of means will show it.",
        value=strength,
        importance=NONLINEAR.level_mean_importance(),
        picture=effect.picture(),
    )


def _turning_shape(scores: Vector, turns: list[int], effect: Effect) -> str:
    if len(turns) > 1:
        return "rises and falls more than once"
    (turn,) = turns
    shape = "rises and then falls" if scores[turn] > scores[-1] else "falls and then rises (a U)"
    return f"{shape}, turning near {effect.labels[turn]},"


def _bin_medians(study: Study, x: Column, effect: Effect) -> Vector:
    return study.distribution(x).quantiles(((effect.n.cumsum() - effect.n / 2) / effect.n.sum()).tolist())


def _monotone_shape(scores: Vector, effect: Effect, medians: Vector) -> str:
    moves = "rises" if scores[-1] > scores[0] else "falls"
    steps = np.diff(scores) * np.sign(scores[-1] - scores[0])
    if steps.sum() < NONLINEAR.steady_share * np.ptp(scores):
        return "does not move steadily"
    if _is_one_step(steps):
        return f"{moves} in a step near {effect.labels[int(steps.argmax()) + 1]}"
    if len(steps) < NONLINEAR.fewest_for_bend or not medians[-1] > medians[0]:
        return f"{moves} along a curve"

    # A curve that levels off lies beyond the chord between its ends.
    along = (medians - medians[0]) / (medians[-1] - medians[0])
    lead = (np.append(0, steps.cumsum()) / steps.sum() - along) @ np.gradient(along)
    return f"{moves} and then levels off" if lead > 0 else f"{moves} ever faster"


def _is_one_step(steps: Vector) -> bool:
    """Whether two neighbouring steps, away from the ends, make most of the rise."""
    if len(steps) < NONLINEAR.fewest_steps:
        return False
    is_inside = 0 < steps.argmax() < len(steps) - 1
    return bool(is_inside and (steps[1:] + steps[:-1]).max() > NONLINEAR.step_share * steps.sum())


DETECTOR = Detector(
    kind="nonlinear",
    stage=Stage.AFTER_MODEL,
    find=find_nonlinear,
    needs=(Flag.FALSE_VALUES, Flag.LABELS, Flag.OUTLYING),
    tie_order=110,
    tag=INSIGHT,
)
