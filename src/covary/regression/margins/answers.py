"""From a question's averages to the Margins that the user reads."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import compress

import numpy as np

from covary._data.column import Level, shown_value
from covary._numeric.arrays import Mask
from covary.messages import Cell, Message
from covary.regression.estimates import Estimates, Interval, PointwiseEstimates
from covary.regression.families.links import Link
from covary.regression.fit.state import FitState
from covary.regression.margins.averaging import Averages
from covary.regression.margins.questions import MarginQuestion
from covary.regression.margins.result import Margins
from covary.regression.results.numbers import ModelResults


def margins_of(model: ModelResults, state: FitState, question: MarginQuestion, averages: Averages) -> Margins:
    predictor = model._predictor
    classes = predictor.classes
    labels = list(question.scenarios)
    if question.is_curve and question.column:
        labels = [shown_value(question.column, value) for value in labels]  # type: ignore[arg-type]

    estimates = averages.estimates
    is_separated = np.repeat(_is_separated(model, state, question), len(classes))
    estimates.vcov[is_separated | is_separated[:, None]] = np.nan
    if question.kind == "means":
        interval = _interval_within_range(estimates, predictor.mean_link, model.confidence)
    else:
        interval = estimates.interval(model.confidence)

    row_labels = [label for label in labels for _ in classes]
    has_no_error = np.isfinite(estimates.values) & np.isnan(estimates.se)
    return Margins(
        kind=question.kind,
        quantity=model._quantity,
        column=question.column.name if question.column else None,
        reference=question.reference,
        labels=row_labels,
        classes=list(classes) * len(labels) if len(classes) > 1 else None,
        confidence=model.confidence,
        ci_low=interval.low,
        ci_high=interval.high,
        notes=[
            *question.notes,
            *_estimability_notes(list(compress(labels, ~averages.is_estimable))),
            *_error_notes(row_labels, is_separated, "some rows are predicted perfectly (separation)"),
            *_error_notes(
                row_labels, has_no_error & ~is_separated, state.variance.failure if state.variance else ""
            ),
        ],
        exactness=model.exactness,
        _library=model._library,
        _estimates=estimates,
        _is_curve=question.is_curve,
    )


def _interval_within_range(estimates: Estimates, link: Link, confidence: float) -> Interval:
    """Made on the link's scale, so that a probability's stays between 0 and 1, and a count's above 0."""
    with np.errstate(all="ignore"):
        se = estimates.se / np.abs(link.slope(estimates.values))
        ends = PointwiseEstimates(link.linear(estimates.values), se, estimates.df).interval(confidence)
        first, second = map(link.mean, ends)
    return Interval(np.minimum(first, second), np.maximum(first, second))


def _is_separated(model: ModelResults, state: FitState, question: MarginQuestion) -> Mask:
    """By scenario: whether it moves a term that has no finite estimate."""
    separated = set(model.separated)
    features = [
        feature
        for feature in state.stats.design.features
        if separated.intersection(model.terms[index] for index in model._spans[feature.name])
    ]
    names = {column.name for feature in features for column in feature.columns}
    if question.column is None:
        return np.array([label in names for label in question.scenarios], bool)
    if question.column.name not in names:
        return np.zeros(len(question.scenarios), bool)

    # A level keeps its errors if its own term has an estimate, in every equation.
    has_estimate = set(map(model._design_term, model.terms)) - set(map(model._design_term, separated))
    return np.array(
        [f"{question.column.name}={label}" not in has_estimate for label in question.scenarios], bool
    )


def _estimability_notes(labels: list[Level]) -> Iterator[Message]:
    if labels:
        yield Message(
            "No estimate for {labels:listed}: it cannot change with the other columns held fixed, because "
            "they determine it on some or all rows. See the model's .identities.",
            code="not_estimable",
            labels=[Cell(label) for label in labels],
        )


def _error_notes(labels: list[Level], is_affected: Mask, cause: str) -> Iterator[Message]:
    if is_affected.any():
        yield Message(
            "No error or interval for {labels:listed}: {cause}.",
            code="no_standard_error",
            labels=[Cell(label) for label in dict.fromkeys(compress(labels, is_affected))],
            cause=cause,
        )
