"""A seeded sample of a stream or a Spark table, taken in one pass."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from covary._data.frames import as_table
from covary._engine.chunked import ChunkedSource
from covary._engine.memory import MemorySource
from covary._engine.subsets import sampled_rows
from covary._numeric.arrays import Integers


@dataclass(frozen=True)
class _Rows:
    parts: tuple[pl.DataFrame, ...]

    def merge(self, other: _Rows) -> _Rows:
        return _Rows((*self.parts, *(part for part in other.parts if len(part))))


def sample_of(source: ChunkedSource, rows: int) -> MemorySource:
    total = source.rows
    chosen = sampled_rows(total, min(rows, total))
    # Where rows have no numbers, each is drawn by chance: slightly too many, and the surplus is dropped.
    share = (rows + 6 * math.sqrt(rows) + 20) / total
    parts = source.pass_over(partial(_draw, chosen, share), source.names, "Sampling rows").parts
    drawn = MemorySource(as_table(pl.concat(parts, rechunk=True)))
    drawn.adopt_kinds(source)
    # Taking rows marks the table as a subset, so that no error gives a row's number within it.
    return drawn.take(sampled_rows(drawn.rows, min(rows, drawn.rows)))


def _draw(chosen: Integers, share: float, chunk: pl.DataFrame, first_row: int | None) -> _Rows:
    rows: Integers
    if first_row is None:
        seed = chunk.head(64).hash_rows(seed=0).to_list()
        rows = np.flatnonzero(np.random.default_rng(seed).random(len(chunk)) < share)
    else:
        start, stop = chosen.searchsorted([first_row, first_row + len(chunk)])
        rows = chosen[start:stop] - first_row
    return _Rows((chunk[rows],))
