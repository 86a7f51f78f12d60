"""Columns that give the target by multiplication, as when a bill is a price times a quantity."""

from collections.abc import Iterator

import numpy as np

from covary._data.column import Column
from covary.analysis.detector import Context
from covary.analysis.detectors.leak.common import leak_detector, leak_finding
from covary.analysis.finding import Finding
from covary.analysis.pictures import value_bars
from covary.analysis.study import Study
from covary.analysis.thresholds.target import LEAK_BY_PRODUCT
from covary.analysis.wording import joined


def find_leak_by_product(context: Context) -> Iterator[Finding]:
    """Least squares on the logs of the best drivers, with the slopes rounded to whole powers."""
    study = context.study
    target = study.target
    eligible = {column for column in study.quantities if _may_be_factor(study, column)}
    factors = [column for column in study.real_drivers if column in eligible][: LEAK_BY_PRODUCT.most_factors]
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

    names = list(powers)
    product = " × ".join(name if power == 1 else f"{name}^{power:.0f}" for name, power in powers.items())
    yield leak_finding(
        names,
        target,
        text=f"{joined(names, most=6)} together determine {target.name}: "
        f"it is in proportion to {product}{study.sample_clause(study.sample)}.",
        value=float(1 - residual_variance / variance),
        importance=LEAK_BY_PRODUCT.importance(),
        picture=value_bars("power of each column", powers),
    )


def _may_be_factor(study: Study, column: Column) -> bool:
    return study.distribution(column).low >= 0 and study.coverage(column) >= LEAK_BY_PRODUCT.least_coverage


DETECTOR = leak_detector(find_leak_by_product, tie_order=12)
