"""What a table of counts says: entropies, chi-squared, rank spread, and what chance alone would give."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from covary._numeric.arrays import Integers, Matrix, Vector
from covary._numeric.jit import kernel
from covary._summaries.counts import PairCounts

_PLENTY = 8.0  # From this expected count up, a series replaces the sum over a cell's possible counts.
_LOGS = np.append(0.0, np.log(np.arange(1, 512)))
_K_LOG_K = np.arange(64) * _LOGS[:64]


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
        shapes, sizes = tables.shapes, tables.shapes[:, 0] + tables.shapes[:, 1]
        out, margins = np.zeros((15, len(shapes))), np.zeros(sizes.sum())
        one, two, three = np.zeros((3, sizes.max()))  # Room for the kernels to work in.
        _describe(shapes, tables.starts, tables.counts, tables.cells, margins, one, two, out)
        n, joint_entropy, chi2 = out[:3]
        entropy, levels, largest_share, between, spread, chance = out[3:].reshape(6, 2, -1)
        if with_chance:
            _chance(shapes, margins, n, one, two, three, chance)
        with np.errstate(divide="ignore", invalid="ignore"):
            chi2 = np.maximum(chi2, 0)
            # Information never exceeds χ²/n, so rounding leaves none in an independent table.
            information = np.where(n > 0, np.clip(entropy.sum(axis=0) - joint_entropy, 0, chi2 / n), 0)
            rank_share = np.where(n > 0, between / spread[::-1], 0)
            chance[1] *= (1 - 1 / levels[0]) * (1 - 1 / levels[1])
        chance = np.where((levels > 1).all(axis=0), chance, 0)
        return cls(n, information, chi2, entropy, levels, largest_share, rank_share, chance)

    @classmethod
    def joined(cls, parts: Iterable[TableStatistics], places: Sequence[Integers]) -> TableStatistics:
        """Each part's pairs at its own places. The parts need not all be held at once."""
        pairs = sum(map(len, places))
        whole = cls(*np.empty((3, pairs)), *np.empty((5, 2, pairs)))
        for part, own in zip(parts, places, strict=True):
            for name, values in vars(part).items():
                getattr(whole, name)[..., own] = values
        return whole

    @property
    def df(self) -> Vector:
        return np.maximum(self.levels[0] - 1, 0) * np.maximum(self.levels[1] - 1, 0)


# Both kernels keep to flat arrays, few loops and `math`: that halves the time that they take to compile.


@kernel
def _describe(
    shapes: Integers,
    starts: Integers,
    counts: Vector,
    cells: Integers,
    margins: Vector,
    ranks: Vector,
    rank_sums: Vector,
    out: Matrix,
) -> None:
    """Also leaves each table's row totals and then its column totals in `margins`, end to end."""
    end = 0
    for pair in range(len(shapes)):
        height, width, first = shapes[pair, 0], shapes[pair, 1], starts[pair]
        totals = margins[end:]
        end += height + width
        n = log_n = joint = chi2 = 0.0
        # The first visit adds up the margins, and the second compares each cell with them.
        for visit in range(2):
            below, stop = 0.0, first
            for level in range(visit * (height + width)):
                below = 0.0 if level == height else below
                ranks[level], rank_sums[level] = 2 * below + totals[level] - n, 0.0
                below += totals[level]
            for i in range(height):
                start, stop = stop, stop if len(cells) else stop + width
                while stop < len(cells) and cells[stop] < (i + 1) * width:
                    stop += 1
                total, rank, along = totals[i], ranks[i], 0.0
                for place in range(start, stop if i and (total or not visit) else start):
                    column = cells[np.uint64(place)] - i * width if len(cells) else place - start
                    j, count = np.uint64(height + column), counts[np.uint64(place)] if column else 0.0
                    if not visit:
                        totals[j] += count
                        along += count
                        continue
                    is_listed = count < len(_LOGS) and count == int(count)
                    joint += count * (_LOGS[np.uint64(count)] - log_n if is_listed else math.log(count / n))
                    chi2 += count * (count / total * n / (totals[j] if count else 1.0) - 1)
                    rank_sums[j] += count * rank
                    along += count * ranks[j]
                if visit:
                    rank_sums[i] = along
                else:
                    totals[i], n = along, n + along
            log_n = math.log(n)
        out[0, pair], out[1, pair], out[2, pair] = n, -joint / n, chi2
        for level in range(height + width):
            total, side = totals[level], level >= height
            if total > 0:
                share = total / n
                out[3 + side, pair] -= share * math.log(share)
                out[5 + side, pair] += 1
                if share > out[7 + side, pair]:
                    out[7 + side, pair] = share
                out[9 + side, pair] += rank_sums[level] * rank_sums[level] / total
                out[11 + side, pair] += total * (ranks[level] * ranks[level])


