"""What `score` returns."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from covary._data.column import Level
from covary._display.blocks import Block, Grid, Heading, cell_text
from covary._display.charts import BLUE
from covary._display.result import EXACT, Exactness, Result, Spec, Working, least_exact
from covary._numeric.arrays import Integers, Matrix
from covary.errors import CovaryError
from covary.messages import counted

_WIDEST_CONFUSION = 12
_MOST_DRAWN = 60

# Each measure's meaning and its formula, where y is actual, ŷ is predicted and e = ŷ − y.
_OF_CLASSES = {
    "auc": (
        "chance that a positive outscores a negative",
        "pairs won, with ties as half ÷ (positives × negatives)",
    ),
    "average_precision": (
        "area under precision against recall",
        "mean of the precision at each positive's score",
    ),
    "log_loss": ("mean surprise, in nats", "−mean(ln p of the actual class)"),
    "brier": ("mean squared error of the probabilities", "mean((p − outcome)²)"),
    "accuracy": ("share of rows that are right", "right ÷ n"),
    "balanced_accuracy": ("accuracy if classes were equally common", "mean of each class's recall"),
    "precision": ("share of predicted positives that are right", "TP ÷ (TP + FP)"),
    "recall": ("share of positives that are found", "TP ÷ (TP + FN)"),
    "specificity": ("share of negatives that are found", "TN ÷ (TN + FP)"),
    "f1": ("harmonic mean of precision and recall", "2TP ÷ (2TP + FP + FN)"),
    "mcc": (
        "Matthews' correlation of actual and predicted",
        "cov(y, ŷ) ÷ √(var(y) · var(ŷ)), on class flags",
    ),
    "kappa": ("Cohen's agreement beyond chance", "(accuracy − chance) ÷ (1 − chance)"),
}
_OF_NUMBERS = {
    "mse": ("mean squared error", "mean(e²)"),
    "rmse": ("root mean squared error", "√mse"),
    "mae": ("mean absolute error", "mean(|e|)"),
    "median_ae": ("median absolute error", "median(|e|)"),
    "max_error": ("largest absolute error", "max(|e|)"),
    "bias": ("mean of predicted less actual", "mean(e)"),
    "mape": ("mean error as a share of each value", "mean(|e| ÷ |y|)"),
    "smape": ("the same, of the mean of both values", "mean(2|e| ÷ (|y| + |ŷ|))"),
    "wape": ("total error as a share of the total", "Σ|e| ÷ Σ|y|"),
    "rmsle": ("root mean squared error of the logs", "√mean((ln(1 + ŷ) − ln(1 + y))²)"),
    "r2": ("share of the variance that is predicted", "1 − Σe² ÷ Σ(y − ȳ)²"),
    "explained_variance": ("the same, forgiving a constant bias", "1 − var(e) ÷ var(y)"),
}
_MEASURES = _OF_CLASSES | _OF_NUMBERS


def check_scored(rows: int) -> None:
    if not rows:
        raise CovaryError("No row has both an actual and a predicted value. Check that the two line up.")


@dataclass(frozen=True, eq=False)
class Measures:
    """What one way of reading the predictions found."""

    n: int
    values: dict[str, float]
    reasons: dict[str, str]
    """Why each NaN is one."""
    notes: list[str] = field(default_factory=list)
    classes: list[Level] = field(default_factory=list)
    confusion: Integers | None = None
    roc: Matrix | None = None
    exactness: Exactness = EXACT

    def only(self, names: Sequence[str]) -> Measures:
        """A few measures, none of which is sketched."""
        reasons = {name: reason for name, reason in self.reasons.items() if name in names}
        return Measures(self.n, {name: self.values[name] for name in names}, reasons)

    def with_more(self, other: Measures) -> Measures:
        values, reasons = self.values | other.values, self.reasons | other.reasons
        exactness = least_exact([self.exactness, other.exactness])
        return replace(other, values=values, reasons=reasons, exactness=exactness)


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Scores(Result):
    """`.measures` names those that suit the input; the rest are NaN. `.confusion` is actual × predicted."""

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

    @classmethod
    def of(cls, found: Measures, rows: int, library: str) -> Scores:
        by_reason: dict[str, list[str]] = {}
        for name, reason in found.reasons.items():
            by_reason.setdefault(reason, []).append(name)
        gaps = [f"Left out {counted(rows - found.n, 'row')} with a gap."] if rows > found.n else []
        values: dict[str, Any] = {name: found.values.get(name, math.nan) for name in _MEASURES}
        return cls(
            n=found.n,
            measures=[name for name in _MEASURES if name in found.values],
            classes=found.classes,
            positive=found.classes[1] if len(found.classes) == 2 else None,
            confusion=found.confusion,
            notes=[
                *gaps,
                *found.notes,
                *(f"NaN for {' and '.join(names)}: {why}." for why, names in by_reason.items()),
            ],
            exactness=found.exactness,
            _roc=found.roc,
            _library=library,
            **values,
        )

    def explain(self) -> Working:
        """Each measure's formula beside its value."""
        steps: list[Block] = [Heading(f"Scores on {counted(self.n, 'row')}")]
        steps.append("y is an actual value, ŷ its prediction, e = ŷ − y the error, and p a probability.")
        if self.confusion is not None and len(self.classes) == 2:
            tn, fp, fn, tp = self.confusion.ravel().tolist()
            steps.append(
                f"True and false positives and negatives: TP = {tp:,}, FP = {fp:,}, TN = {tn:,}, FN = {fn:,}."
            )
        rows = [[name, _MEASURES[name][1], getattr(self, name)] for name in self.measures]
        caution = "Scores on the rows that a model was fitted to flatter it. Use rows that it has not seen."
        return Working([*steps, Grid(["measure", "formula", "value"], rows, digits=7), *self.notes, caution])

    def _labels(self) -> list[str]:
        return [cell_text(level, 15) for level in self.classes]

    def _blocks(self) -> Sequence[Block]:
        rows = [[name, getattr(self, name), _MEASURES[name][0]] for name in self.measures]
        blocks: list[Block] = [
            Heading(f"Scores on {counted(self.n, 'row')}"),
            Grid(["measure", "value", ""], rows),
        ]
        if self.confusion is not None and len(self.classes) <= _WIDEST_CONFUSION:
            counts = [
                [label, *row] for label, row in zip(self._labels(), self.confusion.tolist(), strict=True)
            ]
            blocks.append(Grid(["actual \\ predicted", *self._labels()], counts))
        return blocks

    def _tidy(self) -> Mapping[str, Any]:
        return {"measure": self.measures, "value": [getattr(self, name) for name in self.measures]}

    def _charts(self) -> Mapping[str, Callable[[], Spec]]:
        charts: dict[str, Callable[[], Spec]] = {}
        if (roc := self._roc) is not None:
            charts["roc"] = lambda: _roc_chart(roc, self.auc)
        if (confusion := self.confusion) is not None and len(confusion) <= _MOST_DRAWN:
            charts["confusion"] = lambda: _confusion_chart(self._labels(), confusion)
        return charts


