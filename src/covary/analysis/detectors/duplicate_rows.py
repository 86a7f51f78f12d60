"""`duplicate_rows`: rows that repeat another far more often than their few values would make them."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from covary._data.column import Column, Columns, names_of
from covary._display.blocks import percent
from covary._encode.ranks import Ranked
from covary._engine.memory import MemorySource
from covary._numeric.arrays import Integers, Vector
from covary._numeric.inference import chi2_p
from covary.analysis.detector import Context, Detector, Stage
from covary.analysis.finding import Finding, Tag
from covary.analysis.pictures import value_bars
from covary.analysis.study import Study
from covary.analysis.thresholds.structure import DUPLICATE_ROWS
from covary.messages import counted


class _Repeats(NamedTuple):
    repeats: int
    """The rows that repeat an earlier one."""
    patterns: int
    """The distinct rows that are repeated."""
    twins: Integers
    """Every row that has a twin."""


def find_duplicate_rows(context: Context) -> Iterator[Finding]:
    study = context.study
    if study.structure.counts:
        return
    most_distinct = max((len(study.distribution(column).values) for column in study.columns), default=0)
    if most_distinct in (0, study.source.rows):  # Nothing to compare, or a column that tells all rows apart.
        return

    columns = sorted(study.columns, key=lambda column: _match_chance(study, column))
    free_text = [column for column in study.of_kind("text") if column.storage == "text"]
    compared = [*columns, *free_text]
    filled = _filled_rows(study, columns)
    repeats, patterns, twins = _count_repeats(study.rows, compared, filled)
    if repeats and not _is_beyond_chance(repeats, _expected_repeats(study, columns)):
        repeats = 0
    if repeats and not free_text and _have_usual_values(study, columns, twins):
        repeats = 0
    if repeats and not free_text and _are_common_answers(study, columns, filled, repeats, patterns):
        repeats = 0

    # Rows that share an identifier too need no test against chance.
    identifiers = study.of_kind("identifier")
    if repeating := [column for column in identifiers if _has_repeats(study, column)]:
        whole_repeats = _count_repeats(study.rows, [*repeating, *compared], filled).repeats
        if whole_repeats > DUPLICATE_ROWS.whole_share * repeats:
            yield _finding(study, columns, whole_repeats, but_for_identifiers=False)
            return
    if repeats:
        yield _finding(study, columns, repeats, but_for_identifiers=bool(identifiers))


def _finding(study: Study, columns: Columns, repeats: int, *, but_for_identifiers: bool) -> Finding:
    rows = study.rows.rows
    share = repeats / rows
    claim = f"{counted(repeats, 'row repeats', 'rows repeat')} an earlier row"
    action = (
        "Look for a repeated export or join. Copies make p-values too small and held-out scores too good."
    )
    if but_for_identifiers:
        claim += " apart from their identifiers"
        action = (
            "Check whether one case was entered under several identifiers: each now counts as new evidence."
        )

    return Finding(
        kind="duplicate_rows",
        columns=names_of(columns),
        text=f"{claim} ({percent(share).text} of the table{study.sample_clause(study.rows)}), "
        "far more than chance would give.",
        action=action,
        value=repeats,
        importance=DUPLICATE_ROWS.importance(share),
        picture=value_bars("rows", {"distinct": rows - repeats, "repeats": repeats}),
    )


def _filled_rows(study: Study, columns: Columns) -> Integers:
    """The rows that lack few values. Those of people who stopped early agree for want of answers."""
    whole = study.rows.whole()
    counts = np.zeros(whole.rows, np.int32)
    for column in columns:
        if study.distribution(column).missing:
            counts += np.isnan(whole.numbers(column))
    return np.flatnonzero(counts <= counts.min() + DUPLICATE_ROWS.most_missing * len(columns))


def _are_common_answers(study: Study, columns: Columns, rows: Integers, repeats: int, patterns: int) -> bool:
    """Where every column is coarse, whether the repeats are of popular patterns, and so no copies.

    A popular pattern comes many times, and has many near misses that differ in only one column.
    """
    if _match_chance(study, columns[0]) < DUPLICATE_ROWS.fine:
        return False
    if len(columns) == 1 or repeats > DUPLICATE_ROWS.most_copies * patterns:
        return True
    near_misses = _count_repeats(study.rows, columns[1:], rows).repeats - repeats
    return near_misses > DUPLICATE_ROWS.near_miss_share * patterns


def _have_usual_values(study: Study, columns: Columns, twins: Integers) -> bool:
    """Whether the rows that repeat are those with the commonest values. Copies would be any rows."""
    whole = study.rows.whole()
    commonness = np.zeros(whole.rows)
    is_single = np.ones(whole.rows)
    is_single[twins] = 0
    for column in columns[: DUPLICATE_ROWS.most_weighed]:
        # Only rows with no twin are counted, or else its own copies would make a rare value seem common.
        codes = Ranked.of(whole.numbers(column)).codes + 1
        commonness += np.log1p(np.bincount(codes, is_single)[codes] - is_single)
    is_usual = commonness[twins] > np.quantile(commonness, DUPLICATE_ROWS.usual)
    return bool(is_usual.mean() >= DUPLICATE_ROWS.least_usual_share)


def _has_repeats(study: Study, column: Column) -> bool:
    profile = study.profile[column.name]
    return profile.distinct < profile.n


def _match_chance(study: Study, column: Column) -> float:
    """The chance that two rows agree in a column (Simpson's index)."""
    distribution = study.distribution(column)
    rows = study.source.rows
    if distribution.rank_error:  # A sketch has no true counts.
        return (distribution.missing / rows) ** 2 + 1 / distribution.distinct
    return float(distribution.counts @ distribution.counts + distribution.missing**2) / rows**2


def _expected_repeats(study: Study, columns: Columns) -> float:
    """The repeats that such columns give by chance. One that an earlier one predicts counts for less."""
    predicted = np.tril(study.among(study.associations.matrix, columns), -1).max(axis=1)
    log_chances = np.log([_match_chance(study, column) for column in columns])
    pairs_of_rows = study.rows.rows**2 / 2
    return pairs_of_rows * math.exp((1 - predicted**2) @ log_chances)


def _is_beyond_chance(repeats: int, expected: float) -> bool:
    """Poisson's upper tail, by way of chi-squared."""
    mean = DUPLICATE_ROWS.chance_margin * expected
    return bool(1 - chi2_p(2 * mean, 2 * repeats) < DUPLICATE_ROWS.alpha)


def _count_repeats(rows: MemorySource, columns: Columns, twins: Integers) -> _Repeats:
    """By partition refinement. A row drops out once it differs from all others, so few columns are read."""
    groups = np.zeros(len(twins))
    for column in columns:
        by_value = Ranked.of(_comparable_values(rows, column, twins))
        refined = Ranked.of(groups * (len(by_value.counts) + 1) + by_value.codes + 1)
        has_twin = refined.counts[refined.codes] > 1
        twins = twins[has_twin]
        groups = refined.codes[has_twin].astype(np.float64)
        if len(twins) == 0:
            return _Repeats(0, 0, twins)
    patterns = len(Ranked.of(groups).counts)
    return _Repeats(len(twins) - patterns, patterns, twins)


def _comparable_values(rows: MemorySource, column: Column, indices: Integers) -> Vector:
    store = rows.table.store(column.name)
    if len(indices) < rows.rows:
        store = store.take(indices)
    if column.storage == "text":
        return store.labels[0].astype(np.float64)
    return store.numbers(0, len(indices))


DETECTOR = Detector(
    kind="duplicate_rows",
    stage=Stage.BEFORE_MODEL,
    find=find_duplicate_rows,
    tie_order=160,
    tag=Tag(on_column=False),
)
