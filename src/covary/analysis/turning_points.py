"""Peaks and troughs in a row of noisy means."""

import numpy as np

from covary._numeric.arrays import Vector
from covary.analysis.thresholds.study import TURNS

_RISING = 1
_FALLING = -1


def turning_points(means: Vector, errors: Vector) -> list[int]:
    """The indices at which the means turn, by more than noise and by a fair share of their range."""
    is_precise = errors <= TURNS.most_error_ratio * np.median(errors)
    least_move = np.ptp(means[is_precise]) * TURNS.least_share

    turns: list[int] = []
    trough = peak = 0
    direction = None
    for index in range(1, len(means)):
        # A thin bin is too uncertain to stand as a peak or a trough.
        if means[index] + errors[index] < means[trough] + errors[trough]:
            trough = index
        if means[index] - errors[index] > means[peak] - errors[peak]:
            peak = index

        for new_direction, start in ((_RISING, trough), (_FALLING, peak)):
            if new_direction == direction:
                continue
            move = new_direction * (means[index] - means[start])
            if move > max(least_move, TURNS.least_ses * np.hypot(errors[index], errors[start])):
                if direction is not None:
                    turns.append(start)
                direction = new_direction
                trough = peak = index
                break
    return turns
