"""How the distance between two rows of numbers comes about, feature by feature."""

from typing import NamedTuple

import numpy as np

from covary._data.column import Column, shown_value
from covary._display.blocks import Block, Formula, Grid, number, percent, shortened
from covary._numeric.arrays import Mask, Vector
from covary.distance.fitting.metric import FittedMetric
from covary.distance.metrics import ANGULAR_METRICS, MEAN_METRICS
from covary.distance.spaces.equations import DIGITS, MOST_ROWS_SHOWN, cosine_equation, precise_equation


class _Breakdown(NamedTuple):
    columns: dict[str, Vector]
    """Numbers to show for each feature, by heading."""
    parts: Vector
    """What each feature adds, on any scale."""
    included: Mask
    steps: list[Block]


def explain_features(metric: FittedMetric, a: Vector, b: Vector, names: tuple[str, str]) -> list[Block]:
    """A table of each feature's values and share of the distance, and the formula with its numbers in it."""
    features = metric.features
    with np.errstate(all="ignore"):
        columns, parts, included, steps = _break_down(metric, a, b)
        shares = parts / parts[included].sum()
    if features.weights is not None:
        columns = {"weight": features.weights} | columns

    display_columns = features.display_columns or {}
    rows = []
    for index, name in enumerate(features.names):
        values = [_display_value(display_columns.get(index), record[index]) for record in (a, b)]
        if included[index]:
            share = percent(shares[index]) if np.isfinite(shares[index]) else None
            rows.append([name, *values, *(column[index] for column in columns.values()), share])
        else:
            rows.append([name, *values, *(None for _ in columns), "left out"])

    if features.display_columns is not None and len(display_columns) < len(a):
        shown_as = "as ranks" if metric.name == "ordinal" else "normalised"
        steps = [f"Numbers are shown {shown_as}.", *steps]
    return [Grid(["", *names, *columns, "share"], shortened(rows, MOST_ROWS_SHOWN)), *steps]


def _display_value(column: Column | None, value: float) -> object:
    if np.isnan(value):
        return "missing"
    if column is None:
        return value
    if column.labelled:
        return str(column.levels[int(value) - column.first_number])
    return shown_value(column, value)


def _break_down(metric: FittedMetric, a: Vector, b: Vector) -> _Breakdown:
    shared = ~(np.isnan(a) | np.isnan(b))
    if not shared.any():
        return _Breakdown({}, a, shared, [])
    if metric.name in MEAN_METRICS:
        return _mean_breakdown(metric, a, b, shared)
    if metric.name in ANGULAR_METRICS:
        return _angular_breakdown(metric, a, b, shared)
    if metric.name == "mahalanobis":
        return _mahalanobis_breakdown(metric, a, b, shared)
    return _minkowski_breakdown(metric, a, b, shared)


def _mean_breakdown(metric: FittedMetric, a: Vector, b: Vector, shared: Mask) -> _Breakdown:
    terms = metric.terms
    is_nominal = terms["is_nominal"]
    pair = np.column_stack([a, b])
    points = pair != 0 if metric.name == "jaccard" else metric.coordinates(pair)
    x, y = points.T.astype(float)

    parts = np.where(is_nominal, x != y, np.abs(x - y) / np.where(metric.ranges, metric.ranges, 1))
    weighted_parts = metric.weights * parts
    both_absent = (x == 0) & (y == 0) & (terms["absent_weight"] < terms["weight"])
    included = shared & ~both_absent

    columns = {"part": parts}
    steps: list[Block] = []
    if not is_nominal.all():
        ranges = metric.ranges if metric.units is None else metric.ranges * metric.units
        columns = {"range": np.where(is_nominal, np.array(None), ranges)} | columns
        steps.append("A number's part is its difference ÷ its range.")
    if is_nominal.any():
        steps.append("A category's or a flag's part is 0 for a match, and 1 otherwise.")
    if both_absent.any():
        steps.append("A flag that both lack is left out.")
    if included.any():
        steps.append(
            precise_equation(
                "distance = Σ weight · part ÷ Σ weight = # ÷ #",
                r"d = \frac{\sum w\,\delta}{\sum w} = \frac{#}{#}",
                weighted_parts[included].sum(),
                metric.weights[included].sum(),
            )
        )
    return _Breakdown(columns, weighted_parts, included, steps)


