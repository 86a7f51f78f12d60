"""Each row's residual and influence."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from covary._data.table import Batch
from covary._engine.memory import batch_rows
from covary._engine.opening import need_memory
from covary._numeric.arrays import Array
from covary.regression.fit.basis import Solution
from covary.regression.fit.first_pass import SufficientStats
from covary.regression.fit.least_squares import LeastSquares
from covary.regression.options import Options
from covary.regression.terms import Terms

if TYPE_CHECKING:
    from covary.regression.fit.penalised.quadratic import Quadratic
    from covary.regression.model import Model


@dataclass(frozen=True, eq=False)
class Evidence:
    """What a model keeps so that it can show its residuals and its working. No row is copied."""

    survey: SufficientStats
    terms: Terms
    options: Options
    solution: Solution
    solved: LeastSquares | None = None
    quadratic: Quadratic | None = None
    """What a penalised fit minimised."""


def diagnose_all(model: Model, evidence: Evidence) -> dict[str, Array]:
    source = need_memory(
        evidence.survey.source, "A table of diagnostics", "Use .plot('residuals'), which samples."
    )
    table, size = source.table, max(batch_rows(evidence.survey.design.width), evidence.survey.design.size)
    parts = [
        diagnose(model, evidence, table.batch(start, start + size)) for start in range(0, table.rows, size)
    ]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def diagnose(model: Model, evidence: Evidence, batch: Batch) -> dict[str, Array]:
    """On the scale of the fit. A penalised model has no leverage."""
    solution, family = evidence.solution, evidence.survey.roles.family
    basis = solution.basis
    rows, _, keep = replace(basis.reader, kept=None).with_gaps(batch)
    rows = rows.mixed(basis.mix)
    linear = rows.linear(basis.spread(solution.coefficients))
    residual, variance, deviance = family.local(rows.target, linear)
    own = 1.0 if evidence.options.repeats_rows or rows.weights is None else rows.weights
    leverage = (
        np.full(rows.count, np.nan)
        if model.penalty
        else own * variance * rows.quadratic(basis.spread(solution.inverse))
    )
    dispersion = solution.deviance / model.df_residual if family.name == "linear" else 1.0
    room = np.nan_to_num(1 - leverage, nan=1.0)
    room = np.where((room > 1e-8) & (dispersion > 0), room, np.nan)
    unit, origin = basis.reader.unit[-1], basis.reader.origin[-1]
    return {
        "row": batch.start + (np.arange(batch.rows) if keep is None else np.flatnonzero(keep)),
        "fitted": family.mean((linear + origin) * unit),
        "residual": residual * unit,
        "standardized": np.sign(residual) * np.sqrt(own * np.maximum(deviance, 0) / (dispersion * room)),
        "leverage": leverage,
        "cook": own * residual**2 / variance * leverage / (dispersion * len(basis.places) * room**2),
    }
