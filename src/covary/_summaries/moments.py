"""The first four moments of one column."""

from __future__ import annotations

import math
from dataclasses import dataclass

from covary._numeric.arrays import Vector
from covary._numeric.jit import summing_kernel

_CHUNK = 4096  # Summing in chunks keeps rounding from growing with the rows.


@dataclass(frozen=True)
class Moments:
    """Total weight, mean, and the sums of the 2nd to 4th powers of deviations measured in `unit`s."""

    n: float = 0.0
    origin: float = 0.0
    offset: float = 0.0
    """The mean less the origin, in units. Near 1e15 one float cannot hold the mean well enough."""
    m2: float = 0.0
    m3: float = 0.0
    m4: float = 0.0
    unit: float = 1.0

    @classmethod
    def of(cls, values: Vector, weights: Vector, unit: float) -> Moments:
        """Of values without gaps."""
        if not len(values):
            return cls()
        origin = float(values[len(values) // 2])
        n, s1, s2, s3, s4 = _power_sums(values, weights, 1 / unit, origin / unit)
        if not (s1 / n) ** 2 <= s2 / n / 100:  # Unless that was close to the mean, measure again from there.
            origin = (origin / unit + s1 / n) * unit
            n, s1, s2, s3, s4 = _power_sums(values, weights, 1 / unit, origin / unit)
        d = s1 / n
        m3 = s3 - 3 * d * s2 + 2 * n * d**3
        m4 = s4 - 4 * d * s3 + 6 * d * d * s2 - 3 * n * d**4
        return cls(n, origin, d, max(s2 - n * d * d, 0.0), m3, m4, unit)

    def merge(self, other: Moments) -> Moments:
        if other.n == 0 or self.n == 0:
            return self if other.n == 0 else other
        unit = max(self.unit, other.unit)
        a, b = self._in_unit(unit), other._in_unit(unit)
        n = a.n + b.n
        p, q = a.n / n, b.n / n
        d = (b.origin / unit - a.origin / unit) + (b.offset - a.offset)
        m2 = a.m2 + b.m2 + n * p * q * d**2
        m3 = a.m3 + b.m3 + n * p * q * (p - q) * d**3 + 3 * d * (p * b.m2 - q * a.m2)
        m4 = a.m4 + b.m4 + n * p * q * (p * p - p * q + q * q) * d**4
        m4 += 6 * d * d * (p * p * b.m2 + q * q * a.m2) + 4 * d * (p * b.m3 - q * a.m3)
        return Moments(n, a.origin, a.offset + q * d, m2, m3, m4, unit)

    def _in_unit(self, unit: float) -> Moments:
        k = self.unit / unit
        return Moments(
            self.n, self.origin, self.offset * k, self.m2 * k**2, self.m3 * k**3, self.m4 * k**4, unit
        )

    @property
    def mean(self) -> float:
        return self.origin + self.offset * self.unit if self.n else math.nan

    def sd(self, ddof: float = 1) -> float:
        return math.sqrt(self.m2 / (self.n - ddof)) * self.unit if self.n > ddof else math.nan

    def skewness(self, sample: bool = True) -> float:
        """G1 for a sample, or the population's own."""
        n = self.n
        if self.m2 == 0 or (sample and n < 3):
            return math.nan
        plain = self.m3 / self.m2 / math.sqrt(self.m2 / n)
        return plain * math.sqrt(n * (n - 1)) / (n - 2) if sample else plain

    def kurtosis(self, sample: bool = True) -> float:
        """The excess over a normal's: G2 for a sample, or the population's own."""
        n = self.n
        if self.m2 == 0 or (sample and n < 4):
            return math.nan
        plain = n * self.m4 / self.m2 / self.m2 - 3
        return ((n + 1) * plain + 6) * (n - 1) / ((n - 2) * (n - 3)) if sample else plain


@summing_kernel
def _power_sums(values: Vector, weights: Vector, scale: float, centre: float) -> tuple[float, ...]:
    s0 = s1 = s2 = s3 = s4 = 0.0
    for start in range(0, len(values), _CHUNK):
        chunk, chunk_weights = values[start : start + _CHUNK], weights[start : start + _CHUNK]
        c0 = c1 = c2 = c3 = c4 = 0.0
        for row in range(len(chunk)):
            deviation = chunk[row] * scale - centre
            term = chunk_weights[row] * deviation
            c0 += chunk_weights[row]
            c1 += term
            c2 += term * deviation
            c3 += term * deviation * deviation
            c4 += term * deviation * deviation * deviation
        s0, s1, s2, s3, s4 = s0 + c0, s1 + c1, s2 + c2, s3 + c3, s4 + c4
    return s0, s1, s2, s3, s4
