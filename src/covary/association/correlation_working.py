"""The working of one correlation, with the user's own numbers."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from covary._data.column import Column, Columns
from covary._display.blocks import Block, Formula, Grid, Heading, number, p_value
from covary._display.result import Working
from covary._engine.memory import MemorySource
from covary._engine.source import Source
from covary._engine.weights import Weights
from covary._numeric.arrays import Matrix, Vector
from covary._summaries.distribution import Distribution
from covary._summaries.pair_products import PairProducts
from covary.association.pairwise import PairValues
from covary.errors import CovaryError, counted, listed

if TYPE_CHECKING:
    from covary.association.correlation_result import Correlation, Correlations

_MOST_ROWS = 20
_SIZES = ((0.1, "negligible"), (0.3, "weak"), (0.7, "moderate"), (math.inf, "strong"))


@dataclass(frozen=True, eq=False)
class Evidence:
    """What a result keeps so that it can show its working. Nothing is copied."""

    source: Source
    columns: Columns
    missing: str
    weights: Weights
    found: PairValues

    def column(self, name: str) -> Column:
        return next(column for column in self.columns if column.name == name)

    def shared_rows(self, a: str, b: str, *, whole: bool) -> tuple[Matrix, Vector | None]:
        """The pair's values and weights, on all its rows or on those in the table's head."""
        rows = self.source.whole() if whole and isinstance(self.source, MemorySource) else self.source.head()
        values, weights = rows.block([self.column(a), self.column(b)]), self.weights.of(rows)
        keep = ~np.isnan(values).any(axis=0)
        for column in self.columns if self.missing == "complete" else ():
            keep &= ~np.isnan(rows.numbers(column))
        return values[:, keep], None if weights is None else weights[keep]


def correlation_working(result: Correlations, pair: Correlation) -> Working:
    steps: list[Block] = [Heading(f"{result._name()} of x = {pair.a} and y = {pair.b}")]
    if math.isnan(pair.r):
        return Working([*steps, "It is undefined.", *pair.notes])
    if result.given:
        steps += _partial_steps(result, pair)
    else:
        method = {"pearson": _pearson_steps, "spearman": _spearman_steps, "kendall": _kendall_steps}
        steps += method[result.method](result._evidence, pair, result._place((pair.a, pair.b))[2])
    return Working([*steps, *_reading(result, pair)])


def _shown(value: float) -> str:
    """Enough digits to redo the sum by hand."""
    if 1e3 <= abs(value) < 1e15:
        return f"{value:,.{2 if abs(value) >= 1e4 else 3}f}".rstrip("0").rstrip(".").replace("-", "−")
    return number(value, 7).replace("-", "−", 1) if value < 0 else number(value, 7)


def _typeset(value: float) -> str:
    return _shown(value).replace(",", "{,}").replace("−", "-")


def _pearson_steps(evidence: Evidence, pair: Correlation, place: Any) -> list[Block]:
    units = evidence.column(pair.a).unit, evidence.column(pair.b).unit
    values, weights = evidence.shared_rows(pair.a, pair.b, whole=False)
    place = place if isinstance(place, tuple) else (place, 0)
    return _product_steps(evidence.found.working, place, units, values, weights, pair)


def _product_steps(
    sums: PairProducts, place: Any, units: Any, values: Matrix, weights: Vector | None, pair: Correlation
) -> list[Block]:
    def at(array: Matrix) -> float:
        return float(np.broadcast_to(array, sums.products.shape)[place])

    sides = list(zip((sums.left, sums.right), units, strict=True))
    means = [(at(side.origin) + at(side.offset)) * unit for side, unit in sides]
    sxx, syy = (at(side.squares) * unit * unit for side, unit in sides)
    sxy = at(sums.products) * units[0] * units[1]
    rows = []
    for row, (x, y) in enumerate(values[:, :_MOST_ROWS].T.tolist()):
        dx, dy = (v - at(s.origin) * u - at(s.offset) * u for v, (s, u) in zip((x, y), sides, strict=True))
        rows.append([x, y, dx, dy, dx * dx, dy * dy, dx * dy, *([] if weights is None else [weights[row]])])
    header = ["x", "y", "x − x̄", "y − ȳ", "(x − x̄)²", "(y − ȳ)²", "(x − x̄)(y − ȳ)"]
    return [
        Formula("r = Sxy ÷ √(Sxx · Syy)", r"r = \frac{S_{xy}}{\sqrt{S_{xx} S_{yy}}}"),
        f"On {counted(pair.n, 'row')}, the means are x̄ = {_shown(means[0])} and ȳ = {_shown(means[1])}. "
        f"The deviations from them{', in the first rows' if pair.n > len(rows) and weights is None else ''}:",
        Grid([*header, *([] if weights is None else ["weight"])], rows, digits=7),
        *([] if weights is None else ["Each term of a sum is multiplied by its row's weight."]),
        Formula(f"Sxx = Σ(x − x̄)² = {_shown(sxx)}", rf"S_{{xx}} = \sum (x - \bar x)^2 = {_typeset(sxx)}"),
        Formula(f"Syy = Σ(y − ȳ)² = {_shown(syy)}", rf"S_{{yy}} = \sum (y - \bar y)^2 = {_typeset(syy)}"),
        Formula(
            f"Sxy = Σ(x − x̄)(y − ȳ) = {_shown(sxy)}",
            rf"S_{{xy}} = \sum (x - \bar x)(y - \bar y) = {_typeset(sxy)}",
        ),
        _ratio("r", "r", sxy, sxx, syy, pair.r),
    ]


def _ratio(symbol: str, latex: str, top: float, left: float, right: float, value: float) -> Formula:
    return Formula(
        f"{symbol} = {_shown(top)} ÷ √({_shown(left)} × {_shown(right)}) = {value:.15g}".replace(
            "= -", "= −"
        ),
        rf"{latex} = "
        rf"\frac{{{_typeset(top)}}}{{\sqrt{{{_typeset(left)} \times {_typeset(right)}}}}} = {value:.15g}",
    )


def _spearman_steps(evidence: Evidence, pair: Correlation, place: Any) -> list[Block]:
    method = "Spearman's r is Pearson's r of the ranks. Tied values share the mean of their ranks."
    if not evidence.source.in_memory:
        return [
            method,
            f"On {counted(pair.n, 'row')}, r = {pair.r:.15g}.",
            *filter(None, [pair.exactness.detail]),
        ]
    values, weights = evidence.shared_rows(pair.a, pair.b, whole=True)
    ranks = np.array([_mid_ranks(column, weights) for column in values])
    sums = PairProducts.against_last(ranks.copy(), np.ones(2), weights)
    if not math.isclose(sums.correlation().item(), pair.r, abs_tol=1e-9):
        raise CovaryError("The table has changed since it was correlated. Call correlate again.")
    table = np.vstack([values, ranks])[[0, 2, 1, 3], :_MOST_ROWS].T.tolist()
    return [
        method,
        Grid([pair.a, "its rank, x", pair.b, "its rank, y"], table, digits=7),
        *_product_steps(sums, (0, 0), (1, 1), ranks, weights, pair),
    ]


def _mid_ranks(values: Vector, weights: Vector | None) -> Vector:
    seen = Distribution.of(values, weights)
    return (seen.below(values) + seen.below(values, or_equal=True) + 1) / 2


def _kendall_steps(evidence: Evidence, pair: Correlation, place: Any) -> list[Block]:
    order = evidence.found.working
    if pair.a == pair.b:
        return ["A column orders its rows as it does itself, so τ = 1."]
    c, d, x, y = (
        float(a[place]) for a in (order.concordant, order.discordant, order.untied_first, order.untied_second)
    )
    if not isinstance(place, tuple) or place[0] > place[1]:
        x, y = y, x
    counts = [
        ["C: x and y order them alike", c],
        ["D: x and y order them oppositely", d],
        ["X: they differ in x", x],
        ["Y: they differ in y", y],
    ]
    return [
        Formula("τ = (C − D) ÷ √(X · Y)", r"\tau_b = \frac{C - D}{\sqrt{X Y}}"),
        f"Every two of the {counted(pair.n, 'row')} are compared:",
        Grid(["pairs of rows", "count"], counts, digits=7),
        _ratio("τ", r"\tau_b", c - d, x, y, pair.r),
    ]


def _partial_steps(result: Correlations, pair: Correlation) -> list[Block]:
    ranked = ", after ranking," if result.method == "spearman" else ""
    return [
        f"On {counted(pair.n, 'row')}, x and y are each{ranked} regressed on {listed(result.given)}. "
        "The partial correlation is Pearson's r of the two sets of residuals, u and v.",
        Formula(
            f"r = Suv ÷ √(Suu · Svv) = {pair.r:.15g}",
            rf"r = \frac{{S_{{uv}}}}{{\sqrt{{S_{{uu}} S_{{vv}}}}}} = {pair.r:.15g}",
        ),
    ]


def _reading(result: Correlations, pair: Correlation) -> list[Block]:
    size = next(word for limit, word in _SIZES if abs(pair.r) < limit)
    shape = "a straight line" if result.method == "pearson" else "a steady rise or fall"
    direction = (
        f": {pair.b} tends to {'rise' if pair.r > 0 else 'fall'} as {pair.a} rises"
        if abs(pair.r) >= 0.1
        else ""
    )
    sentences = [
        f"It runs from −1 to +1, and measures only how near the rows are to {shape}. "
        f"This link is {size}{direction}."
    ]
    if not math.isnan(pair.p):
        chance = p_value(pair.p).text.replace("<", "below ")
        sentences.append(f"The chance of so large a value between unrelated columns is {chance}.")
    return [" ".join([*sentences, "A correlation does not show that one column causes the other."])]
