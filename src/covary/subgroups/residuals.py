"""The outcomes as the search sees them: standardised, so that any group's sum gives a z statistic."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from covary._numeric.arrays import Integers, Mask, Matrix, Vector
from covary.subgroups.rows import TargetRows

_LEAST_WITHIN_VARIANCE = 1e-6


@dataclass(frozen=True, eq=False)
class StandardisedResiduals:
    """What a rule's gain is summed from: each row's w, w² and size, and w × its standardised outcomes."""

    addends: Matrix
    is_weighted: bool
    offsets: Matrix
    """How far the mean of the rows in play lies above the whole table's, in their standard deviations."""
    skewness: Matrix

    @classmethod
    def of(cls, rows: TargetRows, sizes: Vector, among: Mask) -> StandardisedResiduals:
        """Outcomes are standardised on the rows `among`, and those that are constant there become 0."""
        weight = rows.count * rows.weight * among
        shifted = rows.outcomes - rows.outcomes[:, [among.argmax()]]
        centred = shifted - _mean(shifted, weight)
        sd = np.sqrt(_mean(centred**2, weight))
        sd[sd == 0] = np.inf
        offsets = -_mean(centred, rows.count * rows.weight) / sd
        scores = centred / sd
        skewness = _mean(scores * scores * scores, weight)
        if rows.cluster is not None:
            scores = np.array([_whitened(outcome, rows.cluster, weight, rows.weight) for outcome in scores])

        is_weighted = bool((rows.weight != 1).any())
        totals = [weight, weight * rows.weight, sizes * among] if is_weighted else [weight]
        return cls(np.vstack([*totals, scores * weight]), is_weighted, offsets, skewness)

    @property
    def weighted_scores(self) -> Matrix:
        """Outcomes × rows."""
        return self.addends[-len(self.offsets) :]

    def unpack(self, sums: Matrix) -> tuple[Vector, Vector, Matrix]:
        """From groups' sums of `addends`: their effective rows, their sizes, and each outcome's z."""
        weight, squares, size = sums[:3] if self.is_weighted else (sums[0],) * 3
        scores = sums[-len(self.offsets) :]
        squares = np.where(squares > 0, squares, np.inf)
        return weight**2 / squares, size, scores / np.sqrt(squares)


def _mean(outcomes: Matrix, weight: Vector) -> Matrix:
    return (outcomes @ weight / weight.sum())[:, None]


def _whitened(scores: Vector, cluster: Integers, total_weight: Vector, weight: Vector) -> Vector:
    """The random-effects (Fuller-Battese) transform, so that the search does not chase clusters' own levels.

    The scores have variance 1, which one-way analysis of variance splits within and between clusters.
    """
    totals = np.bincount(cluster, total_weight)
    totals[totals == 0] = np.inf
    means = (np.bincount(cluster, total_weight * scores) / totals)[cluster]
    inverse_sizes = (np.bincount(cluster, total_weight * weight) / totals**2)[cluster]
    within_df = total_weight @ (1 - inverse_sizes)
    if within_df < _LEAST_WITHIN_VARIANCE * total_weight.sum():
        return scores

    within = np.clip(total_weight @ (scores - means) ** 2 / within_df, _LEAST_WITHIN_VARIANCE, 1)
    shrinkage = np.sqrt(inverse_sizes / (within * inverse_sizes + 1 - within + _LEAST_WITHIN_VARIANCE))
    return (scores - means) / np.sqrt(within) + means * shrinkage
