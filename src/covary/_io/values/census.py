"""Count each column's distinct cells, or a sample of them that no order of the rows can change."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from covary._io.values.raw_table import RawTable

_MOST_CELLS = 250
_PILOT_ROWS = 4_000
_MANY_ROWS = 100_000


class Census(NamedTuple):
    """A column's distinct cells of least hash (a bottom-k sample), in sorted order, with exact counts."""

    counts: Counter[str]
    least_cell: str
    """The first of all its cells in sorted order."""

    @property
    def is_complete(self) -> bool:
        return len(self.counts) < _MOST_CELLS


def take_census(raw: RawTable, keys: Sequence[str]) -> dict[str, Census]:
    """By key, the census of each of these columns of text, in one pass."""
    censuses = {key: Census(Counter(), least_cell="~") for key in keys}
    for batch in raw.batches(keys) if keys else []:
        for key, earlier in censuses.items():
            counts, least_cell = _census_of(batch[key].drop_nulls())
            counts.update(earlier.counts)
            if len(counts) > _MOST_CELLS:
                cells = pl.Series(list(counts))
                counts = Counter({cell: counts[cell] for cell in cells.filter(_is_sampled(cells, cells))})
            censuses[key] = Census(Counter(dict(sorted(counts.items()))), min(least_cell, earlier.least_cell))
    return censuses


def _census_of(cells: pl.Series) -> Census:
    # The first rows bound the hashes that matter, so that a column of a million spellings is not counted.
    pilot = cells.head(_PILOT_ROWS)
    is_varied = len(cells) > _PILOT_ROWS and pilot.n_unique() >= _MOST_CELLS
    counts = _value_counts(cells.filter(_is_sampled(cells, pilot)) if is_varied else cells)

    levels = counts[cells.name]
    least_cell = (cells if is_varied else levels).min()
    if len(counts) > _MOST_CELLS:
        counts = counts.filter(_is_sampled(levels, levels))
    return Census(Counter(dict(counts.iter_rows())), "~" if least_cell is None else str(least_cell))


def _is_sampled(cells: pl.Series, among: pl.Series) -> pl.Series:
    """Whether each cell's hash is as small as those of the sample that `among` would give."""
    bound = np.unique(among.hash().to_numpy())[:_MOST_CELLS][-1]
    return cells.hash() <= pl.Series([bound])


def _value_counts(cells: pl.Series) -> pl.DataFrame:
    if len(cells) > _MANY_ROWS:  # A query uses every core, but is slow to start.
        return cells.to_frame().lazy().group_by(cells.name).len().collect(engine="streaming")
    return cells.value_counts()
