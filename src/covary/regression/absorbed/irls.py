"""Maximum likelihood with absorbed columns: Newton's method on the slopes and every level together.

Each step is one pass and one solve. The terms stay demeaned from the step before, so that the solver has only
the change in the weights to make up, and no digits cancel.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from covary._encode.design.rows import DesignRows
from covary._numeric.arrays import Integers, Mask, Matrix, Vector
from covary._numeric.linalg.cholesky import CholeskyFactor, pivoted_cholesky
from covary._numeric.linalg.products import weighted_products
from covary._summaries.level_totals import LevelTotals
from covary._summaries.summary import SummaryTuple, Total
from covary.errors import CovaryError
from covary.messages import Option
from covary.regression.absorbed.layout import fold_of
from covary.regression.absorbed.levels.cells import CellTable
from covary.regression.absorbed.levels.peeling import Fate, Peeling
from covary.regression.absorbed.solution import WithinFit
from covary.regression.absorbed.within import Projection, symmetric
from covary.regression.families.glm import Glm

MOST_PASSES = 200
_TOLERANCE = 1e-9
_TIGHT_TOLERANCE = 1e-18
"""The search ends when a step would lower the deviance by less than this share of its scale. That step is
still taken, which about squares the share."""
_FEW_ROWS = 50_000
_ROUNDING = 1e-11
_BACKTRACK = 3
_STALLED = 0.1
"""Where estimates run on to infinity, each step gains about 1 ÷ e of the last. Otherwise far less."""
_RUNNING = 1e-2
_GROWING = 1e-3
"""A slope is running on if its step is over these shares of its first standard error, and of itself."""
_LEAST_GAIN = 1e-12
_REVIVED = 1e-6
_PATIENCE = 15
"""In shares of one row's deviance: a slope that runs on when steps gain less than the first is separated,
unless so many more steps bring the gain back to the second, as they do once a far outlier is fitted."""
_NO_INFORMATION = 1e-13
_LOST_INFORMATION = 1e-8
_LOOSEST_SOLVE = 1e-3


def starting_response(
    family: Glm, peeling: Peeling, mean: float, rows: DesignRows, codes: Integers
) -> tuple[Vector, Vector]:
    """The working response and weights of the first step, from means near the targets themselves."""
    start = family.starting_mean(rows.target, mean)
    score, weight = family.score_and_weight(rows.target, start)
    response = family.link.linear(start) + score / weight
    if rows.offset is not None:
        response -= rows.offset
    return response, rows.weighted(weight) * _is_fitted(peeling, codes)


class _Step(NamedTuple):
    """Newton's step from a fit."""

    fit: WithinFit
    """The same point, with its own weights, information and deviance."""
    slopes: Vector
    effects: Vector
    """Of the levels, for the demeaned terms."""
    gain: float
    """The fall in the deviance that it should bring."""
    is_informed: Mask

    def taken(self, length: float) -> WithinFit:
        fit = self.fit
        effects = fit.projection.effects.copy()
        effects[-1] -= length * self.effects
        projection = replace(fit.projection, effects=effects)
        return replace(fit, slopes=fit.slopes + length * self.slopes, projection=projection)


def maximise(start: WithinFit, *, moves_slopes: bool = True) -> WithinFit:
    """From any start whose terms are about demeaned. Without `moves_slopes`, only the effects are fitted."""
    stats = start.stats
    scale = stats.glm.deviance_scale(stats.target_totals)
    row_scale = scale / stats.n_used
    tolerance = scale * (_TIGHT_TOLERANCE if stats.n_used < _FEW_ROWS else _TOLERANCE)
    stepper = _Stepper(scale, tolerance, moves_slopes)
    starting_se = np.zeros(len(start.slopes))
    starting_se[start.is_estimable] = np.sqrt(start.bread.diagonal() * row_scale)

    last: _Step | None = None
    separated: WithinFit | None = None
    patience = _PATIENCE
    trial = start
    length = 1.0
    for _ in range(MOST_PASSES):
        ceiling = math.inf if last is None else last.fit.deviance + _ROUNDING * scale
        step = stepper.step_from(trial, ceiling)
        if step is None:
            if last is None:
                break
            length /= _BACKTRACK
            trial = last.taken(length)
            continue

        is_running = np.abs(step.slopes) > np.maximum(_RUNNING * starting_se, _GROWING * np.abs(trial.slopes))
        has_stalled = last is not None and _STALLED * last.gain < step.gain < _ROUNDING * scale
        if step.gain > _REVIVED * row_scale:
            separated = None
        if separated is not None:
            patience -= 1
            if not patience:
                return separated
        elif is_running.any():
            if step.gain < _LEAST_GAIN * row_scale:
                separated = _finished(step, start, is_running, row_scale)
                patience = _PATIENCE
        elif step.gain < tolerance or has_stalled:
            return _finished(step, start, is_running, row_scale)

        last = step
        length = 1.0
        trial = step.taken(length)
    if separated is not None:
        return separated
    raise _not_converged(stats.family.name)


