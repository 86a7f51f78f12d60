"""A model as headings, sentences and tables."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from covary._display.blocks import Block, Figure, Grid, Heading, fixed, number, p_value, percent, shortened
from covary._display.notation import ratios
from covary._numeric.arrays import Vector
from covary.messages import counted
from covary.regression.results.numbers import ModelResults

_MOST_LEVELS = 30
_MOST_ROWS = 400
_PENALTIES = {"ridge": "ridge", "lasso": "lasso", "elasticnet": "elastic net"}
_ERRORS = {
    "classical": "classical errors",
    "hc1": "robust errors (HC1)",
    "hc3": "robust errors (HC3)",
    "cluster": "errors from {clusters:,} clusters",
    "jackknife": "jackknife errors from {clusters:,} clusters",
    "survey": "errors from the survey's design",
}


def model_blocks(model: ModelResults) -> list[Block]:
    """The title, a line of figures, and the tables."""
    blocks: list[Block] = [Heading(title(model)), _summary(model), coefficient_grid(model)]
    if model.penalty:
        return [*blocks, *_about_penalty(model)]
    if any(len(span) > 1 for span in model._spans.values()):
        blocks.append(_joint_grid(model))
    return blocks


def title(model: ModelResults) -> str:
    outcome = f"log({model.target})" if model.log_target else model.target
    if model._family.predicts_class:
        outcome += f" = {model.positive}"
    text = f"{model._family.title} regression of {outcome}"
    return f"{text}, {_PENALTIES[model.penalty]}" if model.penalty else text


def inference_method(model: ModelResults) -> str:
    """The kind of errors, or the penalty's strength."""
    if not model.penalty:
        return _ERRORS[model.se_kind].format(clusters=model.clusters)

    text = f"alpha {number(model.alpha or 0)}"
    if model.path:
        text += " by cross-validation"
    if model.penalty == "elasticnet":
        text += f", l1_ratio {number(model.l1_ratio or 0)}"
    return text


def _summary(model: ModelResults) -> str:
    family = model._family
    is_classical = model.se_kind == "classical" and not model.imputations
    figures = {
        family.r2_name: model.r2,
        "adjusted R²": model.adj_r2,
        "within R²": model.within_r2,
        "sigma": model.sigma,
        "theta": model.theta,
        "ICC": model.icc,
        "concordance": model.concordance,
        "F": model.f if is_classical else math.nan,
        "deviance": math.nan if family.is_least_squares else model.deviance,  # Sigma stands for it.
        "AIC": model.aic,
        "condition number": model.condition,
    }
    parts = [counted(model.n, "row"), inference_method(model)]
    if model.imputations:
        parts[-1] += f", pooled over {model.imputations:,} imputations"
    parts += [f"{name} {number(value)}" for name, value in figures.items() if math.isfinite(value)]
    if not (is_classical or math.isnan(model.model_p)):
        parts.insert(2, f"p against no features {p_value(model.model_p).text}")
    return "; ".join(parts) + "."


def coefficient_grid(model: ModelResults, *, as_ratios: bool = True) -> Grid:
    """A row for each term and each reference level. Long categories are shortened.

    A row has one scale: that of ratios, if the model has them and they are wanted.
    """
    columns = _penalised_columns(model) if model.penalty else _tested_columns(model, as_ratios)
    header = ["term", *columns]
    blanks = [None] * (len(columns) - 1)
    hides_zeros = _hides_zeros(model)

    def row(index: int) -> Sequence[object]:
        term = model.terms[index]
        if math.isnan(model.estimate[index]):
            return [term, "aliased" if term in model.identities else "separated", *blanks]
        return [term, *(values[index] for values in columns.values())]

    n_intercepts = min((span.start for span in model._spans.values()), default=len(model.terms))
    rows = [row(index) for index in range(n_intercepts)]
    for name, span in model._spans.items():
        if name in model.reference:
            rows.append([f"{name}={model.reference[name]}", "reference", *blanks])
        shown = [index for index in span if not (hides_zeros and model.estimate[index] == 0)]
        rows += shortened([row(index) for index in shown], _MOST_LEVELS)
    return Grid(header, shortened(rows, _MOST_ROWS))


def _hides_zeros(model: ModelResults) -> bool:
    return bool(model.l1_ratio) and len(model.terms) > _MOST_LEVELS


def _cells(values: Vector, formatted: Callable[[float], object] = float) -> list[object]:
    return [None if math.isnan(value) else formatted(value) for value in values]


def _ratio_figure(ratio: float) -> Figure:
    return Figure(ratios([ratio], digits=4)[0])


def ratio_name(model: ModelResults) -> str:
    """Such as 'odds ratio'. It is empty if the model has no ratios."""
    if not model._has_ratios:
        return ""
    ratio_of = model._family.ratio_of
    return f"{ratio_of} ratio" if ratio_of else "factor"


def _ratio_column(model: ModelResults) -> dict[str, list[object]]:
    return {ratio_name(model): _cells(model.ratio, _ratio_figure)} if model._has_ratios else {}


def _standardized_column(model: ModelResults) -> dict[str, list[object]]:
    return {"standardized": _cells(model.standardized, lambda value: fixed(value, 3))}


def _tested_columns(model: ModelResults, as_ratios: bool) -> dict[str, list[object]]:
    if as_ratios and model._has_ratios:
        columns = _ratio_column(model)
        low, high = (_cells(end, _ratio_figure) for end in (model.ratio_low, model.ratio_high))
    else:
        columns = {"estimate": _cells(model.estimate), "se": _cells(model.se)}
        low, high = _cells(model.ci_low), _cells(model.ci_high)
    if model._term_df is not None and not model.imputations:
        columns["df"] = _cells(model.term_df, lambda df: fixed(df, 1))

    level = f"{100 * model.confidence:g}%"
    columns |= {
        f"{level} low": low,
        f"{level} high": high,
        "p": _cells(model.p, p_value),
        **_standardized_column(model),
    }
    if model.missing_information is not None:
        columns["missing info"] = _cells(model.missing_information, percent)
    if all(len(span) <= 1 for span in model._spans.values()):
        vif = {span.start: fixed(model.vif[name]) for name, span in model._spans.items() if span}
        columns["VIF"] = [vif.get(index) for index in range(len(model.terms))]
    return columns


def _penalised_columns(model: ModelResults) -> dict[str, list[object]]:
    columns = {"estimate": _cells(model.estimate)} | _ratio_column(model) | _standardized_column(model)
    if model.selection is not None:
        columns["selected"] = _cells(model.selection, percent)
    if model.posterior:
        columns["prior sd"] = _cells(model.posterior.prior_sd)
        columns["posterior low"] = _cells(model.posterior.low)
        columns["posterior high"] = _cells(model.posterior.high)
    return columns


def _joint_grid(model: ModelResults) -> Grid:
    rows = [
        [name, test.df, test.statistic, p_value(test.p), model.vif[name]]
        for name, test in model.tests.items()
        if test.df
    ]
    return Grid(["column", "terms", "joint F", "p", "VIF"], shortened(rows, _MOST_ROWS))


def _about_penalty(model: ModelResults) -> list[Block]:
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
