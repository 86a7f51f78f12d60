"""Each row's residual and influence."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from covary._data.table import Batch
from covary._engine.batching import batch_rows
from covary._engine.opening import need_memory
from covary._numeric.arrays import Integers, Vector
from covary.regression.fit.state import FitState
from covary.regression.inference.equations import LEAST_RESIDUAL_SHARE, precision_weights


class Diagnostics(NamedTuple):
    """The columns of `Model.diagnostics`, on the scale of the fit. A penalised model has no leverage."""

    row: Integers
    fitted: Vector
    residual: Vector
    standardized: Vector
    """The deviance residual over its sd."""
    leverage: Vector
    cook: Vector


def diagnose_all(state: FitState) -> Diagnostics:
    design = state.stats.design
    source = need_memory(
        state.stats.source, "A table of diagnostics", "Use .plot('residuals'), which samples."
    )
    table = source.table
    size = max(batch_rows(design.n_numeric), design.size)
    parts = [diagnose(state, table.batch(start, start + size)) for start in range(0, table.rows, size)]
    return Diagnostics._make(map(np.concatenate, zip(*parts, strict=True)))


def diagnose(state: FitState, batch: Batch) -> Diagnostics:
    """Of the batch's usable rows."""
    solution = state.solution
    basis = solution.basis
    family = state.stats.glm
    dispersion = solution.dispersion

    rows, _, is_used = replace(basis.reader, cache=None).read(batch)
    rows = rows.mixed(basis.mix)
    linear = rows.linear_predictor(basis.embed(solution.coefficients))
    fit = family.evaluate(rows.target, linear)
    precision = precision_weights(rows, state.stats.roles.weights.are_counts)

    leverage = precision * fit.weight * solution.prediction_factors(rows)
    n_parameters = state.stats.n - solution.df_residual
    residual_share = np.nan_to_num(1 - leverage, nan=1.0)
    has_variance = (residual_share > LEAST_RESIDUAL_SHARE) & (dispersion > 0)
    residual_share = np.where(has_variance, residual_share, np.nan)

    deviance = precision * np.maximum(fit.deviance, 0)
    pearson = precision * fit.score**2 / fit.weight
    unit = basis.reader.target_unit
    return Diagnostics(
        row=batch.start + (np.arange(batch.rows) if is_used is None else np.flatnonzero(is_used)),
        fitted=family.link.mean((linear + basis.reader.origin[-1]) * unit),
        residual=fit.residual * unit,
        standardized=np.sign(fit.residual) * np.sqrt(deviance / (dispersion * residual_share)),
        leverage=leverage,
        cook=pearson * leverage / (dispersion * n_parameters * residual_share**2),
    )
