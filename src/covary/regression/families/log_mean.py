"""The mean of a positive target, by the gamma quasi-likelihood. `family=` cannot name it."""

import numpy as np

from covary._numeric.arrays import Array, Vector
from covary.regression.families.glm import Glm
from covary.regression.families.links import Log


class LogMean(Glm):
    """Like least squares on the log, it counts each row's error as a share of its mean."""

    name = "log mean"
    link = Log()
    support = None  # The fit of the log has checked.
    estimates_dispersion = True
    default_se = "hc1"

    def variance(self, mean: Array) -> Array:
        return mean * mean

    def unit_deviance(self, target: Vector, mean: Array) -> Array:
        return 2 * (target / mean - 1 - np.log(target / mean))


LOG_MEAN = LogMean()
