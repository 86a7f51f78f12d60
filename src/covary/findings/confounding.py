"""`confounded` and `reversal`: links that vanish or change sign once a third column is held fixed."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np

from covary._data.column import Column
from covary._engine.memory import MemorySource
from covary._numeric.arrays import Array, Matrix
from covary._numeric.inference import normal_quantile
from covary.findings.finding import Finding, joined, signed, value_bars
from covary.findings.study import REAL, Study

_LEAST_LINK = 0.08
_LEAST_REVERSED = 0.1
_CLEAR = 4.0
"""How many standard errors a link must be from 0 to be worth explaining."""
_NEAR_COPY = 0.93
_MOST_LINKS = 60
_MOST_CATEGORY_LINKS = 10
_MOST_CANDIDATES = 100
_MOST_LEVELS = 30
_MOST_FINDINGS = 4
_CHECKED_CELLS = 2_000_000


@dataclass(frozen=True)
class Change:
    """The link of x with y, before and after z is held fixed. With a category it has no sign."""

    x: Column
    y: Column
    z: Column
    before: float
    after: float
    n: int
    spent: int
    basis: str = ""

    @property
    def is_signed(self) -> bool:
        return self.x.has_numbers and self.y.has_numbers

    def kind(self, critical: float) -> str | None:
        error = 1 / math.sqrt(max(self.n - self.spent - 3, 1))
        before, after = abs(self.before), abs(self.after)
        if not before >= max(_LEAST_LINK, _CLEAR * error) or math.isnan(after):
            return None
        if self.before * self.after < 0 and after >= max(_LEAST_REVERSED, critical * error):
            return "reversal"
        vanishes = after <= min(max(before / 4, 2.5 * error), before / 2, 0.2)
        return "confounded" if vanishes and before >= 0.15 else None

    @property
    def remainder(self) -> float:
        """Lower is a better explanation. Each level of a category costs a little, so simple ones win ties."""
        return self.after * math.copysign(1, self.before) + 0.002 * (self.spent - 1)


def confounding_findings(
    study: Study, leaks: Collection[str], tied: Sequence[Collection[str]]
) -> Iterator[Finding]:
    """`tied` lists the columns of each identity, within which such changes are only arithmetic."""
    links = _links(study, leaks)
    candidates = _candidates(study, links)
    if not links or not candidates:
        return
    critical = float(-normal_quantile(REAL / 2 / (len(links) * len(candidates))))
    screened = _screen(study, links, candidates)
    merged: dict[tuple[str, str], list[Change]] = {}
    for changes in screened:
        allowed = [
            change
            for change in changes
            if change.kind(critical)
            and not _is_near_copy(study, change, leaks)
            and not any(
                change.z.name in names and (change.x.name in names or change.y.name in names)
                for names in tied
            )
        ]
        # A change that only vanishes is best explained by the column that leaves least of it.
        allowed.sort(
            key=lambda c: c.remainder if c.kind(critical) == "reversal" else abs(c.after) + 0.002 * c.spent
        )
        for change in allowed[:2]:
            if kind := (checked := _checked(study, change)).kind(critical):
                merged.setdefault((kind, checked.z.name), []).append(checked)
                break
    for wanted in ("reversal", "confounded"):
        findings = [_finding(study, kind, changes) for (kind, _), changes in merged.items() if kind == wanted]
        yield from sorted(findings, key=lambda finding: -finding.importance)[:_MOST_FINDINGS]


def _links(study: Study, leaks: Collection[str]) -> list[tuple[Column, Column]]:
    if study.target is None:
        pairs = study.strongest_pairs(np.abs(study.associations.pearson), _MOST_LINKS // 2)
    else:
        pairs = [(x, study.target) for x in study.real_drivers if x.name not in leaks or len(leaks) > 1]
    pairs = [(x, y) for x, y in pairs if min(study.coverage(x), study.coverage(y)) >= 0.25]

    def is_steady(x: Column, y: Column) -> bool:
        """Pearson's r is not the work of a few outliers."""
        r, rho = study.pair("pearson", x, y), study.pair("spearman", x, y)
        return abs(r) >= _LEAST_LINK and rho * math.copysign(1, r) >= abs(r) / 3

    lines = [(x, y) for x, y in pairs if is_steady(x, y)]
    categories = [
        (x, y) for x, y in pairs if not (x.has_numbers and y.has_numbers) and len(x.levels) <= _MOST_LEVELS
    ]
    return lines[:_MOST_LINKS] + categories[:_MOST_CATEGORY_LINKS]


def _candidates(study: Study, links: Sequence[tuple[Column, Column]]) -> list[Column]:
    """A third column must be linked to both ends of some link."""
    columns = [column for column in study.features if study.coverage(column) >= 0.7]
    if not links or not columns:
        return []
    strengths = np.nan_to_num(study.associations.matrix) * (1 - np.eye(len(study.associations.columns)))
    first, second = (study.places(ends) for ends in zip(*links, strict=True))
    reach = np.minimum(strengths[first], strengths[second]).max(axis=0)[study.places(columns)]
    return [columns[k] for k in np.argsort(-reach, kind="stable")[:_MOST_CANDIDATES] if reach[k] >= 0.1]


def _is_near_copy(study: Study, change: Change, leaks: Collection[str]) -> bool:
    """Whether z is all but x or y. When all three are about equally close, z may still lie behind both."""
    z = change.z
    for near, far in ((change.x, change.y), (change.y, change.x)):
        own, other = abs(study.pair("pearson", z, near)), abs(study.pair("pearson", z, far))
        if max(own, study.pair("matrix", z, near)) >= _NEAR_COPY or z.name in leaks:
            is_balanced = 1 - own**2 >= (0.03 if other >= _NEAR_COPY else 0.25) * (1 - other**2)
            if not (min(own, other) >= 0.85 and own < 0.9995 and is_balanced):
                return True
    return False


