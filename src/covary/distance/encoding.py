"""Choose a table's columns for a metric, and read them, and a second table's, as numbers."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from covary._data.column import Column, Columns, names_of
from covary._data.kinds.rules import POSITIVE_WORDS
from covary._data.table import Batch
from covary._display.result import Exactness
from covary._engine.choosing import UNORDERED, Choice, choose
from covary._engine.memory import MemorySource
from covary._engine.source import Source
from covary._numeric.arrays import Matrix, Vector
from covary._summaries.distribution import Distribution
from covary.distance.metrics import Options
from covary.distance.ruler import Features
from covary.errors import CovaryError, check_between, check_choice, unknown_column
from covary.messages import counted, listed

Scale = Callable[[Vector], Vector]

_HOLDS = {"text": "text", "datetime": "dates", "unsupported": "lists or bytes"}


@dataclass(frozen=True)
class Encoding:
    """Small enough to send to a Spark worker."""

    columns: tuple[Column, ...]
    scales: dict[int, Scale]
    """By a column's place, what is done to its numbers."""

    def block(self, batch: Batch) -> Matrix:
        block = batch.block(self.columns)
        for place, scale in self.scales.items():
            block[place] = scale(block[place])
        return block


def choose_columns(source: Source, options: Options) -> Choice:
    metric = options.metric
    numeric = metric != "nominal" and (metric != "gower" or options.axis == "columns")
    choice = choose(source, options.columns, numeric=numeric, besides=[options.key])
    if metric == "nominal":
        # Long whole numbers would collide as floats.
        exact = (source.category(c.name) if c.storage == "integer" else c for c in choice.columns)
        return Choice(tuple(exact), choice.skipped)
    return _with_constant_flags(source, choice, metric)


def _with_constant_flags(source: Source, choice: Choice, metric: str) -> Choice:
    """A flag that is 'yes' throughout must still count as present, so it borrows the others' two levels."""
    flags = [column for column in choice.columns if column.labelled and column.kind == "binary"]
    borrowed = {level: flag.levels for flag in flags for level in flag.levels}
    unordered = [
        name for name, reason in choice.skipped.items() if reason == UNORDERED and metric == "jaccard"
    ]
    columns = {column.name: column for column in choice.columns}
    for column in (*choice.columns, *source.describe(unordered)):
        if column.labelled and len(column.levels) == 1 and (column.asymmetric or metric == "jaccard"):
            (level,) = column.levels
            levels = (None, level) if str(level).casefold() in POSITIVE_WORDS else borrowed.get(level)
            if levels:
                columns[column.name] = replace(column, kind="binary", levels=levels)
    if len(columns) == len(choice.columns):
        return Choice(tuple(columns.values()), choice.skipped)
    skipped = {name: reason for name, reason in choice.skipped.items() if name not in columns}
    return Choice(tuple(columns[name] for name in source.names if name in columns), skipped)


def read_weights(weights: Any, names: Sequence[str], known: Sequence[str]) -> Vector | None:
    """A weight for each of `names`, from a dict by column, where 1 is the default, or from a list."""
    if weights is None:
        return None
    in_table = set(known)
    by_name = {str(name): weight for name, weight in weights.items()} if hasattr(weights, "items") else {}
    # A Series may be labelled by column, or be a plain list.
    if isinstance(weights, Mapping) or any(name in in_table and not name.isdecimal() for name in by_name):
        compared = set(names)
        for name, weight in by_name.items():
            if name not in in_table:
                raise unknown_column(name, known)
            if name not in compared and weight != 0:
                raise CovaryError(f"Column {name!r} has a weight but is not compared. Name it in columns=.")
        weights = [by_name.get(name, 1.0) for name in names]
    weights = weights.tolist() if isinstance(weights, np.ndarray) else weights
    if isinstance(weights, str | Set) or not hasattr(weights, "__len__") or len(weights) != len(names):
        raise CovaryError(
            f"weights must be a dict from column to weight, or a list of {counted(len(names), 'number')}, "
            f"for {listed(names)}."
        )
    for name, weight in zip(names, weights, strict=True):
        check_between("weights", weight, 0, np.inf, key=name)
    vector = np.array(list(weights), dtype=np.float64)
    if not vector.any() or vector.max() == np.inf:
        raise CovaryError("The weights must be finite, and not all 0. Give a column a weight above 0.")
    return vector


