"""The working of least squares and ridge, which have a closed form."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from covary._display.blocks import Block, Formula, Grid, number
from covary._numeric.arrays import Integers, Matrix, Vector
from covary.regression.fit.penalised.fit import PenalisedSolution
from covary.regression.fit.state import FitState
from covary.regression.fit.unpenalised import UnpenalisedSolution
from covary.regression.results.numbers import ModelResults

MOST_TERMS = 6
DIGITS = 7
_LEAST_SQUARES = Formula("b = Sxx⁻¹ Sxy", r"b = S_{xx}^{-1} S_{xy}")
_RIDGE = Formula(
    "b = (Sxx + λ D)⁻¹ Sxy, with λ = n · alpha",
    r"b = (S_{xx} + \lambda D)^{-1} S_{xy}, \quad \lambda = n\alpha",
)


@dataclass(frozen=True, eq=False, kw_only=True)
class _NormalEquations:
    """The matrices have rows for the shown terms only."""

    slopes: Integers
    """The indices of their terms."""
    sxx: Matrix
    sxy: Vector
    inverse: Matrix | None
    ridge: Vector | None = None
    """What the penalty adds to the diagonal."""


def figure(value: float) -> str:
    return number(value, DIGITS)


def closed_form_steps(model: ModelResults, state: FitState) -> list[Block]:
    equations = _normal_equations(state)
    if not len(equations.slopes):
        return [f"With no feature, the intercept is the mean of y: {figure(model.estimate[0])}."]

    names = [model.terms[index] for index in equations.slopes[:MOST_TERMS]]
    aim = "The slopes b make the sum of squared residuals least"
    steps: list[Block] = (
        [f"{aim}, plus the penalty:", _RIDGE] if model.penalty else [f"{aim}:", _LEAST_SQUARES]
    )

    sums = "weighted sums" if state.stats.roles.weights.column else "sums"
    factors = "deviations from the means" if state.terms.has_intercept else "the values"
    steps += [
        f"Sxx and Sxy are {sums} of products of {factors}:",
        _grid(names, equations.sxx, Sxy=equations.sxy),
    ]
    if isinstance(state.solution, PenalisedSolution) and equations.ridge is not None:
        steps += _ridge_steps(state.solution, float(state.stats.weight), names, equations.ridge)

    first = equations.slopes[0]
    steps += _first_slope(names, equations, model.estimate[first])
    if state.terms.has_intercept:
        steps.append(_intercept(model, state, equations.slopes))
    if model.se_kind == "classical" and equations.inverse is not None:
        steps.append(
            f"se[{names[0]}] = sigma × √(its diagonal entry of Sxx⁻¹) = {figure(model.sigma)} × "
            f"√{figure(equations.inverse[0, 0])} = {figure(model.se[first])}"
        )
    return steps


def _normal_equations(state: FitState) -> _NormalEquations:
    """In the user's units."""
    solution = state.solution
    if isinstance(solution, PenalisedSolution):
        equations = _ridge_equations(state, solution)
    else:
        assert isinstance(solution, UnpenalisedSolution)
        equations = _plain_equations(state, solution)

    reader = state.stats.reader
    unit = reader.coordinate_units[state.terms.coordinates[equations.slopes]]
    with np.errstate(over="ignore", divide="ignore", invalid="ignore"):
        pair_units = np.outer(unit[:MOST_TERMS], unit)
        return replace(
            equations,
            sxx=equations.sxx * pair_units,
            sxy=equations.sxy * unit * reader.target_unit,
            inverse=None if equations.inverse is None else equations.inverse / pair_units,
            ridge=None if equations.ridge is None else equations.ridge * unit * unit,
        )