@kernel
def _chance(
    shapes: Integers,
    margins: Vector,
    rows: Vector,
    sizes: Vector,
    repeats: Vector,
    slope_sums: Vector,
    out: Matrix,
) -> None:
    """The mean and variance of each table's information, given its margins.

    The mean is the hypergeometric one. The variance is that of Σ O ln O over independent Poisson
    cells, less the part that the margins fix.
    """
    end, mean, variance = 0, 0.0, 0.0
    for pair in range(len(shapes)):
        n, height, length = rows[pair], shapes[pair, 0], shapes[pair, 0] + shapes[pair, 1]
        # Equal-frequency bins give pair after pair the same margins, and so the same chance.
        is_known = pair > 0 and height == shapes[pair - 1, 0] and shapes[pair, 1] == shapes[pair - 1, 1]
        distinct = columns_start = 0
        for level in range(length):  # Margins of equal size are worked out once.
            size = margins[end + level]
            is_known = is_known and size == margins[end + level - length]
            place = columns_start = distinct if level == height else columns_start
            while place < distinct and sizes[place] != size:
                place += 1
            if size > 0:
                if place == distinct:
                    sizes[place], repeats[place], slope_sums[place] = size, 0.0, 0.0
                    distinct += 1
                repeats[place] += 1
        end += length
        if not is_known:
            mean = variance = slope_total = 0.0
            for i in range(columns_start):
                for j in range(columns_start, distinct):
                    r, c, cells = sizes[i], sizes[j], repeats[i] * repeats[j]
                    expected = r * c / n
                    if expected >= _PLENTY:
                        spread = (1 - r / n) * (1 - c / n) * n / (n - 1)
                        skew = (1 - 2 * r / n) * (1 - 2 * c / n)
                        gain = spread / 2 + spread * (spread / 4 - skew / 6) / expected
                        slope, rest = math.log(expected) + 1, 0.5 + 1 / (6 * expected)
                    else:
                        odds, poisson = 1.0, math.exp(-expected)
                        mass = exact = f = f_squared = f_by_count = 0.0
                        for k in range(int(8 + 4 * expected + 4 * math.sqrt(expected))):
                            if k >= int(r + c - n):
                                mass, exact = mass + odds, exact + odds * _K_LOG_K[k]
                                odds *= (r - k) * (c - k) / ((k + 1) * (n - r - c + k + 1))
                            term = poisson * _K_LOG_K[k]
                            f, f_squared = f + term, f_squared + term * _K_LOG_K[k]
                            f_by_count += term * (k - expected)
                            poisson *= expected / (k + 1)
                        gain, slope = exact / mass - expected * math.log(expected), f_by_count / expected
                        rest = f_squared - f * f - slope * f_by_count
                    mean += cells * gain
                    variance += cells * (rest + expected * slope * slope)
                    slope_sums[i] += repeats[j] * expected * slope
                    slope_sums[j] += repeats[i] * expected * slope
                    slope_total += cells * expected * slope
            for place in range(distinct):
                variance -= repeats[place] * (slope_sums[place] * slope_sums[place]) / sizes[place]
            variance += slope_total * slope_total / n
        out[0, pair], out[1, pair] = mean / n, variance / n / n
