"""What scoring as numbers, as classes and as probabilities have in common."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TypeAlias

from covary._data.column import Level
from covary._display.result import EXACT, Exactness, least_exact
from covary._numeric.arrays import Integers, Matrix, Vector
from covary._summaries.distribution import Distribution
from covary._summaries.sketch import Sketch
from covary._summaries.summary import Total
from covary.errors import CovaryError

Collected: TypeAlias = Total | Sketch
"""Values whose order matters: a list of every batch's, or a sketch if the table is not in memory."""


def collect(values: Vector, in_memory: bool) -> Collected:
    return Total([values]) if in_memory else Sketch.of(Distribution.of(values))


def check_scored(rows: int) -> None:
    if not rows:
        raise CovaryError(
            "No row has both an actual and a predicted value. Check that the two line up.",
            code="no_complete_rows",
        )


@dataclass(frozen=True, eq=False)
class Measures:
    """The scores from one way of reading the predictions."""

    n: int
    values: dict[str, float]
    reasons: dict[str, str]
    """Why each measure that is NaN has no value."""
    notes: list[str] = field(default_factory=list)
    classes: list[Level] = field(default_factory=list)
    confusion: Integers | None = None
    roc: Matrix | None = None
    exactness: Exactness = EXACT

    def only(self, names: Sequence[str]) -> Measures:
        """A few measures, none of which may be sketched."""
        reasons = {name: reason for name, reason in self.reasons.items() if name in names}
        return Measures(self.n, {name: self.values[name] for name in names}, reasons)

    def joined(self, other: Measures) -> Measures:
        """The values of both, with the other's notes and classes."""
        return replace(
            other,
            values=self.values | other.values,
            reasons=self.reasons | other.reasons,
            exactness=least_exact([self.exactness, other.exactness]),
        )
