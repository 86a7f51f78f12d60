"""How many distinct values a column has, from 64 kB of HyperLogLog registers."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from covary._numeric.arrays import Array, Vector, read_only
from covary._numeric.jit import kernel

_BITS = 16
_REGISTERS = 1 << _BITS
_KEY_BITS = 64
_MANTISSA_BITS = 52
_EXPONENT_BIAS = 1023

DISTINCT_ERROR = 0.02
"""The relative error of an estimated distinct count. It is five standard errors."""


@dataclass(frozen=True, eq=False)
class DistinctCounter:
    registers: Array | None = None
    """None until a key is recorded, so that an unused counter takes no memory."""

    def with_numbers(self, values: Vector) -> DistinctCounter:
        return self.with_keys(values.view(np.uint64))

    def with_keys(self, keys: Array) -> DistinctCounter:
        """A new counter that has also recorded these 64-bit keys."""
        registers = np.zeros(_REGISTERS, np.uint8) if self.registers is None else self.registers.copy()
        _record(read_only(keys), registers)
        return DistinctCounter(registers)

    def merge(self, other: DistinctCounter) -> DistinctCounter:
        if self.registers is None:
            return other
        if other.registers is None:
            return self
        return DistinctCounter(np.maximum(self.registers, other.registers))

    def estimate(self) -> float:
        """Ertl's estimator, which needs no table of biases."""
        if self.registers is None or not self.registers.any():
            return 0.0
        empty, *shares = np.bincount(self.registers) / _REGISTERS
        sigma = empty + sum(empty ** (2.0**k) * 2.0 ** (k - 1) for k in range(1, _KEY_BITS))
        harmonic = sigma + sum(share / 2.0**rank for rank, share in enumerate(shares, 1))
        return float(_REGISTERS / (2 * math.log(2) * harmonic))


@kernel
def _record(keys: Array, registers: Array) -> None:
    for key in keys:
        # SplitMix64's finaliser spreads keys that differ in a few bits.
        key += np.uint64(0x9E3779B97F4A7C15)
        key = (key ^ key >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
        key = (key ^ key >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
        key ^= key >> np.uint64(31)

        # A float's exponent counts the leading zeros of the bits that do not choose the register.
        rest = np.int64(key >> np.uint64(_BITS) | np.uint64(1))
        exponent = (np.float64(rest).view(np.int64) >> _MANTISSA_BITS) - _EXPONENT_BIAS
        register = key & np.uint64(_REGISTERS - 1)
        registers[register] = max(registers[register], _KEY_BITS - _BITS - exponent)
