"""The working of a fit, with the user's own numbers."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from covary._display.blocks import Block, Formula, Grid, Heading, number, p_value, percent
from covary._display.result import Working
from covary._numeric.arrays import Integers, Matrix, Vector
from covary.messages import counted
from covary.regression.display.tables import coefficient_grid, title
from covary.regression.families import FAMILIES
from covary.regression.inference.diagnostics import Evidence, diagnose
from covary.regression.model import Model

_MOST_ROWS, _MOST_TERMS, _DIGITS = 12, 6, 7
_LEAST_SQUARES = Formula("b = Sxx⁻¹ Sxy", r"b = S_{xx}^{-1} S_{xy}")
_RIDGE = Formula(
    "b = (Sxx + λ D)⁻¹ Sxy, with λ = n · alpha",
    r"b = (S_{xx} + \lambda D)^{-1} S_{xy}, \quad \lambda = n\alpha",
)
_PENALTY = Formula(
    "deviance ÷ 2n + alpha · (l1_ratio · Σ|b| + (1 − l1_ratio) · Σb² ÷ 2)",
    r"\frac{\text{deviance}}{2n} + \alpha \left(\rho \sum |b_j| + \frac{1 - \rho}{2} \sum b_j^2\right)",
)
_MEANS = {
    "logistic": Formula("P(y = 1) = 1 ÷ (1 + exp(−Σ b x))", r"P(y = 1) = \frac{1}{1 + e^{-\sum b_j x_j}}"),
    "poisson": Formula("mean of y = exposure · exp(Σ b x)", r"E[y] = \text{exposure} \cdot e^{\sum b_j x_j}"),
}


@dataclass(frozen=True)
class _Equations:
    """The normal equations in the user's units. The matrices have rows for the shown terms only."""

    slopes: Integers
    products: Matrix
    with_target: Vector
    inverse: Matrix | None
    ridge: Vector | None = None


def model_working(model: Model, evidence: Evidence) -> Working:
    steps: list[Block] = [Heading(title(model)), *_first_rows(model, evidence)]
    if model.family == "linear" and not model.l1_ratio:
        steps += _closed_form(model, evidence)
    else:
        steps += _iterative(model)
    steps += ["The result:", coefficient_grid(model)]
    if model.family == "linear":
        steps += _goodness(model)
    return Working([*steps, *_reading(model)])


def _text(value: float) -> str:
    return number(value, _DIGITS)


def _sum_of_products(left: Vector, right: Vector) -> str:
    parts = [
        " × ".join(f"({_text(value)})" if value < 0 else _text(value) for value in pair)
        for pair in zip(left[:_MOST_TERMS], right, strict=False)
    ]
    return " + ".join(parts + ["…"] * (len(left) > _MOST_TERMS))


def _first_rows(model: Model, evidence: Evidence) -> list[Block]:
    head, reader = evidence.survey.source.head(), evidence.solution.basis.reader
    found = diagnose(model, evidence, head)
    rows = reader.raw(head).take(found["row"][:_MOST_ROWS])
    shown = np.flatnonzero(evidence.terms.places)[:_MOST_TERMS]
    table = np.vstack(
        [
            rows.dense(reader.design.size)[evidence.terms.places[shown]],
            rows.target,
            found["fitted"][: rows.count],
            found["residual"][: rows.count],
        ]
    )
    header = [
        *(model.terms[place] for place in shown),
        "log y" if model.log_target else "y",
        "fitted",
        "residual",
    ]
    which = (
        "The rows"
        if rows.count == evidence.survey.rows
        else f"The first {rows.count} of the {evidence.survey.rows:,} rows"
    )
    more = (
        f", with the first {len(shown)} terms" if np.count_nonzero(evidence.terms.places) > len(shown) else ""
    )
    return (
        [f"{which}{more}, where y is {model.target}:", Grid(header, table.T.tolist(), _DIGITS)]
        if rows.count
        else []
    )


