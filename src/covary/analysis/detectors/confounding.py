"""`confounded` and `reversal`: links that vanish or change sign once a third column is held fixed."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from covary._data.column import Column
from covary._numeric.inference import normal_quantile
from covary.analysis.adjustment import (
    CLEAR,
    COST_PER_DF,
    LEAST_LINK,
    AdjustedAssociation,
    attenuation,
    on_complete_rows,
    on_ranks,
    screen,
)
from covary.analysis.finding import Finding, joined, signed, value_bars
from covary.analysis.link_terms import MOST_LEVELS
from covary.analysis.study import ALPHA, Study

_NEAR_COPY = 0.93
_MOST_LINKS = 60
_MOST_CATEGORY_LINKS = 10
_MOST_RANKED_LINKS = 8
_MOST_CANDIDATES = 100
_MOST_FINDINGS = 4


def confounding_findings(
    study: Study, leaks: Collection[str], tied: Sequence[Collection[str]]
) -> Iterator[Finding]:
    """`tied` lists the columns of each identity, within which such changes are only arithmetic."""
    links = _links(study, leaks)
    candidates = _candidates(study, links)
    if not links or not candidates:
        return
    critical = float(-normal_quantile(ALPHA / 2 / (len(links) * len(candidates))))

    def may_explain(x: Column, y: Column, z: Column, kind: str | None) -> bool:
        # Groups may differ widely in x and still be no copy of it: that is Simpson's paradox at its plainest.
        is_grouping = kind == "reversal" and z.kind in ("binary", "nominal")
        return (is_grouping or not _is_near_copy(study, x, y, z, leaks)) and not any(
            z.name in names and (x.name in names or y.name in names) for names in tied
        )

    def is_told(change: AdjustedAssociation) -> bool:
        kind = change.kind(critical)
        return kind is not None and may_explain(change.x, change.y, change.z, kind)

    def attempts(place: int, changes: list[AdjustedAssociation]) -> Iterator[AdjustedAssociation]:
        x, y = links[place]
        allowed = list(filter(is_told, changes))
        # A change that only vanishes is best explained by the column that leaves least of it.
        allowed.sort(
            key=lambda c: (
                c.remainder if c.kind(critical) == "reversal" else abs(c.after) + COST_PER_DF * c.df_used
            )
        )
        yield from (_confirmed(study, change, critical) for change in allowed[:2])
        if place < _MOST_RANKED_LINKS:
            closer = [z for z in _between(study, x, y, candidates) if may_explain(x, y, z, None)]
            yield from (on_ranks(study, x, y, z) for z in closer[:1])

    told = (
        next(filter(is_told, attempts(place, changes)), None)
        for place, changes in enumerate(screen(study, links, candidates))
    )
    yield from _merged(study, [change for change in told if change], critical)


def _merged(study: Study, changes: list[AdjustedAssociation], critical: float) -> Iterator[Finding]:
    """One finding for each kind and third column."""
    explained = {(change.x, change.y, change.z) for change in changes}
    for kind in ("reversal", "confounded"):
        by_third: dict[Column, list[AdjustedAssociation]] = {}
        for c in changes:
            # Two columns that each explain the other away are copies, and neither is behind the other.
            if c.kind(critical) == kind and (kind == "reversal" or (c.z, c.y, c.x) not in explained):
                by_third.setdefault(c.z, []).append(c)
        findings = [_finding(study, kind, alike) for alike in by_third.values()]
        yield from sorted(findings, key=lambda finding: -finding.importance)[:_MOST_FINDINGS]


def _confirmed(study: Study, rough: AdjustedAssociation, critical: float) -> AdjustedAssociation:
    """A straight line through a curve, or through a few wild rows, can turn a sign that the ranks keep."""
    change = on_complete_rows(study, rough)
    if change.kind(critical) != "reversal":
        return change
    ranked = on_ranks(study, change.x, change.y, change.z)
    return change if ranked.after / change.after >= 1 / 3 else ranked


def _between(study: Study, x: Column, y: Column, candidates: Sequence[Column]) -> list[Column]:
    """The columns about as close to both ends as these are to each other, in any shape. Closest first."""
    closeness = {
        z: (study.pair("matrix", x, z), study.pair("matrix", y, z))
        for z in candidates
        if z is not x and z is not y and not study.is_thin(z)
    }
    least = 0.9 * study.pair("matrix", x, y)
    return sorted(
        (z for z in closeness if min(closeness[z]) >= least), key=lambda z: -math.prod(closeness[z])
    )


def _links(study: Study, leaks: Collection[str]) -> list[tuple[Column, Column]]:
    if study.target is None:
        pairs = study.strongest_pairs(np.abs(study.associations.pearson), _MOST_LINKS // 2)
    else:
        # A third column can all but hide a link, so a faint one is tried too.
        y = study.target
        faint = [
            x for x in study.features if study.pair("pearson", x, y) ** 2 * study.pair("n", x, y) >= CLEAR**2
        ]
        tried = dict.fromkeys([*study.real_drivers, *faint])
        pairs = [(x, y) for x in tried if x.name not in leaks or len(leaks) > 1]
    pairs = [(x, y) for x, y in pairs if min(study.coverage(x), study.coverage(y)) >= 0.25]

    def is_steady(x: Column, y: Column) -> bool:
        """Pearson's r is not the work of a few outliers."""
        r, rho = study.pair("pearson", x, y), study.pair("spearman", x, y)
        return abs(r) >= LEAST_LINK * attenuation(study, x, y) and rho * math.copysign(1, r) >= abs(r) / 3

    lines = [(x, y) for x, y in pairs if is_steady(x, y)]
    categories = [
        (x, y) for x, y in pairs if not (x.has_numbers and y.has_numbers) and len(x.levels) <= MOST_LEVELS
    ]
    return lines[:_MOST_LINKS] + categories[:_MOST_CATEGORY_LINKS]


