"""Autocorrelations of an evenly spaced series that may have gaps."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from covary._numeric import threads
from covary._numeric.arrays import Integers, Mask, Matrix, Vector
from covary._numeric.jit import summing_kernel

_SHORTEST_BLOCK = 512
_CHUNK = 1 << 16


@dataclass(frozen=True, eq=False)
class Series:
    deviations: Vector
    """From the mean, in `unit`s, with zeros in the gaps. A constant series is all zeros."""
    present: Mask | None
    """None if there is no gap."""
    n: int
    mean: float
    unit: float

    @classmethod
    def of(cls, values: Vector) -> Series:
        """Of values whose first and last are present."""
        # A power of two keeps the products in range without rounding anything.
        largest = max(np.fmax.reduce(values), -np.fmin.reduce(values))
        unit = 2.0 ** min(max(math.frexp(largest)[1], -1000), 1000)
        deviations = values / unit
        deviations -= (origin := deviations[0])
        gaps = np.isnan(deviations)
        n = len(values) - int(np.count_nonzero(gaps))
        deviations[gaps] = 0
        deviations -= (offset := deviations.sum() / n)
        deviations[gaps] = 0
        return cls(deviations, ~gaps if n < len(values) else None, n, (origin + offset) * unit, unit)

    def __len__(self) -> int:
        return len(self.deviations)

    def pairs(self, max_lag: int) -> Integers:
        """How many pairs of values lie each lag apart."""
        if self.present is None:
            return self.n - np.arange(max_lag + 1)
        return np.rint(lag_products(self.present.astype(np.float64), max_lag)).astype(np.int64)


def autocorrelations(deviations: Vector, pairs: Integers) -> Vector:
    """Each lag's products are divided by its pairs plus the lag, which is n where there is no gap."""
    covariances = lag_products(deviations, len(pairs) - 1)
    covariances /= np.where(pairs > 0, pairs + np.arange(len(pairs)), np.nan)
    return np.minimum(np.maximum(covariances / (covariances[0] or np.nan), -1), 1)


def bartlett_errors(acf: Vector, pairs: Integers) -> Vector:
    """The standard error at each lag from 1, if the series has no memory as long as that lag."""
    rows = np.where(pairs > 0, pairs + np.arange(len(pairs)), np.nan)
    return np.sqrt((2 * np.cumsum(np.nan_to_num(acf[:-1]) ** 2) - 1).clip(1) / rows[1:])


def lag_products(values: Vector, max_lag: int) -> Vector:
    """Σ x[t] · x[t + lag] for each lag. The FFTs are only as long as the lags need, so they stay in cache."""
    block = 1 << max(max_lag, min(_SHORTEST_BLOCK, len(values))).bit_length()
    if len(values) <= block:
        return np.fft.irfft(np.square(np.abs(np.fft.rfft(values, 2 * block))))[: max_lag + 1]
    step = max(_CHUNK // block, 1) * block

    def spectrum(start: int) -> Matrix:
        own, reach = values[start : start + step], values[start : start + step + block]
        blocks = np.zeros(-(-len(reach) // block) * block)
        blocks[: len(reach)] = reach
        waves = np.fft.rfft(blocks.reshape(-1, block), 2 * block)
        within = np.square(np.abs(waves[: -(-len(own) // block)])).sum(axis=0)
        # A product may reach into the next block, and a shift by one block flips every odd frequency.
        across = (waves[:-1].conj() * waves[1:]).sum(axis=0)
        across[1::2] *= -1
        return within + across

    spectra = threads.in_threads(spectrum, range(0, len(values), step), work=len(values))
    return np.fft.irfft(sum(spectra[1:], spectra[0]))[: max_lag + 1].copy()


def partial_autocorrelations(acf: Vector) -> Vector:
    """From lag 1, by Durbin and Levinson. NaN from the first lag at which no series could have this ACF."""
    pacf = np.full(len(acf) - 1, np.nan)
    _levinson(acf, np.zeros((2, len(acf))), pacf)
    return pacf


@summing_kernel
def _levinson(acf: Vector, coefficients: Matrix, pacf: Vector) -> None:
    variance = 1.0
    for lag in range(1, len(acf)):
        old, new, rest = coefficients[lag & 1], coefficients[1 - (lag & 1)], acf[lag]
        for j in range(1, lag):
            rest -= old[j] * acf[lag - j]
        last = rest / variance
        if not abs(last) <= 1:
            return
        for j in range(1, lag):
            new[j] = old[j] - last * old[lag - j]
        pacf[lag - 1] = new[lag] = last
        variance *= 1 - last * last
