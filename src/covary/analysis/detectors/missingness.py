"""`missingness`: gaps that come together, or that go with another column."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from covary._data.column import Column, Columns, names_of
from covary._display.blocks import percent
from covary._engine.memory import MemorySource
from covary._numeric.arrays import Mask, Matrix
from covary._numeric.inference import chi2_p
from covary._summaries.group_sums import GroupSums
from covary.analysis.detectors.drivers import leak_action
from covary.analysis.finding import Finding, joined, share_bars
from covary.analysis.study import ALPHA, Study, short_labels

_FEWEST_GAPS = 10
_LEAST_PHI = 0.05
_LEAST_CHI2 = 10
_TOGETHER = 0.7
_MOST_GROUPS = 12
_MOST_FINDINGS = 5
_MOST_LEVELS = 30


@dataclass(frozen=True, eq=False)
class Split:
    """The bins of a column in which another's gaps are commoner."""

    column: Column
    inside: Mask
    rate_inside: float
    rate_outside: float
    phi: float

    @property
    def is_notable(self) -> bool:
        high, low = self.rate_inside, self.rate_outside
        return (
            high - low >= 0.02
            and self.phi >= _LEAST_PHI
            and (high >= 1.5 * low or 1 - low >= 1.5 * (1 - high))
        )


def missingness_findings(study: Study) -> Iterator[Finding]:
    groups = _groups(study)
    if not groups:
        return
    indicators = np.ascontiguousarray(np.isnan(study.block(group[0] for group in groups)).T, dtype=np.float64)
    others = [
        column
        for column in study.columns
        if study.coverage(column) >= 0.5 and len(column.levels) <= _MOST_LEVELS
    ]
    tests, findings = len(groups) * len(others), []
    by_column = [_best_splits(study, column, study.sample, indicators, tests) for column in others]
    for place, group in enumerate(groups):
        splits = [found[place] for found in by_column if place in found and found[place].column not in group]
        best = sorted(splits, key=lambda split: -split.phi)
        best = [split for split in best[:8] if split.phi >= best[0].phi / 2]
        if best or len(group) > 1:
            findings.append(_finding(study, group, _on_all_rows(study, group[0], best)))
    yield from sorted(findings, key=lambda finding: -finding.importance)[:_MOST_FINDINGS]


def _groups(study: Study) -> list[list[Column]]:
    """Columns whose gaps fall on much the same rows. The target's group comes first."""
    gaps = {column: np.isnan(study.numbers(column)) for column in study.columns if study.coverage(column) < 1}
    columns = [
        c for c, flags in gaps.items() if _FEWEST_GAPS <= np.count_nonzero(flags) <= len(flags) - _FEWEST_GAPS
    ]
    columns.sort(key=lambda column: (column is not study.target, study.coverage(column)))
    if len(columns) < 2:
        return [columns] * len(columns)
    together = np.corrcoef([gaps[column] for column in columns]) >= _TOGETHER
    groups, free = [], np.ones(len(columns), bool)
    for place in range(len(columns)):
        if free[place]:
            members = np.flatnonzero(together[place] & free)
            groups.append([columns[k] for k in members])
            free[members] = False
    return groups[:_MOST_GROUPS]


def _best_splits(
    study: Study, column: Column, rows: MemorySource, indicators: Matrix, tests: int
) -> dict[int, Split]:
    """For each indicator, the cut of the bins that best separates its gaps, if it beats chance."""
    coding, splits = study.coding(column), {}
    if coding.size < 2:
        return {}
    sums = GroupSums.of(coding.codes(rows.whole()), coding.size, indicators)
    counts, gaps = sums.counts[:, 0], sums.sums.T
    keys = np.zeros_like(gaps) if column.has_numbers else gaps / np.maximum(counts, 1)
    order = np.argsort(keys, kind="stable")
    phis = _phis(counts[order], np.take_along_axis(gaps, order, 1))
    cuts, df = (coding.size - 1, 1) if column.has_numbers else (1, coding.size - 1)
    largest = np.abs(phis).max(axis=1)
    # Most go no further, which spares their tests.
    for k in np.flatnonzero((largest >= _LEAST_PHI) & (counts.sum() * largest**2 >= _LEAST_CHI2)).tolist():
        cut, inside = np.abs(phis[k]).argmax(), np.zeros(coding.size, bool)
        inside[order[k, : cut + 1] if phis[k, cut] > 0 else order[k, cut + 1 :]] = True
        cells = np.array([gaps[k], counts - gaps[k]]) @ np.array([inside, ~inside]).T
        high, low = (cells[0] / cells.sum(axis=0)).tolist()
        split = Split(column, inside, high, low, float(largest[k]))
        if split.is_notable and chi2_p(_likelihood_ratio(cells), df) * cuts * tests < ALPHA:
            splits[k] = split
    return splits


