"""How each family turns a linear predictor into a mean, a variance and a deviance."""

import math

import numpy as np

from covary._encode.design.matrix import DesignRows
from covary._numeric.arrays import Array, Vector

# Beyond this a probability is 0 or 1 to every digit, and a count's mean would overflow when squared.
_FAR = 250.0


class Family:
    """The linear family, and the base of the others."""

    name = "linear"
    ratio: str | None = None

    def mean(self, linear: Array) -> Array:
        return linear

    def local(self, target: Vector, linear: Array) -> tuple[Array, Array, Array]:
        """Each row's residual, variance and deviance."""
        residual = target - linear
        return residual, np.ones_like(residual), residual * residual

    def constants(self, rows: DesignRows) -> Vector:
        """Sums over the rows that the null model and the likelihood need."""
        return np.array([0.0 if rows.weights is None else np.log(rows.weights).sum()])

    def null(self, weight: float, total: float, constants: Vector, intercept: bool) -> tuple[float, float]:
        """The intercept and the deviance without features, from the total weight and weighted target."""
        raise NotImplementedError

    def saturated(self, constants: Vector) -> float:
        """The log-likelihood of a perfect fit."""
        return 0.0


class Logistic(Family):
    name = "logistic"
    ratio = "odds ratio"

    def mean(self, linear: Array) -> Array:
        return 1 / (1 + np.exp(-np.maximum(linear, -700)))

    def local(self, target: Vector, linear: Array) -> tuple[Array, Array, Array]:
        sign = 2 * target - 1
        against = -sign * linear
        odds_against = np.exp(against.clip(-_FAR, _FAR))
        right = 1 / (1 + odds_against)
        wrong = odds_against * right
        return sign * wrong, wrong * right, 2 * np.maximum(np.log1p(odds_against), against)

    def null(self, weight: float, total: float, constants: Vector, intercept: bool) -> tuple[float, float]:
        share = total / weight if intercept else 0.5
        deviance = -2 * (total * math.log(share) + (weight - total) * math.log1p(-share))
        return math.log(share / (1 - share)), deviance


class Poisson(Family):
    name = "poisson"
    ratio = "rate ratio"

    def mean(self, linear: Array) -> Array:
        with np.errstate(over="ignore"):
            return np.exp(linear)

    def local(self, target: Vector, linear: Array) -> tuple[Array, Array, Array]:
        linear = np.minimum(linear, _FAR)
        mean = np.exp(np.maximum(linear, -_FAR))
        residual = target - mean
        return residual, mean, 2 * (target * (_log_count(target) - linear) - residual)

    def constants(self, rows: DesignRows) -> Vector:
        from scipy.special import gammaln

        count, offset = rows.target, np.zeros(rows.count) if rows.offset is None else rows.offset
        own = count * _log_count(count)
        parts = [
            np.exp(offset),
            own - count * offset,
            own - count - gammaln(count + 1),
            count - np.floor(count),
        ]
        return rows.weighted(np.array(parts)).sum(axis=1)

    def null(self, weight: float, total: float, constants: Vector, intercept: bool) -> tuple[float, float]:
        exposure, own = constants[:2]
        rate = total / exposure if intercept else 1.0
        return math.log(rate), 2 * (own - total * math.log(rate) - total + rate * exposure)

    def saturated(self, constants: Vector) -> float:
        """NaN for a target that is not whole, which has no Poisson likelihood."""
        return math.nan if constants[3] else float(constants[2])


def _log_count(count: Vector) -> Vector:
    """0 for a count of 0, by which it is always multiplied."""
    return np.log(count + (count == 0))


LINEAR, LOGISTIC, POISSON = Family(), Logistic(), Poisson()
FAMILIES = {family.name: family for family in (LINEAR, LOGISTIC, POISSON)}
