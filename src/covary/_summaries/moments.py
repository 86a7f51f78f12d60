"""The first four moments of one column."""

from __future__ import annotations

import math
from dataclasses import dataclass

from covary._numeric.arrays import Vector
from covary._numeric.jit import summing_kernel
from covary._summaries.pooling import Pooling

_CHUNK = 4096  # Summing in chunks keeps rounding from growing with the rows.
_NEAR_ORIGIN = 0.01
"""An origin is near enough if its squared distance from the mean is under this share of the mean square."""


@dataclass(frozen=True)
class Moments:
    """Total weight, mean, and the sums of the 2nd to 4th powers of deviations measured in `unit`s."""

    n: float = 0.0
    origin: float = 0.0
    offset: float = 0.0
    """The mean less the origin, in units."""
    m2: float = 0.0
    m3: float = 0.0
    m4: float = 0.0
    unit: float = 1.0

    @classmethod
    def of(cls, values: Vector, weights: Vector, unit: float) -> Moments:
        """The moments of values that are all present. Sorted values usually need only one pass."""
        if not len(values):
            return cls()

        origin = float(values[len(values) // 2])
        n, s1, s2, s3, s4 = _power_sums(values, weights, 1 / unit, origin / unit)
        is_near = (s1 / n) ** 2 <= _NEAR_ORIGIN * s2 / n
        if not is_near:
            origin = (origin / unit + s1 / n) * unit
            n, s1, s2, s3, s4 = _power_sums(values, weights, 1 / unit, origin / unit)

        d = s1 / n
        return cls(
            n=n,
            origin=origin,
            offset=d,
            m2=max(s2 - n * d * d, 0.0),
            m3=s3 - 3 * d * s2 + 2 * n * d**3,
            m4=s4 - 4 * d * s3 + 6 * d * d * s2 - 3 * n * d**4,
            unit=unit,
        )

    def merge(self, other: Moments) -> Moments:
        """Chan's update, with Pébay's extension to the third and fourth moments."""
        if other.n == 0:
            return self
        if self.n == 0:
            return other

        unit = max(self.unit, other.unit)
        a = self._in_unit(unit)
        b = other._in_unit(unit)
        pooling = Pooling(a.n, b.n)
        mean = pooling.mean((a.origin / unit, a.offset), (b.origin / unit, b.offset))

        d = mean.shift
        p = a.n / pooling.n
        q = pooling.second_share
        m2 = pooling.squares(a.m2, b.m2, d)
        m3 = a.m3 + b.m3 + pooling.between_weight * (p - q) * d**3 + 3 * d * (p * b.m2 - q * a.m2)
        m4 = a.m4 + b.m4 + pooling.between_weight * (p * p - p * q + q * q) * d**4
        m4 += 6 * d * d * (p * p * b.m2 + q * q * a.m2) + 4 * d * (p * b.m3 - q * a.m3)
        return Moments(n=pooling.n, origin=a.origin, offset=mean.offset, m2=m2, m3=m3, m4=m4, unit=unit)

    def _in_unit(self, unit: float) -> Moments:
        ratio = self.unit / unit
        return Moments(
            n=self.n,
            origin=self.origin,
            offset=self.offset * ratio,
            m2=self.m2 * ratio**2,
            m3=self.m3 * ratio**3,
            m4=self.m4 * ratio**4,
            unit=unit,
        )

    @property
    def mean(self) -> float:
        return self.origin + self.offset * self.unit if self.n else math.nan

    def sd(self, ddof: float = 1) -> float:
        if self.n <= ddof:
            return math.nan
        return math.sqrt(self.m2 / (self.n - ddof)) * self.unit

    def skewness(self, sample: bool = True) -> float:
        """G1 for a sample, or g1 for a population."""
        n = self.n
        if self.m2 == 0 or (sample and n < 3):
            return math.nan
        g1 = self.m3 / self.m2 / math.sqrt(self.m2 / n)
        if not sample:
            return g1
        return g1 * math.sqrt(n * (n - 1)) / (n - 2)

    def kurtosis(self, sample: bool = True) -> float:
        """Excess kurtosis: G2 for a sample, or g2 for a population."""
        n = self.n
        if self.m2 == 0 or (sample and n < 4):
            return math.nan
        g2 = n * self.m4 / self.m2 / self.m2 - 3
        if not sample:
            return g2
        return ((n + 1) * g2 + 6) * (n - 1) / ((n - 2) * (n - 3))


@summing_kernel
def _power_sums(values: Vector, weights: Vector, scale: float, origin: float) -> tuple[float, ...]:
    """The weighted sums of (value × scale − origin) to the powers 0 to 4."""
    s0 = s1 = s2 = s3 = s4 = 0.0
    for start in range(0, len(values), _CHUNK):
        chunk = values[start : start + _CHUNK]
        chunk_weights = weights[start : start + _CHUNK]
        c0 = c1 = c2 = c3 = c4 = 0.0
        for row in range(len(chunk)):
            deviation = chunk[row] * scale - origin
            term = chunk_weights[row] * deviation
            c0 += chunk_weights[row]
            c1 += term
            c2 += term * deviation
            c3 += term * deviation * deviation
            c4 += term * deviation * deviation * deviation
        s0 += c0
        s1 += c1
        s2 += c2
        s3 += c3
        s4 += c4
    return s0, s1, s2, s3, s4
