"""Quartiles for the robust and automatic scales. Long columns in memory are spared a sort."""

from __future__ import annotations

from dataclasses import dataclass

from covary._data.column import Columns
from covary._engine.memory import MemorySource
from covary._engine.source import Source
from covary._numeric.selecting import quantiles
from covary._summaries.distribution import Distribution

_SHARES = (0.25, 0.5, 0.75)
_WORTH_SELECTING = 1 << 15


@dataclass(frozen=True)
class Quartiles:
    q1: float
    median: float
    q3: float
    rank_error: float = 0.0

    @classmethod
    def of(cls, seen: Distribution) -> Quartiles:
        q1, median, q3 = seen.quantiles(_SHARES).tolist()
        return cls(q1, median, q3, seen.rank_error)


def selects(source: Source) -> bool:
    return isinstance(source, MemorySource) and source.rows >= _WORTH_SELECTING


def selected_quartiles(source: Source, columns: Columns) -> list[Quartiles]:
    assert isinstance(source, MemorySource)
    return source.each_column(
        columns, lambda _, values: Quartiles(*quantiles(values, _SHARES)[1]), label="Finding quartiles"
    )
