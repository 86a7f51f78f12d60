"""Each driver's link with the target, alone and with the model's other features held fixed."""

import math
from dataclasses import replace

import numpy as np

from covary._data.column import Column
from covary.analysis.effects import Effect
from covary.analysis.model.fit import ModelFit
from covary.analysis.study import Study
from covary.regression.model import Model


def has_signed_link(study: Study, column: Column) -> bool:
    """Whether the column's link with the target is told as a correlation, and so has a direction."""
    return study.target is not None and column.kind != "ordinal" and study.pearson(column, study.target) != 0


def with_adjustment(study: Study, effect: Effect, fit: ModelFit) -> Effect:
    """The effect with `alone` and `adjusted` filled in, both as the root of a share of variance."""
    column = study.described[effect.column]
    r = study.pearson(column, study.target) if study.target else 0.0
    alone = abs(r) or math.sqrt(effect.explained)

    of_each_model = [_partial_r_squared(model, column) for model in fit.models]
    shares = [share for share in of_each_model if share is not None]
    adjusted = math.sqrt(np.mean(shares)) if shares else math.nan

    if has_signed_link(study, column):
        alone = r
        if shares:
            adjusted *= _slope_sign(fit.models[0], column)
    return replace(effect, alone=alone, adjusted=adjusted)


def _partial_r_squared(model: Model, column: Column) -> float | None:
    """As the joint test of the column's terms implies it. None if the model has no such test."""
    test = model.tests.get(column.name)
    if test is None or not test.statistic >= 0:
        return None
    wald = test.statistic * test.df
    return wald / (wald + model.df_residual)


def _slope_sign(model: Model, column: Column) -> float:
    """The sign of a column's one term, as its correlation counts it."""
    (index,) = model._spans[column.name]
    sign = math.copysign(1, model.estimate[index])
    is_flipped = column.name in model.reference and model.reference[column.name] == column.levels[1]
    return -sign if is_flipped else sign
