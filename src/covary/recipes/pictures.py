"""Charts of a recipe: how each scale maps its column, and how full each bin is."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from covary._data.column import Column
from covary._display.charts import BLUE
from covary._display.result import Spec
from covary._encode.scales import Linear, Log, Ranks, Scale
from covary._numeric.arrays import Vector
from covary.recipes.steps import Bins, Step

_MOST_PANELS = 24
_POINTS = 60


def curved(steps: Sequence[Step]) -> list[tuple[Step, Scale]]:
    return [(step, step.parameters) for step in steps if isinstance(step.parameters, Linear | Log | Ranks)]


def scale_curves(steps: Sequence[Step], examples: Mapping[str, Vector]) -> Spec:
    scales, values = curved(steps), []
    for step, scale in scales[:_MOST_PANELS]:
        before = _span(step, scale, examples.get(step.column, np.empty(0)))
        panel = f"{step.column} ({step.method})"
        values += [{"panel": panel, "x": x, "y": y} for x, y in zip(before, scale.apply(before), strict=True)]
    encoding = {
        "x": {"field": "x", "type": "quantitative", "title": "before", "scale": {"zero": False}},
        "y": {"field": "y", "type": "quantitative", "title": "after", "scale": {"zero": False}},
    }
    return _panels(values, len(scales), "line", encoding)


def _span(step: Step, scale: Scale, examples: Vector) -> Vector:
    """Values that cover the part of a scale where the column lies."""
    if isinstance(scale, Ranks):
        return scale.values[np.unique(np.linspace(0, len(scale.values) - 1, _POINTS).astype(np.intp))]
    if isinstance(scale, Linear):
        return scale.invert(np.array([-3.0, 3.0] if step.method in ("zscore", "robust") else [0.0, 1.0]))
    known = examples[examples > 0]
    ends = (known.min(), known.max()) if len(known) else (scale.shift or 1, 100 * (scale.shift or 1))
    return np.geomspace(*ends, _POINTS)


def bin_counts(steps: Sequence[Step], inputs: Mapping[str, Column]) -> Spec:
    binned = [(step.column, step.parameters) for step in steps if isinstance(step.parameters, Bins)]
    values = []
    for name, bins in binned[:_MOST_PANELS]:
        labels = bins.labels or bins.intervals(name in inputs and inputs[name].storage == "datetime")
        values += [{"panel": name, "bin": label, "rows": rows} for label, rows in zip(labels, bins.counts, strict=True)]
    encoding = {
        "x": {"field": "bin", "type": "ordinal", "sort": None, "title": None, "axis": {"labelOverlap": True}},
        "y": {"field": "rows", "type": "quantitative"},
    }
    return _panels(values, len(binned), "bar", encoding)


def _panels(values: list[dict[str, Any]], count: int, mark: str, encoding: Spec) -> Spec:
    return {
        "title": f"The first {_MOST_PANELS} of {count:,} columns" if count > _MOST_PANELS else "",
        "data": {"values": values},
        "facet": {"field": "panel", "type": "nominal", "sort": None, "title": None},
        "columns": 4,
        "spec": {"mark": {"type": mark, "color": BLUE, "tooltip": True}, "width": 160, "height": 110, "encoding": encoding},
        "resolve": {"scale": {"x": "independent", "y": "independent"}},
    }
