"""Columns that are missing together, and the columns that predict where."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from covary._data.column import Column, Columns
from covary._display.blocks import percent
from covary._engine.memory import MemorySource
from covary._numeric.arrays import Mask, Matrix
from covary._numeric.inference import chi2_p
from covary._summaries.group_sums import GroupSums
from covary.analysis.detector import Context
from covary.analysis.pictures import share_bars
from covary.analysis.study import Study
from covary.analysis.thresholds.study import ALPHA
from covary.analysis.thresholds.table import MISSING_PATTERNS
from covary.analysis.thresholds.target import LEAK_BY_MISSING_VALUES
from covary.analysis.wording import joined, short_labels
from covary.report.picture import Picture


@dataclass(frozen=True, eq=False)
class MissingnessSplit:
    """The bins of a column in which another is missing more often."""

    column: Column
    inside: Mask
    rate_inside: float
    rate_outside: float
    phi: float

    @property
    def is_notable(self) -> bool:
        high, low = self.rate_inside, self.rate_outside
        ratio = MISSING_PATTERNS.least_ratio
        is_lopsided = high >= ratio * low or 1 - low >= ratio * (1 - high)
        is_large = high - low >= MISSING_PATTERNS.least_difference and self.phi >= MISSING_PATTERNS.least_phi
        return is_lopsided and is_large

    def condition(self, study: Study) -> str:
        """Words for the rows inside, such as 'age is below 40'."""
        coding = study.coding(self.column)
        name = self.column.name
        bins = np.flatnonzero(self.inside)
        if not self.column.has_numbers or (len(bins) == 1 and not coding.is_binned):
            return f"{name} is {joined(short_labels(coding, bins), most=3, word='or')}"
        if bins[0] == 0:
            return f"{name} is below {short_labels(coding, bins + 1)[-1]}"
        return f"{name} is {short_labels(coding, bins)[0]} or more"


@dataclass(frozen=True, eq=False)
class MissingPattern:
    """Columns that are missing on much the same rows, and the splits that predict the first, best first."""

    columns: Columns
    splits: list[MissingnessSplit]

    def reveals(self, target: Column | None) -> bool:
        """Whether being missing all but gives a two-valued target."""
        if not self.splits:
            return False
        best = self.splits[0]
        is_on_target = best.column is target and best.column.kind == "binary"
        return is_on_target and best.phi >= LEAK_BY_MISSING_VALUES.least_phi

    def contrast(self, study: Study) -> str:
        """Words for the rates on the two sides of the best split."""
        best = self.splits[0]
        return (
            f"{self.columns[0].name} is missing in {percent(best.rate_inside).text} of the rows where "
            f"{best.condition(study)}, and {percent(best.rate_outside).text} of the rest"
            f"{study.sample_clause(study.rows)}"
        )

    def picture(self, study: Study) -> Picture:
        """The same, as bars."""
        best = self.splits[0]
        rates = {best.condition(study): best.rate_inside, "otherwise": best.rate_outside}
        return share_bars(f"missing values in {self.columns[0].name}", rates)


def find_missing_patterns(context: Context) -> list[MissingPattern]:
    """Each group of columns that has several members, or is predicted by another column."""
    study = context.study
    groups = _missing_together(study)
    if not groups:
        return []

    is_missing = np.isnan(study.block(group[0] for group in groups))
    indicators = np.ascontiguousarray(is_missing.T, dtype=np.float64)
    predictors = [column for column in study.columns if _may_predict(study, column)]
    tests = len(groups) * len(predictors)
    by_predictor = [_best_splits(study, column, study.sample, indicators, tests) for column in predictors]

    patterns = []
    for index, group in enumerate(groups):
        splits = [best[index] for best in by_predictor if index in best]
        splits = _strongest([split for split in splits if split.column not in group])
        if splits or len(group) > 1:
            patterns.append(MissingPattern(group, _confirm(study, group[0], splits)))
    return patterns


def _may_predict(study: Study, column: Column) -> bool:
    is_full = study.coverage(column) >= MISSING_PATTERNS.least_coverage
    return is_full and len(column.levels) <= MISSING_PATTERNS.most_levels


def _missing_together(study: Study) -> list[list[Column]]:
    """Groups of columns that are missing on much the same rows. The target's group comes first."""
    incomplete = [column for column in study.columns if study.coverage(column) < 1]
    is_missing = {column: np.isnan(study.numbers(column)) for column in incomplete}
    fewest = MISSING_PATTERNS.fewest_rows
    most = study.sample.rows - fewest
    columns = [column for column in incomplete if fewest <= np.count_nonzero(is_missing[column]) <= most]
    columns.sort(key=lambda column: (column is not study.target, study.coverage(column)))
    if len(columns) < 2:
        return [[column] for column in columns]

    are_together = np.corrcoef([is_missing[column] for column in columns]) >= MISSING_PATTERNS.together
    is_free = np.ones(len(columns), bool)
    groups = []
    for index in range(len(columns)):
        if is_free[index]:
            members = np.flatnonzero(are_together[index] & is_free)
            groups.append([columns[member] for member in members])
            is_free[members] = False
    return groups[: MISSING_PATTERNS.most_groups]


