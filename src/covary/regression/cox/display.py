"""The working of a Cox model, with the user's own numbers."""

from collections.abc import Mapping

import numpy as np

from covary._display.blocks import Block, Formula, Grid, Heading, p_value, percent, shortened
from covary._display.result import Working
from covary.regression.cox.cohort import open_cohort
from covary.regression.display.normal_equations import DIGITS, figure
from covary.regression.display.tables import coefficient_grid, title
from covary.regression.display.working import reading_of_largest_term
from covary.regression.estimates import JointTest
from covary.regression.fit.state import FitState
from covary.regression.results.numbers import ModelResults

_MOST_TIMES = 12
_HAZARD = Formula("hazard(t) = baseline(t) · exp(xᵀb)", r"h(t \mid x) = h_0(t) \exp(x^\top b)")
_LIKELIHOOD = Formula(
    "deviance = −2 Σ (xᵀb − log R(t)), over the events",
    r"\text{deviance} = -2 \sum_{\text{events}} \left(x_i^\top b - \log R(t_i)\right)",
)


def cox_working(model: ModelResults, state: FitState, proportionality: Mapping[str, JointTest]) -> Working:
    tests = [[name, test.df, test.statistic, p_value(test.p)] for name, test in proportionality.items()]
    steps: list[Block] = [
        Heading(title(model)),
        "The hazard is the rate at which times end, among those that have not yet. The baseline may have any "
        "shape, and the terms multiply it:",
        _HAZARD,
        "At each event, the chance that it fell on that row is its exp(xᵀb) over R(t), the sum for all the "
        "rows still followed. A row that never ends counts in R(t) until it is last seen. Of d tied events, "
        "Efron's rule takes 0, 1 ÷ d, 2 ÷ d and so on of their risk out of R(t).",
        _LIKELIHOOD,
        *_risk_sets(state),
        f"Newton's method takes the deviance from {figure(model.null_deviance)} without features to "
        f"{figure(model.deviance)}:",
        coefficient_grid(model, as_ratios=False),
        "The model takes each ratio to be the same at all times. A small p here says that it is not:",
        Grid(["column", "terms", "F", "p"], shortened(tests)),
        *reading_of_largest_term(model),
        f"Of the pairs of rows whose order is known, the model has {percent(model.concordance).text} right, "
        "where chance has half. That is an association, and shows no cause.",
    ]
    return Working(steps)


def _risk_sets(state: FitState) -> list[Block]:
    solution = state.solution
    cohort = open_cohort(state.stats.source, solution.basis)
    times = cohort.times
    log_risk = list(cohort.sweep(solution.basis.embed(solution.coefficients), lambda sets: sets.log_risk))
    table = np.column_stack([times.times, times.events, np.concatenate(log_risk)])[times.events > 0]
    return [
        "At the fitted b, with risks measured against a typical row:",
        Grid(["t", "events", "log R(t)"], shortened(table.tolist(), _MOST_TIMES), DIGITS),
    ]
