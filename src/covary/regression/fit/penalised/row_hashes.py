"""A hash of each row that does not depend on the columns' order or units."""

from __future__ import annotations

import zlib
from dataclasses import dataclass

import numpy as np

from covary._encode.design.rows import DesignRows
from covary._numeric.arrays import Array, Matrix, Vector
from covary._numeric.jit import kernel
from covary.regression.fit.first_pass import SufficientStats
from covary.regression.fit.reading import DesignReader

_STEPS_PER_SD = 1e4 * np.pi
"""Values are hashed on this grid, so units do not matter. Being irrational, it misses round values."""
_SPLITMIX_MULTIPLIERS = (0xBF58476D1CE4E5B9, 0x94D049BB133111EB)


@dataclass(frozen=True, eq=False)
class RowHasher:
    centre: Vector
    scale: Vector
    salts: Array
    """A random odd number for each coordinate, which follows its name."""

    @classmethod
    def of(cls, stats: SufficientStats, reader: DesignReader) -> RowHasher:
        """For the rows that `reader` gives, whose origins may differ from those of `stats`."""
        numeric = slice(1, stats.design.target + 1)
        sd = np.sqrt(stats.centred_squares[numeric] / stats.weight)
        seeds = [zlib.crc32(name.encode(errors="replace")) for name in stats.design.names]
        return cls(
            centre=stats.sums[numeric] / stats.weight + (stats.reader.origin - reader.origin),
            scale=_STEPS_PER_SD / np.where(sd > 0, sd, np.inf),
            salts=_scrambled(np.array(seeds, np.uint64)) | np.uint64(1),
        )

    def keys(self, rows: DesignRows) -> Array:
        keys = self.salts[rows.codes].sum(axis=0, dtype=np.uint64)
        _add_values(rows.values, self.centre, self.scale, self.salts, keys)
        return _scrambled(keys)


def _scrambled(keys: Array) -> Array:
    for multiplier in _SPLITMIX_MULTIPLIERS:
        keys = (keys + np.uint64(1)) * np.uint64(multiplier)
        keys ^= keys >> np.uint64(31)
    return keys


@kernel
def _add_values(values: Matrix, centre: Vector, scale: Vector, salts: Array, keys: Array) -> None:
    for term in range(len(values)):
        column = values[term]
        middle = centre[term]
        steps = scale[term]
        salt = salts[term + 1]
        for row in range(len(keys)):
            keys[row] += np.uint64(np.int64(np.rint((column[row] - middle) * steps))) * salt
