"""Find the covariance of the group effects that minimises the REML or ML deviance, boundaries included."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from covary._numeric.arrays import Array, Matrix, Vector
from covary.regression.mixed.gls import Gls
from covary.regression.mixed.newton import SUFFICIENT_FALL, error_directions, newton_step
from covary.regression.mixed.products import GroupProducts
from covary.regression.mixed.refusals import not_converged

_MOST_STEPS = 200
_MOST_HALVINGS = 40
_MOST_GROWTH = 3
"""A step is at most this many times the sds so far and the rows' own, which keeps it out of rounding."""
_EM_STEPS = 2
_FAR_START = 10
_NO_SLOPE = 1e-9
"""As Newton's decrement."""
_SAME_DEVIANCE = 1e-8
_ROUNDING = 1e-14
"""As a share of the deviance."""
_FEW_GROUPS = 100
"""Up to this many, a likelihood may well have two peaks, and more searches cost little."""


class _Chart(NamedTuple):
    """Coordinates about a fit: Λ = Q(D + Δ), with Ψ's axes Q, its sds D from the largest down, and a lower Δ.

    Any sds of 0 then come last, where a Cholesky factor has no false minimum.
    """

    factor: Matrix
    factor_changes: Array
    """Of Λ, for each coordinate."""
    changes: Array
    """Of Ψ."""
    gradient: Vector
    hessian: Matrix


def fit_reml(products: GroupProducts) -> Gls:
    """The best of the searches. An sd that does not lower the deviance is exactly 0."""
    no_effects = Gls(products, np.zeros((products.n_effects,) * 2))
    fits = [minimise(start) for start in _starts(no_effects)]
    best = min(fits, key=lambda fit: fit.deviance)
    return no_effects if _is_as_good(no_effects, best) else best


def minimise(fit: Gls) -> Gls:
    """Newton's method with step halving, from this fit."""
    for _ in range(_MOST_STEPS):
        chart = _chart(fit)
        step, decrement, is_convex = newton_step(chart.gradient, chart.hessian)
        better = _line_search(fit, chart, step)
        if better is None:
            break

        has_stalled = _is_as_good(fit, better)
        fit = better
        if has_stalled and (is_convex or decrement < _NO_SLOPE):
            return _without_needless_axes(fit)
    raise not_converged()


def covariance_errors(fit: Gls) -> Array:
    """Independent changes in Ψ, each of one standard error. On a boundary they stay on it."""
    chart = _chart(fit)
    return np.tensordot(error_directions(chart.hessian), chart.changes, 1)


def _starts(no_effects: Gls) -> Iterator[Gls]:
    """First from too large a Ψ, from where EM's steps go most of the way at once."""
    products = no_effects.products
    identity = np.eye(products.n_effects)
    ratio = no_effects.rss / products.within_rss
    large = no_effects.at(identity * np.sqrt(ratio * products.n / products.weights.sum()))

    start = large
    for _ in range(_EM_STEPS):
        start = _em_step(start)
    yield start

    if products.n_groups > _FEW_GROUPS:
        return
    yield no_effects
    if products.n_effects > 1:
        # Other peaks lie where one effect does all the work, or where the correlations are ±1.
        yield from (large.at(large.factor * axis) for axis in identity)
        for scale, sign in itertools.product((1, _FAR_START), (1, -1)):
            signs = np.where(identity[0], 1, sign)
            yield large.at(scale * large.factor @ np.outer(signs, identity[0]))


def _em_step(fit: Gls) -> Gls:
    """Ψ becomes the mean of each group's E[bbᵀ] ÷ σ²."""
    change = fit.factor.T @ fit.gradient @ fit.factor / fit.products.n_groups
    values, vectors = np.linalg.eigh(np.eye(len(change)) - change)
    return fit.at(fit.factor @ vectors * np.sqrt(np.abs(values)))


def _chart(fit: Gls) -> _Chart:
    if not np.isfinite(fit.deviance):
        raise not_converged()
    axes, sds, _ = np.linalg.svd(fit.factor)
    factor = axes * sds
    rows, columns = np.tril_indices(len(sds))
    factor_changes = axes.T[rows][:, :, None] * np.eye(len(sds))[columns][:, None]

    halves = factor_changes @ factor.T
    changes = halves + halves.swapaxes(1, 2)
    bending = 2 * np.einsum("kab,lab->kl", fit.gradient @ factor_changes, factor_changes)
    gradient = np.tensordot(changes, fit.gradient)
    return _Chart(factor, factor_changes, changes, gradient, fit.hessian(changes) + bending)


def _line_search(fit: Gls, chart: _Chart, step: Vector) -> Gls | None:
    products = fit.products
    longest = _MOST_GROWTH * (np.linalg.norm(chart.factor) + np.sqrt(products.n / products.weights.sum()))
    step = step * (longest / max(np.linalg.norm(step), longest))
    for _ in range(_MOST_HALVINGS):
        trial = fit.at(chart.factor + np.tensordot(step, chart.factor_changes, 1))
        if _is_as_good(trial, fit, margin=SUFFICIENT_FALL * float(chart.gradient @ step)):
            return trial
        step /= 2
    return None


def _without_needless_axes(fit: Gls) -> Gls:
    """Newton's steps only approach a boundary, so try each sd at 0, from the smallest up."""
    axes, sds, _ = np.linalg.svd(fit.factor)
    simplest = fit
    for rank in reversed(range(len(sds))):
        simpler = fit.at(axes * np.where(np.arange(len(sds)) < rank, sds, 0.0))
        if not _is_as_good(simpler, fit):
            break
        simplest = simpler
    return simplest


def _is_as_good(fit: Gls, other: Gls, margin: float = 0.0) -> bool:
    return fit.deviance <= other.deviance + margin + _SAME_DEVIANCE + _ROUNDING * abs(other.deviance)
