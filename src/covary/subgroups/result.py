"""What `segments` returns."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from covary._data.column import Level
from covary._data.table import Batch
from covary._display import charts
from covary._display.blocks import Block, Figure, Formula, Grid, Heading, p_value, percent
from covary._display.notation import Notation, level_text
from covary._display.result import Printable, Result, Spec, Working
from covary._engine.new_data import check_types, open_new, require_columns
from covary._engine.opening import Data
from covary._numeric.arrays import Mask
from covary._summaries.summary import Total
from covary.export.numbers import decimals_for
from covary.messages import counted
from covary.subgroups.conditions import Rule, columns_in, read_values

ALPHA = 0.05
_NARROW_INTERVAL = 0.005
"""Of a share. A wider one needs only one decimal of a percentage."""
_TIDY = ("text", "level", "n", "share", "mean", "se", "ci_low", "ci_high", "overall", "p", "n_held_out")


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Segment(Printable):
    """A group of rows in which the target is unusually high or low.

    Attributes:
        text: its conditions. A missing value meets none but "is missing".
        columns: the columns that they name.
        level: the class whose share is the mean, or None if the target is a number.
        n: its rows that have a target, in the whole table.
        share: its share of all such rows, by weight if there are weights.
        mean: the target's mean there, on rows that played no part in choosing the segment.
        se, ci_low, ci_high: the standard error and the 95% interval of that mean.
        overall: the mean of the whole table, to compare it with.
        p: of its difference from the other rows, adjusted for all the segments that were tested.
        n_held_out: the rows that the mean rests on.
    """

    text: str
    columns: list[str]
    level: Level | None
    n: float
    share: float
    mean: float
    se: float
    ci_low: float
    ci_high: float
    overall: float
    p: float
    n_held_out: float
    _rule: Rule
    _notation: Notation

    def contains(self, data: Data) -> Mask:
        """For each row of any table with these columns, whether it meets the conditions."""
        columns = columns_in([self._rule])
        source = open_new(data, columns)
        require_columns(source, self.columns, "segment")
        check_types(source, columns, "segment")
        return np.concatenate(source.fold(partial(_members, self._rule), columns).value)

    def _blocks(self) -> Sequence[Block]:
        return [_grid([self], with_levels=self.level is not None)]


class Trial(NamedTuple):
    """A rule that the search proposed, whether or not the held-out rows bore it out."""

    text: str
    search_mean: float
    held_out_mean: float
    p_against_all: float
    p_against_rest: float
    p: float


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Segments(Result):
    """The groups in which a target is unusually high or low. `result[0]` is the best.

    Attributes:
        target: the column whose mean is compared.
        segments: each a `Segment`, best first. It is empty if none holds up.
        columns: the columns that were searched.
        n: the rows that were used.
        n_search: those of them that chose the segments. The estimates use none of these.
        overall: the target's mean over all `n`. For three or more classes, a dict of their shares.
    """

    target: str
    segments: list[Segment]
    columns: list[str]
    n: float
    n_search: float
    overall: float | dict[Level, float]
    _conditions: int
    _trials: list[Trial]

    def __getitem__(self, index: int) -> Segment:
        return self.segments[index]

    @property
    def _has_many_classes(self) -> bool:
        return isinstance(self.overall, dict)

    def _blocks(self) -> Sequence[Block]:
        heading = Heading(f"Where {self.target} is unusual, in {counted(self.n, 'row')}")
        if not self.segments:
            return [heading, "No segment stands out from the rest by more than chance allows."]
        return [
            heading,
            _grid(self.segments, with_levels=self._has_many_classes),
            f"{counted(self.n_search, 'row')} chose the segments. The estimates come from the other rows.",
        ]

    def explain(self) -> Working:
        """How the segments were chosen, and what became of each rule that the search proposed."""
        steps: list[Block] = [
            Heading("1. Search"),
            f"{self.n_search:,.0f} of {counted(self.n, 'row')} were drawn for the search. It combined "
            f"{counted(self._conditions, 'condition')}, and took the rule with the most gain, less a cost "
            "for each condition. Its rows were then set aside, and the search was repeated.",
            Formula(
                "gain = n × (mean − overall mean)² ÷ variance",
                r"\text{gain} = n\,(\bar y_\text{segment} - \bar y)^2 / s^2",
            ),
            Heading("2. Test on the held-out rows"),
        ]
        if not self._trials:
            return Working([*steps, "No rule repaid its cost, so there was nothing to test."])

        header = ["rule", "search mean", "held-out mean", "p, all", "p, the rest", "p (Holm)", "kept"]
        rows = [
            [*trial[:3], *map(p_value, trial[3:]), "yes" if trial.p < ALPHA else "no"]
            for trial in self._trials
        ]
        verdict = (
            "A search flatters what it finds, so only the held-out mean is reported. A rule must differ from "
            "all the other rows, and again among the rest that earlier rules left. The larger of those "
            f"p-values is adjusted for the number of rules, and must be below {ALPHA}."
        )
        return Working([*steps, Grid(header, rows), verdict])

    def _tidy(self) -> Mapping[str, Any]:
        columns = {name: [getattr(segment, name) for segment in self.segments] for name in _TIDY}
        columns["text"] = list(map(str, columns["text"]))
        if not self._has_many_classes:
            del columns["level"]
        return columns

    def _charts(self) -> Mapping[str, Callable[[], Spec]]:
        return {"intervals": self._intervals}

    def _intervals(self) -> Spec:
        names = [
            f"{segment.level}: {segment.text}" if self._has_many_classes else str(segment.text)
            for segment in self.segments
        ]
        means, low, high = np.array([(s.mean, s.ci_low, s.ci_high) for s in self.segments]).reshape(-1, 3).T
        chart = charts.interval_bars(names, means, low, high, f"mean of {self.target}", with_zero=False)
        if not self._has_many_classes:
            chart["layer"].insert(0, {"mark": charts.GUIDE, "encoding": {"x": {"datum": self.overall}}})
        return chart | {"config": {"axisY": {"labelLimit": 0}}}


def _members(rule: Rule, batch: Batch) -> Total:
    return Total([rule.holds(read_values(batch, columns_in([rule])))])


def _grid(segments: Sequence[Segment], *, with_levels: bool) -> Grid:
    values = [value for s in segments for value in (s.mean, s.ci_low, s.ci_high, s.overall)]
    widths = [s.ci_high - s.ci_low for s in segments]
    is_share = segments[0].level is not None
    if is_share:
        decimals = decimals_for(0, 100 * min(widths)) if min(widths) < _NARROW_INTERVAL else 1
        texts = [f"{value:.{decimals}%}" for value in values]
    else:
        texts = segments[0]._notation.texts(values, spread=max(widths))

    rows = []
    for segment, (mean, low, high, overall) in zip(
        segments, np.reshape(texts, (-1, 4)).tolist(), strict=True
    ):
        names = [segment.text, level_text(segment.level)] if with_levels else [segment.text]
        figures = map(Figure, (mean, f"{low} to {high}", overall))
        rows.append([*names, segment.n, percent(segment.share), *figures, p_value(segment.p)])
    labels = ["segment", "class"] if with_levels else ["segment"]
    measure = "rate" if is_share else "mean"
    return Grid([*labels, "rows", "of all", measure, "95% interval", "overall", "p"], rows)
