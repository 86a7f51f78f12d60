"""The working of a fit, with the user's own numbers."""

import math

import numpy as np

from covary._display.blocks import Block, Formula, Grid, Heading, number, p_value, percent, shortened
from covary._display.result import Working
from covary.messages import counted
from covary.regression.display.normal_equations import DIGITS, MOST_TERMS, closed_form_steps, figure
from covary.regression.display.tables import coefficient_grid, title
from covary.regression.fit.state import FitState
from covary.regression.inference.diagnostics import diagnose
from covary.regression.results.numbers import ModelResults
from covary.regression.results.records import Term

_MOST_ROWS = 12
_RUBIN = Formula("se = √(W + (1 + 1/m) B)", r"\text{se} = \sqrt{W + (1 + 1/m)\,B}")
_PENALTY = Formula(
    "deviance ÷ 2n + alpha · (l1_ratio · Σ|b| + (1 − l1_ratio) · Σb² ÷ 2)",
    r"\frac{\text{deviance}}{2n} + \alpha \left(\rho \sum |b_j| + \frac{1 - \rho}{2} \sum b_j^2\right)",
)


def model_working(model: ModelResults, state: FitState) -> Working:
    family = state.stats.glm
    steps: list[Block] = [Heading(title(model)), *_first_rows(model, state), *family.working()]
    if family.is_least_squares and not model.l1_ratio:
        steps += closed_form_steps(model, state)
    else:
        steps += _search_steps(model)

    steps += ["The result:", coefficient_grid(model, as_ratios=False)]
    if family.is_least_squares:
        steps += _sums_of_squares(model)
    elif family.estimates_dispersion and not model.penalty:
        pearson = f"{figure(state.solution.pearson)} ÷ {figure(model.df_residual)}"
        steps.append(f"dispersion = Pearson's χ² ÷ (n − terms) = {pearson} = {figure(model.dispersion)}")
    return Working([*steps, interpretation(model)])


def pooling_working(model: ModelResults, first: Working) -> Working:
    """The working of the first imputed table, and then how all the fits were pooled."""
    estimates = np.array([member.estimate for member in model._members])
    within = np.mean([member.se**2 for member in model._members], axis=0)
    figures = zip(model.estimate, within, estimates.var(axis=0, ddof=1), model.se, model.term_df, strict=True)
    rows = [[term, *row] for term, row in zip(model.terms, figures, strict=True)]
    return Working(
        [
            *first.steps,
            Heading("Pooling"),
            f"That was the first of m = {model.imputations} imputed tables. By Rubin's rules an estimate "
            "is the mean of theirs. W is the mean of their squared errors, and B the variance between them.",
            _RUBIN,
            Grid(["term", "estimate", "W", "B", "se", "df"], shortened(rows)),
        ]
    )


def _first_rows(model: ModelResults, state: FitState) -> list[Block]:
    head = state.stats.source.head()
    reader = state.solution.basis.reader
    diagnostics = diagnose(state, head)
    rows = reader.raw(head).take(diagnostics.row[:_MOST_ROWS])
    if not rows.count:
        return []

    slopes = np.flatnonzero(state.terms.coordinates)
    shown = slopes[:MOST_TERMS]
    values = rows.dense(reader.design.size)[state.terms.coordinates[shown]]
    table = np.vstack(
        [values, rows.target, diagnostics.fitted[: rows.count], diagnostics.residual[: rows.count]]
    )
    header = [
        *(model.terms[index] for index in shown),
        "log y" if model.log_target else "y",
        "fitted",
        "residual",
    ]

    caption = "The rows"
    if rows.count != state.stats.n_used:
        caption = f"The first {rows.count} of the {state.stats.n_used:,} rows"
    if len(shown) < len(slopes):
        caption += f", with the first {len(shown)} terms"
    return [f"{caption}, where y is {model.target}:", Grid(header, table.T.tolist(), DIGITS)]


def _search_steps(model: ModelResults) -> list[Block]:
    fall = (
        f"The deviance falls from {figure(model.null_deviance)} without features to {figure(model.deviance)}."
    )
    if not model.penalty:
        return [
            "No formula gives b. Newton's method repeats weighted least squares until the deviance is least.",
            fall,
        ]
    settings = f"alpha = {figure(model.alpha or 0)} and l1_ratio = {figure(model.l1_ratio or 0)}"
    return [f"No formula gives b. With {settings}, a search minimises", _PENALTY, fall]


def _sums_of_squares(model: ModelResults) -> list[Block]:
    rss = figure(model.deviance)
    steps: list[Block] = [
        f"R² = 1 − RSS ÷ TSS = 1 − {rss} ÷ {figure(model.null_deviance)} = {figure(model.r2)}"
    ]
    if not model.penalty:
        steps.append(
            f"sigma = √(RSS ÷ (n − terms)) = √({rss} ÷ {figure(model.df_residual)}) = {figure(model.sigma)}"
        )
    return steps


def interpretation(model: ModelResults) -> str:
    share = percent(max(model.r2, 0)).text
    fit = f"The model accounts for {share} of the variation in these {counted(model.n, 'row')}."
    reading = reading_of_largest_term(model)
    if not reading:
        return fit
    return " ".join([*reading, fit, "That is an association, and shows no cause."])


def reading_of_largest_term(model: ModelResults) -> list[str]:
    """Sentences on the term with the largest standardised coefficient, if there is one."""
    sizes = np.nan_to_num(np.abs(model.standardized))
    if not sizes.any():
        return []

    row = model[model.terms[int(sizes.argmax())]]
    effect = f"one more unit of {row.term} goes with {_change(model, row)}{_p_in_brackets(row.p)}"
    sentences = [f"How to read it: with the other terms held fixed, {effect}."]
    if model.penalty:
        sentences.append("The penalty has pulled the slopes toward 0.")
    return sentences


def _change(model: ModelResults, row: Term) -> str:
    family = model._family
    if model._has_ratios:
        return f"{family.ratio_of or model.target} {number(row.ratio)} times as large"
    direction = "more" if row.estimate > 0 else "less"
    return f"{number(abs(row.estimate))} {direction} {family.link.scale_of(model.target)}"


def _p_in_brackets(p: float) -> str:
    if math.isnan(p):
        return ""
    text = p_value(p).text
    return f" (p {text})" if text.startswith("<") else f" (p = {text})"
