"""One group's figures."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from covary._data.column import Level
from covary.messages import Cell, Message
from covary.regression.estimates import Estimate


class Part(float):
    """What one column accounts for of crude − adjusted. It is a number, with an estimate's attributes.

    Attributes:
        estimate: the number itself.
        se: its standard error.
        ci_low: the low end of its confidence interval.
        ci_high: the high end.
        p: the two-sided p-value against 0.
    """

    estimate: float
    se: float
    ci_low: float
    ci_high: float
    p: float

    @classmethod
    def _of(cls, estimate: Estimate) -> Part:
        part = cls(estimate.estimate)
        vars(part).update(vars(estimate))
        return part


@dataclass(frozen=True)
class Confounder:
    """How strong a measured column is, as a yardstick for an unmeasured one.

    Attributes:
        column: its name.
        group_share: what it explains of the variance of the group that the other columns leave.
        target_share: the same for the target.
        strength: the one share of both that could move the difference as far. It compares with `robustness`.
    """

    column: str
    group_share: float
    target_share: float
    strength: float


@dataclass(frozen=True, kw_only=True)
class Difference:
    """One group against the reference, or the slope of a numeric `by`.

    Attributes:
        level: the group, or for a slope the column's name.
        n: its rows.
        crude: the plain difference in means.
        adjusted: the difference with the given and absorbed columns held fixed.
        explained: each of those columns' part of crude − adjusted (Gelbach's decomposition).
        explained_intervals: each part's confidence interval.
        robustness: the share of the leftover variance of both group and target that an unmeasured column
            must explain to bring the adjusted difference to 0 (Cinelli and Hazlett's robustness value).
        strongest: the measured column that is strongest on that scale, if any is held fixed.
        range: the least and the greatest difference over the subsets of the given columns.
        reason: why a figure is NaN, or "".
    """

    level: Level
    n: float
    crude: Estimate
    adjusted: Estimate
    explained: dict[str, Part]
    robustness: float
    strongest: Confounder | None
    range: tuple[float, float]
    reason: str = ""

    _derived: ClassVar = ("explained_intervals",)

    @property
    def explained_intervals(self) -> dict[str, tuple[float, float]]:
        """The confidence interval of each part."""
        return {name: (part.ci_low, part.ci_high) for name, part in self.explained.items()}


@dataclass(frozen=True)
class GroupMean:
    """One group's mean of the target.

    Attributes:
        n: its rows.
        crude: the plain mean.
        adjusted: the mean that the fit gives if every row were in this group, and otherwise as it is.
    """

    n: float
    crude: Estimate
    adjusted: Estimate


def is_clear(estimate: Estimate | Part) -> bool:
    """Whether the interval leaves out 0."""
    return estimate.ci_low > 0 or estimate.ci_high < 0


def group_names(*levels: Level | None) -> Message:
    """As in "'a' and 'b'". A bare number would read as a count, so those are "groups 2 and 3"."""
    noun = ""
    if not all(isinstance(level, str) for level in levels):
        noun = "group " if len(levels) == 1 else "groups "
    return Message("{noun}{levels:listed 5}", code="groups", noun=noun, levels=list(map(Cell, levels)))
