"""Measure the link of two columns before and after a third is held fixed."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np

from covary._data.column import Column
from covary._encode.ranks import Ranked
from covary._engine.memory import MemorySource
from covary._numeric.arrays import Array, Matrix, Vector
from covary._numeric.inference import normal_quantile
from covary.analysis.study import Study

LEAST_LINK = 0.08
MOST_LEVELS = 30
_LEAST_REVERSED = 0.1
_LEAST_EXPLAINED = 0.15
CLEAR = 2.0
"""How many standard errors a link must be from 0 to have a sign."""
_CHECKED_CELLS = 2_000_000
_KNOTS = np.array([0.03, 0.12, 0.3, 0.5, 0.7, 0.88, 0.97])


@dataclass(frozen=True)
class AdjustedAssociation:
    """The link of x with y, before and after z is held fixed. With a category it has no sign."""

    x: Column
    y: Column
    z: Column
    before: float
    after: float
    n: int
    spent: int
    reach: float
    """The factor by which flags shrink a correlation, and so the least that is worth telling."""
    basis: str = ""
    is_ranked: bool = False

    @property
    def is_signed(self) -> bool:
        return self.x.has_numbers and self.y.has_numbers

    def kind(self, critical: float) -> str | None:
        error = 1 / math.sqrt(max(self.n - self.spent - 3, 1))
        before, after = abs(self.before), abs(self.after)
        if not before >= max(LEAST_LINK * self.reach, CLEAR * error) or math.isnan(after):
            return None
        if self.before * self.after < 0 and after >= max(_LEAST_REVERSED * self.reach, critical * error):
            return "reversal"
        # A link that is barely clear of noise is also soon back within it, which shows nothing.
        noise = 2.5 * error if before >= 5 * error or self.before * self.after < 0 else 0
        vanishes = after <= min(max(before / 4, noise), before / 2, 0.2)
        is_notable = before >= max(_LEAST_EXPLAINED * self.reach, LEAST_LINK, 3 * error)
        return "confounded" if vanishes and is_notable else None

    @property
    def remainder(self) -> float:
        """Lower is a better explanation. Each level of a category costs a little, so simple ones win ties."""
        return self.after * math.copysign(1, self.before) + 0.002 * (self.spent - 1)


def _terms(study: Study, column: Column, rows: MemorySource) -> Matrix:
    """Terms × rows: a standardised number, or a flag for each common level but one. Gaps are NaN."""
    seen, batch = study.seen[column.name], rows.whole()
    if column.has_numbers:
        return ((batch.numbers(column) - study.mean(column)) / seen.moments.sd(0))[None]
    common = study.commonest(column, min(len(seen.values) - 1, MOST_LEVELS))
    codes = batch.codes(column)
    flags = (codes == common.astype(np.int32)[:, None]).astype(np.float64)
    flags[:, codes < 0] = np.nan
    return flags


def _spans(blocks: Sequence[Matrix]) -> list[slice]:
    ends = [0, *accumulate(map(len, blocks))]
    return [slice(start, stop) for start, stop in pairwise(ends)]


def screen(
    study: Study, links: Sequence[tuple[Column, Column]], candidates: Sequence[Column]
) -> list[list[AdjustedAssociation]]:
    """For each link, the candidates that halve it or turn it, on the sample with gaps filled by means."""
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
    reaches = [reach(study, x, y) for x, y in links]
    changes: list[list[AdjustedAssociation]] = [[] for _ in links]
    for z in candidates:
        left, spent = _given(scatter, inner, at[z]), at[z].stop - at[z].start
        for place, (x, y) in enumerate(links):
            if z is not x and z is not y:
                after = _link(left, scatter, at[x], at[y], x.has_numbers and y.has_numbers, n)
                if after * before[place] <= before[place] ** 2 / 2:
                    changes[place].append(
                        AdjustedAssociation(x, y, z, before[place], after, n, spent, reaches[place])
                    )
    return changes


def checked(study: Study, change: AdjustedAssociation) -> AdjustedAssociation:
    """The same change, on the rows that have all three columns."""
    x, y, z = columns = change.x, change.y, change.z
    width = sum(1 if column.has_numbers else min(len(column.levels), MOST_LEVELS) for column in columns)
    rows = study.rows if study.rows.rows * width <= _CHECKED_CELLS else study.sample
    blocks = [_terms(study, column, rows) for column in columns]
    terms, (at_x, at_y, at_z) = np.concatenate(blocks), _spans(blocks)
    terms = terms.compress(~np.isnan(terms[[at_x.start, at_y.start, at_z.start]]).any(axis=0), axis=1)
    n = terms.shape[1]
    terms -= terms.sum(axis=1, keepdims=True) / max(n, 1)
    scatter = terms @ terms.T
    left = _given(scatter, slice(0, at_y.stop), at_z)
    before, after = (_link(matrix, scatter, at_x, at_y, change.is_signed, n) for matrix in (scatter, left))
    return AdjustedAssociation(x, y, z, before, after, n, change.spent, change.reach, study.basis(rows))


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


def on_ranks(study: Study, x: Column, y: Column, z: Column) -> AdjustedAssociation:
    """The change in the ranks' link, with z held by a curve or by all its levels."""
    batch = study.sample.whole()
    known = ~np.isnan(study.block([x, y, z])).any(axis=0)
    n, is_signed = int(np.count_nonzero(known)), x.has_numbers and y.has_numbers
    if n <= 2 * len(_KNOTS):
        return AdjustedAssociation(x, y, z, math.nan, math.nan, n, 0, 1)
    blocks = [
        _percentiles(study.numbers(end)[known])[None]
        if end.has_numbers
        else _terms(study, end, study.sample)[:, known]
        for end in (x, y)
    ]
    terms = np.concatenate(blocks)
    terms -= terms.mean(axis=1, keepdims=True)
    if z.labelled:
        codes = batch.codes(z)[known]
        counts = np.bincount(codes)
        rest = np.array([own - (np.bincount(codes, own) / np.maximum(counts, 1))[codes] for own in terms])
        spent = int(np.count_nonzero(counts)) - 1
    else:
        curve = np.maximum(_percentiles(study.numbers(z)[known]) - np.append(0, _KNOTS)[:, None], 0)
        curve -= curve.mean(axis=1, keepdims=True)
        rest = terms - _solved(curve @ curve.T, curve @ terms.T).T @ curve
        spent = min(len(curve), int(study.seen[z.name].distinct) - 1)
    scatter, (at_x, at_y) = terms @ terms.T, _spans(blocks)
    before = _link(scatter, scatter, at_x, at_y, is_signed, n)
    after = _link(rest @ rest.T, scatter, at_x, at_y, is_signed, max(n - spent, 1))
    return AdjustedAssociation(
        x, y, z, before, after, n, spent, reach(study, x, y), study.basis(study.sample), True
    )


def _percentiles(values: Vector) -> Vector:
    ranked = Ranked.of(values)
    return (ranked.mid_ranks() / len(values))[ranked.codes]


def reach(study: Study, x: Column, y: Column) -> float:
    """What is left of a weak correlation once its ends are cut into flags: 0.8 for each, and less if rare."""
    left = 1.0
    for column in (x, y):
        seen = study.seen[column.name]
        if column.kind == "binary" and 0 < (share := seen.counts[0] / seen.n) < 1:
            left *= math.exp(-(float(normal_quantile(share)) ** 2) / 2) / math.sqrt(
                math.tau * share * (1 - share)
            )
    return left
