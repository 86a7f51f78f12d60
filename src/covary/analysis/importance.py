"""How much a finding changes the conclusions, from 0 to 1."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Importance:
    """base + per_size × min(size, full_size) + per_relevance × relevance."""

    base: float
    per_size: float = 0.0
    full_size: float = math.inf
    """A finding matters no more for being larger than this."""
    per_relevance: float = 0.0
    of_target: float | None = None
    """Replaces the sum, for a finding about the target itself."""

    def __call__(self, size: float = 0.0, *, relevance: float = 0.0, has_target: bool = False) -> float:
        """`size` is in the kind's own measure, and `relevance` is the column's strength with the target."""
        if has_target and self.of_target is not None:
            return self.of_target
        return self.base + self.per_size * min(size, self.full_size) + self.per_relevance * relevance
