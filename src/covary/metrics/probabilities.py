"""The measures of predicted probabilities."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from covary._data.column import Column, Columns, Level
from covary._data.stores.base import whole_if_possible
from covary._data.table import Batch
from covary._display.result import EXACT, Exactness
from covary._engine.source import Source
from covary._numeric import threads
from covary._numeric.arrays import Matrix
from covary._summaries.distribution import Distribution
from covary._summaries.sketch import Sketch
from covary._summaries.summary import SummaryTuple, Total
from covary.errors import CovaryError
from covary.messages import Cell, Message, Option
from covary.metrics.classes import confusion_matrix, confusion_measures, order_classes
from covary.metrics.measures import Collected, Measures, check_scored, collect
from covary.metrics.roc import ClassScores

_SUM_TOLERANCE = 0.02
"""Probabilities that were rounded for a file need not add up to 1 exactly."""


def score_probabilities(
    source: Source,
    actual: Column,
    predicted: Column | dict[Level, Column],
    *,
    positive: Level,
    threshold: float,
) -> Measures:
    """Every measure of probabilities and of the classes that they predict, in one pass.

    `predicted` is the positive class's column, or a dict from each class to its column.
    """
    if isinstance(predicted, Column):
        classes = order_classes(actual, actual.levels, positive)
        columns = [predicted]
    else:
        classes = order_classes(actual, predicted, positive)
        columns = [predicted[level] for level in classes]
    _check_two_or_more(actual, classes)

    actual = replace(actual, levels=classes)
    summarise = partial(_summarise, actual, columns, threshold, source.in_memory)
    confusion, losses, *sides = source.fold(summarise, [actual, *columns], label="Scoring").parts
    measures = confusion_measures(confusion.value, classes)
    measures = _with_areas(measures, sides)

    log_loss, squared_errors, impossible = losses.value.tolist()
    values = {"log_loss": log_loss / measures.n, "brier": squared_errors / measures.n}
    notes = _notes(classes, threshold, impossible=int(impossible))
    return replace(measures, values=measures.values | values, notes=[*measures.notes, *notes])


def _check_two_or_more(actual: Column, classes: Sequence[Level]) -> None:
    check_scored(len(classes))
    if len(classes) == 1:
        raise CovaryError(
            "{column!r} holds only {level}. Say which class is predicted, with {option}.",
            code="one_class",
            column=actual.name,
            level=Cell(classes[0]),
            option=Option("positive"),
        )


def _with_areas(measures: Measures, sides: Sequence[Collected]) -> Measures:
    """Add the AUC and average precision: each class's against the rest, averaged over those that occur."""
    distributions = threads.in_threads(_distribution, sides, work=measures.n)
    by_class = list(map(ClassScores, distributions[::2], distributions[1::2]))
    areas = [scores.areas() for scores in by_class if scores.has_both]

    names = ("auc", "average_precision")
    measures = replace(measures, exactness=_exactness(by_class))
    if not areas:
        return replace(
            measures,
            values=measures.values | dict.fromkeys(names, math.nan),
            reasons=measures.reasons | dict.fromkeys(names, "only one class occurs"),
        )
    means = dict(zip(names, np.mean(areas, axis=0).tolist(), strict=True))
    roc = by_class[0].roc_curve() if len(measures.classes) == 2 else None
    return replace(measures, values=measures.values | means, roc=roc)


def _distribution(side: Collected) -> Distribution:
    if isinstance(side, Sketch):
        return side.distribution()
    return Distribution.of(np.concatenate(side.value))


def _exactness(by_class: Sequence[ClassScores]) -> Exactness:
    bound = max(scores.rank_error for scores in by_class)
    if not bound:
        return EXACT
    detail = f"auc is from sketches and within {bound:.2g} of exact; average_precision is approximate."
    return Exactness("sketched", bound, detail)


def _notes(classes: Sequence[Level], threshold: float, *, impossible: int) -> list[Message]:
    notes = []
    if impossible:
        notes.append(
            Message(
                "log_loss is infinite: in {count:counted row}, what happened had probability 0.",
                code="infinite_log_loss",
                count=impossible,
            )
        )
    if len(classes) == 2:
        notes.append(
            Message(
                "A probability of {threshold:g} or more predicts {level}.",
                code="class_threshold",
                threshold=threshold,
                level=Cell(classes[1]),
            )
        )
    return notes


def _summarise(
    actual: Column, columns: Columns, threshold: float, in_memory: bool, batch: Batch
) -> SummaryTuple:
    """The confusion matrix, the sums of losses, and then each class's scores on its rows and on the others.

    Of two classes, only the positive one's scores are needed.
    """
    codes = batch.codes(actual)
    block = batch.block(columns)
    _check_probabilities(block, columns, batch)
    is_complete = (codes >= 0) & ~np.isnan(block).any(axis=0)
    if not is_complete.all():
        codes = codes[is_complete]
        block = block.compress(is_complete, axis=1)

    size = len(actual.levels)
    scores_by_code = {1: block[-1]} if size == 2 else dict(enumerate(block))
    sides = []
    squared_errors = 0.0
    for code, scores in scores_by_code.items():
        in_class = scores.compress(codes == code)
        others = scores.compress(codes != code)
        sides += [in_class, others]
        squared_errors += np.square(in_class - 1).sum() + np.square(others).sum()

    with np.errstate(divide="ignore"):
        if size == 2:
            predicted = block[-1] >= threshold
            log_likelihoods = np.append(np.log(sides[0]), np.log1p(-sides[1]))
        else:
            predicted = block.argmax(axis=0)
            log_likelihoods = np.log(np.concatenate(sides[::2]))
    log_loss = 0 - log_likelihoods.sum()  # Negating would turn a loss of 0 into −0.
    impossible = np.count_nonzero(np.isinf(log_likelihoods))

    confusion = Total(confusion_matrix(codes, predicted, size))
    losses = Total(np.array([log_loss, squared_errors, impossible]))
    return SummaryTuple((confusion, losses, *(collect(side, in_memory) for side in sides)))


def _check_probabilities(block: Matrix, columns: Columns, batch: Batch) -> None:
    for column, values in zip(columns, block, strict=True):
        is_outside = (values < 0) | (values > 1)
        if is_outside.any():
            row = int(is_outside.argmax())
            raise CovaryError(
                "{column!r} holds {value}{row_hint}, and a probability lies from 0 to 1. "
                "Pass probabilities, or predicted classes of the same type as the actual ones.",
                code="not_a_probability",
                column=column.name,
                value=Cell(whole_if_possible(float(values[row]))),
                row_hint=batch.row_hint(row),
            )
    if len(block) == 1:
        return

    totals = block.sum(axis=0)
    is_off = np.abs(totals - 1) > _SUM_TOLERANCE
    if is_off.any():
        row = int(is_off.argmax())
        raise CovaryError(
            "A row's probabilities add up to {total:g}{row_hint}. They must make 1.",
            code="probabilities_do_not_sum",
            total=float(totals[row]),
            row_hint=batch.row_hint(row),
        )
