"""A comparison's figures, with what it takes to word and round them."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

from covary._data.column import Level
from covary._display.notation import level_text
from covary.comparison.records import Difference, GroupMean, is_clear
from covary.export.numbers import Number, decimals_for

_SHARE_DECIMALS = 2
"""That a percentage spares."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Answer:
    """The sentences, tables and charts are drawn from this. A page's has only what it may show."""

    target: str
    positive: Level | None
    """The class whose share is compared, if the target has two."""
    by: str
    reference: Level | None
    """None for a slope."""
    step: str
    """What a slope is for one more of."""
    held: list[str]
    curved: list[str]
    n: float
    confidence: float
    se_kind: str
    clusters: list[str]
    n_clusters: int | None
    n_compared: int
    differences: dict[Level, Difference]
    means: dict[Level, GroupMean]
    poor_overlap: list[Level]
    unclustered: str | None
    """A column by which rows err together, though it is no cluster."""
    candidates: list[str]

    @property
    def is_slope(self) -> bool:
        return self.reference is None

    @property
    def is_share(self) -> bool:
        return self.positive is not None

    @property
    def scale(self) -> float:
        """What a difference is multiplied by, to be shown."""
        return 100 if self.is_share else 1

    @property
    def in_points(self) -> str:
        """Ends a heading over differences."""
        return ", in percentage points" if self.is_share else ""

    @property
    def quantity(self) -> str:
        """For a heading or an axis."""
        return f"share with {self.target} = {level_text(self.positive)}" if self.is_share else self.target

    @property
    def interval_name(self) -> str:
        return f"{100 * self.confidence:g}% interval"

    @cached_property
    def decimals(self) -> int:
        """The same for every figure: enough to show two digits of the smallest error."""
        estimates = [each for row in self.differences.values() for each in (row.crude, row.adjusted)]
        size = max((abs(each.estimate) for each in estimates if math.isfinite(each.estimate)), default=0.0)
        error = min((each.se for each in estimates if each.se > 0), default=math.nan)
        if self.is_share:
            return max(decimals_for(size, error) - _SHARE_DECIMALS, 1)
        return decimals_for(size, error)

    def mean(self, value: float) -> Number:
        """A mean. That of a share is a percentage."""
        return Number(value, self.decimals, "percent" if self.is_share else "plain")

    def difference(self, value: float) -> Number:
        """That of two shares is in percentage points, which a percent sign would make a ratio."""
        return Number(self.scale * value, self.decimals)

    @property
    def leading(self) -> Difference | None:
        """The one that the sentences tell of."""
        return next(iter(self.most_prominent(1)), None)

    def most_prominent(self, count: int) -> list[Difference]:
        """The clearest after adjustment, or else before, in their own order."""
        chosen = {each.level for each in sorted(self.differences.values(), key=_prominence)[-count:]}
        return [each for level, each in self.differences.items() if level in chosen]


def _prominence(difference: Difference) -> tuple[bool, bool, bool, float]:
    adjusted = difference.adjusted
    is_known = math.isfinite(adjusted.ci_low)
    clarity = abs(adjusted.estimate) / adjusted.se if adjusted.se > 0 else 0.0
    return is_clear(adjusted), is_clear(difference.crude), is_known, clarity
