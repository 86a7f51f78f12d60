"""What was decided about a table, and the sentences that say so."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from covary._data.column import Level
from covary.messages import Message
from covary.report.picture import Picture


@dataclass(frozen=True, kw_only=True)
class Decision:
    """One thing that was decided, or that the data could not settle. It becomes a finding of its kind."""

    kind: str
    columns: list[str]
    text: Message
    """What was seen."""
    action: Message
    """What was done about it, with the keyword that overrides that. Or else what to pass."""
    value: float
    importance: float
    picture: Picture
    remedy: tuple[str, Mapping[str, Any]] | None = None
    """A function and its keywords. The whole call is added to the action."""
    left_as_is: Sequence[str] = ()
    """The columns that still hold the doubtful values that it tells of."""


@dataclass(frozen=True, kw_only=True)
class Groups:
    """Rows that come in groups, such as pupils in schools, or the years of each state."""

    name: str
    count: int
    icc: float
    """The target's intraclass correlation."""
    effective_rows: float
    """How many independent rows the table is worth, for the target's mean."""
    is_absorbed: bool = False
    """Whether the model holds each group fixed, as for a panel's units. If not, only its errors heed them."""


@dataclass(frozen=True, kw_only=True)
class Timeline:
    """The column that puts the rows in order of time."""

    name: str | None
    """None where only the order of the rows does."""
    within: str | None = None
    """A finer column that orders the rows of each of its values, such as the month of a year."""
    is_series: bool = False
    """Whether the rows are one series whose neighbours are alike. If not, it is the periods of a panel."""
    drifting: tuple[str, ...] = ()
    """The columns of a series that wander or trend, so that their levels go together by accident."""


@dataclass(frozen=True, kw_only=True)
class Structure:
    """What kind of table this is. The study's source already has its codes and missing values applied."""

    groups: Groups | None = None
    time: Timeline | None = None
    event: str | None = None
    """The flag that says whether the target, a follow-up time, ended."""
    event_level: Level = None
    """Its value where the time did end."""
    counts: str | None = None
    """A column of counts by which the study's rows were repeated. It needs no more weighting."""
    weights: str | None = None
    weight_kind: str | None = None
    survey: Mapping[str, str] = field(default_factory=dict)
    """The keywords of `regress` that name a survey's strata and sampling units."""
    exposure: str | None = None
    family: str | None = None
    """As `regress` names it. None without a target, and "auto" where `event` chooses it."""
    codes: tuple[str, ...] = ()
    """The columns of numbers that are read as categories."""
    missing_values: Mapping[str, tuple[float, ...]] = field(default_factory=dict)
    """From a column to its values that are read as missing."""
    not_features: Mapping[str, str] = field(default_factory=dict)
    """From each column that has another role to a phrase for it, such as "the weights"."""
    focus: tuple[str, ...] = ()
    """The columns that the user asks about."""
    keep: tuple[str, ...] = ()
    """Those that the user vouches for as ordinary features."""
    notes: tuple[Message, ...] = ()
    """The decisions that are no finding, such as the family."""
    decisions: tuple[Decision, ...] = ()

    @property
    def protected(self) -> set[str]:
        """The columns that are never left out."""
        return {*self.focus, *self.keep}

    def telling(self, decision: Decision) -> Structure:
        return replace(self, decisions=(*self.decisions, decision))

    def setting_aside(self, names: Iterable[str], role: str) -> Structure:
        return replace(self, not_features={**self.not_features, **dict.fromkeys(names, role)})

    def dependence(self) -> dict[str, str]:
        """The keywords that make `additive` respect the groups, time and weights of the study's rows."""
        keywords = {
            "cluster": self.groups.name if self.groups else None,
            "time": self.time.name if self.time and self.time.is_series else None,
            "weights": self.weights,
            "weight_kind": self.weight_kind,
        }
        return {keyword: value for keyword, value in keywords.items() if value is not None}
