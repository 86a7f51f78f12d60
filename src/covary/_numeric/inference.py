"""P-values, their adjustment for many tests, and critical values."""

from types import ModuleType
from typing import TypeAlias

import numpy as np

from covary._numeric.arrays import Array, Vector

ADJUSTMENTS = ("holm", "fdr", "bonferroni", "none")

_Numbers: TypeAlias = float | Array


def normal_p(z: _Numbers) -> Array:
    """The two-sided p-value of a z statistic."""
    return 2 * _special().ndtr(-np.abs(z))


def t_p(t: _Numbers, df: _Numbers) -> Array:
    """The two-sided p-value of a t statistic."""
    return 2 * _special().stdtr(_positive_or_nan(df), -np.abs(t))


def chi2_p(statistic: _Numbers, df: _Numbers) -> Array:
    """The upper tail of the χ² distribution."""
    return _special().chdtrc(_positive_or_nan(df), np.maximum(statistic, 0))


def f_p(statistic: _Numbers, df_model: _Numbers, df_error: _Numbers) -> Array:
    """The upper tail of the F distribution."""
    return _special().fdtrc(df_model, _positive_or_nan(df_error), np.maximum(statistic, 0))


def correlation_p(r: _Numbers, df: _Numbers) -> Array:
    """The two-sided p-value of a correlation, by the t test."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return t_p(r * np.sqrt(df / ((1 - r) * (1 + r))), df)


def normal_quantile(share: _Numbers) -> Array:
    return _special().ndtri(share)


def critical_value(confidence: float, df: float = np.inf) -> float:
    """How many standard errors a two-sided interval spans on each side."""
    return float(critical_values(confidence, df))


def critical_values(confidence: float, df: _Numbers) -> Array:
    """`critical_value` for each of these degrees of freedom."""
    upper = 0.5 + confidence / 2
    return np.where(np.isinf(df), normal_quantile(upper), _special().stdtrit(df, upper))


def adjusted(p: Vector, method: str = "holm") -> Vector:
    """P-values that allow for all the tests in `p`, by one of ADJUSTMENTS. NaN is not a test."""
    if method == "none":
        return p.copy()
    is_test = ~np.isnan(p)
    if method == "bonferroni":
        return np.minimum(p * np.count_nonzero(is_test), 1)

    tests = np.flatnonzero(is_test)
    rising = tests[np.argsort(p[tests])]
    adjust = _holm if method == "holm" else _benjamini_hochberg
    result = np.full(len(p), np.nan)
    result[rising] = np.minimum(adjust(p[rising]), 1)
    return result


def _holm(sorted_p: Vector) -> Vector:
    """Holm's step-down, which bounds the chance of any false rejection."""
    remaining = np.arange(len(sorted_p), 0, -1)
    return np.maximum.accumulate(sorted_p * remaining)


def _benjamini_hochberg(sorted_p: Vector) -> Vector:
    """Benjamini and Hochberg's step-up, which bounds the false discovery rate."""
    ranks = np.arange(1, len(sorted_p) + 1)
    scaled = sorted_p * len(sorted_p) / ranks
    return np.minimum.accumulate(scaled[::-1])[::-1]


def _positive_or_nan(df: _Numbers) -> Array:
    """A test without degrees of freedom has a p-value of NaN."""
    return np.where(df > 0, df, np.nan)


def _special() -> ModuleType:
    """Imported late: results work out their p-values only when asked."""
    from scipy import special

    return special
