"""What each section's template takes: text that is already worded, and marks that are already placed."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias, TypedDict

from covary._display.blocks import Grid
from covary.report.plots import Mark, Plot

Tone: TypeAlias = Literal["plain", "insight", "warning"]
"""The colour of a tag."""


# findings.html


@dataclass(frozen=True, kw_only=True)
class FindingCard:
    kind: str
    tone: Tone
    text: str
    action: str
    names: Sequence[str]
    """The columns' names, to be marked wherever the sentences have them."""
    plot: Plot


@dataclass(frozen=True, kw_only=True)
class FindingList:
    shown: list[FindingCard]
    folded: list[FindingCard]

    def __len__(self) -> int:
        return len(self.shown) + len(self.folded)


# drivers.html


@dataclass(frozen=True)
class Stack:
    """One bin's classes, end to end. Each part's position is its width."""

    label: str
    parts: list[Mark]


@dataclass(frozen=True, kw_only=True)
class Driver:
    name: str
    positive: str
    """Of two labels, the one that a signed link is about."""
    warning: str
    is_real: bool
    n: str
    links: list[Mark | None]
    """Its strength, and its link alone and adjusted. A falling one has a negative position."""
    plot: Plot | None
    stacks: list[Stack]
    """In place of the plot, for a target of more than two classes."""
    remark: str


@dataclass(frozen=True, kw_only=True)
class DriverList:
    drivers: list[Driver]
    total: int
    """How many columns were ranked."""
    measure: str
    """What the plots show, such as "mean price"."""
    classes: list[str]
    """Empty unless the target has more than two."""
    order: list[str]
    """An ordinal target's levels, which count from 1."""
    has_leaks: bool
    thin_rows: int
    """A point that rests on fewer rows is hollow."""
    first_pictures: int
    """How many plots share the first scale. The rest are folded away."""


# associations.html, as JSON for pair.js and heatmap.js. Columns are indices into `names`.


class Axis(TypedDict):
    labels: list[str]
    ticks: list[str]
    """The labels shortened, or where each bin starts."""
    binned: bool
    ordered: bool
    withheld: bool


class PairDetails(TypedDict):
    """Parallel lists, with an entry for each pair that has details. Measures are in hundredths."""

    first: list[int]
    second: list[int]
    n: list[int]
    p: list[str | None]
    pearson: list[int | None]
    spearman: list[int | None]
    eta: list[int | None]
    cramers_v: list[int | None]
    counts: list[list[int]]
    """Each pair's contingency table, row by row, with the totals first. A count of a few rows is 0."""


class PairData(TypedDict):
    names: list[str]
    ticks: list[str]
    options: list[str]
    """The names, shortened for the map and for the lists."""
    fewest: int
    """The rows that a cell needs to be drawn."""
    total: int
    """How many columns there are, with those that the heat map leaves out."""
    target: int | None
    strengths: list[int | None]
    """The lower triangle, row by row, in hundredths. An undefined strength is -1."""
    strongest: list[list[int]]
    opening: list[int] | None
    """The pair to show first."""
    axes: list[Axis]
    sampled: int
    """The rows that the counts rest on, or 0 if that is all of them."""
    details: PairDetails


# model.html


@dataclass(frozen=True, kw_only=True)
class TermRow:
    feature: str
    term: str
    step: str = ""
    """The change that the row is for, such as "per 100"."""
    cells: Sequence[str] = ()
    remark: str = ""
    """In place of the cells, such as "reference"."""


@dataclass(frozen=True, kw_only=True)
class ModelTable:
    title: str
    sentences: list[str]
    header: list[str]
    leading: list[TermRow]
    folded: list[TermRow]
    values: list[list[str | float | None]]
    """What Copy table gives."""
    grids: dict[str, Grid]
    """Further tables, by title."""
    notes: list[str]


@dataclass(frozen=True, kw_only=True)
class ModelSection:
    sentences: list[str]
    tables: list[ModelTable]


# columns.html


@dataclass(frozen=True)
class ColumnShape:
    histogram: str
    """An SVG path in a box 100 wide and 100 high."""
    box: list[float]
    """Where the least value, a whisker, the quartiles, a whisker and the greatest lie, if all are finite."""


@dataclass(frozen=True)
class Partner:
    name: str
    strength: str
    pair: str
    """The two columns' indices on the heat map, as "3-7", if both are there."""


@dataclass(frozen=True, kw_only=True)
class ColumnRow:
    name: str
    label: str = ""
    """What its file says that it holds."""
    kind: str
    tags: list[str]
    findings: list[str]
    """The kinds of all those that involve it, for the search."""
    missing: str
    distinct: str
    facts: dict[str, str]
    shape: ColumnShape | None
    levels: list[Mark]
    remark: str
    """What is not listed, and why."""
    partners: list[Partner]


# method.html


@dataclass(frozen=True, kw_only=True)
class MethodSection:
    facts: dict[str, list[str]]
    """Sentences under each title."""
    code: dict[str, list[str]]
    """Lines of Python for each part. The first part sets up the rest."""
