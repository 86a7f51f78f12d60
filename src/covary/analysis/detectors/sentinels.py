"""`sentinel`: a number that stands for 'unknown'."""

import re
from collections.abc import Iterator

import numpy as np

from covary._data.column import Column
from covary._display.blocks import minus
from covary._numeric.arrays import Vector
from covary._summaries.distribution import Distribution
from covary.analysis.finding import Finding, joined
from covary.analysis.study import Study
from covary.messages import counted

_NINES = re.compile(r"-?9+[5-9]?(\.9+)?|-?(8888*|7777*)|-1|-32768|32767|65535|-?2147483647|-2147483648")


def sentinel_findings(study: Study) -> Iterator[Finding]:
    """Columns that share a code for 'unknown' make one finding."""
    by_value: dict[float, dict[Column, float]] = {}
    for column in study.quantities:
        for value, count in _sentinels(study.seen[column.name]):
            by_value.setdefault(value, {})[column] = count
    for value, counts in by_value.items():
        first, shown = next(iter(counts)), f"{value:.12g}"
        where = joined([f"{column.name} ({counted(count, 'row')})" for column, count in counts.items()])
        yield Finding(
            "sentinel",
            [column.name for column in counts],
            f"{minus(shown)} stands apart from every other value of {where}, as a code for 'unknown' would.",
            f"If it is one, turn it into a gap (in a file, with missing=[{shown!r}]): "
            "it distorts every mean and model.",
            value,
            0.9 if _NINES.fullmatch(shown) else 0.6,
            study.histogram(first),
        )


def _sentinels(seen: Distribution) -> Iterator[tuple[float, float]]:
    """Repeated values at either end, up to three of them in a cluster, that lie apart from the rest."""
    if len(seen.values) < 3:
        return
    for values, counts in ((seen.values, seen.counts), (seen.values[::-1], seen.counts[::-1])):
        for size in range(max(min(3, len(values) - 3), 1), 0, -1):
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
    near, q1, q3, far = rest[
        cumulative.searchsorted(cumulative[-1] * np.array([0.01, 0.25, 0.75, 0.99]))
    ].tolist()
    gap, iqr, span = abs(float(rest[0]) - value), abs(q3 - q1), abs(far - float(rest[0]))
    if len(rest) < 3:
        return looks_coded and abs(value) > 1 and gap > 5 * abs(rest[1] - rest[0])
    step = abs(float(rest[2]) - float(rest[0])) / 2
    if not looks_coded:
        return gap > 3 * step and (gap > 3 * span if value else 0 < iqr < min(gap, abs(near) / 2))
    if value < 0 <= min(rest[0], rest[-1]) and gap > 1.5 * step:
        return True
    return (
        gap > 1.5 * step and gap > iqr / 2 and count > counts[0] and (count >= 5 or gap > span / 2)
    ) or gap > 2 * span
