"""The log-rank (Mantel-Cox) test that several groups share one survival curve."""

import math
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from covary._numeric import threads
from covary._numeric.arrays import Integers, Matrix, Vector
from covary._numeric.inference import chi2_p
from covary._numeric.linalg.cholesky import CholeskyFactor
from covary._numeric.memory import check_fits
from covary.lifetimes.life_table import LifeTable

Slots: TypeAlias = Sequence[Integers]
"""For each group, where its times fall among those of the whole."""

_TABLES_HELD = 5


class LogRank(NamedTuple):
    expected: Vector
    """Each group's events, had every event fallen on those at risk by chance."""
    statistic: float
    df: int
    p: float


def log_rank(whole: LifeTable, groups: Sequence[LifeTable]) -> LogRank:
    """Observed less expected events, against their hypergeometric covariance, or a robust one."""
    slots = [whole.times.searchsorted(group.times) for group in groups]
    cumulative_hazard = np.cumsum(whole.events / whole.at_risk)
    expected = np.array(
        [group.exits @ cumulative_hazard[own] for group, own in zip(groups, slots, strict=True)]
    )
    covariance = (_robust_covariance if whole.is_sampled else _hypergeometric_covariance)(
        whole, groups, slots
    )

    # The shares sum to 1, so each row sums to 0. Built so, a group that meets no other has exactly 0.
    np.fill_diagonal(covariance, 0)
    np.fill_diagonal(covariance, -covariance.sum(axis=1))

    excess = np.array([group.events.sum() for group in groups]) - expected
    factor = CholeskyFactor.of(covariance)
    df = int(factor.independent.sum())
    if df == 0:
        return LogRank(expected, math.nan, df, math.nan)
    statistic = float(np.square(factor.whitened(excess)).sum())
    return LogRank(expected, statistic, df, float(chi2_p(statistic, df)))


def _hypergeometric_covariance(whole: LifeTable, groups: Sequence[LifeTable], slots: Slots) -> Matrix:
    """Right off the diagonal. It takes groups × entries, not groups² × times."""
    hazard = whole.events / whole.at_risk
    variance = hazard * (1 - hazard) / np.where(whole.at_risk > 1, whole.at_risk - 1, 1)
    all_slots = np.concatenate(slots)
    exits = np.concatenate([group.exits for group in groups])
    starts = np.cumsum([0, *map(len, slots[:-1])])

    def covariance_with(index: int) -> Vector:
        by_time = variance * _at_risk_at_every_time(groups[index], slots[index], len(variance))
        return -np.add.reduceat(exits * np.cumsum(by_time).take(all_slots), starts)

    return np.array(threads.in_threads(covariance_with, range(len(groups)), work=len(groups) * len(exits)))


def _robust_covariance(whole: LifeTable, groups: Sequence[LifeTable], slots: Slots) -> Matrix:
    """The products of the rows' weighted score residuals, as in Cox's model at a hazard ratio of 1."""
    n_times = len(whole.times)
    check_fits(
        _TABLES_HELD * 8 * len(groups) * n_times,
        f"A weighted test of {len(groups):,} groups at {n_times:,} distinct times",
        "Round the times, as to whole days, or pool the groups.",
    )
    hazard = whole.events / whole.at_risk
    cumulative_hazard = np.cumsum(hazard)
    shares = np.array([_at_risk_at_every_time(*each, n_times) for each in zip(groups, slots, strict=True)])
    shares /= shares.sum(axis=0)
    cumulative_shares = np.cumsum(shares * hazard, axis=1)

    covariance = np.zeros((len(groups), len(groups)))
    for index, (group, own) in enumerate(zip(groups, slots, strict=True)):
        if_censored = cumulative_shares[:, own]
        if_censored[index] -= cumulative_hazard[own]
        if_ended = if_censored - shares[:, own]
        if_ended[index] += 1
        for residuals, squares in zip((if_ended, if_censored), group.squared_weights, strict=True):
            covariance += (residuals * squares) @ residuals.T
    return covariance


def _at_risk_at_every_time(group: LifeTable, slots: Integers, n_times: int) -> Vector:
    return np.repeat(np.append(group.at_risk, 0), np.diff(slots, prepend=-1, append=n_times - 1))
