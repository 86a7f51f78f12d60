"""Rubin's rules, which make one set of estimates from those of several imputations."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from covary._numeric.arrays import Vector
from covary.regression.estimates import Estimates

_LEAST_SHARE = 1e-8
"""Keeps the degrees of freedom finite where the imputations agree."""


class Pooled(NamedTuple):
    estimates: Estimates
    missing_information: Vector


def pool(imputations: Sequence[Estimates]) -> Pooled:
    """The mean, with the variance within plus (1 + 1/m) times that between, on Barnard and Rubin's df."""
    count = len(imputations)
    values = np.array([estimates.values for estimates in imputations])
    deviations = values - values.mean(axis=0)
    between = (1 + 1 / count) * deviations.T @ deviations / (count - 1)
    total = sum(estimates.vcov for estimates in imputations) / count + between

    with np.errstate(invalid="ignore"):
        share = np.maximum(between.diagonal() / total.diagonal(), _LEAST_SHARE)
    complete_df = np.mean([np.broadcast_to(estimates.df, len(share)) for estimates in imputations], axis=0)
    observed_df = (1 - 2 / (complete_df + 3)) * complete_df * np.maximum(1 - share, _LEAST_SHARE)
    df = 1 / (share**2 / (count - 1) + 1 / observed_df)

    pooled = Estimates(imputations[0].names, values.mean(axis=0), total, df)
    return Pooled(pooled, missing_information=share + (1 - share) * 2 / (df + 3))
