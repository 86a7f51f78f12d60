"""One thing that an analyst should know, with its evidence."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from covary._display.blocks import Block, Heading, fixed, minus
from covary._display.charts import BLUE
from covary._display.result import Result, Spec

FEWEST_QUOTED = 5
"""A sentence quotes no value that fewer rows stand behind."""


@dataclass(frozen=True)
class Picture:
    """A few labelled numbers. "bars" lie flat, "columns" stand in order, and a "line" joins them."""

    shape: Literal["bars", "columns", "line"]
    title: str
    labels: Sequence[str]
    values: Sequence[float]
    are_shares: bool = False

    def chart(self) -> Spec:
        records = [
            {"place": place, "label": label, "value": value}
            for place, (label, value) in enumerate(zip(self.labels, self.values, strict=True))
        ]
        label = {
            "field": "label",
            "type": "ordinal",
            "sort": None,
            "title": None,
            "axis": {"labelOverlap": True},
        }
        axis = {"format": "~%"} if self.are_shares else {}
        value = {"field": "value", "type": "quantitative", "title": None, "axis": axis}
        mark = {"type": "line", "point": True} if self.shape == "line" else {"type": "bar"}
        return {
            "title": self.title,
            "width": 260,
            "data": {"values": records},
            "mark": {**mark, "color": BLUE, "tooltip": True},
            "encoding": {"y": label, "x": value} if self.shape == "bars" else {"x": label, "y": value},
        }


@dataclass(frozen=True, repr=False, eq=False)
class Finding(Result):
    kind: str
    columns: list[str]
    """Every column that it involves, its subject first."""
    text: str
    action: str
    value: float
    """The number that the text rests on."""
    importance: float
    """From 0 to 1: how much it changes the conclusions."""
    picture: Picture

    def _blocks(self) -> Sequence[Block]:
        return [Heading(f"[{self.kind}]"), self.text, self.action]

    def _tidy(self) -> Mapping[str, Any]:
        return tidy_findings([self])

    def _charts(self) -> Mapping[str, Callable[[], Spec]]:
        return {"evidence": self.picture.chart}


def tidy_findings(findings: Sequence[Finding]) -> dict[str, Any]:
    columns = {
        name: [getattr(one, name) for one in findings] for name in ("text", "action", "value", "importance")
    }
    return {
        "kind": [one.kind for one in findings],
        "columns": [", ".join(one.columns) for one in findings],
        **columns,
    }


def joined(phrases: Sequence[str], most: int = 4, word: str = "and") -> str:
    """'a, b and c', or 'a, b, c, d and 5 more'."""
    if len(phrases) > most + 1:
        return f"{', '.join(phrases[:most])} {word} {len(phrases) - most:,} more"
    return f" {word} ".join(filter(None, [", ".join(phrases[:-1]), *phrases[-1:]]))


def decimals(value: float, places: int = 2) -> str:
    return minus(fixed(value, places).text)


def signed(r: float) -> str:
    return minus(fixed(r, signed=True).text)


def share_bars(title: str, shares: Mapping[str, float], most: int = 6) -> Picture:
    return Picture("bars", title, list(shares)[:most], list(shares.values())[:most], are_shares=True)


def value_bars(title: str, values: Mapping[str, float], most: int = 6) -> Picture:
    return Picture("bars", title, list(values)[:most], list(values.values())[:most])
