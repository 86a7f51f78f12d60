"""The ROC curve and the confusion matrix."""

from collections.abc import Iterable, Sequence

from covary._display.charts import BLUE
from covary._display.result import Spec
from covary._numeric.arrays import Integers, Matrix

# In pixels.
_ROC_SIDE = 300
_MATRIX_SIDE = 480
_SMALLEST_CELL = 12
_LARGEST_CELL = 70


def roc_chart(points: Matrix, auc: float) -> Spec:
    """The curve through rows of (false, true) positive rates, over the diagonal of chance."""
    chance = _line([(0, 0), (1, 1)], color="gray", strokeDash=[4, 4])
    return {
        "title": f"ROC curve: the area under it is {auc:.3f}",
        "width": _ROC_SIDE,
        "height": _ROC_SIDE,
        "layer": [chance, _line(points.tolist(), color=BLUE)],
        "encoding": {
            "x": {"field": "false", "type": "quantitative", "title": "share of negatives called positive"},
            "y": {"field": "true", "type": "quantitative", "title": "share of positives found"},
        },
    }


def _line(points: Iterable[Sequence[float]], **style: object) -> Spec:
    return {
        "data": {"values": [{"false": x, "true": y} for x, y in points]},
        "mark": {"type": "line", **style},
    }


def confusion_chart(labels: list[str], confusion: Integers) -> Spec:
    """A heat map of the counts, with the actual classes down its side."""
    rows = [
        {"actual": label, "predicted": labels, "rows": counts}
        for label, counts in zip(labels, confusion, strict=True)
    ]
    axis = {"type": "nominal", "scale": {"domain": labels}}
    cell = max(_SMALLEST_CELL, min(_LARGEST_CELL, _MATRIX_SIDE // len(labels)))
    return {
        "data": {"values": rows},
        "transform": [{"flatten": ["predicted", "rows"]}],
        "mark": {"type": "rect", "tooltip": True},
        "width": {"step": cell},
        "height": {"step": cell},
        "encoding": {
            "x": {"field": "predicted", **axis},
            "y": {"field": "actual", **axis},
            "color": {"field": "rows", "type": "quantitative", "scale": {"scheme": "blues"}},
        },
    }
