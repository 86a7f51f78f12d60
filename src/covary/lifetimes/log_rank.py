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

_CELLS_AT_ONCE = 1 << 20


class LogRank(NamedTuple):
    expected: Vector
    """Each group's events, had every event fallen on those at risk by chance."""
    statistic: float
    df: int
    p: float


def log_rank(whole: LifeTable, groups: Sequence[LifeTable]) -> LogRank:
    """Observed less expected events, against their hypergeometric covariance at each time of an event."""
    has_event = whole.events > 0
    times = whole.times[has_event]
    events = whole.events[has_event]
    at_risk = whole.at_risk[has_event]
    variance = events * (at_risk - events) / np.maximum(at_risk - 1, 1)
    at_risk_by_group = [np.append(group.at_risk, 0) for group in groups]

    expected = np.zeros(len(groups))
    covariance = np.zeros((len(groups), len(groups)))
    for start, stop in threads.spans(len(times), _CELLS_AT_ONCE // len(groups)):
        span = slice(start, stop)
        entries = [group.times.searchsorted(times[span]) for group in groups]
        shares = np.array(list(map(np.take, at_risk_by_group, entries))) / at_risk[span]
        expected += shares @ events[span]
        covariance -= (shares * variance[span]) @ shares.T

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
