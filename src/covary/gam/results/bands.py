"""Pointwise confidence bands for a fit's curves."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from covary._numeric.arrays import Vector
from covary._numeric.inference import critical_value
from covary.gam.basis.terms import cell_spans, coefficient_spans, projected
from covary.gam.fit.fitted import Fitted, shares_of
from covary.gam.fit.smoothing import RidgePosterior, sampling_variances, solve
from covary.gam.fit.training import Trained

CONFIDENCE = 0.95
_OVERLOOKED = 2.5
"""A variance component this many times its sampling variance could still have been estimated as 0."""


def with_bands(trained: Trained, target_unit: float, *, is_grouped: bool) -> Fitted:
    fitted = Fitted.of(trained.fit, trained.masses, target_unit)
    scale = trained.fit.response.scale(target_unit)
    widths = _half_widths(trained, is_grouped)
    curves = [
        replace(term, half_widths=scale * width) for term, width in zip(fitted.terms, widths, strict=False)
    ]
    fitted = replace(fitted, terms=(*curves, *fitted.terms[len(curves) :]))
    return trained.rare.added_to(fitted, scale, critical_value(CONFIDENCE)) if trained.rare else fitted


def _half_widths(trained: Trained, is_grouped: bool) -> list[Vector]:
    """For each curve, by cell, on the standardised scale.

    The variance is the Bayesian one, which allows for the bias of smoothing (Wahba, Nychka), or the sandwich
    form of it where that is larger, as with uneven noise or clusters.
    """
    terms = trained.fit.terms
    posterior = _widened(trained)
    sd = np.sqrt(posterior.prior)
    active = posterior.active
    scores = (projected(terms, trained.scores.T) * sd[:, None] / posterior.dispersion)[active]

    buckets = max(int(trained.scores.any(axis=1).sum()), 2)
    inflation = buckets / (buckets - 1) * posterior.equations.n / posterior.df_residual
    critical = critical_value(CONFIDENCE, buckets - 1 if is_grouped else posterior.df_residual)

    covariance = posterior.root.T @ posterior.root
    widths = []
    for term, span, cells in zip(terms, coefficient_spans(terms), cell_spans(terms), strict=True):
        if len(term.grid) != 1:
            continue
        centred = (term.shapes - shares_of(trained.masses[cells]) @ term.shapes) * sd[span]
        is_inside = (active >= span.start) & (active < span.stop)
        is_active = np.isin(np.arange(span.start, span.stop), active)

        sensitivity = covariance[is_inside]
        spread = sensitivity @ scores
        sandwich = inflation * spread @ spread.T + sensitivity @ sensitivity.T
        shapes = centred[:, is_active]
        variances = [np.sum(shapes @ each * shapes, axis=1) for each in (sensitivity[:, is_inside], sandwich)]
        unlearnt = np.sum(centred[:, ~is_active] ** 2, axis=1)
        widths.append(critical * np.sqrt(np.maximum(*variances) + unlearnt))
    return widths


def _widened(trained: Trained) -> RidgePosterior:
    """With room for effects too slight to detect, or a curve that shrank to nothing would have no band."""
    terms = trained.fit.terms
    posterior = trained.fit.posterior
    prior = posterior.prior.copy()
    for term, span in zip(terms, coefficient_spans(terms), strict=True):
        if len(term.grid) == 1:
            overlooked = _OVERLOOKED * sampling_variances(term.spectra, posterior.information[span])
            prior[span] = np.maximum(prior[span], overlooked @ term.spectra)
    return solve(posterior.equations, prior, posterior.dispersion)