def check_same_columns(source: Source, other: Source, columns: Columns, options: Options) -> None:
    if lacking := [name for name in names_of(columns) if name not in other.names]:
        raise CovaryError(
            f"The tables' columns differ: the second lacks {listed(lacking)}, and has {listed(other.names)}. "
            "Give both the same columns, or name the shared ones in columns=."
        )
    if options.columns is None and (extra := [name for name in other.names if name not in source.names]):
        raise CovaryError(
            f"The tables' columns differ: only the second has {listed(extra)}. "
            "Give both the same columns, or name the shared ones in columns=."
        )


def matched(column: Column, other: MemorySource, metric: str) -> Column:
    """How to read the second table's column, so that equal values get equal numbers."""
    store = other.table.store(column.name)
    mine, theirs = _HOLDS.get(column.storage, "numbers"), _HOLDS.get(store.storage, "numbers")
    if mine != theirs:
        is_blank = column.kind == "constant" and not column.levels
        if store.storage != "unsupported" and (is_blank or not store.count_labels()[0]):
            return Column(column.name, "nominal", store.storage, labelled=True)
        raise CovaryError(
            f"Column {column.name!r} holds {mine} in the first table and {theirs} in the second. "
            "Convert one of them."
        )
    if not column.labelled:
        return replace(column, storage=store.storage)
    new = sorted(set(store.labels[1]).difference(column.levels), key=str)
    if new and None in column.levels:
        column = replace(column, levels=(new.pop(), column.levels[1]))
    is_flag = column.asymmetric or metric not in ("gower", "nominal")
    has_order = column.kind == "ordinal" and metric != "nominal"
    if new and (has_order or (is_flag and len(column.levels) + len(new) > 2)):
        raise CovaryError(
            f"Column {column.name!r} holds {listed(new)} in the second table, which has no place among "
            f"{listed(column.levels)}. List every level, in order, in kinds=."
        )
    return replace(column, levels=(*column.levels, *new))


def describe_features(columns: Columns, metric: str, weights: Vector | None) -> Features:
    by_label = [column.labelled and column.kind != "ordinal" for column in columns]
    return Features(
        names_of(columns),
        weights,
        nominal=np.array(by_label) if metric == "gower" else False,
        asymmetric=np.array([column.asymmetric for column in columns]) if metric == "gower" else False,
    )


def learn_ranks(source: Source, columns: Columns) -> tuple[dict[int, Scale], Vector]:
    """Each measure's rank among its distinct values, and the number of steps in every column."""
    places = [place for place, column in enumerate(columns) if not column.labelled]
    steps = np.array([len(column.levels) - 1.0 for column in columns])
    scales: dict[int, Scale] = {}
    for place, values in zip(
        places, source.each_distribution([columns[at] for at in places], _exact_values), strict=True
    ):
        if len(values):
            scales[place], steps[place] = partial(_ranks, values), len(values) - 1
    return scales, steps


def _exact_values(column: Column, seen: Distribution) -> Vector:
    if seen.rank_error:
        raise CovaryError(
            f"Column {column.name!r} has too many values to rank in a stream. Use metric='gower'."
        )
    return seen.values


def _ranks(distinct: Vector, values: Vector) -> Vector:
    """From 1. A value that the first table lacks falls between its neighbours, or at the end."""
    return np.where(np.isnan(values), np.nan, np.interp(values, distinct, np.arange(1.0, len(distinct) + 1)))


def learn_normalization(source: Source, columns: Columns, method: Any) -> tuple[dict[int, Scale], Exactness]:
    """A scale for every column that counts as numbers."""
    from covary._encode.scales.fitting import learn
    from covary._encode.scales.transforms import METHODS, Log
    from covary.recipes.automatic import choices
    from covary.recipes.steps import sketched

    check_choice("normalize", method, ("auto", *METHODS))
    places = {
        column: place for place, column in enumerate(columns) if column.has_numbers and not column.asymmetric
    }
    if method == "auto":
        learnt = [each for _, _, each in choices(source, list(places), 1).values()]
    else:
        learnt = learn(source, list(places), method)
    scales: dict[int, Scale] = {
        place: partial(_logged, column.name, each.scale) if isinstance(each.scale, Log) else each.scale.apply
        for (column, place), each in zip(places.items(), learnt, strict=True)
    }
    return scales, sketched(max((each.rank_error for each in learnt), default=0.0))


def _logged(name: str, log: Any, values: Vector) -> Vector:
    if (refused := log.refuses(values)).any():
        raise CovaryError(
            f"Cannot take the log of {name!r}: the second table holds {values[refused][0]:g}. "
            "Use normalize='normal'."
        )
    return log.apply(values)
