"""`skewed`: lopsided columns, with the transform that evens them."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from covary._data.column import Column, names_of
from covary._summaries.distribution import Distribution
from covary._summaries.moments import Moments
from covary.analysis.calls import call, refit_call, row_roles
from covary.analysis.detector import Context, Detector, Stage
from covary.analysis.finding import Finding, Flag
from covary.analysis.pictures import histogram
from covary.analysis.study import Study
from covary.analysis.thresholds.target import SKEWED
from covary.analysis.wording import agreeing, decimals, joined
from covary.messages import Message
from covary.regression.model import Model

_MOST_NAMED = 3


class _Skew(NamedTuple):
    skewness: float
    of_log: float | None
    """The skewness of the log, if the log helps."""


def find_skewed(context: Context) -> Iterator[Finding]:
    """One finding for the target, and one for all the features."""
    study = context.study
    spoiled = context.flagged(Flag.FALSE_VALUES, Flag.LABELS, Flag.LEAK) | set(study.structure.not_features)
    columns = [column for column in study.quantities if column.name not in spoiled]
    skews = {column: skew for column in columns if (skew := _measure_skew(study, column))}
    if study.target in skews:
        skew = skews.pop(study.target)
        if not study.structure.event:  # Times that were cut short have no shape to judge.
            yield _target_finding(context, study.target, skew)
    if skews:
        yield _features_finding(study, skews)


def _measure_skew(study: Study, column: Column) -> _Skew | None:
    """None unless the column is skewed enough to tell."""
    distribution = study.distribution(column)
    is_target = column is study.target
    skewness = distribution.moments.skewness()
    se = math.sqrt(6 / distribution.n)  # For a normal column.
    least = SKEWED.least_of_target if is_target else SKEWED.least_of_feature
    is_large = abs(skewness) >= max(least, SKEWED.least_ses * se)
    if not is_large or distribution.distinct <= SKEWED.most_distinct_ignored:
        return None

    # The bulk must be lopsided too: otherwise a few outliers, or a mass of zeros, made the number.
    tail = max(SKEWED.tail, min(SKEWED.tail_rows / distribution.n, SKEWED.most_tail))
    low, median, high = distribution.quantiles([tail, 0.5, 1 - tail]).tolist()
    long_side = high - median
    short_side = median - low
    if skewness < 0:
        long_side, short_side = short_side, long_side
    if not (long_side >= SKEWED.least_tail_ratio * short_side and (short_side > 0 or is_target)):
        return None

    if distribution.low < 0 or skewness < 0:
        return _Skew(skewness, None)
    of_log = _skewness_of_log(distribution)
    return _Skew(skewness, of_log if abs(of_log) < skewness else None)


def _skewness_of_log(distribution: Distribution) -> float:
    """With zeros, every value is first raised by the least that is positive."""
    offset = distribution.values[1] if distribution.low == 0 else 0
    return Moments.of(np.log(distribution.values + offset), distribution.counts, 1.0).skewness()


def _target_finding(context: Context, target: Column, skew: _Skew) -> Finding:
    study = context.study
    side = "right" if skew.skewness > 0 else "left"
    allowance = _allowance(context)
    return Finding(
        kind="skewed",
        columns=[target.name],
        text=f"{target.name} is skewed to the {side} (skewness {decimals(skew.skewness)}), "
        "so its mean is not a typical value, and its extremes weigh heavily.",
        action=allowance or _target_advice(context, study.distribution(target), skew),
        value=skew.skewness,
        importance=SKEWED.modelled_importance() if allowance else SKEWED.importance(has_target=True),
        picture=histogram(study, target),
    )


def _allowance(context: Context) -> str:
    """Why the model needs no change, if it needs none."""
    if context.study.structure.family != "linear":
        return "The model's family allows for that."
    for residuals in context.residuals():
        values = residuals.values[residuals.is_present]
        sigma = residuals.model.sigma
        if len(values) and sigma > 0 and abs(np.mean((values / sigma) ** 3)) < SKEWED.least_of_residuals:
            return "The features account for that: the model's residuals are even."
    return ""


def _target_advice(context: Context, distribution: Distribution, skew: _Skew) -> str:
    study = context.study
    model = context.fit.model
    if not isinstance(model, Model) or (skew.of_log is None and any(row_roles(study).values())):
        return "Judge it by medians and ranks."
    if skew.of_log is None:
        return Message(
            "Model its median: {call}.", code="use_quantile", call=refit_call(study, model, quantile=0.5)
        )
    if distribution.low > 0:
        return Message(
            "Model its log, which takes the skewness to {skewness}: {call}.",
            code="use_log",
            call=refit_call(study, model, log_target=True),
            skewness=decimals(skew.of_log),
        )
    return Message(
        "Model it on a log scale that allows its zeros: {call}.",
        code="use_log",
        call=refit_call(study, model, family="poisson"),
    )


def _features_finding(study: Study, skews: Mapping[Column, _Skew]) -> Finding:
    columns = sorted(skews, key=lambda column: -abs(skews[column].skewness))
    phrases = [f"{column.name} (skewness {decimals(skews[column].skewness, 1)})" for column in columns]

    logged = [column.name for column in columns if skews[column].of_log is not None]
    method = "log" if logged else "normal"
    return Finding(
        kind="skewed",
        columns=[column.name for column in columns],
        text=f"{joined(phrases, most=_MOST_NAMED)} {agreeing(columns, 'is', 'are')} skewed, "
        "so a few rows dominate Pearson's r.",
        action=Message(
            "Use rank correlations, or even out the scale: {call}.",
            code="use_function",
            call=call(study, "normalize", method=method, columns=(logged or names_of(columns))[:_MOST_NAMED]),
        ),
        value=skews[columns[0]].skewness,
        importance=SKEWED.importance(),
        picture=histogram(study, columns[0]),
    )


DETECTOR = Detector(
    kind="skewed",
    stage=Stage.AFTER_MODEL,
    find=find_skewed,
    needs=(Flag.FALSE_VALUES, Flag.LABELS, Flag.LEAK),
    tie_order=140,
)
