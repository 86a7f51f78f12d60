"""score: how near predictions came to what happened."""

from __future__ import annotations

from dataclasses import dataclass, replace

from covary._data.column import Column, Level
from covary._engine.choosing import number_named
from covary._engine.opening import Data
from covary._engine.source import Source
from covary.errors import CovaryError, check_between, check_choice, public
from covary.messages import Cell, Message, Option
from covary.metrics.classes import score_classes
from covary.metrics.inputs import Values, inputs_from_table, inputs_from_values
from covary.metrics.measures import Measures
from covary.metrics.numbers import NumberScores, score_numbers
from covary.metrics.probabilities import score_probabilities
from covary.metrics.result import Scores, as_scores

TASKS = ("auto", "numbers", "classes", "probabilities")
_FOR_FLAGS = ("mse", "rmse", "mae", "bias", "r2")
"""The measures of numbers that still mean something when the actual values are two classes."""


@public
def score(
    actual: Values,
    predicted: Values,
    *,
    data: Data = None,
    task: str = "auto",
    positive: Level = None,
    threshold: float = 0.5,
) -> Scores:
    """Measure how near predictions came to the actual values. Rows are matched by position.

    Args:
        actual: numbers or classes, as a list, an array or a Series; with `data`, a column's name.
        predicted: numbers, classes, or probabilities of the positive class. For a probability of each
            class, give a rows × classes array in the classes' sorted order, or a dict from class to column.
        data: a table of any size that holds the named columns.
        task: "numbers", "classes" or "probabilities". By default every measure that suits is given.
        positive: which of two classes counts as positive.
        threshold: a probability of this or more predicts the positive class.

    Returns:
        Scores, whose `measures` names those that suit the input.

    Example:
        >>> import covary as cv
        >>> cv.score([3.0, 5.5, 2.5, 7.0], [2.5, 5.5, 4.0, 8.0]).mae
        0.75
        >>> cv.score(["no", "no", "yes", "yes"], [0.1, 0.4, 0.35, 0.8]).auc
        0.75
    """
    check_choice("task", task, TASKS)
    check_between("threshold", threshold, 0, 1)
    if data is None:
        inputs = inputs_from_values(actual, predicted)
    else:
        inputs = inputs_from_table(data, actual, predicted)

    scorer = _Scorer(inputs.source, inputs.actual, positive, float(threshold))
    if isinstance(inputs.predicted, str):
        measures = scorer.one_column(inputs.predicted, task)
    elif task in ("auto", "probabilities"):
        measures = scorer.column_for_each_class(inputs.predicted)
    else:
        raise CovaryError(
            "{task} needs one column of predictions. Pass one, or leave out {option}.",
            code="not_one_column",
            task=Option("task", str(task)),
            option=Option("task"),
        )
    return as_scores(measures, inputs.source.rows, inputs.source.library)


