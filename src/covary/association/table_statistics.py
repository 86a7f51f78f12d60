"""What a contingency table says: entropies, mutual information, chi-squared and the variance of ranks."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from covary._numeric.arrays import Integers, Matrix, Vector
from covary._numeric.jit import kernel
from covary._summaries.counts import PairCounts
from covary.association.chance_information import chance_information

_LOGS = np.append(0.0, np.log(np.arange(1, 512)))
"""Most cells hold small whole counts, whose logarithms are looked up."""

# The rows of the kernel's output. From _ENTROPY on, each of the pair's two columns has a row.
_N = 0
_JOINT_ENTROPY = 1
_CHI2 = 2
_ENTROPY = 3
_LEVELS = 5
_LARGEST_SHARE = 7
_BETWEEN_SQUARES = 9
_RANK_SQUARES = 11
_OUTPUTS = 13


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
        """Without `with_chance`, `chance` is 0."""
        shapes = tables.shapes
        margin_lengths = shapes[:, 0] + shapes[:, 1]
        margins = np.zeros(margin_lengths.sum())
        out = np.zeros((_OUTPUTS, len(shapes)))
        ranks, rank_sums = np.zeros((2, margin_lengths.max()))
        _describe_tables(
            shapes=shapes,
            starts=tables.starts,
            counts=tables.counts,
            cells=tables.cells,
            margins=margins,
            ranks=ranks,
            rank_sums=rank_sums,
            out=out,
        )
        n, joint_entropy, chi2 = out[:_ENTROPY]
        entropy, levels, largest_share, between_squares, rank_squares = out[_ENTROPY:].reshape(5, 2, -1)

        chi2 = np.maximum(chi2, 0)
        with np.errstate(divide="ignore", invalid="ignore"):
            # Information never exceeds χ²/n, so rounding leaves none in an independent table.
            information = np.clip(entropy.sum(axis=0) - joint_entropy, 0, chi2 / n)
            rank_share = between_squares / rank_squares[::-1]
        return cls(
            n=n,
            information=np.where(n > 0, information, 0),
            chi2=chi2,
            entropy=entropy,
            levels=levels,
            largest_share=largest_share,
            rank_share=np.where(n > 0, rank_share, 0),
            chance=chance_information(shapes, margins, n, levels) if with_chance else np.zeros_like(levels),
        )

    @classmethod
    def gather(cls, parts: Iterable[TableStatistics], indices: Sequence[Integers]) -> TableStatistics:
        """Put each part's pairs at its indices. The parts need not all be held at once."""
        n_pairs = sum(map(len, indices))
        whole = cls(*np.empty((3, n_pairs)), *np.empty((5, 2, n_pairs)))
        for part, part_indices in zip(parts, indices, strict=True):
            for name, values in vars(part).items():
                getattr(whole, name)[..., part_indices] = values
        return whole

    @property
    def df(self) -> Vector:
        """The degrees of freedom of a test of independence."""
        return np.maximum(self.levels[0] - 1, 0) * np.maximum(self.levels[1] - 1, 0)


@kernel
def _describe_tables(
    shapes: Integers,
    starts: Integers,
    counts: Vector,
    cells: Integers,
    margins: Vector,
    ranks: Vector,
    rank_sums: Vector,
    out: Matrix,
) -> None:
    """Fill `out`, and leave each table's row totals and then its column totals in `margins`, end to end.

    `ranks` and `rank_sums` are scratch space. Flat arrays, few loops and `math` halve the time to compile.
    """
    is_sparse = len(cells) > 0
    margins_start = 0
    for pair in range(len(shapes)):
        height = shapes[pair, 0]
        width = shapes[pair, 1]
        totals = margins[margins_start:]
        margins_start += height + width
        n = log_n = sum_count_log_share = chi2 = 0.0

        # The first visit adds up the margins, and the second compares each cell with them.
        for visit in range(2):
            has_margins = visit == 1
            below = 0.0
            for level in range(height + width if has_margins else 0):
                if level == height:
                    below = 0.0
                ranks[level] = 2 * below + totals[level] - n  # The centred mid-rank, doubled.
                rank_sums[level] = 0.0
                below += totals[level]

            stop = starts[pair]
            for i in range(height):
                start = stop
                if not is_sparse:
                    stop += width
                while stop < len(cells) and cells[stop] < (i + 1) * width:
                    stop += 1

                row_total = totals[i]
                row_rank = ranks[i]
                row_sum = 0.0
                is_skipped = i == 0 or (has_margins and row_total == 0)
                for index in range(start, start if is_skipped else stop):
                    column = cells[np.uint64(index)] - i * width if is_sparse else index - start
                    j = np.uint64(height + column)
                    count = counts[np.uint64(index)] if column else 0.0
                    if not has_margins:
                        totals[j] += count
                        row_sum += count
                        continue
                    is_listed = count < len(_LOGS) and count == int(count)
                    log_share = _LOGS[np.uint64(count)] - log_n if is_listed else math.log(count / n)
                    sum_count_log_share += count * log_share
                    chi2 += count * (count / row_total * n / (totals[j] if count else 1.0) - 1)
                    rank_sums[j] += count * row_rank
                    row_sum += count * ranks[j]

                if has_margins:
                    rank_sums[i] = row_sum
                else:
                    totals[i] = row_sum
                    n += row_sum
            log_n = math.log(n)

        out[_N, pair] = n
        out[_JOINT_ENTROPY, pair] = -sum_count_log_share / n
        out[_CHI2, pair] = chi2
        for level in range(height + width):
            total = totals[level]
            side = level >= height
            if total > 0:
                share = total / n
                out[_ENTROPY + side, pair] -= share * math.log(share)
                out[_LEVELS + side, pair] += 1
                if share > out[_LARGEST_SHARE + side, pair]:
                    out[_LARGEST_SHARE + side, pair] = share
                out[_BETWEEN_SQUARES + side, pair] += rank_sums[level] * rank_sums[level] / total
                out[_RANK_SQUARES + side, pair] += total * (ranks[level] * ranks[level])
