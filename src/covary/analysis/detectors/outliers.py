"""`outliers`: a few far values, above all those that change a conclusion."""

import math
from collections.abc import Collection, Iterator

import numpy as np

from covary._data.column import Column
from covary._display.blocks import percent
from covary._summaries.cross_product import CrossProduct
from covary._summaries.distribution import Distribution
from covary.analysis.finding import Finding, joined, signed, value_bars
from covary.analysis.study import Study, value_text
from covary.messages import counted

_LEAST_CHANGE = 0.12


def outlier_findings(study: Study, spoiled: Collection[str]) -> Iterator[Finding]:
    """Those that change a correlation come first. The others must stand well apart from the rest."""
    columns = [column for column in study.quantities if column.name not in spoiled]
    limits = {column: found for column in columns if (found := _far_limits(study.seen[column.name]))}
    changes = sorted(_changes(study, limits, spoiled), key=lambda finding: -finding.importance)
    yield from changes[:2]
    told = {name for finding in changes[:2] for name in finding.columns}
    wild = {c: found for c in limits if c.name not in told and (found := _detached(study.seen[c.name]))}
    if wild:
        named = [
            f"{column.name} ({counted(count, 'row')}, to {value_text(column, extreme)} against a median of "
            f"{value_text(column, study.profile[column.name].median)})"
            for column, (count, extreme) in wild.items()
        ]
        yield Finding(
            "outliers",
            [column.name for column in wild],
            f"A few values lie far beyond all the others in {joined(named, 2)}.",
            "Check them against their source; outliers() lists the rows.",
            sum(count for count, _ in wild.values()),
            0.58 if study.target in wild else 0.35,
            study.histogram(next(iter(wild))),
        )


def _most_outliers(n: float) -> int:
    return int(max(n / 50 if n < 1000 else n / 100, min(n / 10, 20)))


def _far_limits(seen: Distribution) -> tuple[float, float] | None:
    """Three IQRs beyond the quartiles, but never so near that more than a few rows lie outside."""
    few = _most_outliers(seen.n) / seen.n
    lowest, q1, q3, highest = seen.quantiles([few, 0.25, 0.75, 1 - few]).tolist()
    low, high = min(lowest, q1 - 3 * (q3 - q1)), max(highest, q3 + 3 * (q3 - q1))
    return (low, high) if q3 > q1 and (seen.low < low or seen.high > high) else None


def _detached(seen: Distribution) -> tuple[float, float] | None:
    """The rows beyond a wide empty stretch, and the furthest value. A long tail is judged on its log."""
    low, q1, median, q3, high = seen.quantiles([0.05, 0.25, 0.5, 0.75, 0.95]).tolist()
    for sign in (1, -1):
        values, counts = seen.values[::-sign][:2000], np.cumsum(seen.counts[::-sign][:2000])
        few = int(np.count_nonzero(counts <= _most_outliers(seen.n)))
        ends = values[: few + 1]
        gaps, reach = np.abs(np.diff(ends)), np.abs(ends[1:] - median)
        is_long_tail = sign * (high + low - 2 * median) > (high - low) / 5
        is_wide = (gaps >= 1.5 * (q3 - q1)) & (gaps >= (2 if is_long_tail else 0.5) * reach)
        if is_wide.any():
            return float(counts[np.flatnonzero(is_wide)[-1]]), float(values[0])
    return None


def _changes(
    study: Study, limits: dict[Column, tuple[float, float]], spoiled: Collection[str]
) -> Iterator[Finding]:
    """Pairs whose Pearson's r disagrees with their ranks, and stops doing so without a few far rows."""
    found, rows = study.associations, study.rows.whole()
    disagreement = np.nan_to_num(np.abs(found.pearson - found.spearman))
    for x in sorted(limits, key=lambda column: -disagreement[study.places([column])[0]].max())[:20]:
        partners = [study.target] if study.target and x is not study.target else study.columns
        y = partners[int(disagreement[study.places([x])[0], study.places(partners)].argmax())]
        before, rho = study.pair("pearson", x, y), study.pair("spearman", x, y)
        if abs(before - rho) < _LEAST_CHANGE or y.name in spoiled:
            continue
        values = rows.block([x, y])
        is_far = ((values[0] < limits[x][0]) | (values[0] > limits[x][1])) & ~np.isnan(values[1])
        products = CrossProduct.of(values.compress(~is_far, axis=1), np.array([x.unit, y.unit]))
        after, count = float(products.correlation()[0, 1]), int(np.count_nonzero(is_far))
        is_clear = max(abs(before), abs(after)) >= max(0.2, 4.5 / math.sqrt(max(products.rows, 1)))
        if abs(after - before) >= _LEAST_CHANGE and abs(after - rho) < abs(before - rho) and is_clear:
            yield Finding(
                "outliers",
                [x.name, y.name],
                f"{counted(count, 'extreme value')} of {x.name} "
                f"({percent(count / rows.rows).text} of the rows) "
                f"{'moves' if count == 1 else 'move'} its correlation with {y.name} from {signed(after)} to "
                f"{signed(before)}{study.basis(study.rows)}.",
                "Check those rows against their source, and trust the rank correlation until then.",
                after,
                0.5 + 0.6 * min(abs(after - before), 0.7),
                value_bars(f"r of {x.name} with {y.name}", {"without them": after, "with them": before}),
            )