def _roc_chart(points: Matrix, auc: float) -> Spec:
    def line(pairs: Any, **style: Any) -> Spec:
        return {
            "data": {"values": [{"false": x, "true": y} for x, y in pairs]},
            "mark": {"type": "line", **style},
        }

    return {
        "title": f"ROC curve: the area under it is {auc:.3f}",
        "width": 300,
        "height": 300,
        "layer": [line([(0, 0), (1, 1)], color="gray", strokeDash=[4, 4]), line(points.tolist(), color=BLUE)],
        "encoding": {
            "x": {"field": "false", "type": "quantitative", "title": "share of negatives called positive"},
            "y": {"field": "true", "type": "quantitative", "title": "share of positives found"},
        },
    }


def _confusion_chart(labels: list[str], confusion: Integers) -> Spec:
    axis = {"type": "nominal", "scale": {"domain": labels}}
    step = max(12, min(70, 480 // len(labels)))
    return {
        "data": {
            "values": [
                {"actual": a, "predicted": labels, "rows": row}
                for a, row in zip(labels, confusion, strict=True)
            ]
        },
        "transform": [{"flatten": ["predicted", "rows"]}],
        "mark": {"type": "rect", "tooltip": True},
        "width": {"step": step},
        "height": {"step": step},
        "encoding": {
            "x": {"field": "predicted", **axis},
            "y": {"field": "actual", **axis},
            "color": {"field": "rows", "type": "quantitative", "scale": {"scheme": "blues"}},
        },
    }
