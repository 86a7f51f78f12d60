"""Each driver's link with the target, alone and with the model's other features held fixed."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from covary._data.column import Column
from covary._numeric.linalg.cholesky import pivoted_cholesky
from covary.analysis.effects import Effect, Outcome
from covary.analysis.model.adjusting import Basis, demeaned
from covary.analysis.model.fit import ModelFit
from covary.analysis.model.rows import ModelRows
from covary.analysis.study import Study


def has_signed_link(study: Study, column: Column) -> bool:
    """Whether the column's link with the target is told as a correlation, and so has a direction."""
    return study.target is not None and column.kind != "ordinal" and study.pearson(column, study.target) != 0


def with_adjustments(study: Study, effects: Mapping[str, Effect], fit: ModelFit) -> dict[str, Effect]:
    """The effects with `alone` and `adjusted` filled in, both as the root of a share of variance."""
    target = study.target
    partials: dict[str, float] = {}
    if target and fit.rows and fit.models and not (study.structure.event or study.structure.exposure):
        partials = _partial_correlations(study, target, fit.rows, fit)

    adjusted = {}
    for name, effect in effects.items():
        column = study.described[name]
        r = study.pearson(column, target) * _direction(target) if target else 0.0
        partial = partials.get(name, math.nan)
        if has_signed_link(study, column):
            adjusted[name] = replace(effect, alone=r, adjusted=partial)
        else:
            adjusted[name] = replace(
                effect, alone=abs(r) or math.sqrt(effect.explained), adjusted=abs(partial)
            )
    return adjusted


def _direction(target: Column) -> int:
    """−1 where the class that is modelled is the lower number, as 1 is of 1 and 2."""
    if target.kind != "binary" or target.labelled:
        return 1
    return 1 if np.argmax(np.array(target.levels)) else -1


def _partial_correlations(study: Study, target: Column, rows: ModelRows, fit: ModelFit) -> dict[str, float]:
    """From least squares' sums of squares, on the complete rows unless the model kept the others.

    With several terms or classes it is the root of the partial R², and its sign means nothing.
    """
    model = fit.models[0]
    columns = [study.described[name] for name in model.features]
    is_complete = ~np.isnan([rows.values(column) for column in columns]).any(axis=0)
    keeps_all = np.count_nonzero(is_complete) / len(rows) < model.n / (model.n + model.dropped) / 2
    weights = np.where(is_complete, 1.0, float(keeps_all or model.imputations > 0))

    blocks = [Basis.of(rows, column, knots=2, is_robust=False).at(rows.values(column)) for column in columns]
    owners = np.repeat(np.arange(len(columns)), [len(block) for block in blocks])
    outcomes = Outcome.of(study, target).values(rows.source.whole()).T
    absorbed = rows.groups if model.absorbed and rows.groups is not None else np.zeros(len(rows), np.intp)
    centred = demeaned(np.vstack([*blocks, outcomes]), absorbed, weights)
    centred *= weights
    scatter = centred @ centred.T

    size = len(owners)
    cholesky = pivoted_cholesky(scatter[:size, :size])
    kept = np.flatnonzero(cholesky.independent)
    root = cholesky.inverse_root()
    projected = root @ scatter[kept, size:]
    residual_squares = max(float(scatter[size:, size:].trace() - (projected**2).sum()), 0.0)
    coefficients = root.T @ projected
    covariance = root.T @ root

    partials = {}
    for index, column in enumerate(columns):
        own = np.flatnonzero(owners[kept] == index)
        own = own[:1] if column.has_numbers else own  # Not its flag for missing values.
        if len(own):
            squares = (
                coefficients[own] * np.linalg.solve(covariance[np.ix_(own, own)], coefficients[own])
            ).sum()
            share = squares / (squares + residual_squares) if squares > 0 else 0.0
            partials[column.name] = math.copysign(math.sqrt(share), coefficients[own[0], 0])
    return partials
