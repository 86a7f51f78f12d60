"""Which columns a model uses when it is not told, and how each column enters it."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Sequence

import numpy as np

from covary._data.column import Column, Columns
from covary._data.table import Batch
from covary._encode.design.features import Category, Feature, FilledNumber, PlainNumber
from covary._engine.choosing import Choice, choose
from covary._engine.source import Source
from covary._summaries.cross_product import units_of
from covary._summaries.summary import Total

THIN = "a category of many thin levels"
_ROWS_PER_LEVEL = {5: 2, 20: 10, 1000: 100, 5000: math.inf}
"""A category with more levels than the key needs this many rows for each."""
MOST_LISTED_LEVELS = 500
"""A category with more is absorbed, where the model can do that."""
_ROWS_PER_ABSORBED_LEVEL = 10
_COUNTING = "Counting missing values"


def usable_features(
    source: Source, besides: Iterable[str | None], target: Column | None = None, *, can_absorb: bool = False
) -> Choice:
    """All but identifiers, constants, free text and categories of many thin levels."""
    choice = choose(source, constants=False, besides=besides, target=target, least=0, roughly=True)
    thin = [
        column.name for column in choice.columns if column.levels and _is_thin(source, column, can_absorb)
    ]
    return choice.without(thin, THIN) if thin else choice


def as_features(
    source: Source, columns: Columns, categories: Collection[str], *, flagged: Collection[str] = ()
) -> list[Feature]:
    """A feature for each column. Those named in `categories` are categories whatever they hold.

    The missing values of those that are `flagged` get a level, or the column's mean and an indicator.
    """
    columns = [source.category(column.name) if column.name in categories else column for column in columns]
    filled = [column for column in columns if column.name in flagged]
    fills = _fill_values(source, filled) if filled else {}

    features: list[Feature] = []
    for column in columns:
        name = column.name
        if column.labelled and (column.storage != "boolean" or name in categories):
            features.append(Category(column, keeps_missing=name in fills))
            continue
        if column.labelled:
            column = Column(name, "binary", "boolean")
        features.append(FilledNumber(column, fills[name]) if name in fills else PlainNumber(column))
    return features


def large_categories(features: Sequence[Feature], listed: Collection[str]) -> list[Category]:
    """Those to absorb: not the `listed`, nor any that is in an interaction."""
    uses = Counter(column.name for feature in features for column in feature.columns)
    return [
        feature
        for feature in features
        if isinstance(feature, Category) and len(feature.levels) > MOST_LISTED_LEVELS
        if not (feature.name in listed or uses[feature.name] > 1)
    ]


def _is_thin(source: Source, column: Column, can_absorb: bool) -> bool:
    n_levels = len(column.levels)
    if can_absorb and n_levels > MOST_LISTED_LEVELS:
        return source.rows < _ROWS_PER_ABSORBED_LEVEL * n_levels
    return any(n_levels > most and source.rows < each * n_levels for most, each in _ROWS_PER_LEVEL.items())


def _fill_values(source: Source, columns: Columns) -> dict[str, float]:
    """The mean of each column that has missing values."""
    unit = units_of(columns)

    def summarise(batch: Batch) -> Total:
        block = batch.block(columns) / unit[:, None]
        n_missing = np.isnan(block).sum(axis=1)
        return Total(np.array([n_missing, batch.rows - n_missing, np.nansum(block, axis=1)]))

    n_missing, n_present, sums = source.fold(summarise, columns, label=_COUNTING).value
    means = (sums / np.maximum(n_present, 1) * unit).tolist()
    return {column.name: mean for column, count, mean in zip(columns, n_missing, means, strict=True) if count}
