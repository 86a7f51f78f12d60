"""Columns that give the target by multiplication, as when a bill is a price times a quantity."""

from collections.abc import Iterator

import numpy as np

from covary._data.column import Column, names_of
from covary._numeric.arrays import Matrix
from covary.analysis.detector import Context
from covary.analysis.detectors.leak.common import Leak, suspects
from covary.analysis.detectors.leak.whole_multiples import whole_multiples
from covary.analysis.pictures import value_bars
from covary.analysis.structure.names import is_rate
from covary.analysis.study import Study
from covary.analysis.thresholds.target import LEAK_BY_PRODUCT
from covary.analysis.wording import joined


def find_leaks_by_product(context: Context) -> Iterator[Leak]:
    """Each product is sought without the leaks of the last."""
    study = context.study
    target = study.target
    eligible = {column for column in study.quantities if _may_be_factor(study, column)}
    if target is None or target not in eligible:
        return

    most = study.sample.rows // LEAK_BY_PRODUCT.rows_per_factor
    factors = [column for column in suspects(study) if column in eligible][:most]
    while len(factors) > 1 and (leak := _product(study, target, factors)):
        yield leak
        factors = [factor for factor in factors if factor.name not in leak.names]


def _product(study: Study, target: Column, factors: list[Column]) -> Leak | None:
    """A product is a sum of logs with whole coefficients. A row with a zero says nothing about it."""
    values = study.block([target, *factors])
    logs = np.log(values.compress((values > 0).all(axis=0), axis=1))
    if logs.shape[1] < max(LEAK_BY_PRODUCT.fewest_rows, LEAK_BY_PRODUCT.least_row_share * study.sample.rows):
        return None

    slopes, residuals = whole_multiples(logs[0], logs[1:])
    variance = np.var(logs[0])
    powers = {factor: power for factor, power in zip(factors, slopes.tolist(), strict=True) if power}
    if len(powers) < 2 or not np.var(residuals) < LEAK_BY_PRODUCT.rounding * variance:
        return None

    if not _are_all_needed(logs[1:][slopes != 0], float(np.var(residuals))):
        return None

    by_name = {factor.name: power for factor, power in powers.items()}
    product = " × ".join(name if power == 1 else f"{name}^{power:.0f}" for name, power in by_name.items())
    return Leak(
        names_of(_leaking(study, target, powers)),
        text=f"{joined(list(by_name), most=6)} together determine {target.name}: "
        f"it is in proportion to {product}{study.sample_clause(study.sample)}.",
        value=float(1 - np.var(residuals) / variance),
        picture=value_bars("power of each column", by_name),
    )


def _are_all_needed(logs: Matrix, residual_variance: float) -> bool:
    """A day's high, low and close differ so little that any product of them nearly gives another."""
    own_variances = 1 / np.linalg.pinv(np.cov(logs)).diagonal()
    return bool(own_variances.min() > LEAK_BY_PRODUCT.least_need * residual_variance)


def _leaking(study: Study, target: Column, powers: dict[Column, float]) -> list[Column]:
    """Once a rate or its count is gone, the size that it is taken over gives nothing away.

    A rate that was worked out from the target has more distinct values than the target has.
    """
    multipliers = [factor for factor, power in powers.items() if power > 0] or list(powers)
    distinct = study.distribution(target).distinct
    named = [factor for factor in multipliers if is_rate(factor.name)]
    finer = [factor for factor in multipliers if study.distribution(factor).distinct > distinct]
    return named or finer or multipliers


def _may_be_factor(study: Study, column: Column) -> bool:
    distribution = study.distribution(column)
    zeros = distribution.counts[0] if distribution.low == 0 else 0
    is_mostly_positive = distribution.low >= 0 and zeros <= LEAK_BY_PRODUCT.most_zeros * distribution.n
    return is_mostly_positive and study.coverage(column) >= LEAK_BY_PRODUCT.least_coverage
