"""An additive model's pictures. Users' text goes in as values, never as field names."""

from __future__ import annotations

import numpy as np

from covary._display.blocks import cell_text
from covary._display.charts import BLUE, ranked_bars
from covary._display.result import Spec
from covary.gam.basis.axes import Axis
from covary.gam.display.summary import curves_by_importance
from covary.gam.results.curves import Interaction
from covary.gam.results.numbers import AdditiveResults, Pair

_MOST_CURVES = 12
_MOST_PAIRS = 6
_MOST_LEVELS = 24
_MOST_LINES = 7
_FEWEST_ROWS = 0.5
_COLOURED_SHARE = 0.98
"""The colours span this share of a heat map's points, or a few with hardly a row would pale the rest."""
_ACROSS = 3
_MARGIN = 1.2
_GREY = "#9aa3ad"
_MISSING = "(missing)"

# In pixels.
_WIDTH = 240
_HEIGHT = 160
_ROWS_HEIGHT = 24


def importance(model: AdditiveResults) -> Spec:
    names = [" + ".join(key) if isinstance(key, tuple) else key for key in model.importance]
    return ranked_bars(names, np.array(list(model.importance.values())), "share of the fit lost without it")


def curves(model: AdditiveResults) -> Spec:
    """The most important curves, on one scale so that their sizes can be compared."""
    names = [terms[0].names[0] for terms in curves_by_importance(model)]
    shown = names[:_MOST_CURVES]
    effects = np.concatenate([model.curves[name].effect for name in shown])
    scale = {"domain": [_MARGIN * float(effects.min()), _MARGIN * float(effects.max())]}
    return {
        "title": f"The first {len(shown)} of {len(names):,} curves" if len(shown) < len(names) else "",
        "columns": _ACROSS,
        "concat": [curve(model, name, scale) for name in shown],
    }


def curve(model: AdditiveResults, name: str, scale: Spec | None = None) -> Spec:
    """The effect with its band, over a strip that shows where the rows lie."""
    feature = _axis_named(model, name).feature
    found = model.curves[name]
    classes = found.classes or [""] * len(found.values)
    records = [
        {"value": value, "class": str(level), "effect": effect, "low": low, "high": high, "rows": rows}
        for value, level, effect, low, high, rows in zip(
            found.values, classes, found.effect, found.ci_low, found.ci_high, found.rows, strict=True
        )
    ]
    colour = (
        {"field": "class", "type": "nominal", "title": model.target} if found.classes else {"value": BLUE}
    )
    y = {"type": "quantitative", "title": _effect_title(model), "scale": scale or {}}
    if feature.has_labels or feature.column.kind == "binary":
        return _levels(records, name, y, colour, is_ordered=not feature.is_nominal)
    return _line(records, {"title": name, **_position(_axis_named(model, name))}, y, colour)


def pairs(model: AdditiveResults) -> Spec:
    panels = [_pair(model, pair, model.interactions[pair]) for pair in model.pairs[:_MOST_PAIRS]]
    return {"columns": 2, "concat": panels, "resolve": {"scale": {"color": "independent"}}}


def _axis_named(model: AdditiveResults, name: str) -> Axis:
    return next(term.grid[0] for term in model._predictor.fits[0].terms if term.names == (name,))


def _effect_title(model: AdditiveResults) -> str:
    titles = {"linear": model.target, "poisson": f"log({model.target})", "logistic": "log odds"}
    return f"effect on {titles[model.family]}"


def _position(axis: Axis) -> Spec:
    if axis.feature.column.storage == "datetime" and not axis.feature.cycle:
        return {"type": "temporal"}
    return {
        "type": "quantitative",
        "scale": {"zero": False, "nice": False},
        "axis": {"format": "~r", "tickCount": 5},
    }


def _label(value: object) -> str:
    return _MISSING if value is None else cell_text(value)


def _line(records: list[Spec], x: Spec, y: Spec, colour: Spec) -> Spec:
    present = [record for record in records if record["value"] is not None]
    missing = [record for record in records if record["value"] is None]
    x = {"field": "value", **x}
    effect = {"y": {"field": "effect", **y}, "color": colour}
    band = {"x": x, "y": {"field": "low", **y}, "y2": {"field": "high"}, "color": colour}
    layers: list[Spec] = [
        {"mark": {"type": "area", "opacity": 0.2, "clip": True}, "encoding": band},
        {"mark": {"type": "line", "tooltip": True}, "encoding": {"x": x, **effect}},
        _rows_strip(records, x),
    ]
    if missing:
        label = {"type": "text", "text": "missing", "x": "width", "align": "right", "dy": -6}
        layers += [
            {"data": {"values": missing}, "mark": mark, "encoding": effect}
            for mark in ({"type": "rule", "strokeDash": [3, 3]}, label)
        ]
    return {"data": {"values": present}, "width": _WIDTH, "height": _HEIGHT, "layer": layers}


