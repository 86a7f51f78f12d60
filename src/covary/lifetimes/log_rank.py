"""The log-rank (Mantel-Cox) test that several groups share one survival curve."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from covary._numeric import threads
from covary._numeric.arrays import Vector
from covary._numeric.inference import chi2_p
from covary._numeric.linalg.cholesky import pivoted_cholesky
from covary.lifetimes.life_table import LifeTable


class LogRank(NamedTuple):
    expected: Vector
    """Each group's events, had every event fallen on those at risk by chance."""
    statistic: float
    df: int
    p: float


def log_rank(whole: LifeTable, groups: Sequence[LifeTable]) -> LogRank:
    """Observed less expected events, against their hypergeometric covariance at each time of an event."""
    at_risk = whole.at_risk
    hazard = whole.events / at_risk
    variance = hazard * (1 - hazard) / np.maximum(at_risk - 1, 1)
    slots = [whole.times.searchsorted(group.times) for group in groups]
    all_slots = np.concatenate(slots)
    exits = np.concatenate([group.exits for group in groups])
    starts = np.cumsum([0, *map(len, slots[:-1])])

    def sums_while_at_risk(by_time: Vector) -> Vector:
        """For each group, the sum over the times of these values times its number at risk."""
        return np.add.reduceat(exits * np.cumsum(by_time).take(all_slots), starts)

    def covariance_with(index: int) -> Vector:
        durations = np.diff(slots[index], prepend=-1, append=len(at_risk) - 1)
        return -sums_while_at_risk(variance * np.repeat(np.append(groups[index].at_risk, 0), durations))

    expected = sums_while_at_risk(hazard)
    covariance = np.array(
        threads.in_threads(covariance_with, range(len(groups)), work=len(groups) * len(exits))
    )

    # The shares sum to 1, so each row sums to 0. Built so, a group that meets no other has exactly 0.
    np.fill_diagonal(covariance, 0)
    np.fill_diagonal(covariance, -covariance.sum(axis=1))

    excess = np.array([group.events.sum() for group in groups]) - expected
    cholesky = pivoted_cholesky(covariance)
    df = int(cholesky.independent.sum())
    if df == 0:
        return LogRank(expected, math.nan, df, math.nan)
    statistic = float(np.square(cholesky.inverse_root() @ excess[cholesky.independent]).sum())
    return LogRank(expected, statistic, df, float(chi2_p(statistic, df)))