def _plain_equations(state: FitState, solution: UnpenalisedSolution) -> _NormalEquations:
    solved = solution.least_squares
    first = int(state.terms.has_intercept)
    slopes = np.flatnonzero(solved.estimable)[first:]

    products = solved.products
    if state.terms.has_intercept:
        products = products - np.outer(products[0], products[0] / products[0, 0])
    return _NormalEquations(
        slopes=slopes,
        sxx=products[slopes[:MOST_TERMS]][:, slopes],
        sxy=products[-1, slopes],
        inverse=solved.inverse[first : first + MOST_TERMS, first:],
    )


def _ridge_equations(state: FitState, solution: PenalisedSolution) -> _NormalEquations:
    """The solver's quadratic is of standardised terms and a total weight of 1, which this undoes."""
    quadratic = solution.quadratic
    weight = state.stats.weight
    varying = np.flatnonzero(quadratic.scaling.sd)
    sd = quadratic.scaling.sd[varying]
    ridge = solution.alpha * quadratic.scaling.l2[varying]
    scale = weight * np.outer(sd[:MOST_TERMS], sd)

    hessian = quadratic.matrix[varying[:MOST_TERMS]]
    inverse = None
    if quadratic.is_wide:
        hessian = hessian @ quadratic.matrix.T
    elif solution.alpha:
        inverse = np.linalg.inv(quadratic.hessian_block(varying) + np.diag(ridge))[:MOST_TERMS] / scale
    return _NormalEquations(
        slopes=varying + state.terms.has_intercept,
        sxx=hessian[:, varying] * scale,
        sxy=weight * sd * quadratic.negative_gradient[varying],
        inverse=inverse,
        ridge=weight * sd * sd * ridge,
    )


def _ridge_steps(
    solution: PenalisedSolution, weight: float, names: Sequence[str], ridge: Vector
) -> list[Block]:
    strength = f"λ = {figure(weight)} × {figure(solution.alpha)} = {figure(weight * solution.alpha)}"
    scale = "D holds each term's variance" if solution.penalty.standardize else "D is the identity"
    return [
        f"{strength}, and {scale}, so the diagonal gains:",
        Grid(["term", "λ D"], list(zip(names, ridge.tolist(), strict=False)), DIGITS),
    ]


def _first_slope(names: Sequence[str], equations: _NormalEquations, estimate: float) -> list[Block]:
    if len(equations.slopes) == 1:
        divisor = figure(equations.sxx[0, 0])
        if equations.ridge is not None:
            divisor = f"({divisor} + {figure(equations.ridge[0])})"
        return [f"b[{names[0]}] = {figure(equations.sxy[0])} ÷ {divisor} = {figure(estimate)}"]
    if equations.inverse is None:
        return []
    return [
        "Each slope is its row of the inverse times Sxy:",
        _grid(names, equations.inverse),
        f"b[{names[0]}] = {_sum_of_products(equations.inverse[0], equations.sxy)} = {figure(estimate)}",
    ]


def _intercept(model: ModelResults, state: FitState, slopes: Integers) -> str:
    stats = state.stats
    means = stats.means * stats.reader.coordinate_units
    products = _sum_of_products(model.estimate[slopes], means[state.terms.coordinates[slopes]])
    return (
        f"intercept = mean of y − Σ b × mean of x = {figure(means[stats.design.target])} − ({products}) "
        f"= {figure(model.estimate[0])}"
    )


def _sum_of_products(left: Vector, right: Vector) -> str:
    def factor(value: float) -> str:
        return f"({figure(value)})" if value < 0 else figure(value)

    parts = [f"{factor(a)} × {factor(b)}" for a, b in zip(left[:MOST_TERMS], right, strict=False)]
    if len(left) > MOST_TERMS:
        parts.append("…")
    return " + ".join(parts)


def _grid(names: Sequence[str], matrix: Matrix, **more_columns: Vector) -> Grid:
    count = len(names)
    table = np.column_stack([matrix[:, :count], *(values[:count] for values in more_columns.values())])
    rows = [[name, *row] for name, row in zip(names, table.tolist(), strict=True)]
    return Grid(["", *names, *more_columns], rows, DIGITS)
