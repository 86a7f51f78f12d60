"""Learn a metric from a table, in memory or streamed."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from covary._data.column import Column, names_of, positive_notes
from covary._data.kinds.rules import unit_for
from covary._data.table import Batch
from covary._engine.memory import MemorySource
from covary._engine.source import Source
from covary._numeric.arrays import Matrix, Vector
from covary._summaries.cross_product import CrossProduct
from covary.distance import encoding
from covary.distance.dense import DenseSpace
from covary.distance.encoding import Encoding
from covary.distance.extent import Extent
from covary.distance.metrics import Options
from covary.distance.ruler import Features, FittedMetric, RowNames
from covary.distance.space import About
from covary.distance.whitening import Whitening
from covary.errors import CovaryError
from covary.messages import counted, listed

NO_WEIGHT = "given no weight"

Fold = Callable[[Callable[[Matrix], Any]], Any]
"""Summarises every block of the first table."""


@dataclass(frozen=True)
class Reading:
    """How a table is read, with the second table's records already in that form."""

    encoding: Encoding
    features: Features
    other: Matrix | None
    about: About


def read_tables(source: Source, other: MemorySource | None, options: Options) -> Reading:
    source = source.with_positive(options.positive)
    choice = encoding.choose_columns(source, options)
    columns, skipped = choice.columns, dict(choice.skipped)
    weights = encoding.read_weights(options.weights, names_of(columns), source.names)
    if weights is not None:
        skipped |= {
            column.name: NO_WEIGHT for column, weight in zip(columns, weights, strict=True) if not weight
        }
        columns, weights = (
            tuple(column for column in columns if column.name not in skipped),
            weights[weights > 0],
        )
    counted_as_flags = [
        column for column in columns if column.asymmetric or options.metric not in ("gower", "nominal")
    ]
    about = About(names_of(columns), skipped, positive_notes(counted_as_flags), source.library)
    features = encoding.describe_features(columns, options.metric, weights)
    scales: dict[int, encoding.Scale] = {}
    if options.metric == "ordinal":
        scales, features.spans = encoding.learn_ranks(source, columns)
    elif options.normalize is not None:
        scales, about.exactness = encoding.learn_normalization(source, columns, options.normalize)
    theirs, block = columns, None
    if other is not None:
        encoding.check_same_columns(source, other, columns, options)
        theirs = tuple(encoding.matched(column, other, options.metric) for column in columns)
        block = Encoding(theirs, scales).block(other.whole())
    features.shown = {
        place: wider if len(wider.levels) >= len(column.levels) else column
        for place, (column, wider) in enumerate(zip(columns, theirs, strict=True))
        if place not in scales
    }
    return Reading(Encoding(columns, scales), features, block, about)


def learn_ruler(
    fold: Fold, other: Matrix | None, features: Features, options: Options, about: About
) -> FittedMetric:
    """Ranges cover both tables, and a covariance comes from the first. Adds to `about`."""
    own = extent = fold(Extent.of)
    if other is not None:
        extent = own.merge(Extent.of(other))
    whitening = None
    if options.metric == "mahalanobis":
        units = np.array([unit_for(size) for size in np.maximum(own.high, -own.low).clip(0)])
        whitening = Whitening.of(products := fold(partial(_cross_product, units)))
        about.skipped |= {features.names[place]: reason for place, reason in whitening.left_out().items()}
        about.columns = [name for name in about.columns if name not in about.skipped]
        if products.dropped:
            about.notes.append(
                f"The covariance comes from the {counted(products.rows, 'row')} without a gap."
            )
    ruler = FittedMetric(options.metric, options.order, features, extent, whitening)
    if extent.has_missing:
        gappy = listed(features.names[place] for place in np.flatnonzero(extent.n < extent.records).tolist())
        about.notes.append(
            f"There are gaps in {gappy}. Each pair uses the {options.parts} that both fill, reweighted."
        )
    if options.normalize is None and options.axis == "rows":
        about.notes += ruler.dominance(extent)
    if options.metric == "chebyshev" and features.weights is not None:
        about.notes.append("Chebyshev takes the largest difference, so all weights above 0 act alike.")
    return ruler


def _cross_product(units: Vector, block: Matrix) -> CrossProduct:
    return CrossProduct.of(block.copy(), units)


def fold_blocks(source: Source, reading: Reading) -> Fold:
    columns, read = reading.encoding.columns, reading.encoding.block
    return lambda summarise: source.fold(
        partial(_summarised, summarise, read), columns, label="Learning scales"
    )


def _summarised(summarise: Callable[[Matrix], Any], read: Callable[[Batch], Matrix], batch: Batch) -> Any:
    return summarise(read(batch))


def block_space(
    block: Matrix, other: Matrix | None, features: Features, options: Options, about: About
) -> DenseSpace:
    ruler = learn_ruler(lambda summarise: summarise(block), other, features, options, about)
    return DenseSpace(ruler, block, other)


def row_space(source: MemorySource, other: MemorySource | None, options: Options) -> tuple[DenseSpace, About]:
    reading = read_tables(source, other, options)
    block = reading.encoding.block(source.whole())
    return block_space(block, reading.other, reading.features, options, reading.about), reading.about


def column_space(
    source: MemorySource, other: MemorySource | None, options: Options
) -> tuple[DenseSpace, About]:
    """Each column is a record, as if the tables were transposed after any normalising."""
    if other is not None and other.rows != source.rows:
        raise CovaryError(
            f"The tables have {source.rows:,} and {other.rows:,} rows. "
            "To compare their columns, give both the same rows."
        )
    tables = [source] if other is None else [source, other]
    readings = [read_tables(table, None, replace(options, weights=None)) for table in tables]
    encodings = [reading.encoding for reading in readings]
    if options.metric == "nominal":
        encodings = _on_shared_levels(tables, encodings)
    blocks = [read.block(table.whole()) for read, table in zip(encodings, tables, strict=True)]
    names = RowNames(source.rows)
    features = Features(names, encoding.read_weights(options.weights, names, names))
    if options.metric == "ordinal":
        blocks = [_in_unit_steps(block, reading) for block, reading in zip(blocks, readings, strict=True)]
        features.spans = np.ones(len(names))
    if features.weights is not None and not features.weights.all():
        raise CovaryError("A row has a weight of 0. Filter such rows out of the table instead.")
    about = readings[0].about
    about.labels = (about.columns, readings[-1].about.columns)
    about.skipped |= readings[-1].about.skipped
    block, *rest = (block.T.copy() for block in blocks)
    return block_space(block, rest[0] if rest else None, features, options, about), about


def _in_unit_steps(block: Matrix, reading: Reading) -> Matrix:
    firsts = [float(not column.labelled or column.kind == "ordinal") for column in reading.encoding.columns]
    return (block - np.array(firsts)[:, None]) / np.maximum(np.asarray(reading.features.spans), 1)[:, None]


def _on_shared_levels(tables: list[MemorySource], encodings: list[Encoding]) -> list[Encoding]:
    """A value must have the same code in every column."""
    columns = [
        [table.category(column.name) for column in read.columns]
        for table, read in zip(tables, encodings, strict=True)
    ]
    levels = tuple(dict.fromkeys(level for part in columns for column in part for level in column.levels))
    return [
        Encoding(tuple(Column(c.name, "nominal", c.storage, levels, labelled=True) for c in part), {})
        for part in columns
    ]