def _finished(step: _Step, start: WithinFit, is_running: Mask, row_scale: float) -> WithinFit:
    fit = replace(step.taken(1.0), deviance=max(step.fit.deviance - step.gain, 0.0))
    # A term may also stand still, where the rows that it varies in have all become certain.
    has_faded = fit.information.diagonal() < _LOST_INFORMATION * start.information.diagonal()
    is_adrift = has_faded & (fit.slopes**2 * fit.information.diagonal() < _LOST_INFORMATION * row_scale)
    is_separated = is_running | (start.is_estimable & (is_adrift | ~step.is_informed))
    if not is_separated.any():
        return fit

    # Of the separated terms, those that the uncertain rows still tell apart keep a parameter.
    information = fit.information.copy()
    is_lost = ~start.is_estimable | (is_separated & has_faded)
    information[is_lost, is_lost] = 0
    is_estimable = CholeskyFactor.of(information, _LOST_INFORMATION).independent
    for dependency in pivoted_cholesky(information, _NO_INFORMATION).dependencies():
        is_separated[dependency.others] = True
    is_separated |= start.is_estimable & ~is_estimable
    return replace(fit, is_estimable=is_estimable, is_separated=is_separated)


@dataclass(frozen=True)
class _Stepper:
    scale: float
    tolerance: float
    moves_slopes: bool

    def step_from(self, fit: WithinFit, ceiling: float) -> _Step | None:
        """None if the deviance here is above the ceiling."""
        summarise = partial(_summarise, fit.stats.glm, fit.census.peeling, fit.projection, fit.slopes)
        deviance, gram, totals, cells = fold_of(fit.stats, len(fit.slopes) + 1)(summarise, "Fitting").parts
        if not deviance.value < ceiling:
            return None

        solver = fit.solver.reweighted(cells)
        sums = totals.sums()
        products = symmetric(gram.value)
        fitted = solver.fit(sums, self._tolerances(products, sums[-1] ** 2 @ solver.inverse_weights))
        within = products - fitted.explained
        slopes, is_informed = self._solve(within, fit.is_estimable)

        # The terms' new projections move into the target's row, which leaves the linear predictor as it is.
        effects = fit.projection.effects.copy()
        effects[:-1] += fitted.effects[:-1]
        effects[-1] -= fit.slopes @ fitted.effects[:-1]
        here = replace(
            fit,
            projection=replace(fit.projection, effects=effects),
            solver=solver,
            information=within[:-1, :-1],
            deviance=deviance.value,
            pearson=products[-1, -1],
        )
        gain = fitted.explained[-1, -1] + slopes @ within[-1, :-1]
        return _Step(here, slopes, fitted.effects[-1], gain, is_informed)

    def _tolerances(self, products: Matrix, rough_gain: float) -> Vector:
        """Inexact Newton: the solve need be no more precise than the step that it serves."""
        share = min(max(rough_gain, self.tolerance) / self.scale, 1.0) * _LOOSEST_SOLVE
        tolerances = share * products.diagonal()
        tolerances[-1] = max(share * rough_gain, _LOOSEST_SOLVE * self.tolerance)
        return tolerances

    def _solve(self, within: Matrix, is_estimable: Mask) -> tuple[Vector, Mask]:
        if not (self.moves_slopes and is_estimable.any()):
            return np.zeros(len(is_estimable)), is_estimable
        factor = CholeskyFactor.of(within[:-1, :-1] * np.outer(is_estimable, is_estimable), _NO_INFORMATION)
        return factor.solve(within[-1, :-1]), factor.independent


def _summarise(
    family: Glm, peeling: Peeling, projection: Projection, slopes: Vector, rows: DesignRows
) -> SummaryTuple:
    """The deviance; the information, with the gradient in the last row; the same by level; and the cells."""
    levels = projection.layout.levels
    codes = levels.codes(rows)
    values = projection.with_predictor(slopes, rows, codes)
    row_weights = rows.weighted(_is_fitted(peeling, codes))

    with np.errstate(over="ignore", invalid="ignore"):  # A step that goes too far is refused by its deviance.
        fit = family.evaluate(rows.target, values[-1])
        weights = row_weights * fit.weight
        np.divide(fit.score, fit.weight, out=values[-1])
        gram = weighted_products(values, weights)
        values *= weights
        deviance = np.dot(row_weights, fit.deviance)

    totals = LevelTotals.of(levels.count, codes, values)
    return SummaryTuple(
        (Total(deviance), Total(gram), totals, CellTable.of(levels.spans, codes, weights[None]))
    )


def _is_fitted(peeling: Peeling, codes: Integers) -> Vector:
    return (peeling.fates(codes) <= Fate.ALONE).astype(float)


def _not_converged(family: str) -> CovaryError:
    return CovaryError(
        "The {family} fit did not converge, so it has no estimates. Look for extreme values, and for terms "
        "that nearly determine the target within the levels, or name fewer columns in {option}.",
        code="not_converged",
        family=family,
        option=Option("absorb", bare=True),
    )
