"""What a table of counts says: entropies, chi-squared, rank spread, and what chance alone would give."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from covary._numeric.arrays import Array, Integers, Matrix, Vector
from covary._numeric.jit import kernel
from covary._summaries.counts import PairCounts

_PLENTY = 8.0  # From this expected count up, a series replaces the sum over a cell's possible counts.
_K_LOG_K = np.append(0.0, np.arange(1, 64) * np.log(np.arange(1, 64)))


@dataclass(frozen=True, eq=False)
class TableStatistics:
    """One value for each pair, on the rows that it shares. Information is in nats."""

    n: Vector
    information: Vector
    chi2: Vector
    entropy: Matrix
    """This and the next three have a row for the first column and a row for the second."""
    levels: Matrix
    largest_share: Matrix
    rank_share: Matrix
    """The share of the other column's rank variance that this column's levels explain."""
    chance: Matrix
    """The mean and the variance of `information` over all shuffles of one column."""

    @classmethod
    def of(cls, tables: PairCounts, with_chance: bool) -> TableStatistics:
        out = np.zeros((len(tables.shapes), 13))
        scratch = np.zeros((4, 2, tables.shapes.max()))
        _describe(tables.shapes, tables.starts, tables.counts, tables.cells, with_chance, scratch, out)
        n, information, chi2, *_ = rows = out.T
        return cls(n, information, chi2, *rows[3:].reshape(5, 2, -1))

    @classmethod
    def joined(cls, parts: Sequence[TableStatistics], places: Integers) -> TableStatistics:
        """The parts end to end, with their pairs then moved to the given places."""

        def join(name: str) -> Array:
            pieces = np.concatenate([getattr(part, name) for part in parts or [_NO_PAIRS]], axis=-1)
            placed = np.empty_like(pieces)
            placed[..., places] = pieces
            return placed

        return cls(*(join(field.name) for field in fields(cls)))

    @property
    def df(self) -> Vector:
        return np.maximum(self.levels[0] - 1, 0) * np.maximum(self.levels[1] - 1, 0)


_NO_PAIRS = TableStatistics(np.empty(0), np.empty(0), np.empty(0), *np.empty((5, 2, 0)))


@kernel
def _describe(
    shapes: Integers,
    starts: Integers,
    counts: Vector,
    cells: Integers,
    with_chance: bool,
    scratch: Array,
    out: Matrix,
) -> None:
    totals, ranks, rank_sums = scratch[0], scratch[1], scratch[2]
    known, mean, variance = scratch[3], 0.0, 0.0
    for pair in range(len(shapes)):
        width, first, result = shapes[pair, 1], starts[pair], out[pair]
        for side in range(2):
            for level in range(shapes[pair, side]):
                totals[side, level] = rank_sums[side, level] = 0.0
        n = information = chi2 = 0.0
        # The first visit adds up the margins, and the second compares each cell with them.
        for visit in range(2):
            i = row_start = 0
            for place in range(starts[pair + 1] - first):
                cell, count = cells[place] if len(cells) else place, counts[first + place]
                while cell >= row_start + width:
                    i, row_start = i + 1, row_start + width
                j = cell - row_start
                if count == 0 or i == 0 or j == 0:
                    continue
                if visit == 0:
                    totals[0, i] += count
                    totals[1, j] += count
                    n += count
                else:
                    ratio = count / totals[0, i] * n / totals[1, j]
                    information += count * np.log(ratio)
                    chi2 += count * (ratio - 1)
                    rank_sums[0, i] += count * ranks[1, j]
                    rank_sums[1, j] += count * ranks[0, i]
            for side in range(2):
                below = 0.0
                for level in range(shapes[pair, side]):
                    ranks[side, level] = 2 * below + totals[side, level] - n
                    below += totals[side, level]
        if n == 0:
            continue
        result[0], result[1], result[2] = n, max(information / n, 0.0), max(chi2, 0.0)
        for side in range(2):
            between = spread = 0.0
            for level in range(shapes[pair, side]):
                if totals[side, level] > 0:
                    share = totals[side, level] / n
                    result[3 + side] -= share * np.log(share)
                    result[5 + side] += 1
                    result[7 + side] = max(result[7 + side], share)
                    between += rank_sums[side, level] ** 2 / totals[side, level]
            for level in range(shapes[pair, 1 - side]):
                spread += totals[1 - side, level] * ranks[1 - side, level] ** 2
            result[9 + side] = between / spread
        if with_chance and result[5] > 1 and result[6] > 1:
            # Equal-frequency bins give pair after pair the same margins, and so the same chance.
            is_known = True
            for side in range(2):
                for level in range(known.shape[1]):
                    total = totals[side, level] if level < shapes[pair, side] else 0.0
                    is_known &= known[side, level] == total
                    known[side, level] = total
            if not is_known:
                mean, variance = _chance(scratch, shapes[pair, 0], width, n)
            result[11], result[12] = mean / n, variance * (1 - 1 / result[5]) * (1 - 1 / result[6]) / n / n


@kernel
def _chance(scratch: Array, height: int, width: int, n: float) -> tuple[float, float]:
    """The mean and variance of n × information, given the margins in `scratch`, which is overwritten.

    The mean is the hypergeometric one. The variance is that of Σ O ln O over independent Poisson
    cells, less the part that the margins fix.
    """
    sizes, repeats, slope_sums = scratch[0], scratch[1], scratch[2]
    rows = columns = 0
    for side in range(2):  # Margins of equal size are worked out once.
        distinct = 0
        for level in range(height if side == 0 else width):
            size, place = sizes[side, level], 0
            if size > 0:
                while place < distinct and sizes[side, place] != size:
                    place += 1
                if place == distinct:
                    sizes[side, place], repeats[side, place], slope_sums[side, place] = size, 0.0, 0.0
                    distinct += 1
                repeats[side, place] += 1
        rows, columns = (distinct, 0) if side == 0 else (rows, distinct)
    mean = variance = slope_total = 0.0
    for i in range(rows):
        for j in range(columns):
            r, c, cells = sizes[0, i], sizes[1, j], repeats[0, i] * repeats[1, j]
            expected = r * c / n
            if expected >= _PLENTY:
                spread = (1 - r / n) * (1 - c / n) * n / (n - 1)
                skew = (1 - 2 * r / n) * (1 - 2 * c / n)
                gain = spread / 2 + spread * (spread / 4 - skew / 6) / expected
                slope, rest = np.log(expected) + 1, 0.5 + 1 / (6 * expected)
            else:
                lowest = max(0, int(r + c - n))
                odds, poisson = 1.0, np.exp(-expected)
                mass = exact = f = f_squared = f_by_count = 0.0
                for k in range(int(8 + 4 * expected + 4 * np.sqrt(expected))):
                    if k >= lowest:
                        mass, exact = mass + odds, exact + odds * _K_LOG_K[k]
                        odds *= (r - k) * (c - k) / ((k + 1) * (n - r - c + k + 1))
                    term = poisson * _K_LOG_K[k]
                    f, f_squared = f + term, f_squared + term * _K_LOG_K[k]
                    f_by_count += term * (k - expected)
                    poisson *= expected / (k + 1)
                gain, slope = exact / mass - expected * np.log(expected), f_by_count / expected
                rest = f_squared - f * f - slope * f_by_count
            mean += cells * gain
            variance += cells * (rest + expected * slope * slope)
            slope_sums[0, i] += repeats[1, j] * expected * slope
            slope_sums[1, j] += repeats[0, i] * expected * slope
            slope_total += cells * expected * slope
    for side in range(2):
        for place in range(rows if side == 0 else columns):
            variance -= repeats[side, place] * slope_sums[side, place] ** 2 / sizes[side, place]
    return mean, variance + slope_total**2 / n
