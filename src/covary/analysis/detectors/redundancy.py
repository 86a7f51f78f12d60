"""`redundant`: groups of columns that say nearly the same thing."""

from collections.abc import Collection, Iterator
from functools import partial

import numpy as np

from covary._data.column import Column
from covary._numeric.arrays import Matrix
from covary.analysis.finding import Finding, joined, value_bars
from covary.analysis.study import Study

_CLOSE = 0.9
_NEARLY_CLOSE = 0.85
"""Enough, where a strength of at least _STRONG shows that the link is tighter than a line."""
_STRONG = 0.92
_NEARLY_SAME = 0.95
"""The bar for a category, whose many levels fit more easily than a line."""
_FEWEST_ROWS = 10


def redundancy_findings(study: Study, leaks: Collection[str]) -> Iterator[Finding]:
    columns = [column for column in study.features if column.name not in leaks and not study.is_thin(column)]
    columns.sort(
        key=lambda column: (-study.with_target(column) * study.coverage(column), -study.coverage(column))
    )
    closeness = _closeness(study, columns)
    grouped: set[int] = set()
    for first in np.flatnonzero(closeness.any(axis=1)).tolist():
        if first in grouped:
            continue
        group = [first]
        grouped.add(first)
        for member in group:
            joining = [place for place in np.flatnonzero(closeness[member]).tolist() if place not in grouped]
            group += joining
            grouped.update(joining)
        nearest = {columns[place].name: float(closeness[place, group].max()) for place in sorted(group)}
        yield _finding(study, nearest)


def _closeness(study: Study, columns: list[Column]) -> Matrix:
    """The classical measure that suits each pair, where it shows an overlap, and 0 elsewhere."""
    found, among = study.associations, partial(study.among, columns=columns)
    strength, n = among(study.real_strengths), among(found.n)
    ordered = np.array([column.has_numbers for column in columns], dtype=bool)
    rho = np.abs(among(found.spearman))
    # Pearson's r counts only as far as the ranks agree, since one wild row can make it.
    line = np.maximum(rho, np.where(rho >= 0.7, np.abs(among(found.pearson)), 0))
    entropy = np.array([_entropy(study, column) for column in columns])
    # A fine category always determines a coarse one that it is nested in, without repeating it.
    is_alike = np.minimum.outer(entropy, entropy) >= 0.6 * np.maximum.outer(entropy, entropy)
    table = np.maximum(is_alike * among(found.cramers_v), among(found.eta))
    both_ordered = ordered[:, None] & ordered
    closeness = np.where(both_ordered, line, table)
    is_strong = strength >= _STRONG
    is_close = np.where(
        both_ordered,
        (line >= _CLOSE) | (is_strong & (line >= _NEARLY_CLOSE)),
        is_strong & (closeness >= _NEARLY_SAME),
    )
    most_rows = np.maximum.outer(n.diagonal(), n.diagonal())
    return np.where(is_close & (strength > 0) & (n >= np.maximum(most_rows / 2, _FEWEST_ROWS)), closeness, 0)


def _entropy(study: Study, column: Column) -> float:
    seen = study.seen[column.name]
    if len(seen.values) >= 1000 and not column.labelled:
        return np.inf
    shares = seen.counts / seen.n
    return float(-shares @ np.log(shares))


def _finding(study: Study, nearest: dict[str, float]) -> Finding:
    names, low, high = list(nearest), min(nearest.values()), max(nearest.values())
    # A category that is nested in another has a Cramér's V of 1, yet holds more.
    sizes = {len(study.described[name].levels) for name in names}
    how = "repeat one another" if low > 0.9995 and len(sizes - {0}) <= 1 else "overlap"
    size = f"{low:.2f}" if f"{low:.2f}" == f"{high:.2f}" else f"{low:.2f} to {high:.2f}"
    why = f"tells most about {study.target.name}" if study.target else "has the fewest gaps"
    kept = study.described[names[0]]
    is_better = study.with_target(kept) > 0 or study.coverage(kept) > study.coverage(
        study.described[names[-1]]
    )
    return Finding(
        "redundant",
        names,
        f"{joined(names)} {how} (correlation {size}).",
        f"Keep {names[0]}{f', which {why}' * is_better}; "
        f"the {'other adds' if len(names) == 2 else 'others add'} little.",
        high,
        0.36 + 0.12 * high + 0.1 * study.with_target(kept),
        value_bars("correlation with its nearest in the group", nearest),
    )