def _minkowski_breakdown(metric: FittedMetric, a: Vector, b: Vector, shared: Mask) -> _Breakdown:
    weights = metric.weights
    differences = np.abs(a - b)
    largest = differences[shared].max()
    columns = {"difference": differences}
    if metric.p == np.inf:
        step = precise_equation("distance = max |difference| = #", r"d = \max |a - b| = #", largest)
        return _Breakdown(columns, (differences == largest).astype(float), shared, [step])

    parts = weights * differences**metric.p
    total = parts[shared].sum() * weights.sum() / weights[shared].sum()
    if largest and not 0 < total < np.inf:
        remark = (
            "The powers are beyond the range of a float, so each difference is first divided by the largest."
        )
        return _Breakdown(columns, weights * (differences / largest) ** metric.p, shared, [remark])

    steps = [*_reweighting_steps(weights.sum(), weights[shared].sum()), _minkowski_equation(metric.p, total)]
    return _Breakdown(columns | {"part": parts}, parts, shared, steps)


def _minkowski_equation(p: float, total: float) -> Formula:
    if p == 1:
        return precise_equation("distance = Σ weight · |difference| = #", r"d = \sum w\,|a - b| = #", total)
    if p == 2:
        text = "distance = √(Σ weight · difference²) = √#"
        return precise_equation(text, r"d = \sqrt{\sum w\,(a - b)^2} = \sqrt{#}", total)
    text = "distance = (Σ weight · |difference|^#)^(1/#) = #^(1/#)"
    latex = r"d = \left(\sum w\,|a - b|^{#}\right)^{1/#} = (#)^{1/#}"
    return precise_equation(text, latex, p, p, total, p)


def _angular_breakdown(metric: FittedMetric, a: Vector, b: Vector, shared: Mask) -> _Breakdown:
    weights = metric.weights
    steps: list[Block] = []
    if metric.name == "correlation":
        mean_a = np.average(a[shared], weights=weights[shared])
        mean_b = np.average(b[shared], weights=weights[shared])
        a = a - mean_a
        b = b - mean_b
        steps.append(
            f"Each is first centred on its own mean: {number(mean_a, DIGITS)} and {number(mean_b, DIGITS)}."
        )

    length_a = np.hypot.reduce((a * np.sqrt(weights))[shared], initial=0)
    length_b = np.hypot.reduce((b * np.sqrt(weights))[shared], initial=0)
    products = weights * a * b
    parts = weights * (a / length_a - b / length_b) ** 2 / 2
    steps += [
        cosine_equation(products[shared].sum(), length_a, length_b),
        "A part is half the squared difference once both have length 1. The parts add up to the distance.",
    ]
    return _Breakdown({"product": products, "part": parts}, parts, shared, steps)


def _mahalanobis_breakdown(metric: FittedMetric, a: Vector, b: Vector, shared: Mask) -> _Breakdown:
    whitening = metric.whitening
    assert whitening is not None
    included = shared & np.isin(np.arange(len(a)), whitening.kept)
    correlation = whitening.products.correlation()[np.ix_(included, included)]

    z = (a - b) / whitening.products.sd()
    parts = np.zeros(len(a))
    parts[included] = z[included] * np.linalg.solve(correlation, z[included])
    total = parts.sum() * len(whitening.kept) / included.sum()
    steps = [
        "With z the differences in standard deviations and R the correlation matrix, a column's part is its "
        "z times its entry of R⁻¹z. It is negative where that difference makes the others less surprising.",
        *_reweighting_steps(len(whitening.kept), included.sum()),
        precise_equation("distance = √(zᵀ R⁻¹ z) = √#", r"d = \sqrt{z^\top R^{-1} z} = \sqrt{#}", total),
    ]
    return _Breakdown({"z": z, "part": parts}, parts, included, steps)


def _reweighting_steps(total_weight: float, shared_weight: float) -> list[Block]:
    if shared_weight >= total_weight:
        return []
    ratio = f"{number(total_weight)} ÷ {number(shared_weight)}"
    return [f"The sum is multiplied by {ratio}, to make up for what is left out."]
