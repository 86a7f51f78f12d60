"""One compact line for each column."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

from covary._display.blocks import cell_text, minus, number, percent
from covary._display.text import clipped
from covary.describe.column_profile import ColumnProfile
from covary.report.plots import Mark, Scale
from covary.report.privacy import FEWEST_FOR_QUARTILES, FEWEST_IN_GROUP

if TYPE_CHECKING:
    from covary.analysis.analyze import Analysis

_MOST_LEVELS = 3
_LONGEST_LEVEL = 60
_FACTS = ("min", "q1", "median", "q3", "max", "mean", "sd")


@dataclass(frozen=True)
class ColumnRow:
    name: str
    kind: str
    tags: list[str]
    gaps: str
    distinct: str
    facts: dict[str, str]
    histogram: str
    """An SVG path in a box 100 wide and 100 high."""
    box: list[float]
    """The least value, a whisker, the quartiles, a whisker and the greatest, in percent."""
    levels: list[Mark]


def column_rows(analysis: Analysis) -> list[ColumnRow]:
    tags: dict[str, list[str]] = {analysis.target: ["target"]} if analysis.target is not None else {}
    for finding in analysis.findings:
        subject = tags.setdefault(finding.columns[0], []) if finding.columns else []
        if finding.kind not in (*subject, "identifier", "constant", "duplicate_rows"):
            subject.append(finding.kind)
    return [_row(one, tags.get(name, [])) for name, one in analysis.profile.profiles.items()]


def _row(one: ColumnProfile, tags: list[str]) -> ColumnRow:
    is_private = one.kind in ("identifier", "text")
    is_drawn = one.histogram is not None and not is_private and one.n >= FEWEST_FOR_QUARTILES
    return ColumnRow(
        one.name,
        one.kind,
        [tag.replace("_", " ") for tag in tags],
        percent(one.missing / (one.n + one.missing)).text if one.missing else "",
        number(one.distinct),
        _facts(one) if is_drawn else {},
        *(_shapes(one) if is_drawn else ("", [])),
        [] if is_private or is_drawn else _levels(one),
    )


def _facts(one: ColumnProfile) -> dict[str, str]:
    """Dates go without their times, unless those are all that differ."""
    is_long = one.kind == "datetime" and one.range >= 2
    texts = {name: minus(cell_text(value)) for name in _FACTS if (value := getattr(one, name)) == value}
    if one.kind == "datetime" and "sd" in texts:
        return {name: text.split()[0] if is_long else text for name, text in texts.items()} | {
            "sd": f"{texts['sd']} days"
        }
    return texts


def _shapes(one: ColumnProfile) -> tuple[str, list[float]]:
    assert one.histogram
    edges, counts = one.histogram.edges.tolist(), one.histogram.counts.tolist()
    scale, tallest = Scale.around(edges), max(counts)
    # A bar of a few rows stays visible: those are the ones to notice.
    tops = [100 - max(round(100 * count / tallest), 4 * (count > 0)) for count in counts]
    steps = "".join(f"V{top}H{scale.at(edge):.4g}" for top, edge in zip(tops, edges[1:], strict=True))
    low, q1, median, q3, high = (one.numeric(name) for name in _FACTS[:5])
    # A whole number's bar runs from it to the next, so its mark belongs halfway.
    shift = 0.5 * (one.kind == "discrete")
    marks = (low, one.whiskers[0], q1, median, q3, one.whiskers[1], high)
    box = [scale.at(value + shift) for value in marks] if all(map(math.isfinite, marks)) else []
    return f"M0 100{steps}V100z", box


def _levels(one: ColumnProfile) -> list[Mark]:
    return [
        Mark(clipped(cell_text(level, 15), _LONGEST_LEVEL), percent(count / one.n).text, 100 * count / one.n)
        for level, count in one.top[:_MOST_LEVELS]
        if count >= FEWEST_IN_GROUP
    ]
