"""The measures of predicted classes, which all come from the confusion matrix."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import numpy as np

from covary._data.column import Column, Level
from covary._data.kinds import rules
from covary._data.table import Batch
from covary._engine.source import Source
from covary._numeric.arrays import Integers, Vector
from covary._summaries.summary import Total
from covary.errors import CovaryError
from covary.messages import Cell, Message
from covary.metrics.measures import Measures, check_scored

MOST_CLASSES = 2000

_WHY_UNDEFINED = {
    "precision": "the positive class is never predicted",
    "recall": "the positive class never occurs",
    "specificity": "no other class occurs",
    "f1": "the positive class never occurs and is never predicted",
    "mcc": "only one class occurs, or only one is predicted",
    "kappa": "only one class occurs",
}


def score_classes(source: Source, actual: Column, predicted: Column, positive: Level) -> Measures:
    """Every measure of predicted labels, in one pass."""
    labels = [*actual.levels, *predicted.levels]
    is_mixed = (
        actual.levels and predicted.levels and (actual.storage == "text") != (predicted.storage == "text")
    )
    if is_mixed and (actual.indices_of(predicted.levels) >= 0).all():  # Such as 1 and 0 for yes and no.
        labels = list(actual.levels)
    elif is_mixed:
        raise CovaryError(
            "{actual!r} holds {actual_levels:listed 3} but {predicted!r} holds {predicted_levels:listed 3}. "
            "Write the classes in the same way in both.",
            code="mismatched_classes",
            actual=actual.name,
            actual_levels=list(map(Cell, actual.levels)),
            predicted=predicted.name,
            predicted_levels=list(map(Cell, predicted.levels)),
        )
    classes = order_classes(actual, dict.fromkeys(labels), positive)
    actual = replace(actual, levels=classes)
    predicted = replace(predicted, levels=classes)
    confusion = source.fold(partial(_count_labels, actual, predicted), [actual, predicted], label="Scoring")
    return confusion_measures(confusion.value, classes)


def order_classes(actual: Column, levels: Iterable[Level], positive: Level) -> tuple[Level, ...]:
    """The classes in order. Of two, the positive one is last."""
    classes = list(levels)
    if len(classes) > MOST_CLASSES:
        raise CovaryError(
            "There are {count:,} classes, and the limit is {limit:,}. Pool the rare ones.",
            code="too_many_classes",
            count=len(classes),
            limit=MOST_CLASSES,
        )
    if len(classes) == 1:
        classes = _with_absent_class(actual, classes[0], positive)

    keeps_order = actual.kind in ("ordinal", "binary") and set(classes) == set(actual.levels)
    if not keeps_order:
        actual = Column(actual.name, "nominal", actual.storage, rules.in_order(classes), labelled=True)
    if positive is not None:
        actual = rules.with_positive(actual, positive)
    return actual.levels


def _with_absent_class(actual: Column, level: Level, positive: Level) -> list[Level]:
    """The one class that occurs, and the other if a flag or `positive` implies it."""
    if level in (0, 1):
        return [False, True] if actual.storage == "boolean" else [0, 1]
    if positive is None:
        return [level]
    if level == positive:
        return [f"not {positive}", positive]
    return [level, positive]


def confusion_matrix(actual: Integers, predicted: Integers, size: int) -> Integers:
    """The counts of actual × predicted codes, each from 0 to size − 1."""
    return np.bincount(actual * size + predicted, minlength=size * size).reshape(size, size)


def _count_labels(actual: Column, predicted: Column, batch: Batch) -> Total:
    # Missing values are counted in a first row and column, which is quicker than leaving them out.
    counts = confusion_matrix(batch.codes(actual) + 1, batch.codes(predicted) + 1, len(actual.levels) + 1)
    return Total(counts[1:, 1:])


def confusion_measures(confusion: Integers, classes: tuple[Level, ...]) -> Measures:
    """Of two classes, the rates are the positive one's. Of more, they are macro averages."""
    n = int(confusion.sum())
    check_scored(n)
    correct = confusion.diagonal().astype(np.float64)
    actual = confusion.sum(axis=1).astype(np.float64)
    predicted = confusion.sum(axis=0).astype(np.float64)
    averaged = [1] if len(classes) == 2 else np.flatnonzero(actual + predicted)

    def mean_rate(numerators: Vector, denominators: Vector) -> float:
        """A class whose rate is undefined counts as 0, unless all are."""
        if not denominators[averaged].any():
            return math.nan
        return float(np.mean(numerators[averaged] / np.maximum(denominators[averaged], 1)))

    # Each of these is n² times its namesake on the class flags.
    covariance = n * correct.sum() - actual @ predicted
    actual_variance = actual @ (n - actual)
    predicted_variance = predicted @ (n - predicted)
    chance_disagreement = actual @ (n - predicted)

    occurs = actual > 0
    values = {
        "accuracy": float(correct.sum() / n),
        "balanced_accuracy": float(np.mean(correct[occurs] / actual[occurs])),
        "precision": mean_rate(correct, predicted),
        "recall": mean_rate(correct, actual),
        "specificity": mean_rate(n - actual - predicted + correct, n - actual),
        "f1": mean_rate(2 * correct, actual + predicted),
        "mcc": float(covariance / (math.sqrt(actual_variance * predicted_variance) or math.nan)),
        "kappa": float(covariance / (chance_disagreement or math.nan)),
    }
    reasons = {name: reason for name, reason in _WHY_UNDEFINED.items() if math.isnan(values[name])}
    return Measures(n, values, reasons, [_rates_note(classes)], classes=list(classes), confusion=confusion)


def _rates_note(classes: tuple[Level, ...]) -> Message:
    if len(classes) == 2:
        return Message("The positive class is {level}.", code="positive_class", level=Cell(classes[1]))
    return Message("precision, recall, specificity and f1 are means over the classes.", code="macro_average")
