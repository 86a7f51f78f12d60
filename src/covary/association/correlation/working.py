"""The working of one correlation, with the user's own numbers."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from covary._display.blocks import Block, Formula, Grid, minus, number, p_value
from covary._display.equations import equation
from covary._numeric.arrays import Vector
from covary._summaries.distribution import Distribution
from covary._summaries.pair_products import PairProducts
from covary.association.evidence import MOST_SHOWN_ROWS, PairEvidence, WorkedPair
from covary.association.pair_values import Concordance, PairIndex
from covary.errors import CovaryError
from covary.messages import counted, listed

_NEGLIGIBLE = 0.1
_SIZE_WORDS = {_NEGLIGIBLE: "negligible", 0.3: "weak", 0.7: "moderate", math.inf: "strong"}
"""The word for a correlation below each size."""


@dataclass(frozen=True)
class WorkedCorrelation:
    """A pair whose correlation is defined."""

    a: str
    b: str
    index: PairIndex
    method: str
    given: list[str]
    r: float
    n: float
    p: float


def correlation_working(pair: WorkedCorrelation, evidence: PairEvidence) -> list[Block]:
    """The steps to the correlation, and how to read it."""
    if pair.given:
        steps = _partial_steps(pair)
    elif evidence.pairs.concordance is not None:
        steps = _kendall_steps(pair, evidence.pairs.concordance)
    elif pair.method == "spearman":
        steps = _spearman_steps(pair, evidence)
    else:
        steps = _pearson_steps(pair, evidence.pair_sums(pair.a, pair.b, pair.index))
    return [*steps, _interpretation(pair)]


def _pearson_steps(pair: WorkedCorrelation, sums: WorkedPair) -> list[Block]:
    table = sums.table(with_squares=True)
    x_mean, y_mean = map(_figure, sums.means)
    lead = (
        f"On {counted(pair.n, 'row')}, the means are x̄ = {x_mean} and ȳ = {y_mean}. The deviations from them"
    )
    if sums.weights is None and pair.n > len(table.rows):
        lead += ", in the first rows"
    steps: list[Block] = [
        Formula("r = Sxy ÷ √(Sxx · Syy)", r"r = \frac{S_{xy}}{\sqrt{S_{xx} S_{yy}}}"),
        f"{lead}:",
        table,
    ]
    if sums.weights is not None:
        steps.append("Each term of a sum is multiplied by its row's weight.")

    sxx, syy = sums.squares
    sxy = sums.product
    return [
        *steps,
        equation("Sxx = Σ(x − x̄)² = #", r"S_{xx} = \sum (x - \bar x)^2 = #", _figure(sxx)),
        equation("Syy = Σ(y − ȳ)² = #", r"S_{yy} = \sum (y - \bar y)^2 = #", _figure(syy)),
        equation("Sxy = Σ(x − x̄)(y − ȳ) = #", r"S_{xy} = \sum (x - \bar x)(y - \bar y) = #", _figure(sxy)),
        _ratio("r", "r", numerator=sxy, under_root=(sxx, syy), value=pair.r),
    ]


def _spearman_steps(pair: WorkedCorrelation, evidence: PairEvidence) -> list[Block]:
    definition = "Spearman's r is Pearson's r of the ranks. Tied values share the mean of their ranks."
    if not evidence.source.in_memory:
        steps: list[Block] = [definition, f"On {counted(pair.n, 'row')}, r = {pair.r:.15g}."]
        if detail := evidence.pairs.exactness.detail:
            steps.append(detail)
        return steps

    values, weights = evidence.shared_rows(pair.a, pair.b, whole=True)
    ranks = np.array([_mid_ranks(column, weights) for column in values])
    units = np.ones(2)
    products = PairProducts.against_last(ranks.copy(), units, weights)
    if not math.isclose(products.correlation().item(), pair.r, abs_tol=1e-9):
        raise CovaryError(
            "The table has changed since it was correlated. Call correlate again.", code="table_changed"
        )

    x, y = values[:, :MOST_SHOWN_ROWS]
    x_ranks, y_ranks = ranks[:, :MOST_SHOWN_ROWS]
    rows = np.column_stack([x, x_ranks, y, y_ranks]).tolist()
    return [
        definition,
        Grid([pair.a, "its rank, x", pair.b, "its rank, y"], rows, digits=7),
        *_pearson_steps(pair, WorkedPair.of(products, 0, units=units, values=ranks, weights=weights)),
    ]


def _mid_ranks(values: Vector, weights: Vector | None) -> Vector:
    distribution = Distribution.of(values, weights)
    return (distribution.below(values) + distribution.below(values, or_equal=True) + 1) / 2


def _kendall_steps(pair: WorkedCorrelation, counts: Concordance) -> list[Block]:
    if pair.a == pair.b:
        return ["A column orders its rows as it does itself, so τ = 1."]
    index = pair.index
    concordant = float(counts.concordant[index])
    discordant = float(counts.discordant[index])
    untied_x = float(counts.untied_first[index])
    untied_y = float(counts.untied_second[index])
    # A pair is counted with `against`, or else its earlier column, as the first.
    if not isinstance(index, tuple) or index[0] > index[1]:
        untied_x, untied_y = untied_y, untied_x

    rows = [
        ["C: x and y order them alike", concordant],
        ["D: x and y order them oppositely", discordant],
        ["X: they differ in x", untied_x],
        ["Y: they differ in y", untied_y],
    ]
    return [
        Formula("τ = (C − D) ÷ √(X · Y)", r"\tau_b = \frac{C - D}{\sqrt{X Y}}"),
        f"Every two of the {counted(pair.n, 'row')} are compared:",
        Grid(["pairs of rows", "count"], rows, digits=7),
        _ratio(
            "τ", r"\tau_b", numerator=concordant - discordant, under_root=(untied_x, untied_y), value=pair.r
        ),
    ]


def _partial_steps(pair: WorkedCorrelation) -> list[Block]:
    ranked = ", after ranking," if pair.method == "spearman" else ""
    r = f"{pair.r:.15g}"
    return [
        f"On {counted(pair.n, 'row')}, x and y are each{ranked} regressed on {listed(pair.given)}. "
        "The partial correlation is Pearson's r of the two sets of residuals, u and v.",
        equation("r = Suv ÷ √(Suu · Svv) = #", r"r = \frac{S_{uv}}{\sqrt{S_{uu} S_{vv}}} = #", r),
    ]


def _interpretation(pair: WorkedCorrelation) -> str:
    shape = "a straight line" if pair.method == "pearson" else "a steady rise or fall"
    link = next(word for limit, word in _SIZE_WORDS.items() if abs(pair.r) < limit)
    if abs(pair.r) >= _NEGLIGIBLE:
        direction = "rise" if pair.r > 0 else "fall"
        link += f": {pair.b} tends to {direction} as {pair.a} rises"

    sentences = [
        f"It runs from −1 to +1, and measures only how near the rows are to {shape}.",
        f"This link is {link}.",
    ]
    if not math.isnan(pair.p):
        chance = p_value(pair.p).text.replace("<", "below ")
        sentences.append(f"The chance of so large a value between unrelated columns is {chance}.")
    sentences.append("A correlation does not show that one column causes the other.")
    return " ".join(sentences)


def _ratio(
    symbol: str, latex: str, *, numerator: float, under_root: tuple[float, float], value: float
) -> Formula:
    figures = [_figure(numerator), *map(_figure, under_root), minus(f"{value:z.15g}")]
    return equation(symbol + " = # ÷ √(# × #) = #", latex + r" = \frac{#}{\sqrt{# \times #}} = #", *figures)


def _figure(value: float) -> str:
    """A number with enough digits to redo the sum by hand."""
    if not 1e3 <= abs(value) < 1e15:
        return minus(number(value, 7))
    decimals = 2 if abs(value) >= 1e4 else 3
    return minus(f"{value:,.{decimals}f}".rstrip("0").rstrip("."))
