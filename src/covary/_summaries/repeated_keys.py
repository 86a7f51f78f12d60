"""Which keys occur in more than one row."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from covary._numeric.arrays import Integers
from covary._summaries.summary import halving


@dataclass(frozen=True, eq=False)
class RepeatedKeys:
    parts: tuple[Integers, ...]
    """Each is sorted, and holds a key at most twice."""

    @classmethod
    def of(cls, keys: Integers) -> RepeatedKeys:
        return cls((_at_most_twice([keys]),))

    def merge(self, other: RepeatedKeys) -> RepeatedKeys:
        return RepeatedKeys(halving(self.parts + other.parts, len, _at_most_twice))

    def repeated(self) -> Integers:
        """In order."""
        keys = _at_most_twice(self.parts)
        return keys[1:][keys[1:] == keys[:-1]]


def _at_most_twice(parts: Sequence[Integers]) -> Integers:
    keys = np.concatenate(parts)
    keys.sort()
    is_kept = np.ones(len(keys), bool)
    is_kept[2:] = keys[2:] != keys[:-2]
    return keys[is_kept]