def _phis(counts: Matrix, gaps: Matrix) -> Matrix:
    """For each row of bins, the correlation of its gaps with lying before each cut."""
    counts, gaps = counts.cumsum(axis=1), gaps.cumsum(axis=1)
    n, total, before = counts[:, -1:], gaps[:, -1:], counts[:, :-1]
    fewer = np.minimum(total, n - total)
    # Each side needs enough expected gaps for the test to hold.
    usable = (fewer >= _FEWEST_GAPS) & (np.minimum(before, n - before) * fewer >= 2 * n)
    scale = np.sqrt(np.where(usable, before * (n - before) * total * (n - total), np.inf))
    return (gaps[:, :-1] * n - total * before) / scale


def _likelihood_ratio(cells: Matrix) -> float:
    expected = np.outer(cells.sum(axis=1), cells.sum(axis=0)) / cells.sum()
    return float(2 * (cells * np.log(np.where(cells > 0, cells / expected, 1))).sum())


def _on_all_rows(study: Study, column: Column, splits: list[Split]) -> list[Split]:
    """The best few, with the sharpest contrast first among those that separate about equally well."""
    if splits and study.sample is not study.rows:
        indicator = np.isnan(study.rows.whole().numbers(column)).astype(np.float64)[:, None]
        again = (_best_splits(study, split.column, study.rows, indicator, 1) for split in splits)
        splits = [found[0] for found in again if found]
    best = max((split.phi for split in splits), default=0)
    return sorted(splits, key=lambda s: (s.phi < 0.8 * best, s.rate_outside - s.rate_inside))[:3]


def _where(study: Study, split: Split) -> str:
    coding, name = study.coding(split.column), split.column.name
    inside = np.flatnonzero(split.inside)
    if not split.column.has_numbers or (len(inside) == 1 and not coding.is_binned):
        return f"{name} is {joined(short_labels(coding, inside), 3, 'or')}"
    if inside[0] == 0:
        return f"{name} is below {short_labels(coding, inside + 1)[-1]}"
    return f"{name} is {short_labels(coding, inside)[0]} or more"


def _finding(study: Study, group: Columns, splits: list[Split]) -> Finding:
    names, has_target = names_of(group), study.target in group
    gap_share = 1 - study.coverage(group[0])
    together = f"{joined(names, 3)} are missing together, in {percent(gap_share).text} of the rows"
    if not splits:
        action = "Find out what those rows share. If a gap means 'none', fill it with a level or a 0."
        picture = share_bars("gaps", {column.name: 1 - study.coverage(column) for column in group})
        return Finding(
            "missingness", names, f"{together}.", action, gap_share, 0.3 + 0.3 * has_target, picture
        )
    first = splits[0]
    where, (high, low) = (
        _where(study, first),
        (percent(rate).text for rate in (first.rate_inside, first.rate_outside)),
    )
    text = (
        f"{names[0]} is missing in {high} of the rows where {where}, "
        f"and {low} of the rest{study.basis(study.rows)}"
    )
    picture = share_bars(f"gaps in {names[0]}", {where: first.rate_inside, "otherwise": first.rate_outside})
    if first.column is study.target and first.column.kind == "binary" and first.phi >= 0.87:
        text = f"{text}, so its gaps alone give the target away."
        return Finding(
            "leak",
            [*names, first.column.name],
            text,
            leak_action(names, first.column.name),
            first.phi**2,
            0.97,
            picture,
        )
    causes = [split.column.name for split in splits]
    text += f"; its gaps also go with {joined(causes[1:])}" * bool(causes[1:])
    text += f"; {joined(names[1:], 3)} {'is' if len(names) == 2 else 'are'} missing with it" * bool(names[1:])
    action = (
        "The rows that are left are not a random sample, so results hold for them only."
        if has_target
        else (
            "Dropping those rows would tilt the sample. Use missing='indicator', "
            "or fill the gaps if they mean 'none'."
        )
    )
    importance = 0.76 if has_target else 0.34 + 0.2 * min(4 * gap_share * (1 - gap_share), 1)
    return Finding(
        "missingness", [*names, *causes], f"{text}.", action, first.rate_inside, importance, picture
    )
