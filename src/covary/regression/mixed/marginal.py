"""Maximise the marginal likelihood of a logistic or Poisson model with a random intercept."""

from dataclasses import replace

import numpy as np

from covary._numeric.arrays import Vector
from covary._numeric.memory import check_fits
from covary.regression.mixed.newton import SUFFICIENT_FALL, NewtonStep, newton_step
from covary.regression.mixed.quadrature import ConditionalModel, Quadrature
from covary.regression.mixed.refusals import not_converged, unbounded_sd

_NODES = (7, 15, 31, 63, 127, 255, 511)
"""Each rule is tried in turn, until a finer one no longer moves the estimates."""
_CONVERGED = 1e-8
_UNMOVED = 1e-5
_SHORT = 1e-2
"""These are Newton's decrements, so their roots are distances in standard errors."""
_MOST_STEPS = 50
_MOST_HALVINGS = 8
_LONGEST_STEP = 2.0
_ROUNDING = 1e-12
_NODES_FOR_AN_SD = 4
"""A rule with fewer for each unit of the sd would lead the search astray."""
_LARGE_SD = 8
_LARGEST_SD = 25
_LEAST_STARTING_SD = 0.01
_COPIES_OF_SCORES = 4


def maximise_marginal(start: ConditionalModel, step_scale: Vector) -> Quadrature:
    """Newton's method, on ever finer quadrature. `step_scale` is as for a `Likelihood`, with 1 for σ."""
    fit = _first_fit(start)
    for n_nodes in _NODES:
        _check_size(fit, n_nodes)
        is_finer = n_nodes > fit.n_nodes
        fit = replace(fit, n_nodes=n_nodes)
        _, decrement, is_convex = _step_from(fit)
        fit = _search(fit, step_scale)
        if is_finer and is_convex and decrement < _UNMOVED and not _is_too_coarse(fit):
            return fit
        if abs(fit.model.sd) > _LARGEST_SD:
            break
    raise unbounded_sd() if abs(fit.model.sd) > _LARGE_SD else not_converged()


def _first_fit(start: ConditionalModel) -> Quadrature:
    """With σ moved by one of MacKay's steps: the spread of the modes, over how far they are determined."""
    modes = start.modes(np.zeros(start.design.n_groups))
    if modes is None:
        raise not_converged()
    variance = (modes.effects**2).sum() / (1 - modes.shrunken_sd**2).sum()
    sd = max(np.sqrt(variance), _LEAST_STARTING_SD)

    fit = _moved(Quadrature(start, modes, _NODES[0]), np.append(start.parameters[:-1], sd))
    if fit is None:
        raise not_converged()
    return fit


def _search(fit: Quadrature, step_scale: Vector) -> Quadrature:
    """It also stops where the rule is too coarse: for the sd, or for any step to lower the deviance."""
    for _ in range(_MOST_STEPS):
        step, decrement, is_convex = _step_from(fit)
        if (is_convex and decrement < _CONVERGED) or _is_too_coarse(fit):
            break
        longest = max(_LONGEST_STEP, abs(fit.model.sd))
        better = _line_search(fit, step * min(1.0, longest / np.abs(step * step_scale).max()), decrement)
        if better is None:
            break
        fit = better
    return fit


def _is_too_coarse(fit: Quadrature) -> bool:
    return _NODES_FOR_AN_SD * abs(fit.model.sd) > fit.n_nodes


def _step_from(fit: Quadrature) -> NewtonStep:
    scores, information = fit.derivatives
    if not np.isfinite(information).all():
        raise not_converged()
    return newton_step(-scores.sum(axis=0), information)


def _line_search(fit: Quadrature, step: Vector, decrement: float) -> Quadrature | None:
    highest = fit.deviance + _ROUNDING * abs(fit.deviance)
    if decrement < _SHORT:  # The rule's own error may be more than such a step gains.
        highest += _SHORT
    gradient = -2 * fit.derivatives.scores.sum(axis=0)

    for _ in range(_MOST_HALVINGS):
        trial = _moved(fit, fit.model.parameters + step)
        if trial is not None and trial.deviance <= highest + SUFFICIENT_FALL * gradient @ step:
            return trial
        step = step / 2
    return None


def _moved(fit: Quadrature, parameters: Vector) -> Quadrature | None:
    model = replace(fit.model, parameters=parameters)
    modes = model.modes(fit.modes.effects) if model.sd else None
    return None if modes is None else Quadrature(model, modes, fit.n_nodes)


def _check_size(fit: Quadrature, n_nodes: int) -> None:
    design = fit.model.design
    check_fits(
        _COPIES_OF_SCORES * 8 * design.n_groups * n_nodes * design.fixed.size,
        f"Integrating over {design.n_groups:,} groups",
        "Name fewer features, or fit a sample of the groups.",
    )
