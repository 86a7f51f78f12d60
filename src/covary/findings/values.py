"""Findings about one column's values: `sentinel`, `skewed` and `outliers`."""

import math
import re
from collections.abc import Collection, Iterator

import numpy as np

from covary._data.column import Column
from covary._display.blocks import percent
from covary._numeric.arrays import Vector
from covary._summaries.cross_product import CrossProduct
from covary._summaries.distribution import Distribution
from covary._summaries.moments import Moments
from covary.errors import counted
from covary.findings.finding import Finding, joined, signed, value_bars
from covary.findings.study import Study, value_text

_NINES = re.compile(r"-?9+[5-9]?(\.9+)?|-?(8888*|7777*)|-1|-32768|32767|65535|-?2147483647|-2147483648")
_FEWEST_ROWS = 20
_LEAST_CHANGE = 0.12


def _measures(study: Study) -> list[Column]:
    columns = [column for column in study.columns if column.kind in ("discrete", "continuous")]
    return [column for column in columns if study.seen[column.name].n >= _FEWEST_ROWS]


def sentinel_findings(study: Study) -> Iterator[Finding]:
    """Columns that share a code for 'unknown' make one finding."""
    by_value: dict[float, dict[Column, float]] = {}
    for column in _measures(study):
        for value, count in _sentinels(study.seen[column.name]):
            by_value.setdefault(value, {})[column] = count
    for value, counts in by_value.items():
        first, shown = next(iter(counts)), f"{value:.12g}".replace("-", "−")
        where = joined([f"{column.name} ({counted(count, 'row')})" for column, count in counts.items()])
        yield Finding(
            "sentinel",
            [column.name for column in counts],
            f"{shown} stands apart from every other value of {where}, as a code for 'unknown' would.",
            f"If it is one, turn it into a gap (in a file, with missing=[{f'{value:.12g}'!r}]): it distorts every mean and model.",
            value,
            0.9 if _NINES.fullmatch(f"{value:.12g}") else 0.6,
            study.histogram(first),
        )


def _sentinels(seen: Distribution) -> Iterator[tuple[float, float]]:
    """Repeated values at either end, up to three of them in a cluster, that lie apart from the rest."""
    if len(seen.values) < 4:
        return
    for values, counts in ((seen.values, seen.counts), (seen.values[::-1], seen.counts[::-1])):
        for size in range(min(3, len(values) - 3), 0, -1):
            ends = list(zip(values[:size].tolist(), counts[:size].tolist(), strict=True))
            if all(
                _is_sentinel(value, count, values[size:], counts[size:], size > 1) for value, count in ends
            ):
                yield from ends
                break


def _is_sentinel(value: float, count: float, rest: Vector, counts: Vector, needs_nines: bool) -> bool:
    looks_coded = bool(_NINES.fullmatch(f"{value:.12g}"))
    if count < 2 or not (looks_coded or (count >= 5 and not needs_nines and count < counts.sum() / 2)):
        return False
    cumulative = np.cumsum(counts)
    q1, q3, far = rest[cumulative.searchsorted(cumulative[-1] * np.array([0.25, 0.75, 0.99]))].tolist()
    gap, iqr, span = abs(float(rest[0]) - value), abs(q3 - q1), abs(far - float(rest[0]))
    step = abs(float(rest[2]) - float(rest[0])) / 2
    if not looks_coded:
        return gap > 3 * step and (gap > 3 * span if value else 0 < 2.5 * iqr < gap)
    if value < 0 <= min(rest[0], rest[-1]) and gap > 1.5 * step:
        return True
    return (
        gap > 1.5 * step and gap > iqr / 2 and count > counts[0] and (count >= 5 or gap > span / 2)
    ) or gap > 2 * span


def skew_findings(study: Study, spoiled: Collection[str]) -> Iterator[Finding]:
    remedies = {c: found for c in _measures(study) if c.name not in spoiled and (found := _skew(study, c))}
    if study.target in remedies:
        target, (before, after) = study.target, remedies.pop(study.target)
        seen = study.seen[target.name]
        if after is None:
            action = (
                "Judge it by medians and ranks, or model its normal scores (normalize with method='normal')."
            )
        elif seen.low > 0:
            action = f"Model its log (log_target=True), which takes the skewness to {after:z.2f}."
        else:
            action = "Model it on a log scale with family='poisson', which allows its zeros."
        text = f"{target.name} is skewed to the {'right' if before > 0 else 'left'} (skewness {before:.2f}), so its extremes steer a linear model."
        yield Finding("skewed", [target.name], text, action, before, 0.68, study.histogram(target))
    if ordered := sorted(remedies, key=lambda column: -abs(remedies[column][0])):
        named = joined([f"{column.name} ({remedies[column][0]:.1f})" for column in ordered])
        logs, others = (
            [c.name for c in ordered if (remedies[c][1] is None) == wanted] for wanted in (False, True)
        )
        steps = [
            f"{how} of {joined(names, 3)}"
            for how, names in (("the log", logs), ("normal scores", others))
            if names
        ]
        yield Finding(
            "skewed",
            [column.name for column in ordered],
            f"{named} {'is' if len(ordered) == 1 else 'are'} skewed, so a few rows dominate Pearson's r.",
            f"Take {', and '.join(steps)} with normalize, or use Spearman.",
            remedies[ordered[0]][0],
            0.3,
            study.histogram(ordered[0]),
        )


def _skew(study: Study, column: Column) -> tuple[float, float | None] | None:
    """The skewness of a lopsided column, and that of its log if the log helps."""
    seen = study.seen[column.name]
    skewness = seen.moments.skewness()
    ends = max(0.02, min(5 / seen.n, 0.1))
    low, middle, high = seen.quantiles([ends, 0.5, 1 - ends]).tolist()
    long, short = (high - middle, middle - low) if skewness > 0 else (middle - low, high - middle)
    # The bulk must be lopsided too: otherwise a few outliers, or a mass of zeros, made the number.
    is_lopsided = long >= 1.6 * short and (short > 0 or column is study.target) and seen.distinct > 8
    if not (
        is_lopsided and abs(skewness) >= max(1 if column is study.target else 1.5, 4 * math.sqrt(6 / seen.n))
    ):
        return None
    if seen.low < 0 or skewness < 0:
        return skewness, None
    after = Moments.of(np.log(seen.values + (0 if seen.low else seen.values[1])), seen.counts, 1.0).skewness()
    return skewness, after if abs(after) < skewness else None


def outlier_findings(study: Study, spoiled: Collection[str]) -> Iterator[Finding]:
    """Those that change a correlation come first. The others must stand well apart from the rest."""
    columns = [column for column in _measures(study) if column.name not in spoiled]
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
                f"{counted(count, 'extreme value')} of {x.name} ({percent(count / rows.rows).text} of the rows) "
                f"{'moves' if count == 1 else 'move'} its correlation with {y.name} from {signed(after)} to "
                f"{signed(before)}{study.basis(study.rows)}.",
                "Check those rows against their source, and trust the rank correlation until then.",
                after,
                0.5 + 0.6 * min(abs(after - before), 0.7),
                value_bars(f"r of {x.name} with {y.name}", {"without them": after, "with them": before}),
            )
