"""Autocorrelations of an evenly spaced series that may have missing values."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from covary._numeric import threads
from covary._numeric.arrays import Integers, Mask, Matrix, Vector
from covary._numeric.jit import summing_kernel

_SHORTEST_BLOCK = 512
_VALUES_PER_TASK = 1 << 16
_LARGEST_EXPONENT = 1000
"""Keeps a unit, which is a power of two, and its reciprocal within a float's range."""


@dataclass(frozen=True, eq=False)
class CenteredSeries:
    deviations: Vector
    """From the mean, in `unit`s, with 0 for a missing value. A constant series is all zeros."""
    present: Mask | None
    """None if no value is missing."""
    n: int
    mean: float
    unit: float
    """A power of two, which keeps the products in range without rounding anything."""

    @classmethod
    def of(cls, values: Vector) -> CenteredSeries:
        """Of values whose first and last are present."""
        largest = max(np.fmax.reduce(values), -np.fmin.reduce(values))
        _, exponent = math.frexp(largest)
        unit = 2.0 ** min(max(exponent, -_LARGEST_EXPONENT), _LARGEST_EXPONENT)

        # The first value is taken off before the mean, so that a level far from zero costs no digits.
        deviations = values / unit
        origin = deviations[0]
        deviations -= origin
        missing = np.isnan(deviations)
        n = len(values) - int(np.count_nonzero(missing))
        deviations[missing] = 0
        offset = deviations.sum() / n
        deviations -= offset
        deviations[missing] = 0

        present = ~missing if n < len(values) else None
        return cls(deviations, present, n=n, mean=(origin + offset) * unit, unit=unit)

    def __len__(self) -> int:
        return len(self.deviations)

    def pairs(self, max_lag: int) -> Integers:
        """How many pairs of values lie each lag apart."""
        if self.present is None:
            return self.n - np.arange(max_lag + 1)
        return np.rint(_lag_products(self.present.astype(np.float64), max_lag)).astype(np.int64)


def autocorrelations(deviations: Vector, pairs: Integers) -> Vector:
    """The sample ACF from lag 0, with NaN at a lag without pairs, and throughout for a constant."""
    covariances = _lag_products(deviations, len(pairs) - 1)
    covariances /= effective_lengths(pairs)
    variance = covariances[0] or np.nan
    return np.minimum(np.maximum(covariances / variance, -1), 1)


def bartlett_errors(acf: Vector, pairs: Integers) -> Vector:
    """Bartlett's standard error at each lag from 1, if the series has no memory as long as that lag."""
    inflation = 2 * np.cumsum(np.nan_to_num(acf[:-1]) ** 2) - 1
    return np.sqrt(inflation.clip(1) / effective_lengths(pairs)[1:])


def effective_lengths(pairs: Integers) -> Vector:
    """Each lag's pairs plus the lag, which is n where no value is missing. NaN for a lag without pairs."""
    return np.where(pairs > 0, pairs + np.arange(len(pairs)), np.nan)


def _lag_products(values: Vector, max_lag: int) -> Vector:
    """Σ x[t] · x[t + lag] for each lag, by FFTs of blocks that are only as long as the lags need."""
    block = 1 << max(max_lag, min(_SHORTEST_BLOCK, len(values))).bit_length()
    if len(values) <= block:
        power = np.square(np.abs(np.fft.rfft(values, 2 * block)))
        return np.fft.irfft(power)[: max_lag + 1]
    task_length = max(_VALUES_PER_TASK // block, 1) * block

    def cross_spectrum(start: int) -> Matrix:
        block_count = math.ceil(min(task_length, len(values) - start) / block)
        with_next_block = values[start : start + task_length + block]
        padded = np.zeros(math.ceil(len(with_next_block) / block) * block)
        padded[: len(with_next_block)] = with_next_block
        spectra = np.fft.rfft(padded.reshape(-1, block), 2 * block)

        within = np.square(np.abs(spectra[:block_count])).sum(axis=0)
        # A product may extend into the next block, and a shift by one block flips every odd frequency.
        across = (spectra[:-1].conj() * spectra[1:]).sum(axis=0)
        across[1::2] *= -1
        return within + across

    parts = threads.in_threads(cross_spectrum, range(0, len(values), task_length), work=len(values))
    return np.fft.irfft(sum(parts[1:], parts[0]))[: max_lag + 1].copy()


def partial_autocorrelations(acf: Vector) -> Vector:
    """From lag 1, by Durbin and Levinson. NaN from the first lag at which no series could have this ACF."""
    pacf = np.full(len(acf) - 1, np.nan)
    _durbin_levinson(acf, np.zeros((2, len(acf))), pacf)
    return pacf


@summing_kernel
def _durbin_levinson(acf: Vector, coefficients: Matrix, pacf: Vector) -> None:
    """The two rows of `coefficients` take turns to hold the last order's autoregression and the next's."""
    variance = 1.0
    for lag in range(1, len(acf)):
        previous = coefficients[lag & 1]
        current = coefficients[1 - (lag & 1)]
        unexplained = acf[lag]
        for j in range(1, lag):
            unexplained -= previous[j] * acf[lag - j]

        reflection = unexplained / variance
        if not abs(reflection) <= 1:
            return
        for j in range(1, lag):
            current[j] = previous[j] - reflection * previous[lag - j]
        current[lag] = reflection
        pacf[lag - 1] = reflection
        variance *= 1 - reflection * reflection
