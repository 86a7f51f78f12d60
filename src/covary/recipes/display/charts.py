"""Charts of a recipe: the columns before and after their scales, and how full each bin is."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from covary._data.column import Column, Columns
from covary._display.charts import BLUE, ORANGE
from covary._display.result import Spec
from covary._encode.scales.transforms import Affine, Ranks, ShiftedLog
from covary._engine.memory import sample_of
from covary._engine.source import Source
from covary._numeric.arrays import Matrix, Vector
from covary.recipes.steps import Bins, Step

_MOST_OUTLINE_ROWS = 2000
_FEWEST_OUTLINE_ROWS = 100
_OUTLINE_CELLS = 1 << 16
_MOST_PANELS = 24
_MOST_BOXES = 60
_FIVE_NUMBERS = ("min", "q1", "median", "q3", "max")
_FIVE_SHARES = np.linspace(0, 1, 5)


def five_number_summaries(source: Source, columns: Columns) -> Matrix:
    """Each column's minimum, quartiles and maximum, from a few rows that cost no pass."""
    affordable_rows = _OUTLINE_CELLS // max(len(columns), 1)
    count = min(max(affordable_rows, _FEWEST_OUTLINE_ROWS), _MOST_OUTLINE_ROWS)
    rows = sample_of(source, count).whole() if source.in_memory else source.head()

    block = rows.block(columns)
    block.sort(axis=1)  # NaN goes last.
    present = (block == block).sum(axis=1, keepdims=True)
    indices = np.rint(np.maximum(present - 1, 0) * _FIVE_SHARES).astype(np.intp)
    return block[np.arange(len(block))[:, None], indices]


@np.errstate(all="ignore")
def before_and_after(steps: Sequence[Step], before: Mapping[str, Vector]) -> dict[str, tuple[Vector, Vector]]:
    """The outlines of the columns that are only rescaled. A scale keeps the order, so it maps quartiles."""
    after = {name: values for name, values in before.items() if not np.isnan(values).any()}
    for step in steps:
        if isinstance(step.parameters, Affine | ShiftedLog | Ranks) and step.column in after:
            after[step.column] = step.parameters.apply(after[step.column])
        elif step.method != "keep":
            for name in step.columns:
                after.pop(name, None)
    return {name: (before[name], values) for name, values in after.items()}


def box_plots(outlines: Mapping[str, tuple[Vector, Vector]]) -> Spec:
    names = list(outlines)[:_MOST_BOXES]
    values = [
        {"column": name, "when": when, **dict(zip(_FIVE_NUMBERS, outline, strict=True))}
        for name in names
        for when, outline in zip(("before", "after"), outlines[name], strict=True)
    ]

    def span(start: str, stop: str) -> Spec:
        return {"x": {"field": start, "type": "quantitative", "title": None}, "x2": {"field": stop}}

    layers = [
        {"mark": "rule", "encoding": span("min", "max")},
        {
            "mark": {"type": "bar", "color": BLUE, "size": 12, "tooltip": {"content": "data"}},
            "encoding": span("q1", "q3"),
        },
        {
            "mark": {"type": "tick", "color": ORANGE, "size": 14, "thickness": 2},
            "encoding": {"x": {"field": "median", "type": "quantitative"}},
        },
    ]
    shown = f" of the first {_MOST_BOXES} columns" if len(outlines) > _MOST_BOXES else ""
    rows = {"y": {"field": "column", "type": "nominal", "sort": names, "title": None}}
    return {
        "title": f"Range, quartiles and median{shown}, in up to {_MOST_OUTLINE_ROWS:,} of the rows",
        "data": {"values": values},
        "facet": {"column": {"field": "when", "type": "nominal", "sort": ["before", "after"], "title": None}},
        "spec": {"width": 280, "encoding": rows, "layer": layers},
        "resolve": {"scale": {"x": "independent"}},
    }


def bin_counts(steps: Sequence[Step], inputs: Mapping[str, Column]) -> Spec:
    binned = [(step.column, step.parameters) for step in steps if isinstance(step.parameters, Bins)]
    values = []
    for name, bins in binned[:_MOST_PANELS]:
        are_dates = name in inputs and inputs[name].storage == "datetime"
        labels = bins.labels or bins.intervals(are_dates)
        values += [
            {"panel": name, "bin": label, "rows": rows}
            for label, rows in zip(labels, bins.counts, strict=True)
        ]

    encoding = {
        "x": {"field": "bin", "type": "ordinal", "sort": None, "title": None, "axis": {"labelOverlap": True}},
        "y": {"field": "rows", "type": "quantitative"},
    }
    return {
        "title": f"The first {_MOST_PANELS} of {len(binned):,} columns" if len(binned) > _MOST_PANELS else "",
        "data": {"values": values},
        "facet": {"field": "panel", "type": "nominal", "sort": None, "title": None},
        "columns": 4,
        "spec": {
            "mark": {"type": "bar", "color": BLUE, "tooltip": True},
            "width": 160,
            "height": 110,
            "encoding": encoding,
        },
        "resolve": {"scale": {"x": "independent", "y": "independent"}},
    }