def _strongest(splits: list[MissingnessSplit]) -> list[MissingnessSplit]:
    best = sorted(splits, key=lambda split: -split.phi)[: MISSING_PATTERNS.most_checked]
    return [split for split in best if split.phi >= best[0].phi * MISSING_PATTERNS.checked_share]


def _confirm(study: Study, column: Column, splits: list[MissingnessSplit]) -> list[MissingnessSplit]:
    """The best few on all the rows, with the sharpest first among those that separate about as well."""
    if splits and study.sample is not study.rows:
        indicator = np.isnan(study.rows.whole().numbers(column)).astype(np.float64)[:, None]
        retried = (_best_splits(study, split.column, study.rows, indicator, tests=1) for split in splits)
        splits = [best[0] for best in retried if best]

    rival_phi = MISSING_PATTERNS.rival_share * max((split.phi for split in splits), default=0)
    splits = sorted(splits, key=lambda split: (split.phi < rival_phi, split.rate_outside - split.rate_inside))
    return splits[: MISSING_PATTERNS.most_told]


def _best_splits(
    study: Study, column: Column, rows: MemorySource, indicators: Matrix, tests: int
) -> dict[int, MissingnessSplit]:
    """By each indicator's index, the cut of the column's bins with the highest phi.

    It must pass a G-test, with Bonferroni's adjustment for the cuts and for `tests`.
    """
    coding = study.coding(column)
    if coding.size < 2:
        return {}
    sums = GroupSums.of(coding.codes(rows.whole()), coding.size, indicators)
    counts = sums.counts[:, 0]
    missing = sums.sums.T

    if column.has_numbers:
        order = np.broadcast_to(np.arange(coding.size), missing.shape)
        tests *= coding.size - 1
        df = 1
    else:
        # Levels are put in order by their rates, which costs degrees of freedom.
        order = np.argsort(missing / np.maximum(counts, 1), kind="stable")
        df = coding.size - 1
    phis = _phi_at_each_cut(counts[order], np.take_along_axis(missing, order, axis=1))
    best_phi = np.abs(phis).max(axis=1)

    # Most go no further, which spares their tests.
    chi2 = counts.sum() * best_phi**2
    is_promising = (best_phi >= MISSING_PATTERNS.least_phi) & (chi2 >= MISSING_PATTERNS.least_chi2)
    splits = {}
    for index in np.flatnonzero(is_promising).tolist():
        cut = np.abs(phis[index]).argmax()
        before, after = np.split(order[index], [cut + 1])
        inside = np.zeros(coding.size, bool)
        inside[before if phis[index, cut] > 0 else after] = True

        table = np.array([missing[index], counts - missing[index]]) @ np.array([inside, ~inside]).T
        rate_inside, rate_outside = (table[0] / table.sum(axis=0)).tolist()
        split = MissingnessSplit(column, inside, rate_inside, rate_outside, phi=float(best_phi[index]))
        if split.is_notable and chi2_p(_g_statistic(table), df) * tests < ALPHA:
            splits[index] = split
    return splits


def _phi_at_each_cut(counts: Matrix, missing: Matrix) -> Matrix:
    """For each row of bins, the correlation of being missing with lying before each cut."""
    counts = counts.cumsum(axis=1)
    missing = missing.cumsum(axis=1)
    n = counts[:, -1:]
    n_missing = missing[:, -1:]
    n_before = counts[:, :-1]

    # Each side must expect enough rows of the rarer state for the test to hold.
    n_rarer = np.minimum(n_missing, n - n_missing)
    expects_enough = np.minimum(n_before, n - n_before) * n_rarer >= MISSING_PATTERNS.least_expected * n
    is_testable = (n_rarer >= MISSING_PATTERNS.fewest_rows) & expects_enough

    margins = n_before * (n - n_before) * n_missing * (n - n_missing)
    return (missing[:, :-1] * n - n_missing * n_before) / np.sqrt(np.where(is_testable, margins, np.inf))


def _g_statistic(table: Matrix) -> float:
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    return float(2 * (table * np.log(np.where(table > 0, table / expected, 1))).sum())
