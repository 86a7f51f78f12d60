"""The working of an additive model."""

from __future__ import annotations

from covary._display.blocks import Block, Formula, Grid, Heading, number, shortened
from covary._display.result import Working
from covary.gam.display.summary import curves_by_importance, scale_sentence
from covary.gam.fit.elimination import LEAST_GAIN
from covary.gam.fit.pairs import FALSE_ALARM
from covary.gam.results.bands import CONFIDENCE
from covary.gam.results.curves import Curve
from covary.gam.results.numbers import AdditiveResults

_MOST_CURVES = 8
_MOST_VALUES = 12
_LEFT_SIDES = {
    "linear": ("mean", r"\mu"),
    "poisson": ("log(mean)", r"\log \mu"),
    "logistic": ("log(p / (1 − p))", r"\log \frac{p}{1 - p}"),
}
_CLASS_SCORE = ("a class's score", r"\text{score}")


def additive_working(model: AdditiveResults) -> Working:
    text, latex = _CLASS_SCORE if model.classes else _LEFT_SIDES[model.family]
    intercepts = ", ".join(number(fit.intercept) for fit in model._predictor.fits)
    steps: list[Block] = [
        Heading("The model"),
        Formula(
            f"{text} = b + Σ f(x) + Σ g(x, x′)",
            latex + r" = b + \sum_j f_j(x_j) + \sum_{j, k} g_{jk}(x_j, x_k)",
        ),
        scale_sentence(model),
        f"The intercept b is {intercepts}. Each curve f averages 0 over the rows, and is straight "
        "between its knots. It is a mix of a line, a smooth curve and a rough one, whose sizes maximise the "
        f"marginal likelihood. In all, the model spends {number(model.df, 3)} degrees of freedom.",
    ]

    names = [terms[0].names[0] for terms in curves_by_importance(model)]
    for name in names[:_MOST_CURVES]:
        steps += [
            Heading(f"The curve of {name}, with its {CONFIDENCE:.0%} band"),
            _curve_table(model.curves[name]),
        ]
    if len(names) > _MOST_CURVES:
        steps.append("The result's table has every curve in full.")

    held_out = model.held_out
    return Working(
        [
            *steps,
            Heading("The pairs"),
            "A pair g holds only what its two curves cannot. Unless pairs are named, one is kept if its "
            f"likelihood ratio passes a test at {FALSE_ALARM:.0%}, shared among all the pairs, and it "
            f"accounts for {LEAST_GAIN:.1%} of the target's variation.",
            *(each.text for each in model.interactions.values()),
            Heading("The score"),
            f"{held_out.sentence()} The knots, the smoothness and the pairs that predicted those rows "
            f"were found without them, from {held_out.fitted_on:,} others. The model itself was then fitted "
            "on all the rows.",
        ]
    )


def _curve_table(curve: Curve) -> Grid:
    header = ["value", "effect", "low", "high", "rows"]
    values = ["(missing)" if value is None else value for value in curve.values]
    columns = [values, curve.effect, curve.ci_low, curve.ci_high, curve.rows.round()]
    if curve.classes:
        header.insert(0, "class")
        columns.insert(0, curve.classes)
    return Grid(header, shortened(list(zip(*columns, strict=True)), _MOST_VALUES))