def _closed_form(model: Model, evidence: Evidence) -> list[Block]:
    has_intercept = evidence.options.intercept
    found = _ridge_equations(model, evidence) if model.penalty else _plain_equations(evidence)
    if not len(found.slopes):
        return [f"With no feature, the intercept is the mean of y: {_text(model.estimate[0])}."]
    names = [model.terms[place] for place in found.slopes[:_MOST_TERMS]]
    about = "of deviations from the means" if has_intercept else "of the values"
    steps: list[Block] = [
        "The slopes b make the sum of squared residuals least"
        + (", plus the penalty:" if model.penalty else ":"),
        _RIDGE if model.penalty else _LEAST_SQUARES,
        f"Sxx and Sxy are {'weighted ' * bool(evidence.survey.roles.weights)}sums of products {about}:",
        _matrix(names, found.products, Sxy=found.with_target),
    ]
    if found.ridge is not None:
        steps += _ridge_steps(model, evidence, names, found.ridge)
    first = _text(model.estimate[found.slopes[0]])
    if len(found.slopes) == 1:
        bottom = (
            _text(found.products[0, 0])
            if found.ridge is None
            else f"({_text(found.products[0, 0])} + {_text(found.ridge[0])})"
        )
        steps.append(f"b[{names[0]}] = {_text(found.with_target[0])} ÷ {bottom} = {first}")
    elif found.inverse is not None:
        steps += ["Each slope is its row of the inverse times Sxy:", _matrix(names, found.inverse)]
        steps.append(f"b[{names[0]}] = {_sum_of_products(found.inverse[0], found.with_target)} = {first}")
    if has_intercept:
        steps.append(_intercept(model, evidence, found.slopes))
    if model.se_kind == "classical" and found.inverse is not None:
        se = _text(model.se[found.slopes[0]])
        steps.append(
            f"se[{names[0]}] = sigma × √(its diagonal entry of Sxx⁻¹) = {_text(model.sigma)} × "
            f"√{_text(found.inverse[0, 0])} = {se}"
        )
    return steps


def _matrix(names: Sequence[str], rows: Matrix, **more: Vector) -> Grid:
    table = np.column_stack([rows[:, : len(names)], *(values[: len(names)] for values in more.values())])
    return Grid(
        ["", *names, *more], [[name, *row] for name, row in zip(names, table.tolist(), strict=True)], _DIGITS
    )


def _in_units(evidence: Evidence, found: _Equations) -> _Equations:
    survey = evidence.survey
    unit = survey.by_coordinate(survey.reader.unit, 1.0)[evidence.terms.places[found.slopes]]
    with np.errstate(over="ignore", divide="ignore", invalid="ignore"):
        both = np.outer(unit[:_MOST_TERMS], unit)
        inverse = None if found.inverse is None else found.inverse / both
        ridge = None if found.ridge is None else found.ridge * unit * unit
        return _Equations(
            found.slopes,
            found.products * both,
            found.with_target * unit * survey.reader.unit[-1],
            inverse,
            ridge,
        )


def _plain_equations(evidence: Evidence) -> _Equations:
    solved, skip = evidence.solved, int(evidence.options.intercept)
    assert solved is not None
    slopes, products = np.flatnonzero(solved.estimable)[skip:], solved.products
    centred = products - skip * np.outer(products[0], products[0] / (products[0, 0] or 1))
    inverse = solved.inverse[skip : skip + _MOST_TERMS, skip:]
    return _in_units(
        evidence, _Equations(slopes, centred[slopes[:_MOST_TERMS]][:, slopes], centred[-1, slopes], inverse)
    )