def _terms(study: Study, column: Column, rows: MemorySource) -> Matrix:
    """Terms × rows: a standardised number, or a flag for each common level but one. Gaps are NaN."""
    seen, batch = study.seen[column.name], rows.whole()
    if column.has_numbers:
        mean = seen.moments.mean + (column.kind == "ordinal")
        return ((batch.numbers(column) - mean) / seen.moments.sd(0))[None]
    common = seen.values[np.argsort(-seen.counts, kind="stable")][: min(len(seen.values) - 1, _MOST_LEVELS)]
    codes = batch.codes(column)
    flags = (codes == common.astype(np.int32)[:, None]).astype(np.float64)
    flags[:, codes < 0] = np.nan
    return flags


def _spans(blocks: Sequence[Matrix]) -> list[slice]:
    ends = [0, *accumulate(map(len, blocks))]
    return [slice(start, stop) for start, stop in pairwise(ends)]


def _screen(
    study: Study, links: Sequence[tuple[Column, Column]], candidates: Sequence[Column]
) -> list[list[Change]]:
    """Every link given every candidate, roughly: on the sample, with gaps filled by means."""
    ends = list(dict.fromkeys(column for link in links for column in link))
    columns = list(dict.fromkeys([*ends, *candidates]))
    blocks = [_terms(study, column, study.sample) for column in columns]
    at, terms = dict(zip(columns, _spans(blocks), strict=True)), np.concatenate(blocks)
    gaps = np.isnan(terms)
    terms[gaps] = 0
    terms -= (terms.sum(axis=1) / np.maximum((~gaps).sum(axis=1), 1))[:, None]
    terms[gaps] = 0
    scatter, n, inner = terms @ terms.T, terms.shape[1], slice(0, at[ends[-1]].stop)
    before = [_link(scatter, scatter, at[x], at[y], x.has_numbers and y.has_numbers, n) for x, y in links]
    changes: list[list[Change]] = [[] for _ in links]
    for z in candidates:
        left = _given(scatter, inner, at[z])
        for place, (x, y) in enumerate(links):
            if z is not x and z is not y:
                after = _link(left, scatter, at[x], at[y], x.has_numbers and y.has_numbers, n)
                changes[place].append(Change(x, y, z, before[place], after, n, at[z].stop - at[z].start))
    return changes


def _checked(study: Study, change: Change) -> Change:
    """The same change, on the rows that have all three columns."""
    x, y, z = columns = change.x, change.y, change.z
    width = sum(1 if column.has_numbers else min(len(column.levels), _MOST_LEVELS) for column in columns)
    rows = study.rows if study.rows.rows * width <= _CHECKED_CELLS else study.sample
    blocks = [_terms(study, column, rows) for column in columns]
    terms, (at_x, at_y, at_z) = np.concatenate(blocks), _spans(blocks)
    terms = terms.compress(~np.isnan(terms[[at_x.start, at_y.start, at_z.start]]).any(axis=0), axis=1)
    n = terms.shape[1]
    terms -= terms.sum(axis=1, keepdims=True) / max(n, 1)
    scatter = terms @ terms.T
    left = _given(scatter, slice(0, at_y.stop), at_z)
    before, after = (_link(matrix, scatter, at_x, at_y, change.is_signed, n) for matrix in (scatter, left))
    return Change(x, y, z, before, after, n, change.spent, study.basis(rows))


def _given(scatter: Matrix, kept: slice, held: slice) -> Matrix:
    return scatter[kept, kept] - scatter[kept, held] @ _solved(scatter[held, held], scatter[held, kept])


def _solved(scatter: Matrix, right: Matrix) -> Array:
    """A slight ridge lets levels that are absent or nested fall away."""
    return np.linalg.solve(scatter + (1e-10 * scatter.trace() or 1) * np.eye(len(scatter)), right)


def _link(left: Matrix, original: Matrix, x: slice, y: slice, is_signed: bool, n: int) -> float:
    """A correlation, or the root of the share of y that x explains. NaN if little is left of either."""
    if is_signed:
        i, j = x.start, y.start
        has_rest = left[i, i] > 1e-3 * original[i, i] and left[j, j] > 1e-3 * original[j, j]
        return float(left[i, j] / math.sqrt(left[i, i] * left[j, j])) if has_rest else math.nan
    if any(not left[span, span].trace() > 0.05 * original[span, span].trace() for span in (x, y)):
        return math.nan
    share = (left[x, y] * _solved(left[x, x], left[x, y])).sum() / left[y, y].trace()
    return math.sqrt(max(share - (x.stop - x.start) / n, 0))


def _finding(study: Study, kind: str, changes: list[Change]) -> Finding:
    changes.sort(key=lambda change: -abs(change.after if kind == "reversal" else change.before))
    first, z = changes[0], changes[0].z.name
    x, y = (_as_number(column) if first.is_signed else column.name for column in (first.x, first.y))
    before, after = (
        f"r = {signed(r)}" if first.is_signed else f"{r:.2f}" for r in (first.before, first.after)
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


def _brief(study: Study, change: Change) -> str:
    before, after = (signed(r) if change.is_signed else f"{r:.2f}" for r in (change.before, change.after))
    return f"{change.x.name}{'' if study.target else f' with {change.y.name}'} ({before} to {after})"


def _as_number(column: Column) -> str:
    """Two words count as 0 and 1, so the one that counts as 1 is named."""
    return (
        f"{column.name} = {column.levels[1]}" if column.kind == "binary" and column.labelled else column.name
    )
