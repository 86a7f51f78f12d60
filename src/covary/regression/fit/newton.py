"""Maximise any likelihood by Newton's method, with backtracking and a growing limit on the step."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from covary._numeric.arrays import Matrix, Vector
from covary._numeric.linalg.cholesky import CholeskyFactor
from covary.errors import CovaryError
from covary.messages import Message, Option
from covary.regression.families.registry import FAMILIES

MOST_PASSES = 200
_NO_INFORMATION = 1e-13
"""A term with less than this share of its information to itself is held still."""
_FREE_STEP = 10.0
"""Where there is little information Newton's step can be vast, so beyond this size steps grow by degrees."""
_SMALL_STEP = 1e-6
"""A step below this size that has stopped shrinking is rounding noise."""
_BACKTRACK = 3
_TOLERATED_RISE = 100
"""In multiples of the deviance's rounding error."""
_NEWTON_SHRINK = 0.25
_INEXACT_SHRINK = 0.9
"""Steps that fall by less than these ratios have stalled. An inexact Hessian may converge linearly."""


@dataclass(frozen=True, eq=False)
class Evaluation:
    """A likelihood at some coefficients."""

    deviance: float
    """Minus twice the log-likelihood, up to a constant."""
    gradient: Vector
    """Of the log-likelihood."""
    information: Matrix
    """Minus its Hessian, or an approximation to that."""
    pearson: float = math.nan
    """Pearson's χ², if the model has one."""


class Likelihood(Protocol):
    @property
    def name(self) -> str:
        """For the error if it does not converge."""

    @property
    def has_exact_hessian(self) -> bool:
        """False if the information only approximates minus the Hessian."""

    @property
    def step_scale(self) -> Vector:
        """How far each coefficient typically moves a row's predictor, where 1 is far."""

    def evaluate(self, coefficients: Vector) -> Evaluation:
        """Costs one pass."""


class Optimum(NamedTuple):
    coefficients: Vector
    evaluation: Evaluation
    """From just before the last step, which is too small to change it."""
    inverse_information: Matrix | None
    """None if the deviance has stopped falling while some coefficients run on, as under separation."""


def maximise(
    likelihood: Likelihood,
    start: Vector,
    *,
    fallback: Vector,
    fallback_deviance: float,
    noise: float,
    tolerance: float,
    patience: int = 0,
) -> Optimum:
    """Step from `start` until no scaled step reaches `tolerance`, or that share of a large coefficient.

    A start that is worse than the `fallback` is drawn back toward it. `noise` is the deviance's rounding.
    It gives up on steps that neither shrink nor gain more than that, after `patience` more of them.
    """
    step_scale = likelihood.step_scale
    shrink = _NEWTON_SHRINK if likelihood.has_exact_hessian else _INEXACT_SHRINK
    accepted = fallback
    least_deviance = fallback_deviance
    trial = start
    last_size = math.inf
    moved = 0.0

    for _ in range(MOST_PASSES):
        evaluation = likelihood.evaluate(trial)
        if not evaluation.deviance <= least_deviance + _TOLERATED_RISE * noise:  # Also if it is NaN.
            trial = accepted + (trial - accepted) / _BACKTRACK
            moved /= _BACKTRACK
            continue
        accepted = trial
        least_deviance = evaluation.deviance

        factor = CholeskyFactor.of(evaluation.information, _NO_INFORMATION)
        step = factor.solve(evaluation.gradient)

        length = np.abs(step * step_scale).max()
        moved = min(length, max(_FREE_STEP, 2 * moved, moved * moved / _FREE_STEP))
        if length:
            trial = accepted + step * (moved / length)

        size = (np.abs(step * step_scale) / np.maximum(np.abs(accepted * step_scale), 1)).max()
        has_stalled = size > shrink * last_size
        has_converged = size < tolerance or (has_stalled and size < _SMALL_STEP)
        if has_converged and factor.independent.all():
            return Optimum(trial, evaluation, factor.inverse())
        if has_stalled and step @ evaluation.gradient < noise:
            patience -= 1
        if has_converged or patience < 0:
            return Optimum(trial, evaluation, None)
        last_size = size
    raise not_converged(likelihood.name)


def not_converged(name: str) -> CovaryError:
    remedy = ""
    if name in FAMILIES and FAMILIES[name].takes_penalty:
        remedy = Message(
            ", or use {ridge} with a larger alpha", code="penalty", ridge=Option("penalty", "ridge")
        )
    return CovaryError(
        "The {family} fit did not converge, so it has no estimates. Look for extreme values and for "
        "terms that nearly determine the target{remedy}.",
        code="not_converged",
        family=name,
        remedy=remedy,
    )
