"""How well scores rank one class above the rest: the ROC curve, its area, and average precision."""

from typing import NamedTuple

import numpy as np

from covary._numeric.arrays import Matrix, Vector
from covary._numeric.jit import kernel
from covary._summaries.distribution import Distribution

_CURVE_POINTS = 200


class ClassScores(NamedTuple):
    """The scores for one class, on the rows that are of it and on those that are not."""

    positive: Distribution
    negative: Distribution

    @property
    def has_both(self) -> bool:
        return bool(self.positive.n and self.negative.n)

    @property
    def rank_error(self) -> float:
        """The most by which sketches can have moved the AUC."""
        return self.positive.rank_error + self.negative.rank_error

    def areas(self) -> tuple[float, float]:
        """The AUC, by Mann and Whitney's count of pairs, and the average precision."""
        positive, negative = self
        wins, precisions = _count_wins(positive.values, positive.counts, negative.values, negative.counts)
        return wins / positive.n / negative.n, precisions / positive.n

    def roc_curve(self) -> Matrix:
        """Rows of (false, true) positive rates, at up to a few hundred falling thresholds."""
        sides = (self.negative, self.positive)
        thinned = [side.values[:: 1 + len(side.values) // _CURVE_POINTS] for side in sides]
        thresholds = np.unique(np.concatenate(thinned))[::-1]
        return np.column_stack([np.append(0, 1 - side.below(thresholds) / side.n) for side in sides])


@kernel
def _count_wins(
    positive: Vector, positive_counts: Vector, negative: Vector, negative_counts: Vector
) -> tuple[float, float]:
    """The pairs that positives win, with ties as half, and the sum of the precisions at the positives."""
    negatives = 0.0
    for count in negative_counts:
        negatives += count

    wins = precisions = true_positives = negatives_above = 0.0
    j = len(negative) - 1
    for i in range(len(positive) - 1, -1, -1):
        while j >= 0 and negative[j] > positive[i]:
            negatives_above += negative_counts[j]
            j -= 1
        is_tied = j >= 0 and negative[j] == positive[i]
        tied = negative_counts[j] if is_tied else 0.0
        true_positives += positive_counts[i]
        wins += positive_counts[i] * (negatives - negatives_above - tied / 2)
        precisions += positive_counts[i] * true_positives / (true_positives + negatives_above + tied)
    return wins, precisions
