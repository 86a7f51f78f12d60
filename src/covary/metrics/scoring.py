"""score: how near predictions came to what happened."""

from __future__ import annotations

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np

from covary._data.column import Column, Level
from covary._engine.choosing import number_named
from covary._engine.opening import Data, open_source
from covary._engine.source import Source
from covary.errors import CovaryError, check_between, check_choice, public
from covary.messages import counted, listed
from covary.metrics.classes import label_measures, probability_measures
from covary.metrics.numbers import number_measures
from covary.metrics.result import Measures, Scores

TASKS = ("auto", "numbers", "classes", "probabilities")
_FOR_FLAGS = ("mse", "rmse", "mae", "bias", "r2")


@public
def score(
    actual: Any,
    predicted: Any,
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

    Example:
        >>> import covary as cv
        >>> cv.score([3.0, 5.5, 2.5, 7.0], [2.5, 5.5, 4.0, 8.0]).mae
        0.75
        >>> cv.score(["no", "no", "yes", "yes"], [0.1, 0.4, 0.35, 0.8]).auc
        0.75
    """
    check_choice("task", task, TASKS)
    check_between("threshold", threshold, 0, 1)
    source, name, guesses = (
        _of_values(actual, predicted) if data is None else _of_table(data, actual, predicted)
    )
    if isinstance(guesses, str):
        found = _of_one_column(source, name, guesses, task, positive, float(threshold))
    elif task in ("auto", "probabilities"):
        found = _of_each_class(source, name, guesses, positive, float(threshold))
    else:
        raise CovaryError(f"task={task!r} needs one column of predictions. Pass one, or leave out task=.")
    return Scores.of(found, source.rows, source.library)


def _of_values(actual: Any, predicted: Any) -> tuple[Source, str, Any]:
    if isinstance(actual, str) or isinstance(predicted, str):
        raise CovaryError("A column's name needs its table, as in score('y', 'guess', data=table).")
    (truth, *extra), parts = _columns(actual, "actual"), _columns(predicted, "predicted")
    if extra:
        raise CovaryError("actual must be one column. Score each target by itself.")
    names = ["predicted"] if len(parts) == 1 else [f"predicted[{place}]" for place in range(len(parts))]
    own = [str(label) for label in _labels(predicted)] if _is_frame(predicted) else []
    if len(own) > 1 and "actual" not in own:
        names = own
    source = open_source({"actual": truth, **dict(zip(names, parts, strict=True))})
    if isinstance(predicted, Mapping):
        return source, "actual", dict(zip(predicted, names, strict=True))
    return source, "actual", names if len(parts) > 1 else names[0]


def _columns(values: Any, role: str) -> list[Any]:
    """One column or several, as a list."""
    if isinstance(values, Mapping):
        columns = list(values.values())
    elif isinstance(values, list | tuple) and values and isinstance(values[0], list | tuple | np.ndarray):
        if len({np.shape(row) for row in values}) > 1:
            raise CovaryError(f"The rows of {role} differ in length. Give each a value for every class.")
        columns = list(np.array(values).T)
    elif isinstance(values, np.ndarray) and values.ndim == 2:
        columns = list(np.asarray(values).T)
    elif _is_frame(values):
        columns = [values[name] for name in _labels(values)]
    else:
        columns = [values]
    if not columns:
        raise CovaryError(f"{role} is empty. Pass a value for each row.")
    return columns


def _is_frame(values: Any) -> bool:
    return len(getattr(values, "shape", ())) == 2 and hasattr(values, "columns")


def _labels(frame: Any) -> Any:
    return getattr(frame, "column_names", frame.columns)


def _of_table(data: Data, actual: Any, predicted: Any) -> tuple[Source, str, Any]:
    source = open_source(data)

    def named(name: Any) -> str:
        if not isinstance(name, str | Integral):
            raise CovaryError("With data=, actual and predicted are names of columns. Or leave out data=.")
        return source.name(name)

    if isinstance(predicted, Mapping) and predicted:
        return source, named(actual), {level: named(name) for level, name in predicted.items()}
    is_several = isinstance(predicted, list | tuple) and predicted
    names = [named(name) for name in (predicted if is_several else [predicted])]
    return source, named(actual), names if len(names) > 1 else names[0]


def _of_one_column(
    source: Source, name: str, guess: str, task: str, positive: Level, threshold: float
) -> Measures:
    source.anticipate([name, guess])
    source.describe([name, guess])
    truth, guessed = source.named(name), source.named(guess)
    if task == "classes" or (task == "auto" and guessed.storage == "text"):
        return label_measures(source, source.category(name), source.category(guess), positive)
    if task == "probabilities" or (task == "auto" and truth.storage == "text"):
        return _of_probabilities(source, name, guess, positive, threshold)
    found = number_measures(source, _numbers(source, name), _numbers(source, guess))
    if task == "numbers":
        return found
    is_flag = truth.kind in ("binary", "constant") and set(truth.levels) <= {0, 1}
    are_shares = found.values.pop("within_unit") and (is_flag or truth.kind == "binary")
    are_labels = found.values.pop("whole") and _is_few(truth) and _is_few(guessed)
    prefers_labels = are_labels and (positive is not None or not is_flag)
    if are_shares and guessed.storage == "float" and not prefers_labels:
        return found.only(_FOR_FLAGS).with_more(_of_probabilities(source, name, guess, positive, threshold))
    if are_labels:
        found = found.only(_FOR_FLAGS) if is_flag else found
        return found.with_more(
            label_measures(source, source.category(name), source.category(guess), positive)
        )
    if positive is not None:
        raise CovaryError(f"positive= needs classes, and {name!r} with {guess!r} are numbers. Set task=.")
    if is_flag:
        found.notes.append(
            f"{guess!r} goes beyond 0 to 1, so it is scored as numbers and not as probabilities."
        )
    return found


def _is_few(column: Column) -> bool:
    return column.kind != "continuous" and column.storage != "datetime"


def _numbers(source: Source, name: str) -> Column:
    if source.storage(name) == "text":
        raise CovaryError(
            f"Column {name!r} holds text, and this needs numbers. Convert it, or use task='classes'."
        )
    column = number_named(source, name)
    return Column(name, "continuous", column.storage, unit=column.unit) if column.labelled else column


def _of_probabilities(source: Source, name: str, guess: str, positive: Level, threshold: float) -> Measures:
    truth = source.category(name)
    if len(truth.levels) > 2:
        raise CovaryError(
            f"{name!r} has {len(truth.levels):,} classes, and one probability suits only two. "
            "Give a probability for each class, or predicted classes of the same type."
        )
    return probability_measures(source, truth, [_numbers(source, guess)], None, positive, threshold)


def _of_each_class(source: Source, name: str, guesses: Any, positive: Level, threshold: float) -> Measures:
    truth = source.category(name)
    if not isinstance(guesses, Mapping) and set(guesses) == set(map(str, truth.levels)):
        guesses = {level: str(level) for level in truth.levels}
    classes = list(guesses) if isinstance(guesses, Mapping) else sorted(truth.levels, key=_sort_key)
    if len(classes) != len(guesses) and set(classes) <= set(range(len(guesses))):
        classes = list(range(len(guesses)))
    if len(classes) != len(guesses) or len(classes) < 2:
        raise CovaryError(
            f"{name!r} has {counted(len(truth.levels), 'class', 'classes')}, and there are "
            f"{counted(len(guesses), 'column')} of probabilities. Pass a dict from each class to its column."
        )
    if lacking := [level for level in truth.levels if level not in classes]:
        raise CovaryError(
            f"There is no probability for the class {listed(lacking)}. Give one for each class."
        )
    names = guesses.values() if isinstance(guesses, Mapping) else guesses
    return probability_measures(
        source, truth, [_numbers(source, n) for n in names], classes, positive, threshold
    )


def _sort_key(level: Any) -> tuple[bool, Any]:
    return isinstance(level, str), level