@dataclass(frozen=True)
class _Scorer:
    """Decides how to read predictions of the column `actual`, and measures them."""

    source: Source
    actual: str
    positive: Level
    threshold: float

    def one_column(self, predicted: str, task: str) -> Measures:
        self.source.anticipate([self.actual, predicted])
        self.source.describe([self.actual, predicted])
        actual_column = self.source.named(self.actual)
        predicted_column = self.source.named(predicted)
        if task == "classes" or (task == "auto" and predicted_column.storage == "text"):
            return self._as_classes(predicted)
        if task == "probabilities" or (task == "auto" and actual_column.storage == "text"):
            return self._as_probabilities(predicted)

        scores = score_numbers(self.source, self._numbers(self.actual), self._numbers(predicted))
        if task == "numbers":
            return scores.measures
        return self._with_other_readings(scores, actual_column, predicted_column)

    def _with_other_readings(self, scores: NumberScores, actual: Column, predicted: Column) -> Measures:
        """Add the measures of probabilities or of classes, where the numbers could be those."""
        measures = scores.measures
        is_flag = actual.kind in ("binary", "constant") and set(actual.levels) <= {0, 1}
        has_two_classes = is_flag or actual.kind == "binary"
        are_probabilities = scores.could_be_probabilities and has_two_classes and predicted.storage == "float"
        are_classes = scores.could_be_classes and _has_few_values(actual) and _has_few_values(predicted)
        prefers_classes = are_classes and (self.positive is not None or not is_flag)

        if are_probabilities and not prefers_classes:
            return measures.only(_FOR_FLAGS).joined(self._as_probabilities(predicted.name))
        if are_classes:
            if is_flag:
                measures = measures.only(_FOR_FLAGS)
            return measures.joined(self._as_classes(predicted.name))
        if self.positive is not None:
            raise CovaryError(
                "{option} needs classes, and {actual!r} with {predicted!r} are numbers. Set {remedy}.",
                code="option_does_not_apply",
                option=Option("positive"),
                actual=actual.name,
                predicted=predicted.name,
                remedy=Option("task"),
            )
        if is_flag:
            note = Message(
                "{column!r} goes beyond 0 to 1, so it is scored as numbers and not as probabilities.",
                code="scored_as_numbers",
                column=predicted.name,
            )
            return replace(measures, notes=[*measures.notes, note])
        return measures

    def _as_classes(self, predicted: str) -> Measures:
        actual = self.source.category(self.actual)
        return score_classes(self.source, actual, self.source.category(predicted), self.positive)

    def _as_probabilities(self, predicted: str) -> Measures:
        actual = self.source.category(self.actual)
        if len(actual.levels) > 2:
            raise CovaryError(
                "{column!r} has {count:,} classes, and one probability suits only two. "
                "Give a probability for each class, or predicted classes of the same type.",
                code="mismatched_classes",
                column=actual.name,
                count=len(actual.levels),
            )
        column = self._numbers(predicted)
        return score_probabilities(
            self.source, actual, column, positive=self.positive, threshold=self.threshold
        )

    def column_for_each_class(self, predicted: list[str] | dict[Level, str]) -> Measures:
        actual = self.source.category(self.actual)
        columns = {level: self._numbers(name) for level, name in _match_classes(actual, predicted).items()}
        return score_probabilities(
            self.source, actual, columns, positive=self.positive, threshold=self.threshold
        )

    def _numbers(self, name: str) -> Column:
        """The column as the numbers that it holds, even if they are declared to be labels."""
        if self.source.named(name).storage == "text":
            raise CovaryError(
                "Column {column!r} holds text, and this needs numbers. Convert it, or use {remedy}.",
                code="not_numeric",
                column=name,
                remedy=Option("task", "classes"),
            )
        column = number_named(self.source, name)
        if column.labelled:
            return Column(name, "continuous", column.storage, unit=column.unit)
        return column


def _has_few_values(column: Column) -> bool:
    return column.kind != "continuous" and column.storage != "datetime"


def _match_classes(actual: Column, predicted: list[str] | dict[Level, str]) -> dict[Level, str]:
    """From each class to its column of probabilities: as given, by the columns' names, or by their order."""
    if isinstance(predicted, list) and set(predicted) == set(map(str, actual.levels)):
        predicted = {level: str(level) for level in actual.levels}
    if isinstance(predicted, dict):
        classes = list(predicted)
        names = list(predicted.values())
    else:
        classes = _classes_in_order(actual, len(predicted))
        names = predicted

    if len(classes) != len(names) or len(classes) < 2:
        raise CovaryError(
            "{column!r} has {classes:counted class/classes}, and there are {columns:counted column} of "
            "probabilities. Pass a dict from each class to its column.",
            code="mismatched_classes",
            column=actual.name,
            classes=len(actual.levels),
            columns=len(names),
        )
    if unpredicted := [Cell(level) for level in actual.levels if level not in classes]:
        raise CovaryError(
            "There is no probability for the class {levels:listed}. Give one for each class.",
            code="mismatched_classes",
            levels=unpredicted,
        )
    return dict(zip(classes, names, strict=True))


def _classes_in_order(actual: Column, count: int) -> list[Level]:
    """The sorted classes. If they are only some of 0 to count − 1, the rest are taken to be absent."""
    if len(actual.levels) != count and set(actual.levels) <= set(range(count)):
        return list(range(count))
    return sorted(actual.levels, key=lambda level: (isinstance(level, str), level))
