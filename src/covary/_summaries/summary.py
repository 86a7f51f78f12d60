"""What the engines ask of a summary, and how several share one pass."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, Self, TypeVar

P = TypeVar("P")


class Summary(Protocol):
    def merge(self, other: Self) -> Self:
        """The summary of both sets of rows. An empty summary changes nothing."""


@dataclass(frozen=True)
class SummaryTuple:
    """Several summaries of the same rows."""

    parts: tuple[Any, ...]

    def merge(self, other: SummaryTuple) -> SummaryTuple:
        pairs = zip(self.parts, other.parts, strict=True)
        return SummaryTuple(tuple(first.merge(second) for first, second in pairs))


@dataclass(frozen=True)
class Total:
    """A number or an array that adds up over batches, or a list that grows."""

    value: Any

    def merge(self, other: Total) -> Total:
        return Total(self.value + other.value)


def halving(parts: Sequence[P], size: Callable[[P], int], add: Callable[[Sequence[P]], P]) -> tuple[P, ...]:
    """Add up the last parts until each is under half the one before, so that n merges cost n log n."""
    kept = list(parts)
    while len(kept) > 1 and 2 * size(kept[-1]) >= size(kept[-2]):
        kept[-2:] = [add(kept[-2:])]
    return tuple(kept)
