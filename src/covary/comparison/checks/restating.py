"""Columns that restate the target. Holding one fixed would explain the target by itself."""

import numpy as np

from covary._data.column import Column
from covary._numeric.arrays import Matrix
from covary._numeric.monotone import is_monotone_copy
from covary.comparison.fit.solution import LeastSquaresFit
from covary.comparison.question import Question
from covary.messages import Message

_MOST_LEFT = 1e-4
"""Of the target's variance. Rounding the parts of a total leaves less."""
_MOST_TRIED = 50
_ROWS_PER_COLUMN = 3
_LEAST_COVERAGE = 0.5


def restating_columns(question: Question, others: list[Column]) -> list[str]:
    """Copies of the target on another scale, and the columns of which it is a weighted sum."""
    measures = [column for column in others if column.is_measure]
    if not (measures and question.roles.target.is_measure):
        return []
    batch = question.sample.whole()
    target = batch.numbers(question.roles.target)
    values = {column.name: batch.numbers(column) for column in measures}

    copies = [name for name in values if is_monotone_copy(values[name], target)]
    rest = [
        name for name in values if name not in copies and np.isfinite(values[name]).mean() > _LEAST_COVERAGE
    ][:_MOST_TRIED]
    addends = _addends(np.array([*(values[name] for name in rest), target]))
    return [*copies, *(rest[index] for index in addends)]


def restating_notes(question: Question, names: list[str]) -> list[Message]:
    if not names:
        return []
    note = Message(
        "{target!r} can be worked out from {columns:listed}, so {subject} not offered to hold fixed.",
        code="restated_target",
        target=question.roles.target.name,
        columns=names,
        subject="that is" if len(names) == 1 else "those are",
    )
    return [note]


def _addends(values: Matrix) -> list[int]:
    """The fewest rows that give the last one by least squares, found by backward elimination. Or none."""
    values = values[:, np.isfinite(values).all(axis=0)]
    if values.shape[1] < _ROWS_PER_COLUMN * len(values):
        return []
    values /= np.abs(values).max(axis=1, keepdims=True, initial=np.finfo(float).tiny)
    values -= values.mean(axis=1, keepdims=True)
    scatter = values @ values.T

    def is_exact(indices: list[int]) -> bool:
        kept = [*indices, -1]
        return (
            bool(indices)
            and LeastSquaresFit.of(scatter[np.ix_(kept, kept)]).rss < _MOST_LEFT * scatter[-1, -1]
        )

    addends = list(range(len(values) - 1))
    if not is_exact(addends):
        return []
    for index in range(len(values) - 1):
        fewer = [each for each in addends if each != index]
        if is_exact(fewer):
            addends = fewer
    return addends
