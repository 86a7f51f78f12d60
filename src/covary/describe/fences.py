"""The limits beyond which a value is an outlier."""

from dataclasses import dataclass

import numpy as np

from covary._data.column import Column
from covary._encode.scales.statistics import spreads
from covary._engine.opening import open_source
from covary._numeric.arrays import Vector
from covary._numeric.quickselect import quantiles

THRESHOLDS = {"iqr": 1.5, "sd": 3.0, "mad": 3.5}
_MAD_TO_SD = 1.482602218505602
_FEWEST_OTHERS = 4


@dataclass(frozen=True)
class Fences:
    n: int
    low: float
    high: float
    are_apart: bool = False
    """Whether they were taken apart from one value that most rows share."""


def fences(values: Vector, method: str, threshold: float, center: str) -> Fences:
    plain = _plain_fences(values, method, threshold, center)
    if plain.low < plain.high or not plain.n:
        return plain
    # With no spread, every other value would be flagged. They are judged among themselves instead.
    common = _median(values)
    others = values[(values != common) & (values == values)]
    if not len(others):
        return Fences(plain.n, common, common)
    if len(others) < _FEWEST_OTHERS:
        wider = _plain_fences(values, "sd", THRESHOLDS["sd"], "median")
    elif (wider := _plain_fences(others, method, threshold, center)).low == wider.high:
        wider = _plain_fences(others, "sd", THRESHOLDS["sd"], "median")
    return Fences(plain.n, min(common, wider.low), max(common, wider.high), are_apart=True)


def _plain_fences(values: Vector, method: str, threshold: float, center: str) -> Fences:
    if method == "iqr":
        n, (q1, q3) = quantiles(values, [0.25, 0.75])
        return Fences(n, q1 - threshold * (q3 - q1), q3 + threshold * (q3 - q1))
    if method == "sd" or center == "mean":
        n, middle, spread = _mean_and_sd(values)
    if center == "median":
        n, (middle,) = quantiles(values, [0.5])
    if method == "mad":
        with np.errstate(over="ignore"):
            spread = _MAD_TO_SD * _median(np.abs(values - middle))
    return Fences(n, middle - threshold * spread, middle + threshold * spread)


def _median(values: Vector) -> float:
    return quantiles(values, [0.5])[1][0]


def _mean_and_sd(values: Vector) -> tuple[int, float, float]:
    found = spreads(open_source(values), [Column("x0", "continuous", "float")])
    return int(found.n.item()), found.mean.item(), found.sd(1).item() * found.unit.item()
