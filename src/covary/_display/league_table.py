"""Groups in order of their effects, with intervals: a caterpillar plot that reads at any number of groups."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from covary._display.charts import BLUE, ORANGE
from covary._display.result import Spec
from covary._numeric.arrays import Array, Integers, Vector

_MOST_NAMED = 40
_NAMED_AT_EACH_END = 10
_MOST_DRAWN = 200
_VERDICTS = {"above": ORANGE, "not clearly different": "#8c8c8c", "below": BLUE}

# In pixels.
_WIDTH = 420
_ROW_HEIGHT = 16
_OVERVIEW_HEIGHT = 300


@dataclass(frozen=True, eq=False, kw_only=True)
class League:
    names: Sequence[str]
    rows: Vector
    values: Vector
    low: Vector
    high: Vector
    measure: str
    is_ratio: bool
    """If so, the average is 1 and the axis is of logs."""

    @property
    def average(self) -> int:
        return 1 if self.is_ratio else 0

    @cached_property
    def order(self) -> Integers:
        """From the highest down."""
        return np.argsort(-self.values, kind="stable")

    @cached_property
    def verdicts(self) -> Array:
        above, unclear, below = _VERDICTS
        return np.select([self.low > self.average, self.high < self.average], [above, below], unclear)


def league_table(title: str, league: League) -> Spec:
    """A few groups are all named. Many are drawn by rank, and those at both ends are named below that."""
    count = len(league.names)
    ranks = np.arange(count)
    tallies = ", ".join(f"{np.count_nonzero(league.verdicts == name):,} {name}" for name in _VERDICTS)
    heading = {"text": title, "subtitle": f"{count:,} groups: {tallies}", "anchor": "start"}
    if count <= _MOST_NAMED:
        return {"title": heading, **_named(league, ranks)}

    drawn = np.linspace(0, count - 1, min(count, _MOST_DRAWN)).round().astype(int)
    overview = "Every group" if count <= _MOST_DRAWN else f"{_MOST_DRAWN} groups at evenly spaced ranks"
    ends = np.append(ranks[:_NAMED_AT_EACH_END], ranks[-_NAMED_AT_EACH_END:])
    return {
        "title": heading,
        "vconcat": [
            {"title": _caption(overview), **_by_rank(league, drawn)},
            {"title": _caption(f"The {_NAMED_AT_EACH_END} highest and lowest"), **_named(league, ends)},
        ],
        "resolve": {"scale": {"x": "shared"}},
    }


def _caption(text: str) -> Spec:
    return {"text": text, "fontSize": 11, "fontWeight": "normal"}


def _named(league: League, ranks: Integers) -> Spec:
    y = {"field": "label", "type": "nominal", "sort": None, "title": None, "axis": {"labelLimit": 260}}
    return _intervals(league, ranks, y, is_crowded=False) | {"height": {"step": _ROW_HEIGHT}}


def _by_rank(league: League, ranks: Integers) -> Spec:
    scale = {"domain": [1, len(league.names)], "reverse": True, "nice": False, "padding": 4}
    axis = {"grid": False, "labelExpr": "format(max(datum.value, 1), ',')"}
    y = {"field": "rank", "type": "quantitative", "scale": scale, "axis": axis}
    return _intervals(league, ranks, y, is_crowded=True) | {"height": _OVERVIEW_HEIGHT}


def _intervals(league: League, ranks: Integers, y: Spec, *, is_crowded: bool) -> Spec:
    scale = {"type": "log" if league.is_ratio else "linear", "nice": False, "padding": 10}
    x = {"field": "value", "type": "quantitative", "scale": scale, "title": league.measure}
    colours = {"domain": list(_VERDICTS), "range": list(_VERDICTS.values())}
    colour = {"field": "verdict", "type": "nominal", "scale": colours, "title": None}
    tooltip = [{"field": "group", "type": "nominal"}]
    tooltip += [{"field": name, "type": "quantitative"} for name in ("rank", "rows", "value", "low", "high")]
    shared = {"y": y, "color": colour | {"legend": {"orient": "bottom"}}, "tooltip": tooltip}
    return {
        "data": {"values": [_record(league, rank) for rank in ranks.tolist()]},
        "width": _WIDTH,
        "layer": [
            {
                "mark": {"type": "rule", "opacity": 0.5 if is_crowded else 1},
                "encoding": shared | {"x": x | {"field": "low"}, "x2": {"field": "high"}},
            },
            {
                "mark": {"type": "circle", "opacity": 1, "size": 8 if is_crowded else 40},
                "encoding": shared | {"x": x},
            },
            {
                "data": {"values": [{"value": league.average}]},
                "mark": {"type": "rule", "color": "gray", "strokeDash": [4, 3]},
                "encoding": {"x": x},
            },
        ],
    }


def _record(league: League, rank: int) -> dict[str, object]:
    index = league.order[rank]
    return {
        "group": league.names[index],
        "label": f"{rank + 1:,}. {league.names[index]}  (n = {league.rows[index]:,.0f})",
        "rank": rank + 1,
        "rows": league.rows[index],
        "value": league.values[index],
        "low": league.low[index],
        "high": league.high[index],
        "verdict": league.verdicts[index],
    }