def _levels(records: list[Spec], name: str, y: Spec, colour: Spec, *, is_ordered: bool) -> Spec:
    """Of many levels, the commonest. Those with no order of their own go by their effect."""
    rows = {_label(record["value"]): record["rows"] for record in records}
    shown = set(sorted(rows, key=lambda label: -rows[label])[:_MOST_LEVELS])
    records = [record | {"value": _label(record["value"])} for record in records]
    records = [record for record in records if record["value"] in shown]
    if not is_ordered:
        records.sort(key=lambda record: (record["class"], record["effect"]))

    title = name if len(shown) == len(rows) else f"{name}: the {len(shown)} commonest of {len(rows):,}"
    labels = {"labelAngle": -45, "labelLimit": 70}
    x = {"field": "value", "type": "nominal", "sort": None, "title": title, "axis": labels}
    band = {"x": x, "y": {"field": "low", **y}, "y2": {"field": "high"}, "color": colour}
    point = {"x": x, "y": {"field": "effect", **y}, "color": colour}
    layers = [
        {"mark": {"type": "rule", "clip": True}, "encoding": band},
        {"mark": {"type": "circle", "opacity": 1, "tooltip": True}, "encoding": point},
        _rows_strip(records, x),
    ]
    return {"data": {"values": records}, "width": _WIDTH, "height": _HEIGHT, "layer": layers}


def _rows_strip(records: list[Spec], x: Spec) -> Spec:
    """Grey bars along the foot, as tall as the rows at each value are many."""
    of_one_fit = [
        each for each in records if each["class"] == records[0]["class"] and each["value"] is not None
    ]
    most = max((record["rows"] for record in of_one_fit), default=0) or 1
    tops = [
        {"value": each["value"], "top": _HEIGHT - _ROWS_HEIGHT * each["rows"] / most} for each in of_one_fit
    ]
    return {
        "data": {"values": tops},
        "mark": {
            "type": "rule",
            "color": _GREY,
            "strokeWidth": 3,
            "opacity": 0.6,
            "y": {"expr": "datum.top"},
            "y2": _HEIGHT,
        },
        "encoding": {"x": x},
    }


def _pair(model: AdditiveResults, pair: Pair, interaction: Interaction) -> Spec:
    """A line for each value of a short axis, or else a heat map. Points with no rows are left blank."""
    sides = [list(map(_label, interaction.first)), list(map(_label, interaction.second))]
    cells = [
        {
            "0": sides[0][i],
            "1": sides[1][j],
            "effect": interaction.effect[i, j],
            "rows": interaction.rows[i, j],
        }
        for i, j in np.argwhere(interaction.rows >= _FEWEST_ROWS)
    ]
    short, long = sorted(range(2), key=lambda side: len(sides[side]))

    def along(side: int) -> Spec:
        return {"field": str(side), "type": "ordinal", "title": pair[side], "scale": {"domain": sides[side]}}

    effect = {"field": "effect", "type": "quantitative", "title": _effect_title(model)}
    x = along(long) | {"axis": {"labelAngle": -45, "labelOverlap": True, "labelLimit": 70}}
    is_curved = not _axis_named(model, pair[long]).feature.is_nominal
    if len(sides[short]) <= _MOST_LINES and is_curved and _axis_named(model, pair[short]).size <= _MOST_LINES:
        mark = {"type": "line", "point": True, "tooltip": True}
        encoding = {"x": x, "y": effect, "color": along(short) | {"type": "nominal"}}
    else:
        mark = {"type": "rect", "tooltip": True}
        y = along(short) | {"scale": {"domain": sides[short][::-1]}, "axis": {"labelOverlap": True}}
        limit = np.quantile([abs(cell["effect"]) for cell in cells] or [0], _COLOURED_SHARE)
        scale = {"scheme": "blueorange", "domain": [-limit, limit], "clamp": True}
        encoding = {
            "x": x,
            "y": y,
            "color": effect | {"scale": scale, "legend": {"titleOrient": "right", "titleLimit": _WIDTH}},
        }

    title = " × ".join(pair) + ("" if interaction.of_class is None else f", for {interaction.of_class}")
    size = {"width": _WIDTH + _WIDTH // 4, "height": _WIDTH}
    return {"title": title, "data": {"values": cells}, **size, "mark": mark, "encoding": encoding}
