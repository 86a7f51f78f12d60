"""Average a model's predictions over scenarios in one pass, with errors by the delta method."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from covary._data.table import Batch
from covary._numeric.arrays import Mask, Matrix, Vector
from covary._summaries.summary import SummaryTuple, Total
from covary.regression.estimates import Estimates
from covary.regression.fit.reading import DesignReader
from covary.regression.fit.state import FitState
from covary.regression.fit.unpenalised import UnpenalisedSolution
from covary.regression.margins.scenarios import AtValue, Scenario
from covary.regression.pooling import pool
from covary.regression.results.predictor import Predictor

_OFF_THE_DESIGN = 1e-6
"""A mean row is outside the span of the fitted rows if it breaks an identity by this share of its size."""


class Averages(NamedTuple):
    estimates: Estimates
    """For each scenario, and within it for each of the predictor's `classes`."""
    is_estimable: Mask
    """By scenario. The others depend on which aliased term gave way, and are NaN."""


def average(state: FitState, predictor: Predictor, scenarios: Sequence[Scenario]) -> Averages:
    assert state.variance is not None
    reader = replace(state.stats.reader, cache=None)
    summarise = partial(_summarise, reader, predictor, scenarios)
    sums, rows, weights = (
        total.value for total in reader.fold_batches(state.stats.source, summarise, "Averaging").parts
    )

    means = sums / weights[:, None, None]
    is_level = np.array([isinstance(scenario, AtValue) for scenario in scenarios])
    means[is_level, :, 0] += predictor.baseline
    is_estimable = _is_estimable(state, rows / weights[:, None])

    means = means.reshape(-1, means.shape[-1])
    estimates = predictor.delta_method(means[:, 0], means[:, 1:], state.variance)
    is_known = np.repeat(is_estimable, len(predictor.classes))
    return Averages(estimates.among(estimates.names, np.arange(len(is_known)), is_known), is_estimable)


def pooled_averages(each: Sequence[Averages]) -> Averages:
    """Over the fits of several imputations."""
    is_estimable = np.logical_and.reduce([averages.is_estimable for averages in each])
    return Averages(pool([averages.estimates for averages in each]).estimates, is_estimable)


def _summarise(
    reader: DesignReader, predictor: Predictor, scenarios: Sequence[Scenario], batch: Batch
) -> SummaryTuple:
    """For each scenario: the predictor's sums, the sum of the design's rows, and the total weight."""
    design = predictor.design
    offset = predictor.offset(batch, refuse_unseen=False)
    row_weights = averaging_weights(reader, batch, offset)

    sums = []
    row_sums = np.zeros((len(scenarios), design.size))
    totals = np.zeros(len(scenarios))
    for index, scenario in enumerate(scenarios):
        parts = []
        for changed, factor in scenario.parts(batch):
            rows = replace(design.encode(changed), offset=predictor.offset(changed, refuse_unseen=False))
            rows.shift(predictor.unit, predictor.origin)
            weights = row_weights * factor
            is_used = (row_weights > 0) & np.isfinite(weights)  # A missing value has no slope.
            if not is_used.all():
                rows = rows.take(np.flatnonzero(is_used))
                weights = weights[is_used]

            row_sums[index] += rows.weighted_sum(weights, design.size)
            totals[index] = row_weights[is_used].sum()
            parts.append(predictor.weighted_sums(rows.mixed(predictor.mix), weights))
        sums.append(sum(parts))
    return SummaryTuple((Total(np.array(sums)), Total(row_sums), Total(totals)))


def averaging_weights(reader: DesignReader, batch: Batch, offset: Vector | None) -> Vector:
    """0 for a row that the fit left out. A precision says nothing of how common a row is, and is unused."""
    rows, _, is_used = reader.read(batch)
    sizes = rows.weights if reader.roles.weights.kind.describes_population else rows.trials

    weights = np.zeros(batch.rows)
    weights[slice(None) if is_used is None else is_used] = 1.0 if sizes is None else sizes
    if offset is not None:
        weights[~np.isfinite(offset)] = 0
    return weights


def _is_estimable(state: FitState, mean_rows: Matrix) -> Mask:
    """Whether each mean row keeps every identity that the fitted rows keep."""
    assert isinstance(state.solution, UnpenalisedSolution)
    solved = state.solution.least_squares
    identities = solved.cholesky.residuals[:-1, :-1][~solved.estimable]
    terms = mean_rows[:, state.terms.coordinates]

    typical = np.sqrt(solved.cholesky.total[:-1] / state.stats.weight)
    sizes = np.abs(terms) @ np.abs(identities).T + np.abs(terms[:, :1]) * (np.abs(identities) @ typical)
    return ~(np.abs(terms @ identities.T) > _OFF_THE_DESIGN * sizes).any(axis=1)
