"""Which columns a model uses when it is not told, and how each column enters it."""

from collections.abc import Collection, Iterable, Mapping
from functools import partial

import numpy as np

from covary._data.column import Column, Columns, names_of
from covary._data.table import Batch
from covary._encode.design.matrix import Category, Feature, FilledMeasure, Measure
from covary._engine.choosing import Choice, choose
from covary._engine.complete_cases import MODEL_SHARE, costly_columns
from covary._engine.source import Source
from covary._summaries.cross_product import units_of
from covary._summaries.summary import Total

THIN = "a category of many thin levels"
COSTLY = "too many gaps (missing='indicator' keeps such columns)"
_ROWS_PER_LEVEL = ((5, 2), (20, 10), (1000, 100), (5000, np.inf))
"""A category with more levels than the first number needs the second number of rows for each."""


def default_features(source: Source, target: str, *, besides: Iterable[str | None] = ()) -> Choice:
    """The columns that `regress` uses when none is named, and why it skips the rest."""
    choice, outcome = usable_features(source, [target, *besides]), source.named(target)
    columns = (outcome, *choice.columns)
    rows, *gaps = source.fold(partial(_count_gaps, columns), columns, label="Counting gaps").value.tolist()
    counts = {column.name: count for column, count in zip(choice.columns, gaps, strict=True)}
    return without_costly(source, outcome, choice, counts, rows)


def usable_features(source: Source, besides: Iterable[str | None]) -> Choice:
    """All but identifiers, constants, free text and categories of many thin levels."""
    choice = choose(source, constants=False, besides=besides, least=0, roughly=True)
    thin = [column.name for column in choice.columns if column.levels and _is_thin(source, column)]
    return choice.without(thin, THIN) if thin else choice


def without_costly(
    source: Source, target: Column, choice: Choice, gaps: Mapping[str, int], rows: int
) -> Choice:
    """Skip the columns with most gaps until enough of the `rows` that have a target are complete."""
    costly = costly_columns(
        source, choice.columns, target=target, n_missing=gaps, rows=rows, share=MODEL_SHARE
    )
    return choice.without(names_of(costly), COSTLY)


def as_features(
    source: Source, columns: Columns, categories: Collection[str], indicate: bool
) -> list[Feature]:
    """`categories` have a chosen reference. With `indicate`, a gap gets a level or a flag."""
    columns = [source.category(column.name) if column.name in categories else column for column in columns]
    fills = _fills(source, columns) if indicate and columns else {}
    features: list[Feature] = []
    for column in columns:
        if column.labelled and (column.storage != "boolean" or column.name in categories):
            features.append(Category(column, column.name in fills))
        else:
            column = Column(column.name, "binary", "boolean") if column.labelled else column
            features.append(
                FilledMeasure(column, fills[column.name]) if column.name in fills else Measure(column)
            )
    return features


def _is_thin(source: Source, column: Column) -> bool:
    levels = len(column.levels)
    return any(levels > most and source.rows < each * levels for most, each in _ROWS_PER_LEVEL)


def _count_gaps(columns: Columns, batch: Batch) -> Total:
    """The rows that have the first column, which is the target, and each other column's gaps among them."""
    missing = np.isnan(batch.block(columns))
    has_target = ~missing[0]
    return Total(np.array([np.count_nonzero(flags) for flags in (has_target, *(missing[1:] & has_target))]))


def _fills(source: Source, columns: Columns) -> dict[str, float]:
    """The mean of each column that has gaps."""
    unit = units_of(columns)

    def summarise(batch: Batch) -> Total:
        block = batch.block(columns) / unit[:, None]
        gaps = np.isnan(block).sum(axis=1)
        return Total(np.array([gaps, batch.rows - gaps, np.nansum(block, axis=1)]))

    gaps, present, sums = source.fold(summarise, columns, label="Counting gaps").value
    means = (sums / np.maximum(present, 1) * unit).tolist()
    return {column.name: mean for column, count, mean in zip(columns, gaps, means, strict=True) if count}
