"""What each section's template takes: text that is already worded, and marks that are already placed."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias, TypedDict

from covary._display.blocks import Grid
from covary.report.plots import Mark, Plot

Tone: TypeAlias = Literal["plain", "insight", "warning"]
"""The colour of a tag."""


@dataclass(frozen=True)
class Band:
    """An estimate with its interval, as text and as positions."""

    text: str
    interval: str
    position: float
    low: float
    high: float


# analysis.html


@dataclass(frozen=True, kw_only=True)
class PageAnswer:
    text: str
    names: Sequence[str]
    caution: str
    caution_kind: str
    caution_number: int
    """Of the finding that it comes from."""


# findings.html


@dataclass(frozen=True, kw_only=True)
class FindingCard:
    kind: str
    tone: Tone
    text: str
    action: str
    names: Sequence[str]
    """The columns' names, to be marked wherever the sentences have them."""
    code: Sequence[str]
    """The calls and keywords in the action."""
    plot: Plot


@dataclass(frozen=True, kw_only=True)
class FindingList:
    shown: list[FindingCard]
    folded: list[FindingCard]

    def __len__(self) -> int:
        return len(self.shown) + len(self.folded)


# decisions.html


@dataclass(frozen=True, kw_only=True)
class DecisionRow:
    subject: str
    about: str
    text: str
    code: Sequence[str]
    """The calls and keywords in the text."""


# drivers.html


@dataclass(frozen=True, kw_only=True)
class BinRow:
    start: str
    label: str
    is_missing: bool
    n: str
    fullness: float
    """Its rows, in percent of the fullest bin's."""
    raw: list[Mark]
    """Its mean, or for three or more classes their shares, each with its width as its position."""
    held: Band | None
    """The mean with the other columns held fixed."""
    held_parts: Sequence[Mark]
    """The same for three or more classes."""


@dataclass(frozen=True, kw_only=True)
class DriverPicture:
    name: str
    role: str
    warning: str
    rows: list[BinRow]
    line: list[BinRow]
    """Those that lie along an axis, if it is drawn as a line."""
    foot: list[tuple[float, str]]
    ticks: list[str]
    overall: float
    """The position of the mean of all the rows."""
    remark: str


@dataclass(frozen=True, kw_only=True)
class LinkRow:
    name: str
    strength: Mark | None
    n: str
    warning: str
    role: str
    """Such as "adds 11%"."""


@dataclass(frozen=True, kw_only=True)
class DriverList:
    leading: list[DriverPicture]
    folded: list[DriverPicture]
    links: list[LinkRow]
    total: int
    """How many columns were ranked."""
    measure: str
    """What the pictures show, such as "mean price"."""
    held: str
    """Words for what the curves hold fixed. Empty if there are none."""
    caveat: str
    """On the strengths."""
    is_weighted: bool
    classes: list[str]
    """Empty unless the target has more than two."""
    order: list[str]
    """An ordinal target's levels, which count from 1."""


# interactions.html


@dataclass(frozen=True)
class InteractionRow:
    label: str
    cells: list[Mark | None]
    """Each is labelled by its count of rows. One of a few rows is None."""


@dataclass(frozen=True, kw_only=True)
class InteractionTable:
    down: str
    across: str
    share: str
    """Of the fit."""
    text: str
    names: Sequence[str]
    measure: str
    header: list[str]
    rows: list[InteractionRow]
    overall: float
    """Where the bars start."""
    remark: str


# segments.html


@dataclass(frozen=True, kw_only=True)
class SegmentRow:
    text: str
    names: Sequence[str]
    level: str
    """The class whose share the mean is. Empty if the target is a number."""
    n: str
    share: str
    mean: Band
    overall: str
    overall_position: float


@dataclass(frozen=True, kw_only=True)
class SegmentList:
    rows: list[SegmentRow]
    n: int
    """The rows that were searched and tested."""
    has_classes: bool


# associations.html, as JSON for pair.js and heatmap.js. Columns are indices into `names`.


class ChartAxis(TypedDict):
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
    axes: list[ChartAxis]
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
class CoefficientTable:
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
    tables: list[CoefficientTable]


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
