"""Backward elimination among new terms, on equations from which the old terms have been swept."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from covary._numeric.arrays import Array, Integers, Matrix, Vector
from covary._numeric.linalg.cholesky import invert_triangle
from covary.gam.basis.design import CellDesign
from covary.gam.basis.terms import INTERCEPT, SmoothTerm, coefficient_spans, projected
from covary.gam.fit.equations import Equations, bucket_scores
from covary.gam.fit.irls import Fit, FitWithRows
from covary.gam.fit.screening import evidence
from covary.gam.fit.smoothing import RidgePosterior, solve

LEAST_GAIN = 0.001
"""A pair must account for this share of the target's variation, however sure it is."""
_STEPS = 5
_JOINT_STEPS = 1


def with_survivors(
    state: FitWithRows, tried: Sequence[SmoothTerm], critical: float, *, is_grouped: bool
) -> FitWithRows:
    """The fit with those of the tried terms that pass their test. It is `state` itself if none does.

    The tests are of one step from `state`. At convergence, a pair that separates two classes would look weak.
    """
    if not tried:
        return state
    terms = [*state.fit.terms, *tried]
    design = CellDesign.of([term.grid for term in terms], state.rows.values)
    equations = Equations.of(design, state.rows, state.working, state.linear).in_shapes(terms)
    scores = projected(terms, bucket_scores(design, state.rows, state.working.score, is_grouped=is_grouped).T)

    swept, swept_scores = _swept(equations, scores, state.fit.posterior)
    trial = state.fit.smoothed(swept, _STEPS, [INTERCEPT, *tried])
    survivors = _survivors(trial, swept_scores, critical, least_gain=LEAST_GAIN * equations.variation)
    if len(survivors.terms) == 1:
        return state

    kept = [*state.fit.terms, *survivors.terms[1:]]
    start = replace(state.fit, posterior=survivors.posterior)  # For its dispersion.
    return state.moved_to(start.smoothed(equations.only(_indices_of(kept, terms)), _JOINT_STEPS, kept))


def _swept(equations: Equations, scores: Matrix, old: RidgePosterior) -> tuple[Equations, Matrix]:
    """The equations and scores of the intercept and the new terms, with the old terms integrated out.

    It is a Schur complement. The old terms keep their smoothness, so each later solve is a small one.
    """
    n_old = len(old.prior)
    held = solve(equations.only(np.arange(1, n_old)), old.prior[1:], old.dispersion)
    active = held.active + 1
    left = np.append(0, np.arange(n_old, len(equations.moment)))
    whitening = held.root * np.sqrt(held.prior[held.active] / held.dispersion)
    across = whitening @ equations.gram.take(active, axis=0).take(left, axis=1)
    moment = whitening @ equations.moment[active]

    own = equations.only(left)
    swept = replace(
        own,
        gram=own.gram - across.T @ across,
        moment=own.moment - across.T @ moment,
        squares=own.squares - float(moment @ moment),
    )
    return swept, scores[left] - across.T @ (whitening @ scores[active])


def _survivors(fit: Fit, scores: Matrix, critical: float, *, least_gain: float) -> Fit:
    while len(fit.terms) > 1:
        tests = [_test(fit, span, scores) for span in coefficient_spans(fit.terms)[1:]]
        margins = np.array([min(test.evidence / critical, test.gain / least_gain) for test in tests])
        n_failed = np.count_nonzero(margins < 1)
        if not n_failed:
            break

        # Pairs that stand in for each other all look weak, so only the weaker half of them goes at once.
        dropped = 1 + np.argsort(margins)[: (n_failed + 1) // 2]
        terms = [term for index, term in enumerate(fit.terms) if index not in dropped]
        kept = _indices_of(terms, fit.terms)
        scores = scores[kept]
        fit = fit.smoothed(fit.posterior.equations.only(kept), steps=1, terms=terms)
    return fit


def _indices_of(some: Sequence[SmoothTerm], terms: Sequence[SmoothTerm]) -> Integers:
    """Where the coefficients of some terms lie among those of all. A term is known by its grid."""
    grids = [term.grid for term in some]
    is_among = [term.grid in grids for term in terms]
    return np.flatnonzero(np.repeat(is_among, [term.shapes.shape[1] for term in terms]))


@dataclass(frozen=True)
class _Test:
    evidence: float
    gain: float
    """The fall in the sum of squares, beyond chance."""


def _test(fit: Fit, span: slice, scores: Matrix) -> _Test:
    """A term's marginal likelihood ratio, or its robust evidence if that is less.

    Uneven noise, outliers and clusters spread the buckets' scores more than the model expects. The Wald
    statistic is then matched to a χ² by that spread's first two moments (Rao and Scott's correction).
    """
    posterior = fit.posterior
    inside = slice(*posterior.active.searchsorted([span.start, span.stop]))
    if inside.start == inside.stop:
        return _Test(0.0, 0.0)

    sd: Vector = np.sqrt(posterior.prior[posterior.active])
    lower_rows = posterior.root[inside.start :]  # Those above are 0 in the term's columns.
    covariance = lower_rows[:, inside].T @ lower_rows
    factor: Array = np.linalg.cholesky(covariance[:, inside])
    whitening = invert_triangle(factor)
    wald = np.sum((whitening @ (posterior.coefficients[posterior.active] / sd)[inside]) ** 2)
    log_ratio = wald - 2 * np.log(whitening.diagonal()).sum()

    sensitivity = whitening @ covariance
    df = len(whitening) - float(np.vdot(sensitivity, sensitivity))
    spread = sensitivity @ (sd[:, None] * scores[posterior.active] / posterior.dispersion)
    mean = np.sum(spread**2)
    robust = np.inf
    if mean > df:
        effective_df = np.asarray(mean**2 / np.sum((spread.T @ spread) ** 2))
        robust = float(evidence(wald / mean * effective_df, effective_df))
    return _Test(min(log_ratio, robust), (wald - df) * posterior.dispersion)
