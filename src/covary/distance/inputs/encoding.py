"""Choose a table's columns for a metric, and read them as numbers."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from covary._data.column import Column, Columns, Level, names_of
from covary._data.kinds.rules import POSITIVE_WORDS
from covary._data.table import Batch
from covary._engine.choosing import UNORDERED, Choice, choose
from covary._engine.source import Source
from covary._numeric.arrays import Matrix, Vector
from covary.distance.fitting.features import Features
from covary.distance.options import DistanceOptions

Rescalings: TypeAlias = dict[int, Callable[[Vector], Vector]]
"""By a column's index, what is done to its numbers."""


@dataclass(frozen=True)
class BlockEncoder:
    """Reads a batch as a block of features × records. Small enough to send to a Spark worker."""

    columns: tuple[Column, ...]
    rescalings: Rescalings

    def block(self, batch: Batch) -> Matrix:
        block = batch.block(self.columns)
        for index, rescale in self.rescalings.items():
            block[index] = rescale(block[index])
        return block


def choose_columns(source: Source, options: DistanceOptions) -> Choice:
    """The columns that the user named, or else all that suit the metric, less those excluded."""
    metric = options.metric
    takes_categories = metric == "nominal" or (metric == "gower" and options.axis == "rows")
    choice = choose(
        source,
        options.columns,
        exclude=set(options.excluded).intersection(source.names),
        numeric=not takes_categories,
        besides=[options.key],
    )
    if metric != "nominal":
        return _with_constant_flags(source, choice, metric)

    # Long whole numbers would collide as floats.
    columns = (source.category(each.name) if each.storage == "integer" else each for each in choice.columns)
    return Choice(tuple(columns), choice.skipped)


def _with_constant_flags(source: Source, choice: Choice, metric: str) -> Choice:
    """A flag that is 'yes' throughout must still count as present, so it borrows the others' two levels."""
    flags = [column for column in choice.columns if column.labelled and column.kind == "binary"]
    flag_levels = {level: flag.levels for flag in flags for level in flag.levels}
    unordered = []
    if metric == "jaccard":
        unordered = [name for name, reason in choice.skipped.items() if reason == UNORDERED]

    columns = {column.name: column for column in choice.columns}
    for column in (*choice.columns, *source.describe(unordered)):
        if column.labelled and len(column.levels) == 1 and (column.asymmetric or metric == "jaccard"):
            levels = _two_levels(column.levels[0], flag_levels)
            if levels:
                columns[column.name] = replace(column, kind="binary", levels=levels)

    if len(columns) == len(choice.columns):
        return Choice(tuple(columns.values()), choice.skipped)
    skipped = {name: reason for name, reason in choice.skipped.items() if name not in columns}
    return Choice(tuple(columns[name] for name in source.names if name in columns), skipped)


def _two_levels(level: Level, flag_levels: dict[Level, tuple[Level, ...]]) -> tuple[Level, ...] | None:
    """The levels of a flag that shows only this one. None stands for an absent level that has no name yet."""
    if str(level).casefold() in POSITIVE_WORDS:
        return None, level
    return flag_levels.get(level)


def describe_features(columns: Columns, metric: str, weights: Vector | None) -> Features:
    features = Features(names_of(columns), weights)
    if metric == "gower":
        features.nominal = np.array([column.labelled and column.kind != "ordinal" for column in columns])
        features.asymmetric = np.array([column.asymmetric for column in columns])
    return features
