"""A `leak` by multiplication, as when a bill is a price times a quantity."""

from collections.abc import Iterator

import numpy as np

from covary._data.column import names_of
from covary.analysis.detectors.drivers import leak_action
from covary.analysis.finding import Finding, joined, value_bars
from covary.analysis.study import Study

_MOST_FACTORS = 8
_FEWEST_ROWS = 30
_ROUNDED = 1e-3
"""The most of the variance of the target's log that rounding may leave unexplained."""


def product_findings(study: Study) -> Iterator[Finding]:
    """Logs turn whole powers of the best drivers into a sum. Rows with a zero say nothing about it."""
    target, quantities = study.target, set(study.quantities)
    columns = [
        column
        for column in dict.fromkeys([target, *study.real_drivers])
        if column in quantities and study.seen[column.name].low >= 0 and study.coverage(column) >= 0.9
    ][: _MOST_FACTORS + 1]
    if target is None or len(columns) < 3 or columns[0] is not target:
        return
    values = study.block(columns)
    logs = np.log(values.compress((values > 0).all(axis=0), axis=1))
    if logs.shape[1] < max(_FEWEST_ROWS, study.sample.rows / 2):
        return
    logs -= logs.mean(axis=1, keepdims=True)
    powers = np.rint(np.linalg.lstsq(logs[1:].T, logs[0])[0])
    left, total = np.var(logs[0] - powers @ logs[1:]), np.var(logs[0])
    if np.count_nonzero(powers) < 2 or not left < _ROUNDED * total:
        return
    factors = {
        name: power for name, power in zip(names_of(columns[1:]), powers.tolist(), strict=True) if power
    }
    product = " × ".join(name if power == 1 else f"{name}^{power:.0f}" for name, power in factors.items())
    yield Finding(
        "leak",
        [*factors, target.name],
        f"{joined(list(factors), 6)} together determine {target.name}: "
        f"it is in proportion to {product}{study.basis(study.sample)}.",
        leak_action(list(factors), target.name),
        float(1 - left / total),
        0.98,
        value_bars("power of each column", factors),
    )
