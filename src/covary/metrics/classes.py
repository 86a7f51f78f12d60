"""The measures of predicted classes and probabilities."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from covary._data.column import Column, Columns, Level
from covary._data.kinds import rules
from covary._data.table import Batch
from covary._display.result import EXACT, Exactness
from covary._engine.source import Source
from covary._numeric import threads
from covary._numeric.arrays import Integers, Matrix, Vector
from covary._numeric.jit import kernel
from covary._summaries.distribution import Distribution
from covary._summaries.sketch import Sketch
from covary._summaries.summary import SummaryTuple, Total
from covary.errors import CovaryError
from covary.messages import counted, listed
from covary.metrics.result import Measures, check_scored

MOST_CLASSES = 2000
_SUM_TOLERANCE = 0.02
"""Probabilities that were rounded for a file need not add up to 1 exactly."""
_CURVE_POINTS = 200


def label_measures(source: Source, actual: Column, predicted: Column, positive: Level) -> Measures:
    if actual.levels and predicted.levels and (actual.storage == "text") != (predicted.storage == "text"):
        raise CovaryError(
            f"{actual.name!r} holds {listed(actual.levels, 3)} but {predicted.name!r} holds "
            f"{listed(predicted.levels, 3)}. Write the classes in the same way in both."
        )
    classes = _classes(actual, dict.fromkeys([*actual.levels, *predicted.levels]), positive)
    columns = [replace(column, levels=classes) for column in (actual, predicted)]
    confusion = source.fold(partial(_label_counts, columns[0], columns[1]), columns, label="Scoring").value
    return _of_confusion(confusion, classes)


def probability_measures(
    source: Source,
    actual: Column,
    guesses: Columns,
    order: list[Level] | None,
    positive: Level,
    threshold: float,
) -> Measures:
    """`order` gives each column's class. Without it, there is one column, for the positive class."""
    classes = _classes(actual, order or actual.levels, positive)
    if len(classes) < 2:
        check_scored(len(classes))
        raise CovaryError(
            f"{actual.name!r} holds only {classes[0]!r}. Say which class is predicted, with positive=."
        )
    guesses = [guesses[order.index(level)] for level in classes] if order else guesses
    actual = replace(actual, levels=classes)
    summarise = partial(_probability_sums, actual, guesses, threshold, source.in_memory)
    confusion, sums, *sides = source.fold(summarise, [actual, *guesses], label="Scoring").parts
    found = _of_confusion(confusion.value, classes)
    loss, squares, impossible = sums.value.tolist()
    seen = threads.in_threads(_distribution, sides, work=found.n)
    rankings = [
        _ranking(*pair) for pair in zip(seen[::2], seen[1::2], strict=True) if pair[0].n and pair[1].n
    ]
    auc, precision = np.mean(rankings, axis=0).tolist() if rankings else (math.nan, math.nan)
    found.values.update(
        auc=auc, average_precision=precision, log_loss=loss / found.n, brier=squares / found.n
    )
    if not rankings:
        found.reasons.update(dict.fromkeys(["auc", "average_precision"], "only one class occurs"))
    if impossible:
        found.notes.append(
            f"log_loss is infinite: in {counted(impossible, 'row')}, what happened had probability 0."
        )
    if len(classes) == 2:
        found.notes.append(f"A probability of {threshold:g} or more predicts {classes[1]!r}.")
    curve = _curve(*seen) if len(classes) == 2 and rankings else None
    return replace(found, roc=curve, exactness=_exactness(seen))


def _classes(actual: Column, levels: Any, positive: Level) -> tuple[Level, ...]:
    """In order. Of two, the positive one is last."""
    levels = list(levels)
    if len(levels) > MOST_CLASSES:
        raise CovaryError(
            f"There are {len(levels):,} classes, and the limit is {MOST_CLASSES:,}. Pool the rare ones."
        )
    if len(levels) == 1 and levels[0] in (0, 1):
        levels = [False, True] if actual.storage == "boolean" else [0, 1]
    elif len(levels) == 1 and positive is not None:
        levels = [levels[0], positive] if levels[0] != positive else [f"not {positive}", positive]
    is_ordered = actual.kind in ("ordinal", "binary") and set(levels) == set(actual.levels)
    facts = rules.LabelFacts(len(levels), len(levels), [], lambda: levels)
    ordered = (
        actual if is_ordered else rules.label_column(actual.name, actual.storage, facts, "nominal", (), False)
    )
    return ordered.levels if positive is None else rules.with_positive(ordered, positive).levels


def _confusion(actual: Integers, predicted: Integers, size: int) -> Total:
    return Total(np.bincount(actual * size + predicted, minlength=size * size).reshape(size, size))


def _label_counts(actual: Column, predicted: Column, batch: Batch) -> Total:
    # Gaps are counted in a row and a column of their own, which is quicker than leaving them out.
    counts = _confusion(batch.codes(actual) + 1, batch.codes(predicted) + 1, len(actual.levels) + 1)
    return Total(counts.value[1:, 1:])


