"""A mixed model's league table: each group's shrunken effect."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from covary._data.column import Level
from covary._display.blocks import Block, Formula, Grid, Heading, number, shortened
from covary._display.league_table import League, league_table
from covary._display.result import Result, Spec, Working
from covary._numeric.arrays import Array, Vector
from covary.errors import CovaryError, suggestion
from covary.messages import Cell
from covary.regression.estimates import Interval, PointwiseEstimates
from covary.regression.results.records import Term
from covary.regression.terms import INTERCEPT

_SHRINKAGE = Formula(
    "effect = own estimate × sd² ÷ (sd² + se of the own estimate²)",
    r"\hat b = \bar r \cdot \frac{\tau^2}{\tau^2 + \text{se}(\bar r)^2}",
)


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class GroupEffects(Result):
    """How far each group lies from the average of the groups, with the features held fixed.

    The less a group's rows say, the more its effect is shrunk toward 0, so that a small group does not top
    the table by chance. `effects[level]` gives one group's, and iterating gives the levels.

    Attributes:
        column: the column of groups.
        term: "intercept", or the term whose slope varies.
        sd: its sd over the groups.
        groups: the levels. Arrays are in their order.
        n: each group's rows, or its trials.
        estimate: the effects, on the scale of the model's coefficients.
        se: the sd of their errors. NaN if `sd` is 0.
        ci_low: the low ends of their intervals.
        ci_high: the high ends.
        p: two-sided p-values against the average group, each for one group alone.
        confidence: the level of the intervals.
        df: each one's degrees of freedom.
        scale: what the effects are measured in: the target, or a ratio such as "odds ratio".
        is_ratio: whether `estimate` is the log of that.
        slopes: the same table for each term whose slope varies.
    """

    column: str
    term: str
    sd: float
    groups: list[Level]
    n: Array
    estimate: Vector
    se: Vector
    confidence: float
    df: Vector
    scale: str
    is_ratio: bool
    slopes: dict[str, GroupEffects] = field(default_factory=dict)

    _derived: ClassVar = ("ci_low", "ci_high", "p")

    @property
    def ci_low(self) -> Vector:
        return self._interval.low

    @property
    def ci_high(self) -> Vector:
        return self._interval.high

    @cached_property
    def p(self) -> Vector:
        return PointwiseEstimates(self.estimate, self.se, self.df).p

    def __len__(self) -> int:
        return len(self.groups)

    def __iter__(self) -> Iterator[Level]:
        return iter(self.groups)

    def __getitem__(self, level: Level) -> Term:
        if level not in self._indices:
            raise CovaryError(
                "The model has no group {level} of {column!r}. {suggestion}",
                code="unknown_level",
                level=Cell(level),
                column=self.column,
                suggestion=suggestion(level, self.groups),
            )
        index = self._indices[level]
        figures = {name: float(values[index]) for name, values in self._figures.items()}
        return Term(f"{self.column}={level}", **figures)

    def explain(self) -> Working:
        """How the effects are shrunk, and what their intervals allow for."""
        return Working(
            [
                Heading(self._title),
                "A group's own estimate is the mean of what the features leave unexplained in its rows. "
                f"The groups' true effects have an sd of {number(self.sd)}, so an own estimate with a larger "
                "error than that is mostly chance. With random intercepts alone,",
                _SHRINKAGE,
                "An interval allows for the group's own rows, and for the errors of the coefficients and of "
                "the sd. It is for the distance from the average of these groups.",
                *self._blocks()[1:],
            ]
        )

    @cached_property
    def _indices(self) -> dict[Level, int]:
        return {level: index for index, level in enumerate(self.groups)}

    @cached_property
    def _interval(self) -> Interval:
        return PointwiseEstimates(self.estimate, self.se, self.df).interval(self.confidence)

    @cached_property
    def _figures(self) -> dict[str, Vector]:
        figures = {name: getattr(self, name) for name in ("estimate", "se", "p", "ci_low", "ci_high")}
        if not self.is_ratio:
            return figures
        league = self._league
        return figures | {"ratio": league.values, "ratio_low": league.low, "ratio_high": league.high}

    @cached_property
    def _league(self) -> League:
        with np.errstate(over="ignore"):
            values, low, high = (np.exp(x) if self.is_ratio else x for x in (self.estimate, *self._interval))
        return League(
            names=[str(level) for level in self.groups],
            rows=self.n,
            values=values,
            low=low,
            high=high,
            measure=f"{self.scale}, against the average group",
            is_ratio=self.is_ratio,
        )

    @property
    def _title(self) -> str:
        effects = "Effects" if self.term == INTERCEPT else f"Slopes of {self.term}"
        return f"{effects} by {self.column}, shrunken, with {100 * self.confidence:g}% intervals"

    def _tidy(self) -> Mapping[str, list[Level] | Array]:
        tables = [self, *self.slopes.values()]
        columns: dict[str, list[Level] | Array] = {
            "group": self.groups * len(tables),
            "term": [table.term for table in tables for _ in self.groups],
            "n": np.tile(self.n, len(tables)),
        }
        return columns | {
            name: np.concatenate([table._figures[name] for table in tables]) for name in self._figures
        }

    def _blocks(self) -> Sequence[Block]:
        league = self._league
        level = f"{100 * self.confidence:g}%"
        header = [
            self.column,
            "n",
            self.scale if self.is_ratio else "effect",
            f"{level} low",
            f"{level} high",
        ]
        columns = [league.rows, league.values, league.low, league.high]
        rows = [[league.names[index], *(values[index] for values in columns)] for index in league.order]

        blocks: list[Block] = [Heading(self._title), Grid(header, shortened(rows))]
        if self.sd:
            blocks.append(
                f"Clearly above the average: {np.count_nonzero(self.ci_low > 0):,} of {len(self):,} groups. "
                f"Clearly below: {np.count_nonzero(self.ci_high < 0):,}. "
                "Where intervals overlap much, the order is mostly chance."
            )
        return [*blocks, *(block for table in self.slopes.values() for block in table._blocks())]

    def _charts(self) -> Mapping[str, Callable[[], Spec]]:
        return {"groups": lambda: league_table(self._title, self._league)}


def pooled_effects(members: Sequence[GroupEffects]) -> GroupEffects:
    """Over imputations, by Rubin's rules. A fit whose sd is 0 adds no variance of its own."""
    estimates = np.array([member.estimate for member in members])
    within = np.mean([np.nan_to_num(member.se) ** 2 for member in members], axis=0)
    between = (1 + 1 / len(members)) * estimates.var(axis=0, ddof=1)
    widest = max(members, key=lambda member: member.sd)
    return replace(
        widest,
        sd=float(np.mean([member.sd for member in members])),
        df=np.min([member.df for member in members], axis=0),
        estimate=estimates.mean(axis=0),
        se=np.sqrt(within + between) if widest.sd else widest.se,
        slopes={term: pooled_effects([member.slopes[term] for member in members]) for term in widest.slopes},
    )
