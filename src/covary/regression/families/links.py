"""Link functions, which tie a model's linear predictor to the target's mean."""

import math
from abc import ABC, abstractmethod

import numpy as np

from covary._numeric.arrays import Array

EXP_LIMIT = 250.0
"""Beyond this a probability is 0 or 1 to every digit, and a mean would soon overflow when squared."""
_LARGEST_EXPONENT = 700


class Link(ABC):
    name: str
    ratio_of: str | None = None
    """What exp(coefficient) multiplies, if anything."""
    limit = math.inf
    """While a fit searches, the linear predictor is clipped to this size."""

    @abstractmethod
    def linear(self, mean: Array) -> Array:
        """The link itself: η = g(μ)."""

    @abstractmethod
    def mean(self, linear: Array) -> Array:
        """Its inverse."""

    @abstractmethod
    def slope(self, mean: Array) -> Array:
        """dμ/dη at this mean."""

    @property
    def is_increasing(self) -> bool:
        return bool(self.slope(np.array(0.5)) > 0)

    def typical_size(self, mean: float) -> float:
        """The change in η that moves this mean by about its own size. Tolerances are shares of it."""
        return float(abs(mean / self.slope(np.array(mean))))

    def scale_of(self, target: str) -> str:
        """What the coefficients add to, in words."""
        return f"{self.name}({target})"


class Identity(Link):
    name = "identity"

    def linear(self, mean: Array) -> Array:
        return mean

    def mean(self, linear: Array) -> Array:
        return linear

    def slope(self, mean: Array) -> Array:
        return np.ones_like(mean)

    def scale_of(self, target: str) -> str:
        return target


class Log(Link):
    name = "log"
    ratio_of = "mean"
    limit = EXP_LIMIT

    def linear(self, mean: Array) -> Array:
        return np.log(mean)

    def mean(self, linear: Array) -> Array:
        with np.errstate(over="ignore"):
            return np.exp(linear)

    def slope(self, mean: Array) -> Array:
        return mean


class Logit(Link):
    name = "logit"
    ratio_of = "odds"
    limit = EXP_LIMIT

    def linear(self, mean: Array) -> Array:
        return np.log(mean / (1 - mean))

    def mean(self, linear: Array) -> Array:
        return 1 / (1 + np.exp(-np.maximum(linear, -_LARGEST_EXPONENT)))

    def slope(self, mean: Array) -> Array:
        return mean * (1 - mean)

    def typical_size(self, mean: float) -> float:
        return 1.0
