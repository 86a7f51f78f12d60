"""One pass that keeps a table's distinct rows with their counts, or a bottom-k sample of them by hash."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from covary.gam.data.rows import AdditiveRows

MOST_ROWS = 1 << 15
_NO_LIMIT = int(np.iinfo(np.uint64).max)


@dataclass(frozen=True, eq=False)
class BottomKSample:
    """The rows of least key. They are the same on every engine, and in any order of the table."""

    parts: tuple[AdditiveRows, ...]
    usable: int
    """How many of the table's rows can be fitted."""
    n: float
    """How many observations those stand for."""
    greatest_target: float
    limit: int = _NO_LIMIT
    """No row with a greater key is wanted."""

    @classmethod
    def of(cls, rows: AdditiveRows) -> BottomKSample:
        return cls((rows,), len(rows), float(rows.count.sum()), float(rows.target.max(initial=-np.inf)))

    @property
    def is_whole(self) -> bool:
        return self.limit == _NO_LIMIT

    def merge(self, other: BottomKSample) -> BottomKSample:
        limit = min(self.limit, other.limit)
        added = other.parts
        if limit < other.limit:
            added = tuple(part.take(np.flatnonzero(part.key <= np.uint64(limit))) for part in added)
        merged = BottomKSample(
            parts=(*self.parts, *added),
            usable=self.usable + other.usable,
            n=self.n + other.n,
            greatest_target=max(self.greatest_target, other.greatest_target),
            limit=limit,
        )
        return merged.compacted() if sum(map(len, merged.parts)) > 3 * MOST_ROWS else merged

    def compacted(self) -> BottomKSample:
        """The same sample as one part, in the order of its keys, with identical rows counted together."""
        rows = AdditiveRows.joined(self.parts)
        keys, first, inverse = np.unique(rows.key, return_index=True, return_inverse=True)
        counts = np.bincount(inverse, rows.count).astype(np.float64)
        limit = min(self.limit, int(keys[MOST_ROWS - 1])) if len(keys) > MOST_ROWS else self.limit

        kept = keys <= np.uint64(limit)
        return replace(self, parts=(replace(rows.take(first[kept]), count=counts[kept]),), limit=limit)
