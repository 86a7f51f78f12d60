"""What a model does about missing values when its features are not named."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from covary._data.column import Column, Columns, Level, names_of
from covary._data.table import Batch
from covary._engine.choosing import Choice
from covary._engine.complete_cases import MAJORITY_SHARE, MODEL_SHARE
from covary._engine.memory import sample_of
from covary._engine.source import Source
from covary._numeric.arrays import Integers
from covary._summaries.summary import Total
from covary.messages import Cell, Message, Option
from covary.regression.fit.first_pass import SufficientStats
from covary.regression.specification import Specification

MOST_IMPUTED_LEVELS = 50
"""A category with more is not imputed, and helps to impute others through its levels' means."""

MOSTLY_MISSING = Message(
    "more than half of its values are missing (naming it in {remedy} keeps it)",
    code="costly_column",
    remedy=Option("features", bare=True, of="regress"),
)
_SEARCHED_ROWS = 50_000
_LEAST_ROWS = 5
_ALWAYS = 0.98
"""Where a column has nothing to measure, this share of its values or more is missing."""
_MOSTLY = 0.9
"""And those rows hold this share of its missing values."""


def settle_missing_values(
    specification: Specification, choice: Choice, stats: SufficientStats
) -> Specification:
    """The specification with its features named, and a way to handle their missing values.

    Only a column that is mostly missing is left out: without a confounder, the others' estimates are biased.
    """
    n_missing = stats.n_missing
    sparse = [
        name
        for name in names_of(choice.columns)
        if n_missing.get(name, 0) > MAJORITY_SHARE * stats.n_with_target
    ]
    choice = choice.without(sparse, MOSTLY_MISSING)
    settled = replace(specification, features=tuple(names_of(choice.columns)), skipped=choice.skipped)
    incomplete = [column for column in choice.columns if column.name in n_missing]
    missing = specification.options.missing
    if missing == "complete" or not incomplete:
        return _with_handling(settled, "complete")

    causes = _nothing_to_measure(stats.source, incomplete, choice.columns)
    settled = replace(settled, flagged=tuple(causes), notes=(*settled.notes, *_flag_notes(causes)))
    rest = [column for column in incomplete if column.name not in causes]
    if missing == "auto" and _do_complete_rows_suffice(stats, rest):
        return _with_handling(settled, "complete")
    if specification.options.penalty:
        return _with_handling(settled, "indicator")  # It predicts, and makes no claim that a flag could bias.
    if stats.roles.weights.are_counts:
        return _with_handling(settled, "complete")

    large = [column.name for column in rest if column.labelled and len(column.levels) > MOST_IMPUTED_LEVELS]
    return _with_handling(replace(settled, flagged=(*settled.flagged, *large)), "impute")


def _with_handling(specification: Specification, missing: str) -> Specification:
    return replace(specification, options=replace(specification.options, missing=missing))


def _do_complete_rows_suffice(stats: SufficientStats, incomplete: Columns) -> bool:
    """It takes a pass only where the counts of each column's missing values cannot tell."""
    counts = [stats.n_missing[column.name] for column in incomplete]
    spare = (1 - MODEL_SHARE) * stats.n_with_target + 1e-6
    if sum(counts) <= spare or max(counts) > spare:
        return sum(counts) <= spare

    columns = (stats.roles.target, *incomplete)
    return (
        stats.source.fold(partial(_count_incomplete, columns), columns, label="Counting missing values").value
        <= spare
    )


def _count_incomplete(columns: Columns, batch: Batch) -> Total:
    """Among the rows that have the first column."""
    missing = np.isnan(batch.block(columns))
    return Total(int(np.count_nonzero(missing[1:].any(axis=0) & ~missing[0])))


def _nothing_to_measure(
    source: Source, incomplete: Columns, columns: Columns
) -> dict[str, tuple[str, Level]]:
    """The columns that are missing just where another has certain levels, or is 0. It gives that other."""
    batch = sample_of(source, _SEARCHED_ROWS).whole()
    missing_rows = {column.name: np.flatnonzero(np.isnan(batch.numbers(column))) for column in incomplete}

    causes = {}
    for other in columns:
        codes, levels = _states(batch, other)
        sizes = np.bincount(codes, minlength=len(levels) + 1)
        for name, rows in missing_rows.items():
            counts = np.bincount(codes[rows], minlength=len(sizes))
            explained = np.where((counts >= _ALWAYS * sizes) & (sizes >= _LEAST_ROWS), counts, 0)[1:]
            if name not in causes and explained.sum() >= max(_MOSTLY * len(rows), _LEAST_ROWS):
                causes[name] = (other.name, levels[int(explained.argmax())])
    return causes


def _states(batch: Batch, column: Column) -> tuple[Integers, tuple[Level, ...]]:
    """Codes from 1 for a category's levels, or for a number that is 0. Any other row's is 0."""
    if column.is_category and column.levels:
        return batch.codes(column).clip(min=-1) + 1, column.levels
    return (batch.numbers(column) == 0).astype(np.intp), (0,)


def _flag_notes(causes: Mapping[str, tuple[str, Level]]) -> Iterator[Message]:
    for other, level in dict.fromkeys(causes.values()):
        yield Message(
            "Where {other!r} is {level}, there is nothing to measure for {columns:listed}, so those missing "
            "values have a level or a flag of their own.",
            code="nothing_to_measure",
            other=other,
            level=Cell(level),
            columns=[name for name, cause in causes.items() if cause == (other, level)],
        )
