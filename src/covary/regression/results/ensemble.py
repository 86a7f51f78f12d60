"""Predictions and figures that are pooled over the fits of several imputations."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from statistics import fmean, median
from typing import Any, TypeVar

import numpy as np

from covary._data.table import Batch
from covary._data.transformation import Transformation
from covary._numeric.arrays import Array, Matrix
from covary._numeric.inference import critical_value
from covary.regression.results.group_effects import pooled_effects
from covary.regression.results.numbers import ModelResults
from covary.regression.results.predictor import PredictOptions

M = TypeVar("M", bound=ModelResults)

_AVERAGED = (
    *("r2", "adj_r2", "within_r2", "deviance", "null_deviance", "sigma", "dispersion"),
    *("standardized", "icc", "group_correlation", "concordance", "thresholds"),
)


def with_mean_figures(model: M, members: Sequence[ModelResults]) -> M:
    """The model with the members' mean of each figure that is no term. Thresholds' errors are pooled."""

    def each(name: str) -> Array:
        return np.array([getattr(member, name) for member in members])

    means: dict[str, Any] = {}
    for name in _AVERAGED:
        if getattr(model, name) is not None:
            mean = each(name).mean(axis=0)
            means[name] = mean if mean.ndim else float(mean)
    if not math.isnan(model.theta):
        # The variance is linear in 1/θ, which is 0 for a member that finds no overdispersion.
        overdispersion = float((1 / each("theta")).mean())
        means["theta"] = 1 / overdispersion if overdispersion else math.inf
    if model.threshold_se is not None:
        between = (1 + 1 / len(members)) * np.var(each("thresholds"), axis=0, ddof=1)
        means["threshold_se"] = np.sqrt(np.square(each("threshold_se")).mean(axis=0) + between)
    group_sd = {name: fmean(member.group_sd[name] for member in members) for name in model.group_sd}
    if effects := [member.group_effects for member in members if member.group_effects]:
        means["group_effects"] = pooled_effects(effects)
        means["group_p"] = median(member.group_p for member in members)
    return replace(model, group_sd=group_sd, **means)


def pooled_predictions(members: Sequence[Transformation], options: PredictOptions) -> Transformation:
    """The members' mean. Each side of an interval is widened by their spread, as in Rubin's rules."""
    return replace(members[0], fill=partial(_fill, members, options))


def with_fallback(pooled: Transformation, fallback: Transformation) -> Transformation:
    """The pooled predictions, and the fallback's for the rows that have none."""
    return replace(pooled, fill=partial(_fill_either, pooled, fallback))


def _fill_either(pooled: Transformation, fallback: Transformation, batch: Batch, out: Matrix) -> None:
    pooled.fill(batch, out)
    is_unknown = np.isnan(out[0])
    if is_unknown.any():
        others = np.empty_like(out)
        fallback.fill(batch, others)
        out[:, is_unknown] = others[:, is_unknown]


def _fill(members: Sequence[Transformation], options: PredictOptions, batch: Batch, out: Matrix) -> None:
    each = np.empty((len(members), *out.shape))
    for member, values in zip(members, each, strict=True):
        member.fill(batch, values)
    out[:] = each.mean(axis=0)
    if not options.interval:
        return

    # The predictions, the low ends and the high ends each have a row for every class.
    each = each.reshape(len(members), 3, len(out) // 3, batch.rows)
    centre, low, high = np.split(out, 3)
    between = (1 + 1 / len(members)) * each[:, 0].var(axis=0, ddof=1)
    within = ((each[:, 1:] - each[:, :1]) ** 2).mean(axis=0)
    below, above = np.sqrt(within + critical_value(options.confidence) ** 2 * between)
    # No wider than the widest member, which keeps a probability's ends within 0 and 1.
    low[:] = np.maximum(centre - below, each[:, 1].min(axis=0))
    high[:] = np.minimum(centre + above, each[:, 2].max(axis=0))
