"""A seeded sample of a stream or a Spark table, taken in one pass."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from covary._data.frames import as_table
from covary._data.table import Table
from covary._engine.chunks import Pass
from covary._engine.subsets import sampled_rows
from covary._numeric.arrays import Integers

_SEED_ROWS = 64


@dataclass(frozen=True)
class _Drawn:
    parts: tuple[pl.DataFrame, ...]

    def merge(self, other: _Drawn) -> _Drawn:
        return _Drawn((*self.parts, *(part for part in other.parts if len(part))))


def draw_sample(pass_over: Pass, names: Sequence[str], *, total: int, rows: int) -> Table:
    """`rows` of the `total` rows. Where chunks are numbered, they are those that memory would sample."""
    chosen = sampled_rows(total, min(rows, total))
    # Otherwise each row is drawn by chance: six standard deviations too many, and the surplus is dropped.
    share = (rows + 6 * math.sqrt(rows) + 20) / total

    parts = pass_over(partial(_draw, chosen, share), names, "Sampling rows").parts
    drawn = as_table(pl.concat(parts, rechunk=True))
    # Taking rows marks the table as a subset, so that no error gives a row's number within it.
    return drawn.take(sampled_rows(drawn.rows, min(rows, drawn.rows)))


def _draw(chosen: Integers, share: float, chunk: pl.DataFrame, first_row: int | None) -> _Drawn:
    rows: Integers
    if first_row is None:
        seed = chunk.head(_SEED_ROWS).hash_rows(seed=0).to_list()
        rows = np.flatnonzero(np.random.default_rng(seed).random(len(chunk)) < share)
    else:
        start, stop = chosen.searchsorted([first_row, first_row + len(chunk)])
        rows = chosen[start:stop] - first_row
    return _Drawn((chunk[rows],))
