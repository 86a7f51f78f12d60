"""How one distance comes about, part by part."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from covary._data.column import Column, shown_value
from covary._display.blocks import Block, Formula, Grid, number, percent, shortened
from covary._display.equations import equation
from covary._numeric.arrays import Mask, Vector
from covary.distance.items import Items
from covary.distance.metrics import ANGLES, MEANS
from covary.distance.ruler import FittedMetric
from covary.messages import listed

_MOST_ROWS = 40


class Parts(NamedTuple):
    table: dict[str, Vector]
    """Numbers for each feature, by heading."""
    parts: Vector
    """What each feature adds, on any scale."""
    counts: Mask
    steps: list[Block]


def column_parts(ruler: FittedMetric, a: Vector, b: Vector, names: tuple[str, str]) -> list[Block]:
    features, shared = ruler.features, ~(np.isnan(a) | np.isnan(b))
    works = dict.fromkeys(MEANS, _mean) | dict.fromkeys(ANGLES, _angle) | {"mahalanobis": _whitened}
    work = works.get(ruler.metric, _power)
    with np.errstate(all="ignore"):
        table, parts, counts, steps = work(ruler, a, b, shared) if shared.any() else Parts({}, a, shared, [])
        shares = parts / parts[counts].sum()
    if features.weights is not None:
        table = {"weight": features.weights} | table
    rows = []
    for place, name in enumerate(features.names):
        values = [_shown((features.shown or {}).get(place), record[place]) for record in (a, b)]
        if counts[place]:
            share = percent(shares[place]) if np.isfinite(shares[place]) else None
            rows.append([name, *values, *(column[place] for column in table.values()), share])
        else:
            rows.append([name, *values, *[None] * len(table), "left out"])
    if features.shown is not None and len(features.shown) < len(a):
        steps = [f"Numbers are shown {'as ranks' if ruler.metric == 'ordinal' else 'normalised'}.", *steps]
    return [Grid(["", *names, *table, "share"], shortened(rows, _MOST_ROWS)), *steps]


def _shown(column: Column | None, value: float) -> object:
    if np.isnan(value):
        return "gap"
    if column is not None and column.labelled:
        return str(column.levels[int(value) - column.first_number])
    return value if column is None else shown_value(column, value)


_formula = partial(equation, digits=6)


def _mean(ruler: FittedMetric, a: Vector, b: Vector, shared: Mask) -> Parts:
    terms, weights = ruler.terms, ruler.weights
    both = np.column_stack([a, b])
    x, y = (both != 0 if ruler.metric == "jaccard" else ruler.coordinates(both)).T * 1.0
    apart = np.where(terms["nominal"], x != y, np.abs(x - y) / np.where(ruler.spans, ruler.spans, 1))
    absent = (x == 0) & (y == 0) & (terms["absent"] < terms["weight"])
    counts, table = shared & ~absent, {"part": apart}
    if not terms["nominal"].all():
        spans = ruler.spans if ruler.units is None else ruler.spans * ruler.units
        table = {"range": np.where(terms["nominal"], np.array(None), spans)} | table
    steps: list[Block] = ["A number's part is its difference ÷ its range."] if "range" in table else []
    if terms["nominal"].any():
        steps.append("A category's or a flag's part is 0 for a match, and 1 otherwise.")
    if absent.any():
        steps.append("A flag that both lack is left out.")
    if counts.any():
        text, latex = (
            "distance = Σ weight · part ÷ Σ weight = # ÷ #",
            r"d = \frac{\sum w\,\delta}{\sum w} = \frac{#}{#}",
        )
        steps.append(_formula(text, latex, (weights * apart)[counts].sum(), weights[counts].sum()))
    return Parts(table, weights * apart, counts, steps)


def _reweighting(total: float, shared: float) -> list[Block]:
    scaled = f"The sum is multiplied by {number(total)} ÷ {number(shared)}, to make up for what is left out."
    return [scaled] if shared < total else []


def _power(ruler: FittedMetric, a: Vector, b: Vector, shared: Mask) -> Parts:
    apart, p, weights = np.abs(a - b), ruler.p, ruler.weights
    largest = apart[shared].max()
    if p == np.inf:
        step = _formula("distance = max |difference| = #", r"d = \max |a - b| = #", largest)
        return Parts({"difference": apart}, (apart == largest) * 1.0, shared, [step])
    terms = weights * apart**p
    total = terms[shared].sum() * weights.sum() / weights[shared].sum()
    text, latex = (
        "distance = (Σ weight · |difference|^#)^(1/#) = #^(1/#)",
        r"d = \left(\sum w\,|a - b|^{#}\right)^{1/#} = (#)^{1/#}",
    )
    step = _formula(text, latex, p, p, total, p)
    if p == 1:
        step = _formula("distance = Σ weight · |difference| = #", r"d = \sum w\,|a - b| = #", total)
    elif p == 2:
        step = _formula(
            "distance = √(Σ weight · difference²) = √#", r"d = \sqrt{\sum w\,(a - b)^2} = \sqrt{#}", total
        )
    steps = [*_reweighting(weights.sum(), weights[shared].sum()), step]
    if largest and not 0 < total < np.inf:
        steps = [
            "The powers are beyond the range of a float, so each difference is first divided by the largest."
        ]
        return Parts({"difference": apart}, weights * (apart / largest) ** p, shared, steps)
    return Parts({"difference": apart, "part": terms}, terms, shared, steps)


def _cosine_formula(product: float, a: float, b: float) -> Formula:
    latex = r"d = 1 - \frac{a \cdot b}{\|a\|\,\|b\|} = 1 - \frac{#}{# \times #}"
    return _formula("distance = 1 − a·b ÷ (|a| |b|) = 1 − # ÷ (# × #)", latex, product, a, b)


def _angle(ruler: FittedMetric, a: Vector, b: Vector, shared: Mask) -> Parts:
    weights, steps = ruler.weights, list[Block]()
    if ruler.metric == "correlation":
        means = [np.average(record[shared], weights=weights[shared]) for record in (a, b)]
        a, b = a - means[0], b - means[1]
        steps.append(
            f"Each is first centred on its own mean: {number(means[0], 6)} and {number(means[1], 6)}."
        )
    length_a, length_b = (
        np.hypot.reduce((record * np.sqrt(weights))[shared], initial=0) for record in (a, b)
    )
    parts, products = weights * (a / length_a - b / length_b) ** 2 / 2, weights * a * b
    steps.append(_cosine_formula(products[shared].sum(), length_a, length_b))
    steps.append(
        "A part is half the squared difference once both have length 1. The parts add up to the distance."
    )
    return Parts({"product": products, "part": parts}, parts, shared, steps)


def _whitened(ruler: FittedMetric, a: Vector, b: Vector, shared: Mask) -> Parts:
    whitening = ruler.whitening
    assert whitening is not None
    counts = shared & np.isin(np.arange(len(a)), whitening.kept)
    z, parts = (a - b) / whitening.products.sd(), np.zeros(len(a))
    parts[counts] = z[counts] * np.linalg.solve(
        whitening.products.correlation()[np.ix_(counts, counts)], z[counts]
    )
    steps = [
        "With z the differences in standard deviations and R the correlation matrix, a column's part is its "
        "z times its entry of R⁻¹z. It is negative where that difference makes the others less surprising.",
        *_reweighting(len(whitening.kept), counts.sum()),
        _formula(
            "distance = √(zᵀ R⁻¹ z) = √#",
            r"d = \sqrt{z^\top R^{-1} z} = \sqrt{#}",
            parts.sum() * len(whitening.kept) / counts.sum(),
        ),
    ]
    return Parts({"z": z, "part": parts}, parts, counts, steps)


def item_parts(pair: Items, is_cosine: bool, names: tuple[str, str]) -> list[Block]:
    """The working for two texts, sets or sparse rows."""
    if pair.missing.any():
        return []
    starts, members, amounts = pair.amounts.indptr, pair.amounts.indices.tolist(), pair.amounts.data.tolist()
    a, b = (
        {pair.names[members[at]]: amounts[at] for at in range(starts[row], starts[row + 1])} for row in (0, 1)
    )
    both = _in_order(a.keys() & b.keys())
    groups = {
        "In both": both,
        f"Only in {names[0]}": _in_order(a.keys() - b.keys()),
        f"Only in {names[1]}": _in_order(b.keys() - a.keys()),
    }
    steps: list[Block] = [
        f"{where}: {listed(items, _MOST_ROWS) or 'nothing'}." for where, items in groups.items()
    ]
    if is_cosine:
        rows = [[str(item), a[item], b[item], a[item] * b[item]] for item in both]
        lengths = (np.hypot.reduce(list(record.values()), initial=0.0) for record in (a, b))
        table = [Grid(["", *names, "product"], shortened(rows, _MOST_ROWS))] if rows else []
        return [*steps, *table, _cosine_formula(sum(a[item] * b[item] for item in both), *lengths)]
    if not (a or b):
        return ["Both are empty, so they are alike."]
    latex = r"d = 1 - \frac{|A \cap B|}{|A \cup B|} = 1 - \frac{#}{#}"
    return [*steps, _formula("distance = 1 − in both ÷ in either = 1 − # ÷ #", latex, len(both), len(a | b))]


def _in_order(items: set[object]) -> Sequence[object]:
    return sorted(items, key=str)
