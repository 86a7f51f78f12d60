"""`skewed`: lopsided columns, with the transform that evens them."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from covary._data.column import Column
from covary._summaries.distribution import Distribution
from covary._summaries.moments import Moments
from covary.analysis.detector import Context, Detector, Stage
from covary.analysis.finding import Finding, Flag
from covary.analysis.pictures import histogram
from covary.analysis.study import Study
from covary.analysis.thresholds.target import SKEWED
from covary.analysis.wording import agreeing, decimals, joined
from covary.messages import Call, Message, Option


class _Skew(NamedTuple):
    skewness: float
    of_log: float | None
    """The skewness of the log, if the log helps."""


def find_skewed(context: Context) -> Iterator[Finding]:
    """One finding for the target, and one for all the features."""
    study = context.study
    spoiled = context.flagged(Flag.FALSE_VALUES, Flag.LABELS)
    columns = [column for column in study.quantities if column.name not in spoiled]
    skews = {column: skew for column in columns if (skew := _measure_skew(study, column))}
    if study.target in skews:
        yield _target_finding(study, study.target, skews.pop(study.target))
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


def _target_finding(study: Study, target: Column, skew: _Skew) -> Finding:
    side = "right" if skew.skewness > 0 else "left"
    return Finding(
        kind="skewed",
        columns=[target.name],
        text=f"{target.name} is skewed to the {side} (skewness {decimals(skew.skewness)}), "
        "so its extremes steer a linear model.",
        action=_target_advice(study.distribution(target), skew),
        value=skew.skewness,
        importance=SKEWED.importance(has_target=True),
        picture=histogram(study, target),
    )


def _target_advice(distribution: Distribution, skew: _Skew) -> Message:
    if skew.of_log is None:
        return Message(
            "Judge it by medians and ranks, or model its normal scores ({remedy}).",
            code="use_function",
            remedy=Call("normalize with method='normal'", "covary normalize --method normal"),
        )
    if distribution.low > 0:
        return Message(
            "Model its log ({remedy}), which takes the skewness to {skewness}.",
            code="use_option",
            remedy=Option("log_target", True, of="regress"),
            skewness=decimals(skew.of_log),
        )
    return Message(
        "Model it on a log scale with {remedy}, which allows its zeros.",
        code="use_option",
        remedy=Option("family", "poisson", of="regress"),
    )


def _features_finding(study: Study, skews: Mapping[Column, _Skew]) -> Finding:
    columns = sorted(skews, key=lambda column: -abs(skews[column].skewness))
    phrases = [f"{column.name} (skewness {decimals(skews[column].skewness, 1)})" for column in columns]

    transforms = []
    if logged := [column.name for column in columns if skews[column].of_log is not None]:
        transforms.append(f"the log of {joined(logged, most=3)}")
    if ranked := [column.name for column in columns if skews[column].of_log is None]:
        transforms.append(f"normal scores of {joined(ranked, most=3)}")

    return Finding(
        kind="skewed",
        columns=[column.name for column in columns],
        text=f"{joined(phrases, most=3)} {agreeing(columns, 'is', 'are')} skewed, "
        "so a few rows dominate Pearson's r.",
        action=Message(
            "Take {transforms} with {remedy}, or use Spearman.",
            code="use_function",
            transforms=", and ".join(transforms),
            remedy=Call("normalize", "covary normalize"),
        ),
        value=skews[columns[0]].skewness,
        importance=SKEWED.importance(),
        picture=histogram(study, columns[0]),
    )


DETECTOR = Detector(
    kind="skewed",
    stage=Stage.BEFORE_MODEL,
    find=find_skewed,
    needs=(Flag.FALSE_VALUES, Flag.LABELS),
    tie_order=140,
)
