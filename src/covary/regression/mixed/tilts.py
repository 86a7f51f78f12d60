"""What a group's effect does to a row, for each family that can have a random intercept.

Under a canonical link, adding δ to the linear predictor tilts the distribution by exp(δy). The changes are
worked out from exp(δ) − 1 directly, since the difference of two likelihoods of a large count has no digits.
"""

import math
from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from covary._numeric.arrays import Array, Vector
from covary.regression.families.links import Link, Log, Logit

_PROBABILITIES = (1e-15, 1 - 1e-15)
"""Beyond these, a row's chance of its other outcome has rounded to 0."""
_WIDEST_POINT = 8.0
_POINT_SPACING = 0.7
"""In sds, and in log odds. The trapezoid rule then has about ten digits, however large the sd."""


class PopulationMean(NamedTuple):
    mean: Vector
    slope: Vector
    """Its derivative in the linear predictor."""
    sd_slope: Vector
    """Its derivative in the groups' sd."""


class Tilt(ABC):
    """`mean` is a row's before the shift δ, and `growth` is exp(δ) − 1."""

    @abstractmethod
    def cumulant_change(self, mean: Array, growth: Array) -> Array:
        """The log-likelihood moves by δy less this."""

    @abstractmethod
    def moments(self, mean: Array, growth: Array) -> tuple[Array, Array]:
        """The change in the mean, and the variance after it."""

    @abstractmethod
    def latent_variance(self, mean: float) -> float:
        """The rows' own variance on the scale of the linear predictor (Nakagawa and others 2017)."""

    @abstractmethod
    def over_groups(self, linear: Vector, sd: float) -> PopulationMean:
        """The mean over all groups, whose effects are normal with this sd."""


class BernoulliTilt(Tilt):
    def cumulant_change(self, mean: Array, growth: Array) -> Array:
        return np.log1p(mean.clip(*_PROBABILITIES) * growth)

    def moments(self, mean: Array, growth: Array) -> tuple[Array, Array]:
        mean = mean.clip(*_PROBABILITIES)
        complement = (1 - mean) / (1 + mean * growth)
        change = mean * growth * complement
        return change, (mean + change) * complement

    def latent_variance(self, mean: float) -> float:
        return math.pi**2 / 3

    def over_groups(self, linear: Vector, sd: float) -> PopulationMean:
        spacing = _POINT_SPACING / max(sd, 1.0)
        half = math.ceil(_WIDEST_POINT / spacing)
        points = spacing * np.arange(-half, half + 1)
        weights = np.exp(-(points**2) / 2)

        mean, slope, sd_slope = np.zeros((3, len(linear)))
        for point, weight in zip(points, weights / weights.sum(), strict=True):
            probability = Logit().mean(linear + sd * point)
            mean += weight * probability
            density = weight * probability * (1 - probability)
            slope += density
            sd_slope += point * density
        return PopulationMean(mean, slope, sd_slope)


class PoissonTilt(Tilt):
    def cumulant_change(self, mean: Array, growth: Array) -> Array:
        return mean * growth

    def moments(self, mean: Array, growth: Array) -> tuple[Array, Array]:
        change = mean * growth
        return change, mean + change

    def latent_variance(self, mean: float) -> float:
        return math.log1p(1 / mean)

    def over_groups(self, linear: Vector, sd: float) -> PopulationMean:
        mean = Log().mean(linear + sd**2 / 2)
        return PopulationMean(mean, slope=mean, sd_slope=sd * mean)


TILTS: dict[type[Link], Tilt] = {Logit: BernoulliTilt(), Log: PoissonTilt()}
"""By canonical link."""