def _candidates(study: Study, links: Sequence[tuple[Column, Column]]) -> list[Column]:
    """A third column must be linked to both ends of some link."""
    columns = [column for column in study.features if study.coverage(column) >= 0.5]
    if not links or not columns:
        return []
    first, second = (study.places(ends) for ends in zip(*links, strict=True))
    ties = np.nan_to_num(np.minimum(study.associations.matrix[first], study.associations.matrix[second]))
    ties[np.arange(len(links)), [first, second]] = 0
    ties = ties.max(axis=0)[study.places(columns)]
    return [columns[k] for k in np.argsort(-ties, kind="stable")[:_MOST_CANDIDATES] if ties[k] >= 0.1]


def _is_near_copy(study: Study, x: Column, y: Column, z: Column, leaks: Collection[str]) -> bool:
    """Whether z is all but x or y. When all three are about equally close, z may still lie behind both."""
    for near, far in ((x, y), (y, x)):
        own, other = (max(abs(study.pair(r, z, end)) for r in ("pearson", "spearman")) for end in (near, far))
        if max(own, study.pair("matrix", z, near)) >= _NEAR_COPY or z.name in leaks:
            is_balanced = 1 - own**2 >= (0.03 if other >= _NEAR_COPY else 0.25) * (1 - other**2)
            if not (min(own, other) >= 0.85 and own < 0.9995 and is_balanced):
                return True
    return False


def _finding(study: Study, kind: str, changes: list[AdjustedAssociation]) -> Finding:
    changes.sort(key=lambda change: -abs(change.after if kind == "reversal" else change.before))
    first, z = changes[0], changes[0].z.name
    x, y = (_as_number(column) if first.is_signed else column.name for column in (first.x, first.y))
    before, after = (
        f"{'rank ' * first.is_ranked}r = {signed(r)}" if first.is_signed else f"{r:.2f}"
        for r in (first.before, first.after)
    )
    among = f"among rows of the same {z} ({after}{first.basis})"
    way, other_way = ("rises", "falls") if first.before > 0 else ("falls", "rises")
    if kind == "reversal":
        text = f"{x} {way} with {y} ({before}), but {other_way} {among}"
        importance = 0.7 + 0.5 * min(abs(first.after), 0.5)
    else:
        text = f"{x} {way if first.is_signed else 'goes'} with {y} ({before}), but hardly at all {among}"
        importance = 0.55 + 0.35 * min(abs(first.before), 0.8)
    if changes[1:]:
        text += f"; likewise {joined([_brief(study, change) for change in changes[1:]], 2)}"
    names = [
        first.x.name,
        first.y.name,
        z,
        *(column.name for change in changes[1:] for column in (change.x, change.y)),
    ]
    return Finding(
        kind,
        list(dict.fromkeys(names)),
        f"{text}.",
        f"Compare rows of like {z} before reading anything into {first.x.name}. "
        f"{z} may be a common cause, a step on the path or a consequence.",
        first.after,
        importance,
        value_bars(f"link of {x} with {y}", {"alone": first.before, f"given {z}": first.after}),
    )


def _brief(study: Study, change: AdjustedAssociation) -> str:
    before, after = (signed(r) if change.is_signed else f"{r:.2f}" for r in (change.before, change.after))
    link = change.x.name if study.target else f"{change.x.name} with {change.y.name}"
    return f"{link} ({'in ranks, ' * change.is_ranked}{before} to {after})"


def _as_number(column: Column) -> str:
    """Two words count as 0 and 1, so the one that counts as 1 is named."""
    return (
        f"{column.name} = {column.levels[1]}" if column.kind == "binary" and column.labelled else column.name
    )
