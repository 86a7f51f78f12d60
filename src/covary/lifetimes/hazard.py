"""The cumulative hazard, which lets a time that may not have ended enter a model of something else."""

import numpy as np

from covary._numeric.arrays import Mask, Vector


def nelson_aalen(times: Vector, ended: Mask) -> Vector:
    """Nelson and Aalen's estimate of the cumulative hazard, at each row's own time."""
    _, indices, exits = np.unique(times, return_inverse=True, return_counts=True)
    at_risk = np.cumsum(exits[::-1])[::-1]
    return np.cumsum(np.bincount(indices, ended) / at_risk)[indices]