def _probability_sums(
    actual: Column, guesses: Columns, threshold: float, in_memory: bool, batch: Batch
) -> SummaryTuple:
    codes, block = batch.codes(actual), batch.block(guesses)
    _check_probabilities(block, guesses, batch)
    if not (kept := (codes >= 0) & ~np.isnan(block).any(axis=0)).all():
        codes, block = codes[kept], block.compress(kept, axis=1)
    size = len(actual.levels)
    ranked = [(1, block[-1])] if size == 2 else list(enumerate(block))
    sides = [values.compress(side) for code, values in ranked for side in (codes == code, codes != code)]
    with np.errstate(divide="ignore"):
        if size == 2:
            chosen, logs = block[-1] >= threshold, np.append(np.log(sides[0]), np.log1p(-sides[1]))
        else:
            chosen, logs = block.argmax(axis=0), np.log(np.concatenate(sides[::2]))
    squares = sum(np.square(values - (place % 2 == 0)).sum() for place, values in enumerate(sides))
    sums = Total(np.array([0 - logs.sum(), squares, np.count_nonzero(np.isinf(logs))]))
    parts = [Total([values]) if in_memory else Sketch.of(Distribution.of(values)) for values in sides]
    return SummaryTuple((_confusion(codes, chosen, size), sums, *parts))


def _check_probabilities(block: Matrix, guesses: Columns, batch: Batch) -> None:
    for column, values in zip(guesses, block, strict=True):
        if (outside := (values < 0) | (values > 1)).any():
            row = int(outside.argmax())
            raise CovaryError(
                f"{column.name!r} holds {values[row]:g}{batch.row_hint(row)}, and a probability lies "
                "from 0 to 1. Pass probabilities, or predicted classes of the same type as the actual ones."
            )
    if len(block) > 1 and (off := np.abs(block.sum(axis=0) - 1) > _SUM_TOLERANCE).any():
        row = int(off.argmax())
        raise CovaryError(
            f"A row's probabilities add up to {block[:, row].sum():g}{batch.row_hint(row)}. They must make 1."
        )


def _of_confusion(confusion: Integers, classes: tuple[Level, ...]) -> Measures:
    check_scored(n := int(confusion.sum()))
    right, actual, chosen = (
        a.astype(np.float64) for a in (confusion.diagonal(), confusion.sum(1), confusion.sum(0))
    )
    is_pair = len(classes) == 2
    counts = [1] if is_pair else np.flatnonzero(actual + chosen)

    def mean_share(top: Vector, bottom: Vector) -> float:
        """The positive class's own, or the mean over the classes, with 0 for any that is undefined."""
        top, bottom = top[counts], bottom[counts]
        return float(np.mean(top / np.maximum(bottom, 1))) if bottom.any() else math.nan

    excess = n * right.sum() - actual @ chosen
    values = {
        "accuracy": float(right.sum() / n),
        "balanced_accuracy": float(np.mean(right[actual > 0] / actual[actual > 0])),
        "precision": mean_share(right, chosen),
        "recall": mean_share(right, actual),
        "specificity": mean_share(n - actual - chosen + right, n - actual),
        "f1": mean_share(2 * right, actual + chosen),
        "mcc": float(excess / (math.sqrt((actual @ (n - actual)) * (chosen @ (n - chosen))) or math.nan)),
        "kappa": float(excess / (actual @ (n - chosen) or math.nan)),
    }
    causes = {
        "precision": "the positive class is never predicted",
        "recall": "the positive class never occurs",
        "specificity": "no other class occurs",
        "f1": "the positive class never occurs and is never predicted",
        "mcc": "only one class occurs, or only one is predicted",
        "kappa": "only one class occurs",
    }
    note = (
        f"The positive class is {classes[-1]!r}."
        if is_pair
        else "precision, recall, specificity and f1 are means over the classes."
    )
    reasons = {name: cause for name, cause in causes.items() if math.isnan(values[name])}
    return Measures(n, values, reasons, [note], classes=list(classes), confusion=confusion)


def _distribution(side: Total | Sketch) -> Distribution:
    return side.distribution() if isinstance(side, Sketch) else Distribution.of(np.concatenate(side.value))


def _ranking(positive: Distribution, negative: Distribution) -> tuple[float, float]:
    wins, precision = _walk(positive.values, positive.counts, negative.values, negative.counts)
    return wins / positive.n / negative.n, precision / positive.n


@kernel
def _walk(positive: Vector, counts: Vector, negative: Vector, negative_counts: Vector) -> tuple[float, float]:
    """From the highest score down: the pairs that positives win, and the sum of the precisions at them."""
    total = 0.0
    for count in negative_counts:
        total += count
    wins = precision = found = above = 0.0
    other = len(negative) - 1
    for place in range(len(positive) - 1, -1, -1):
        while other >= 0 and negative[other] > positive[place]:
            above += negative_counts[other]
            other -= 1
        tied = negative_counts[other] if other >= 0 and negative[other] == positive[place] else 0.0
        found += counts[place]
        wins += counts[place] * (total - above - tied / 2)
        precision += counts[place] * found / (found + above + tied)
    return wins, precision


def _curve(positive: Distribution, negative: Distribution) -> Matrix:
    """Points of the ROC curve: the rates of false and of true positives."""
    sides = (negative, positive)
    limits = np.unique(np.concatenate([s.values[:: 1 + len(s.values) // _CURVE_POINTS] for s in sides]))[::-1]
    return np.column_stack([np.append(0, 1 - side.below(limits) / side.n) for side in sides])


def _exactness(seen: list[Distribution]) -> Exactness:
    if not (bound := max(a.rank_error + b.rank_error for a, b in zip(seen[::2], seen[1::2], strict=True))):
        return EXACT
    detail = f"auc is from sketches and within {bound:.2g} of exact; average_precision is approximate."
    return Exactness("sketched", bound, detail)
