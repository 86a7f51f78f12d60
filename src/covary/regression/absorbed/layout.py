"""Where a batch's rows keep their absorbed levels, and the terms that are to be demeaned."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise, starmap
from typing import Protocol

import numpy as np

from covary._data.column import Column
from covary._encode.design.rows import DesignRows
from covary._engine.source import S
from covary._numeric.arrays import Integers, Matrix
from covary.regression.fit.first_pass import SufficientStats


class Fold(Protocol):
    def __call__(self, summarise: Callable[[DesignRows], S], label: str) -> S:
        """Summarise the complete rows in one pass."""


@dataclass(frozen=True, eq=False)
class Levels:
    """The levels of several columns, numbered as one list."""

    columns: tuple[Column, ...]

    @classmethod
    def of(cls, columns: Iterable[Column]) -> Levels:
        """With the largest column first, as the solver needs."""
        return cls(tuple(sorted(columns, key=lambda column: -len(column.levels))))

    @cached_property
    def spans(self) -> tuple[range, ...]:
        ends = accumulate((len(column.levels) for column in self.columns), initial=0)
        return tuple(starmap(range, pairwise(ends)))

    @property
    def count(self) -> int:
        return self.spans[-1].stop

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def codes(self, rows: DesignRows) -> Integers:
        """Columns × rows."""
        return self.stacked([rows.role_codes[name] for name in self.names])

    def stacked(self, codes_by_column: Sequence[Integers]) -> Integers:
        codes = np.empty((len(self.columns), len(codes_by_column[0])), np.int32)
        for own_codes, span, out in zip(codes_by_column, self.spans, codes, strict=True):
            np.add(own_codes, span.start, out=out)
        return codes


@dataclass(frozen=True, eq=False)
class Layout:
    """It holds no source, so it can be sent to another process."""

    levels: Levels
    coordinates: Integers
    """Of the terms, in the design. The intercept is not among them."""

    def terms(self, rows: DesignRows) -> Matrix:
        """A fresh array of terms × rows, with dummies written out."""
        return self._gathered(rows, self.coordinates)

    def values(self, rows: DesignRows) -> Matrix:
        """The same, with the target last."""
        return self._gathered(rows, np.append(self.coordinates, rows.n_numeric + 1))

    @staticmethod
    def _gathered(rows: DesignRows, coordinates: Integers) -> Matrix:
        values = np.empty((len(coordinates), rows.count))
        is_level = coordinates > rows.n_numeric + 1
        for index in np.flatnonzero(~is_level).tolist():
            values[index] = rows.values[coordinates[index] - 1]
        if is_level.any():
            values[is_level] = 0
            indices = np.full(max(coordinates.max(), rows.codes.max(initial=0)) + 1, -1)
            indices[coordinates] = np.arange(len(coordinates))
            for own in indices[rows.codes]:
                has_term = np.flatnonzero(own >= 0)
                values[own[has_term], has_term] = 1
        return values


def fold_of(stats: SufficientStats, width: int) -> Fold:
    """Passes whose batches suit work on `width` numbers for each row."""
    reader = stats.reader
    if width <= stats.design.n_numeric + 2:
        return lambda summarise, label: reader.fold(stats.source, summarise, label)

    uncached = replace(reader, cache=None)  # The cache holds batches of another size.

    def fold(summarise: Callable[[DesignRows], S], label: str) -> S:
        return stats.source.fold(
            lambda batch: summarise(uncached.rows(batch)), uncached.columns, label=label, width=width
        )

    return fold
