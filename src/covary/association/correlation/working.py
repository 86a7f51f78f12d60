"""The working of one correlation, with the user's own numbers."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from covary._display.blocks import Block, Formula, Grid, Heading, minus, number, p_value
from covary._display.equations import equation
from covary._display.result import Working
from covary._numeric.arrays import Vector
from covary._summaries.distribution import Distribution
from covary._summaries.pair_products import PairProducts
from covary.association.evidence import MOST_ROWS, PairEvidence, PairSums
from covary.errors import CovaryError
from covary.messages import counted, listed

if TYPE_CHECKING:
    from covary.association.correlation.result import Correlation, Correlations

_SIZES = ((0.1, "negligible"), (0.3, "weak"), (0.7, "moderate"), (math.inf, "strong"))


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
        return minus(f"{value:,.{2 if abs(value) >= 1e4 else 3}f}".rstrip("0").rstrip("."))
    return number(value, 7).replace("-", "−", 1) if value < 0 else number(value, 7)


def _pearson_steps(evidence: PairEvidence, pair: Correlation, place: Any) -> list[Block]:
    return _product_steps(evidence.pair_sums(pair.a, pair.b, place), pair)


def _product_steps(sums: PairSums, pair: Correlation) -> list[Block]:
    table, (sxx, syy) = sums.table(with_squares=True), sums.squares
    is_cut = pair.n > len(table.rows) and sums.weights is None
    return [
        Formula("r = Sxy ÷ √(Sxx · Syy)", r"r = \frac{S_{xy}}{\sqrt{S_{xx} S_{yy}}}"),
        f"On {counted(pair.n, 'row')}, the means are x̄ = {_shown(sums.means[0])} and "
        f"ȳ = {_shown(sums.means[1])}. The deviations from them{', in the first rows' * bool(is_cut)}:",
        table,
        *([] if sums.weights is None else ["Each term of a sum is multiplied by its row's weight."]),
        equation("Sxx = Σ(x − x̄)² = #", r"S_{xx} = \sum (x - \bar x)^2 = #", _shown(sxx)),
        equation("Syy = Σ(y − ȳ)² = #", r"S_{yy} = \sum (y - \bar y)^2 = #", _shown(syy)),
        equation(
            "Sxy = Σ(x − x̄)(y − ȳ) = #", r"S_{xy} = \sum (x - \bar x)(y - \bar y) = #", _shown(sums.product)
        ),
        _ratio("r", "r", sums.product, sxx, syy, pair.r),
    ]


def _ratio(symbol: str, latex: str, top: float, left: float, right: float, value: float) -> Formula:
    figures = *map(_shown, (top, left, right)), minus(f"{value:z.15g}")
    return equation(symbol + " = # ÷ √(# × #) = #", latex + r" = \frac{#}{\sqrt{# \times #}} = #", *figures)


def _spearman_steps(evidence: PairEvidence, pair: Correlation, place: Any) -> list[Block]:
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
    table = np.vstack([values, ranks])[[0, 2, 1, 3], :MOST_ROWS].T.tolist()
    return [
        method,
        Grid([pair.a, "its rank, x", pair.b, "its rank, y"], table, digits=7),
        *_product_steps(PairSums.of(sums, 0, (1, 1), ranks, weights), pair),
    ]


def _mid_ranks(values: Vector, weights: Vector | None) -> Vector:
    seen = Distribution.of(values, weights)
    return (seen.below(values) + seen.below(values, or_equal=True) + 1) / 2


def _kendall_steps(evidence: PairEvidence, pair: Correlation, place: Any) -> list[Block]:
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
        equation(
            "r = Suv ÷ √(Suu · Svv) = #", r"r = \frac{S_{uv}}{\sqrt{S_{uu} S_{vv}}} = #", f"{pair.r:.15g}"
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
