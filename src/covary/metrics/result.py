"""What `score` returns."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from covary._data.column import Level
from covary._display.blocks import Block, Grid, Heading, cell_text
from covary._display.result import Result, Spec, Working
from covary._numeric.arrays import Integers, Matrix
from covary.messages import Message, counted
from covary.metrics.charts import confusion_chart, roc_chart
from covary.metrics.definitions import DEFINITIONS
from covary.metrics.measures import Measures

_MOST_CLASSES_PRINTED = 12
_MOST_CLASSES_DRAWN = 60
_LEVEL_DIGITS = 15


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Scores(Result):
    """How near the predictions came. A measure that does not suit the input is NaN.

    With more than two classes, precision, recall, specificity, f1, auc and average_precision are unweighted
    means over the classes, each taken against the rest.

    Attributes:
        n: the rows with both an actual and a predicted value.
        measures: the names of the measures that suit the input.
        mse: the mean squared error.
        rmse: the root of `mse`.
        mae: the mean absolute error.
        median_ae: the median absolute error.
        max_error: the largest absolute error.
        bias: the mean of predicted less actual.
        mape: the mean absolute error as a share of each actual value.
        smape: the same, as a share of the mean size of the actual and the predicted value.
        wape: the total absolute error as a share of the total absolute actual value.
        rmsle: the root mean squared error of ln(1 + value).
        r2: the share of the variance that is predicted.
        explained_variance: the same, forgiving a constant bias.
        accuracy: the share of rows whose class is right.
        balanced_accuracy: the mean of each class's recall.
        precision: the share of predicted positives that are right.
        recall: the share of positives that are found.
        specificity: the share of negatives that are found.
        f1: the harmonic mean of precision and recall.
        mcc: Matthews' correlation coefficient.
        kappa: Cohen's agreement beyond chance.
        auc: the area under the ROC curve, which is the chance that a positive outscores a negative.
        average_precision: the area under precision against recall.
        log_loss: the mean of −ln p of the actual class.
        brier: the mean squared error of the probabilities.
        classes: the classes, in the order of `confusion`. Empty for numbers.
        positive: of two classes, the positive one; otherwise None.
        confusion: the counts of rows, actual × predicted. None for numbers.
    """

    n: int
    measures: list[str]
    mse: float
    rmse: float
    mae: float
    median_ae: float
    max_error: float
    bias: float
    mape: float
    smape: float
    wape: float
    rmsle: float
    r2: float
    explained_variance: float
    accuracy: float
    balanced_accuracy: float
    precision: float
    recall: float
    specificity: float
    f1: float
    mcc: float
    kappa: float
    auc: float
    average_precision: float
    log_loss: float
    brier: float
    classes: list[Level]
    positive: Level
    confusion: Integers | None
    _roc: Matrix | None

    def explain(self) -> Working:
        """Each measure's formula beside its value."""
        steps: list[Block] = [
            self._heading(),
            "y is an actual value, ŷ its prediction, e = ŷ − y the error, and p a probability.",
        ]
        if self.confusion is not None and len(self.classes) == 2:
            tn, fp, fn, tp = self.confusion.ravel().tolist()
            steps.append(
                f"True and false positives and negatives: TP = {tp:,}, FP = {fp:,}, TN = {tn:,}, FN = {fn:,}."
            )
        rows = [[name, DEFINITIONS[name].formula, getattr(self, name)] for name in self.measures]
        caution = "Scores on the rows that a model was fitted to flatter it. Use rows that it has not seen."
        return Working([*steps, Grid(["measure", "formula", "value"], rows, digits=7), *self.notes, caution])

    def _heading(self) -> Heading:
        return Heading(f"Scores on {counted(self.n, 'row')}")

    def _labels(self) -> list[str]:
        return [cell_text(level, _LEVEL_DIGITS) for level in self.classes]

    def _blocks(self) -> Sequence[Block]:
        rows = [[name, getattr(self, name), DEFINITIONS[name].meaning] for name in self.measures]
        blocks: list[Block] = [self._heading(), Grid(["measure", "value", ""], rows)]
        if self.confusion is not None and len(self.classes) <= _MOST_CLASSES_PRINTED:
            labels = self._labels()
            counts = [[label, *row] for label, row in zip(labels, self.confusion.tolist(), strict=True)]
            blocks.append(Grid(["actual \\ predicted", *labels], counts))
        return blocks

    def _tidy(self) -> Mapping[str, Any]:
        return {"measure": self.measures, "value": [getattr(self, name) for name in self.measures]}

    def _charts(self) -> Mapping[str, Callable[[], Spec]]:
        charts: dict[str, Callable[[], Spec]] = {}
        if self._roc is not None:
            charts["roc"] = partial(roc_chart, self._roc, self.auc)
        if self.confusion is not None and len(self.classes) <= _MOST_CLASSES_DRAWN:
            charts["confusion"] = partial(confusion_chart, self._labels(), self.confusion)
        return charts


def as_scores(measures: Measures, rows: int, library: str) -> Scores:
    """The result, with notes on the rows of the table that were left out and on the measures that are NaN."""
    values: dict[str, Any] = {name: measures.values.get(name, math.nan) for name in DEFINITIONS}
    return Scores(
        n=measures.n,
        measures=[name for name in DEFINITIONS if name in measures.values],
        classes=measures.classes,
        positive=measures.classes[1] if len(measures.classes) == 2 else None,
        confusion=measures.confusion,
        notes=[*_dropped_notes(rows - measures.n), *measures.notes, *_undefined_notes(measures.reasons)],
        exactness=measures.exactness,
        _roc=measures.roc,
        _library=library,
        **values,
    )


def _dropped_notes(dropped: int) -> list[Message]:
    if dropped <= 0:
        return []
    return [Message("Left out {count:counted row} with a missing value.", code="dropped_rows", count=dropped)]


def _undefined_notes(reasons: Mapping[str, str]) -> list[Message]:
    names_by_reason: dict[str, list[str]] = {}
    for name, reason in reasons.items():
        names_by_reason.setdefault(reason, []).append(name)
    return [
        Message(
            "NaN for {measures}: {reason}.",
            code="undefined_measures",
            measures=" and ".join(names),
            reason=reason,
        )
        for reason, names in names_by_reason.items()
    ]
