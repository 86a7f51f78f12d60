"""Count each column's distinct cells, or a sample of them that no order of the rows can change."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from covary._io.values.raw_table import RawTable
from covary._numeric import threads

_MOST_CELLS = 250
_FEWEST_PILOT_ROWS = 4_000
_MANY_ROWS = 100_000


class CellCensus(NamedTuple):
    """A column's distinct cells of least hash (a bottom-k sample), in sorted order, with exact counts."""

    counts: Counter[str]
    least_cell: str
    """The first of all its cells in sorted order."""

    @property
    def is_complete(self) -> bool:
        return len(self.counts) < _MOST_CELLS


def take_census(raw: RawTable, keys: Sequence[str]) -> dict[str, CellCensus]:
    """By key, the census of each of these columns of text, in one pass."""
    censuses = {key: CellCensus(Counter(), least_cell="~") for key in keys}
    for batch in raw.batches(keys) if keys else []:
        columns = [batch[key] for key in keys]
        found = threads.in_threads(_census_of, columns, work=len(batch))
        for key, (counts, least_cell) in zip(keys, found, strict=True):
            earlier = censuses[key]
            counts.update(earlier.counts)
            if len(counts) > _MOST_CELLS:
                cells = pl.Series(list(counts))
                counts = Counter({cell: counts[cell] for cell in cells.filter(_is_sampled(cells, cells))})
            censuses[key] = CellCensus(
                Counter(dict(sorted(counts.items()))), min(least_cell, earlier.least_cell)
            )
    return censuses


def _census_of(cells: pl.Series) -> CellCensus:
    cells = cells.drop_nulls()
    # The first rows bound the hashes that matter, so that a column of a million spellings is not counted.
    # With this many, about as many again are within the bound.
    pilot = cells.head(max(math.isqrt(_MOST_CELLS * len(cells)), _FEWEST_PILOT_ROWS))
    is_varied = len(cells) > len(pilot) and pilot.n_unique() >= _MOST_CELLS
    counts = _value_counts(cells.filter(_is_sampled(cells, pilot)) if is_varied else cells)

    levels = counts[cells.name]
    least_cell = (cells if is_varied else levels).min()
    if len(counts) > _MOST_CELLS:
        counts = counts.filter(_is_sampled(levels, levels))
    return CellCensus(Counter(dict(counts.iter_rows())), "~" if least_cell is None else str(least_cell))


def _is_sampled(cells: pl.Series, among: pl.Series) -> pl.Series:
    """Whether each cell's hash is as small as those of the sample that `among` would give."""
    bound = among.hash().unique().sort().head(_MOST_CELLS).tail(1)
    return cells.hash() <= bound


def _value_counts(cells: pl.Series) -> pl.DataFrame:
    if len(cells) > _MANY_ROWS:  # A query uses every core, but is slow to start.
        return cells.to_frame().lazy().group_by(cells.name).len().collect(engine="streaming")
    return cells.value_counts()
