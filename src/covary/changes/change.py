"""A change and its evidence, and how real and how large one must be."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from covary._display import notation
from covary.report.picture import Picture

COLUMNS_ALPHA = 0.01
LINKS_ALPHA = 0.005
"""The chances of a false alarm among all the columns, and among all the links (Bonferroni)."""
TESTS_A_COLUMN = 5
"""One for missing values, and at most four for the values."""

LEAST_SIZE = 0.1
"""In standard deviations, or Cohen's h for a share. Both are distances in Fisher's information metric."""
LEAST_LINK_CHANGE = 0.15
"""A difference of correlations."""
GREATEST_SIZE = 2 * math.pi
"""Twice that of a share that goes from none to all. A change of layout has it, and no other has more."""

NO_PICTURE = Picture("bars", "", (), ())


@dataclass(frozen=True)
class Evidence:
    """One test of one column."""

    measure: str
    size: float
    p: float
    """Before allowing for the other tests."""
    least_size: float = LEAST_SIZE

    def holds(self, alpha: float) -> bool:
        """Whether the change is both real and large enough to matter."""
        return self.p < alpha and self.size >= self.least_size


@dataclass(frozen=True, kw_only=True)
class Change:
    kind: str
    columns: Sequence[str]
    """Its subject first."""
    text: str
    action: str
    size: float
    picture: Picture = NO_PICTURE


@dataclass(frozen=True)
class Verdict:
    """The tests that were made of a column, and the changes that they show."""

    evidence: Sequence[Evidence] = ()
    changes: Sequence[Change] = ()

    def clearest(self, alpha: float) -> Evidence:
        """The largest of the tests that hold, or else the one with the least p."""
        held = [test for test in self.evidence if test.holds(alpha)]
        return max(held, key=lambda test: test.size) if held else min(self.evidence, key=lambda test: test.p)

    def __add__(self, other: Verdict) -> Verdict:
        return Verdict([*self.evidence, *other.evidence], [*self.changes, *other.changes])


def old_and_new(title: str, values: Iterable[float], *, are_shares: bool = False) -> Picture:
    return Picture("bars", title, ["old", "new"], [float(value) for value in values], are_shares)


def from_to(shares: Iterable[float]) -> str:
    """As in 'from 0.1% to 1.0%'."""
    old, new = notation.shares(shares)
    return f"from {old} to {new}"
