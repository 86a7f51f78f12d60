"""A comparison's Vega-Lite charts. Users' text goes in as values, never as field names."""

from typing import NamedTuple

from covary._display.charts import BLUE, GUIDE, ORANGE
from covary._display.notation import level_text
from covary._display.result import Spec
from covary.comparison.display.answer import Answer
from covary.comparison.records import Difference, GroupMean

_GREY = "#8a8f98"
_WIDTH = 380


class WaterfallBar(NamedTuple):
    """One bar of a waterfall."""

    label: str
    start: float
    end: float
    kind: str
    """crude, part or adjusted."""


def waterfall_steps(difference: Difference) -> list[WaterfallBar]:
    """From crude to adjusted, taking away the largest part first."""
    level = difference.crude.estimate
    steps = [WaterfallBar("crude", 0.0, level, "crude")]
    for name, part in sorted(difference.explained.items(), key=lambda item: -abs(item[1])):
        steps.append(WaterfallBar(name, level, level - part, "part"))
        level -= part
    return [*steps, WaterfallBar("adjusted", 0.0, difference.adjusted.estimate, "adjusted")]


def axis_title(answer: Answer) -> str:
    if answer.is_slope:
        return f"change in {answer.quantity} per {answer.step} of {answer.by}"
    return f"difference in {answer.quantity} from {answer.by} = {level_text(answer.reference)}"


def differences_chart(answer: Answer) -> Spec:
    chart = _paired_intervals(answer, list(answer.differences.items()), axis_title(answer))
    return chart | {"layer": [{"mark": GUIDE, "encoding": {"x": {"datum": 0}}}, *chart["layer"]]}


def means_chart(answer: Answer) -> Spec:
    return _paired_intervals(answer, list(answer.means.items()), answer.quantity)


def waterfall_chart(answer: Answer) -> Spec:
    """A panel for each group, on one scale."""
    steps = [
        {"group": level_text(level), "turn": turn, **step._asdict(), "change": step.end - step.start}
        for level, difference in answer.differences.items()
        for turn, step in enumerate(waterfall_steps(difference))
    ]
    for step in steps:
        if step["kind"] == "part":  # So that a column named "crude" keeps a bar of its own.
            step["label"] = f"less {step['label']}"
    colours = {"domain": ["crude", "part", "adjusted"], "range": [_GREY, ORANGE, BLUE]}
    return {
        "data": {"values": steps},
        "mark": "bar",
        "width": _WIDTH,
        "encoding": {
            "row": {"field": "group", "type": "nominal", "sort": None, "title": None},
            "y": {"field": "label", "type": "nominal", "sort": {"field": "turn"}, "title": None},
            "x": {"field": "start", "type": "quantitative", "title": axis_title(answer)},
            "x2": {"field": "end"},
            "color": {"field": "kind", "type": "nominal", "scale": colours, "legend": None},
            "tooltip": [{"field": "label", "type": "nominal"}, {"field": "change", "type": "quantitative"}],
        },
        "resolve": {"scale": {"y": "independent"}},
    }


def _paired_intervals(
    answer: Answer, groups: list[tuple[object, Difference | GroupMean]], title: str
) -> Spec:
    kinds = ["crude", "adjusted"] if answer.held else ["crude"]
    values = [
        {"group": level_text(level), "figure": kind, **vars(getattr(record, kind))}
        for level, record in groups
        for kind in kinds
    ]
    x = {"field": "estimate", "type": "quantitative", "scale": {"zero": False}, "title": title}
    colours = {"domain": kinds, "range": [_GREY, BLUE]}
    shared = {
        "y": {"field": "group", "type": "nominal", "sort": None, "title": None},
        "yOffset": {"field": "figure", "type": "nominal", "sort": kinds},
        "color": {"field": "figure", "type": "nominal", "scale": colours, "title": None},
    }
    bars = shared | {"x": x | {"field": "ci_low"}, "x2": {"field": "ci_high"}}
    return {
        "data": {"values": values},
        "width": _WIDTH,
        "layer": [
            {"mark": "rule", "encoding": bars},
            {
                "mark": {"type": "circle", "size": 60, "opacity": 1, "tooltip": True},
                "encoding": shared | {"x": x},
            },
        ],
    }
