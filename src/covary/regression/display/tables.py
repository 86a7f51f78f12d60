"""A model as headings, sentences and tables."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from covary._display.blocks import Block, Grid, Heading, fixed, number, p_value, percent, shortened
from covary._numeric.arrays import Vector
from covary.messages import counted
from covary.regression.families import FAMILIES
from covary.regression.model import Model

_MOST_LEVELS = 30
_MOST_ROWS = 400
PENALTIES = {"ridge": "ridge", "lasso": "lasso", "elasticnet": "elastic net"}
ERRORS = {"classical": "classical errors", "hc1": "robust errors (HC1)", "hc3": "robust errors (HC3)"}


def model_blocks(model: Model) -> list[Block]:
    blocks: list[Block] = [Heading(title(model)), _summary(model), coefficient_grid(model)]
    if model.penalty:
        return [*blocks, *_about_penalty(model)]
    if any(len(span) > 1 for span in model._spans.values()):
        blocks.append(_joint_grid(model))
    return blocks


def title(model: Model) -> str:
    target = f"log({model.target})" if model.log_target else model.target
    outcome = f"{target} = {model.positive}" if model.family == "logistic" else target
    penalty = f", {PENALTIES[model.penalty]}" if model.penalty else ""
    return f"{model.family.capitalize()} regression of {outcome}{penalty}"


def _summary(model: Model) -> str:
    parts = [counted(model.n, "row")]
    if model.penalty:
        mixture = f", l1_ratio {number(model.l1_ratio or 0)}" if model.penalty == "elasticnet" else ""
        parts.append(
            f"alpha {number(model.alpha or 0)}{' by cross-validation' if model.path else ''}{mixture}"
        )
    else:
        parts.append(ERRORS.get(model.se_kind) or f"errors from {model.clusters:,} clusters")
    figures = {
        "R²" if model.family == "linear" else "deviance explained": model.r2,
        "adjusted R²": model.adj_r2,
        "sigma": model.sigma,
        "F": model.f,
        "deviance": math.nan if model.family == "linear" else model.deviance,
        "AIC": model.aic,
        "condition number": model.condition,
    }
    parts += [f"{name} {number(value)}" for name, value in figures.items() if math.isfinite(value)]
    return "; ".join(parts) + "."


def coefficient_grid(model: Model) -> Grid:
    """A row for each term and each reference level. Long categories are shortened."""
    columns = _penalised_columns(model) if model.penalty else _tested_columns(model)
    header = ["term", "estimate", *columns]

    def row(place: int) -> Sequence[object]:
        term = model.terms[place]
        if math.isnan(model.estimate[place]):
            return [term, "aliased" if term in model.identities else "separated", *[None] * len(columns)]
        return [term, model.estimate[place], *(values[place] for values in columns.values())]

    first = min((span.start for span in model._spans.values()), default=len(model.terms))
    rows = [row(place) for place in range(first)]
    for name, span in model._spans.items():
        if name in model.reference:
            rows.append([f"{name}={model.reference[name]}", "reference", *[None] * len(columns)])
        shown = [place for place in span if not (_hides_zeros(model) and model.estimate[place] == 0)]
        rows += shortened([row(place) for place in shown], _MOST_LEVELS)
    return Grid(header, shortened(rows, _MOST_ROWS))


def _hides_zeros(model: Model) -> bool:
    return bool(model.l1_ratio) and len(model.terms) > _MOST_LEVELS


def _cells(values: Vector, shape: Callable[[float], object] = float) -> list[object]:
    return [None if math.isnan(value) else shape(value) for value in values]


def _ratio_column(model: Model) -> dict[str, list[object]]:
    return {FAMILIES[model.family].ratio or "factor": _cells(model.ratio)} if model._has_ratios else {}


def _tested_columns(model: Model) -> dict[str, list[object]]:
    level = f"{100 * model.confidence:g}%"
    low, high = (model.ratio_low, model.ratio_high) if model._has_ratios else (model.ci_low, model.ci_high)
    columns = {
        "se": _cells(model.se),
        **_ratio_column(model),
        f"{level} low": _cells(low),
        f"{level} high": _cells(high),
        "p": _cells(model.p, p_value),
        "standardized": _cells(model.standardized, lambda value: fixed(value, 3)),
    }
    if all(len(span) <= 1 for span in model._spans.values()):
        vif = {span.start: fixed(model.vif[name]) for name, span in model._spans.items() if span}
        columns["VIF"] = [vif.get(place) for place in range(len(model.terms))]
    return columns


def _penalised_columns(model: Model) -> dict[str, list[object]]:
    columns = {
        **_ratio_column(model),
        "standardized": _cells(model.standardized, lambda value: fixed(value, 3)),
    }
    if model.selection is not None:
        columns["selected"] = _cells(model.selection, percent)
    if posterior := model.posterior:
        columns["prior sd"] = _cells(posterior.prior_sd)
        columns |= {"posterior low": _cells(posterior.low), "posterior high": _cells(posterior.high)}
    return columns


def _joint_grid(model: Model) -> Grid:
    rows = [
        [name, test.df, test.statistic, p_value(test.p), model.vif[name]]
        for name, test in model.tests.items()
        if test.df
    ]
    return Grid(["column", "terms", "joint F", "p", "VIF"], shortened(rows, _MOST_ROWS))


def _about_penalty(model: Model) -> list[Block]:
    sentences: list[Block] = []
    if model.l1_ratio:
        zeros = int(np.count_nonzero(model.estimate == 0))
        hidden = ", and are not shown" if zeros and _hides_zeros(model) else ""
        sentences.append(f"{zeros:,} of {counted(len(model.terms), 'term')} are 0{hidden}.")
    sentences.append(
        "The penalty shrinks estimates on purpose, so the usual p-values do not hold and none is shown."
    )
    if model.posterior:
        sentences.append(
            f"This alpha equals a normal prior around 0 with the sd shown; the {100 * model.confidence:g}% "
            "posterior intervals follow from that prior."
        )
    return sentences
