"""`nonlinear`: links that a straight line misses."""

from collections.abc import Collection, Iterator, Mapping
from itertools import islice

import numpy as np

from covary._data.column import Column
from covary._display.blocks import percent
from covary._numeric.arrays import Vector
from covary.analysis.effects import Effect, Outcome, effects_on
from covary.analysis.finding import Finding, signed
from covary.analysis.study import Study

_MOST_FINDINGS = 3
_MOST_PAIRS = 12
_LEAST_GAIN = 0.04
_LEAST_GAIN_OF_PAIR = 0.15


def shape_findings(
    study: Study, effects: Mapping[str, Effect], spoiled: Collection[str], wild: Collection[str]
) -> Iterator[Finding]:
    """A line is off for another reason in `spoiled` columns, and a steady one in those with `wild` rows."""
    links = (
        (x, y, effect)
        for x, y, effect in _links(study, effects, spoiled)
        if not (_is_steady(study, x, y) and (x.name in wild or y.name in wild))
    )
    found = filter(None, (_finding(study, *link) for link in links))
    yield from islice(sorted(found, key=lambda finding: -finding.importance), _MOST_FINDINGS)


def _is_steady(study: Study, x: Column, y: Column) -> bool:
    return abs(study.pair("spearman", x, y)) >= study.pair("matrix", x, y) / 2


def _links(
    study: Study, effects: Mapping[str, Effect], spoiled: Collection[str]
) -> Iterator[tuple[Column, Column, Effect]]:
    def suits(x: Column, y: Column) -> bool:
        return x.is_measure and y.has_numbers and x.name not in spoiled and y.name not in spoiled

    if study.target is not None:
        for x in study.real_drivers:
            if x.name in effects and suits(x, study.target):
                yield x, study.target, effects[x.name]
        return
    missed = study.associations.matrix - np.abs(study.associations.pearson)
    for a, b in study.strongest_pairs(np.where(missed > 0.08, missed, 0), _MOST_PAIRS):
        ways = [
            (x, y, effects_on(study, Outcome.of(study, y), [x], study.rows)[0])
            for x, y in ((a, b), (b, a))
            if suits(x, y) and y.is_measure
        ]
        if ways:
            yield max(ways, key=lambda way: way[2].explained)


def _finding(study: Study, x: Column, y: Column, effect: Effect) -> Finding | None:
    n, means, spread = effect.n, effect.means[:, 0], study.seen[y.name].moments.sd()
    if len(n) < 3 or n.sum() < 20 or study.coverage(x) < 0.25:
        return None
    if y.kind == "binary":
        spread = float(np.sqrt(np.prod(study.seen[y.name].counts / study.seen[y.name].n)))
    scores = means / spread - np.average(means / spread, weights=n)
    chance, r = (len(n) - 1) / n.sum(), study.pair("pearson", x, y)
    curve = min(float(np.average(scores**2, weights=n)), 1.0)
    curve -= (1 - curve) * chance
    gain, strength = curve - r * r, study.pair("matrix", x, y)
    noise = (1 - curve) * (4 * np.sqrt(2 * len(n)) + 4) / n.sum()
    if gain >= max(_LEAST_GAIN if study.target else _LEAST_GAIN_OF_PAIR, noise) and gain >= min(
        curve / 4, 0.1
    ):
        turns = turning_points(scores, np.sqrt(max(1 - curve, 0) / n))
        if y.kind == "binary" and not turns:
            return None  # A share that levels off is what a logistic model expects.
        shape = _shape(scores, turns, effect, study.coding(x).cuts)
        text = (
            f"{y.name} {shape} as {x.name} grows: a straight line explains {percent(r * r).text} of it "
            f"(r = {signed(r)}), and a curve {percent(curve).text}."
        )
        action = f"Give {x.name} a spline or bins in a model, and do not judge it by its correlation."
        return Finding(
            "nonlinear", [x.name, y.name], text, action, curve, 0.48 + 0.5 * min(gain, 0.8), effect.picture()
        )
    if (
        strength >= 0.6
        and curve < 0.05
        and not _is_steady(study, x, y)
        and y.is_measure
        and study.seen[y.name].counts.max() < study.seen[y.name].n / 4
    ):
        text = (
            f"{y.name} is tied to {x.name} (strength {strength:.2f}) although its mean stays level "
            f"(r = {signed(r)}): its spread or its branches change."
        )
        action = "Plot the two against each other; neither a line nor a curve of means will show it."
        return Finding("nonlinear", [x.name, y.name], text, action, strength, 0.55, effect.picture())
    return None


def turning_points(means: Vector, errors: Vector) -> list[int]:
    """Where the means turn, by more than noise and by more than an eighth of their range."""
    least = np.ptp(means[errors <= 3 * np.median(errors)]) / 8
    turns: list[int] = []
    low = high = direction = 0
    for place in range(1, len(means)):
        # A thin bin is too uncertain to stand as a peak or a trough.
        low = place if means[place] + errors[place] < means[low] + errors[low] else low
        high = place if means[place] - errors[place] > means[high] - errors[high] else high
        for way, start in ((1, low), (-1, high)):
            step = way * (means[place] - means[start])
            if way != direction and step > max(least, 3 * np.hypot(errors[place], errors[start])):
                turns += [start] * bool(direction)
                direction, low, high = way, place, place
                break
    return turns


def _shape(scores: Vector, turns: list[int], effect: Effect, cuts: Vector | None) -> str:
    if len(turns) > 1:
        return "rises and falls more than once"
    if turns:
        is_peak = scores[turns[0]] > scores[-1]
        return (
            f"{'rises and then falls' if is_peak else 'falls and then rises (a U)'}, "
            f"turning near {effect.labels[turns[0]]},"
        )
    steps = np.diff(scores) * np.sign(scores[-1] - scores[0])
    way = "rises" if scores[-1] > scores[0] else "falls"
    if steps.sum() < np.ptp(scores) * 0.7:
        return "does not move steadily"
    if (
        len(steps) > 4
        and (steps[1:] + steps[:-1]).max() > 0.8 * steps.sum()
        and 0 < steps.argmax() < len(steps) - 1
    ):
        return f"{way} in a step near {effect.labels[int(steps.argmax()) + 1]}"
    if cuts is None or len(cuts) != len(steps) or len(steps) < 3:
        return f"{way} along a curve"
    half = len(steps) // 2
    early, late = (
        steps[: half + 1].sum() / (cuts[half] - cuts[0]),
        steps[half:].sum() / (cuts[-1] - cuts[half]),
    )
    return f"{way} ever faster" if late > early else f"{way} and then levels off"
