"""Each row's residuals under a Cox model."""

from dataclasses import replace

import numpy as np

from covary._engine.opening import need_memory
from covary._numeric.arrays import Array
from covary.regression.cox.cohort import open_cohort
from covary.regression.cox.likelihood import Hazards
from covary.regression.cox.residuals import Martingales
from covary.regression.fit.state import FitState


def diagnose(state: FitState) -> dict[str, Array]:
    """`risk` is the hazard over that of a row with the mean of every term."""
    from scipy.special import xlogy

    source = need_memory(state.stats.source, "A table of diagnostics", "Use .plot('hazards').")
    basis = state.solution.basis
    coefficients = basis.embed(state.solution.coefficients)
    cohort = open_cohort(source, basis)
    spans = cohort.sweep(coefficients, lambda sets: np.array([sets.hazard, sets.relief]))
    hazard, relief = np.hstack(list(spans))
    martingales = Martingales(coefficients, Hazards.of(np.ones(len(hazard)), hazard, relief))

    plain, _, is_used = replace(basis.reader, cache=None).read(source.whole())
    rows = cohort.times.subjects(plain.mixed(basis.mix))
    linear = rows.log_risk(coefficients)
    expected = martingales.expected(rows)
    residual = rows.ended - expected
    deviance = -2 * (residual + xlogy(rows.ended, expected))
    return {
        "row": np.arange(source.rows) if is_used is None else np.flatnonzero(is_used),
        "risk": np.exp(linear - np.average(linear, weights=rows.weights)),
        "expected": expected,
        "residual": residual,
        "standardized": np.sign(residual) * np.sqrt(np.maximum(deviance, 0)),
    }
