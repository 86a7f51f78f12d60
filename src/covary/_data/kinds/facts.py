"""What the rules for kinds ask of a table. Each engine supplies these facts, and none interprets them."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Protocol

from covary._data.column import Column, Columns, Level, Storage
from covary._data.spellings import Spelling
from covary._data.table import Batch
from covary._numeric.arrays import Vector


class Bounds(NamedTuple):
    """What some of a column's rows prove of all its numbers. More rows can only strengthen each field."""

    distinct: float
    """There are at least this many distinct values."""
    has_fraction: float | bool
    low: float
    """The least value is this or lower. It is infinity if no value has been seen."""
    high: float
    magnitude: float
    """Some value is this far from 0."""
    repeats_often: bool = False
    """Too many values are repeats for the column to be an identifier."""
    ceiling: float = math.inf
    """No value is above this."""


@dataclass(frozen=True)
class NumberFacts:
    """Of all a column's numbers."""

    present: float
    distinct: float
    whole: bool
    values: Vector
    """The sorted distinct values, or a sketch of them that includes the least and the greatest."""
    distinct_error: float = 0.0
    """The relative error of `distinct`, where that comes from a sketch."""
    count_distinct: Callable[[], float] | None = None
    """Gives the exact count in that case, at the cost of a pass."""

    @property
    def bounds(self) -> Bounds:
        if not len(self.values):
            return Bounds(distinct=0, has_fraction=False, low=math.inf, high=-math.inf, magnitude=0.0)
        low, high = float(self.values[0]), float(self.values[-1])
        return Bounds(self.distinct, not self.whole, low=low, high=high, magnitude=max(-low, high))


@dataclass(frozen=True)
class LabelFacts:
    """Of all a column's labels."""

    present: float
    distinct: float
    examples: Iterable[str]
    """Each distinct label once, in runs that are joined by spaces. They are made as they are read."""
    levels: Callable[[], Iterable[Level]]
    """Lists the distinct values. It is not called for identifiers and free text."""
    sample_size: int | None = None
    """If the labels were too many to hold, `distinct` is estimated and `examples` has only this many."""

    @property
    def is_estimate(self) -> bool:
        return self.sample_size is not None


class FactSource(Protocol):
    """A table of any size, as inference sees it. `Source` documents the methods."""

    library: str

    def storage(self, name: str) -> Storage: ...

    def head(self) -> Batch: ...

    def fold(self, summarise: Callable[[Batch], Any], columns: Columns, *, label: str) -> Any: ...

    def repeats_often(self, column: Column) -> bool: ...

    def ceiling(self, column: Column) -> float: ...

    def prefetch(self, numbers: Sequence[str], labels: Sequence[str]) -> None: ...

    def each_number_facts(
        self, columns: Columns, use: Callable[[Column, NumberFacts], Column]
    ) -> list[Column]: ...

    def label_facts(self, names: Sequence[str]) -> list[LabelFacts]: ...


def spellings_in(source: FactSource, names: Sequence[str]) -> list[Spelling]:
    """All that each column of text spells, from one pass."""
    columns = [Column(name, "text", "text") for name in names]
    return source.fold(partial(_Spellings.of, names), columns, label="Reading text").by_column


class _Spellings(NamedTuple):
    by_column: list[Spelling]

    @classmethod
    def of(cls, names: Sequence[str], batch: Batch) -> "_Spellings":
        return cls([batch.table.store(name).spelling for name in names])

    def merge(self, other: "_Spellings") -> "_Spellings":
        return _Spellings([a | b for a, b in zip(self.by_column, other.by_column, strict=True)])