def _ridge_equations(model: Model, evidence: Evidence) -> _Equations:
    quadratic, weight = evidence.quadratic, evidence.survey.sums[0]
    assert quadratic is not None
    varies = np.flatnonzero(quadratic.scaling.sd)
    sd, ridge = quadratic.scaling.sd[varies], (model.alpha or 0) * quadratic.scaling.l2[varies]
    both, shown, inverse = (
        weight * np.outer(sd[:_MOST_TERMS], sd),
        quadratic.matrix[varies[:_MOST_TERMS]],
        None,
    )
    if not quadratic.is_wide and model.alpha:
        inverse = np.linalg.inv(quadratic.block(varies) + np.diag(ridge))[:_MOST_TERMS] / both
    products = (shown @ quadratic.matrix.T if quadratic.is_wide else shown)[:, varies] * both
    slopes = varies + evidence.options.intercept
    return _in_units(
        evidence,
        _Equations(
            slopes, products, weight * sd * quadratic.slope[varies], inverse, weight * sd * sd * ridge
        ),
    )


def _ridge_steps(model: Model, evidence: Evidence, names: Sequence[str], ridge: Vector) -> list[Block]:
    weight, alpha, penalty = float(evidence.survey.sums[0]), model.alpha or 0.0, evidence.options.penalty
    scale = "D holds each term's variance" if penalty and penalty.standardize else "D is the identity"
    return [
        f"λ = {_text(weight)} × {_text(alpha)} = {_text(weight * alpha)}, and {scale}, so the "
        "diagonal gains:",
        Grid(["term", "λ D"], list(zip(names, ridge.tolist(), strict=False)), _DIGITS),
    ]


def _intercept(model: Model, evidence: Evidence, slopes: Integers) -> str:
    survey, reader = evidence.survey, evidence.survey.reader
    means = (survey.sums / survey.sums[0] + survey.by_coordinate(reader.origin, 0.0)) * survey.by_coordinate(
        reader.unit, 1.0
    )
    products = _sum_of_products(model.estimate[slopes], means[evidence.terms.places[slopes]])
    mean, intercept = _text(means[survey.design.target]), _text(model.estimate[0])
    return f"intercept = mean of y − Σ b × mean of x = {mean} − ({products}) = {intercept}"


def _iterative(model: Model) -> list[Block]:
    steps: list[Block] = [_MEANS[model.family]] if model.family in _MEANS else []
    if model.penalty:
        steps += [
            f"No formula gives b. With alpha = {_text(model.alpha or 0)} and l1_ratio = "
            f"{_text(model.l1_ratio or 0)}, a search minimises",
            _PENALTY,
        ]
    else:
        steps.append(
            "No formula gives b. Newton's method repeats weighted least squares until the deviance is least."
        )
    return [
        *steps,
        f"The deviance falls from {_text(model.null_deviance)} without features to {_text(model.deviance)}.",
    ]


def _goodness(model: Model) -> list[Block]:
    rss, total = _text(model.deviance), _text(model.null_deviance)
    steps: list[Block] = [f"R² = 1 − RSS ÷ TSS = 1 − {rss} ÷ {total} = {_text(model.r2)}"]
    if not model.penalty:
        steps.append(
            f"sigma = √(RSS ÷ (n − terms)) = √({rss} ÷ {_text(model.df_residual)}) = {_text(model.sigma)}"
        )
    return steps


def _reading(model: Model) -> list[Block]:
    sizes = np.nan_to_num(np.abs(model.standardized))
    share = percent(max(model.r2, 0)).text
    fit = f"The model accounts for {share} of the variation in these {counted(model.n, 'row')}."
    if not sizes.any():
        return [fit]
    row = model[model.terms[int(sizes.argmax())]]
    ratio = FAMILIES[model.family].ratio
    if model._has_ratios:
        change = (
            f"{ratio.removesuffix(' ratio') if ratio else model.target} {number(row.ratio)} times as large"
        )
    else:
        change = f"{number(abs(row.estimate))} {'more' if row.estimate > 0 else 'less'} {model.target}"
    test = "" if math.isnan(row.p) else f" (p {'= ' * (row.p >= 1e-4)}{p_value(row.p).text})"
    shrunk = " The penalty has pulled the slopes toward 0." if model.penalty else ""
    return [
        f"How to read it: with the other terms held fixed, one more unit of {row.term} goes with "
        f"{change}{test}."
        f"{shrunk} {fit} That is an association, and shows no cause."
    ]
