"""P-values, their adjustment for many tests, and critical values."""

from typing import Any

import numpy as np

from covary._numeric.arrays import Array, Vector

ADJUSTMENTS = ("holm", "fdr", "bonferroni", "none")


def _special() -> Any:
    """Imported late: results work out their p-values only when asked."""
    from scipy import special

    return special


def normal_p(z: Any) -> Array:
    """Two-sided."""
    return 2 * _special().ndtr(-np.abs(z))


def t_p(t: Any, df: Any) -> Array:
    """Two-sided; NaN without degrees of freedom."""
    return 2 * _special().stdtr(np.where(df > 0, df, np.nan), -np.abs(t))


def chi2_p(statistic: Any, df: Any) -> Array:
    return _special().chdtrc(np.where(df > 0, df, np.nan), np.maximum(statistic, 0))


def f_p(statistic: Any, df_model: Any, df_error: Any) -> Array:
    return _special().fdtrc(df_model, np.where(df_error > 0, df_error, np.nan), np.maximum(statistic, 0))


def correlation_p(r: Any, df: Any) -> Array:
    """Two-sided, by the t test."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return t_p(r * np.sqrt(df / ((1 - r) * (1 + r))), df)


def normal_quantile(share: Any) -> Array:
    return _special().ndtri(share)


def critical_value(confidence: float, df: float = np.inf) -> float:
    """How many standard errors a two-sided interval spans on each side."""
    upper = 0.5 + confidence / 2
    return float(normal_quantile(upper) if np.isinf(df) else _special().stdtrit(df, upper))


def adjusted(p: Vector, method: str = "holm") -> Vector:
    """P-values that allow for all the tests in `p`. NaN is not a test."""
    if method == "none":
        return p.copy()
    tests = int(np.count_nonzero(~np.isnan(p)))
    if method == "bonferroni":
        return np.minimum(p * tests, 1)
    order = np.flatnonzero(~np.isnan(p))
    order = order[np.argsort(p[order])]
    if method == "holm":
        stepped = np.maximum.accumulate(p[order] * np.arange(tests, 0, -1))
    else:
        stepped = np.minimum.accumulate((p[order] * tests / np.arange(1, tests + 1))[::-1])[::-1]
    result = np.full(len(p), np.nan)
    result[order] = np.minimum(stepped, 1)
    return result
