"""Columns that give the target by multiplication, as when a bill is a price times a quantity."""

from collections.abc import Iterator

import numpy as np

from covary._data.column import Column
from covary.analysis.detector import Context
from covary.analysis.detectors.leak.common import Leak, suspects
from covary.analysis.pictures import value_bars
from covary.analysis.study import Study
from covary.analysis.thresholds.target import LEAK_BY_PRODUCT
from covary.analysis.wording import joined


def find_leak_by_product(context: Context) -> Iterator[Leak]:
    """Least squares on the logs of the best drivers, with the slopes rounded to whole powers."""
    study = context.study
    target = study.target
    eligible = {column for column in study.quantities if _may_be_factor(study, column)}
    most = study.sample.rows // LEAK_BY_PRODUCT.rows_per_factor
    factors = [column for column in suspects(study) if column in eligible][:most]
    if target is None or target not in eligible or len(factors) < 2:
        return

    # A row with a zero says nothing about the product.
    values = study.block([target, *factors])
    logs = np.log(values.compress((values > 0).all(axis=0), axis=1))
    if logs.shape[1] < max(LEAK_BY_PRODUCT.fewest_rows, LEAK_BY_PRODUCT.least_row_share * study.sample.rows):
        return

    logs -= logs.mean(axis=1, keepdims=True)
    slopes = np.rint(np.linalg.lstsq(logs[1:].T, logs[0])[0])
    residual_variance = np.var(logs[0] - slopes @ logs[1:])
    variance = np.var(logs[0])
    powers = {factor.name: power for factor, power in zip(factors, slopes.tolist(), strict=True) if power}
    if len(powers) < 2 or not residual_variance < LEAK_BY_PRODUCT.rounding * variance:
        return

    # Once its count is gone, the size that a rate is divided by gives nothing away.
    names = [name for name, power in powers.items() if power > 0] or list(powers)
    product = " × ".join(name if power == 1 else f"{name}^{power:.0f}" for name, power in powers.items())
    yield Leak(
        names,
        text=f"{joined(list(powers), most=6)} together determine {target.name}: "
        f"it is in proportion to {product}{study.sample_clause(study.sample)}.",
        value=float(1 - residual_variance / variance),
        picture=value_bars("power of each column", powers),
    )


def _may_be_factor(study: Study, column: Column) -> bool:
    distribution = study.distribution(column)
    zeros = distribution.counts[0] if distribution.low == 0 else 0
    is_mostly_positive = distribution.low >= 0 and zeros <= LEAK_BY_PRODUCT.most_zeros * distribution.n
    return is_mostly_positive and study.coverage(column) >= LEAK_BY_PRODUCT.least_coverage
