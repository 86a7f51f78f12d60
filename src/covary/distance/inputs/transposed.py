"""Compare the columns of tables, as if they were transposed after any normalising."""

from dataclasses import replace

import numpy as np

from covary._data.column import Column
from covary._engine.memory import MemorySource
from covary._numeric.arrays import Matrix
from covary.distance.fitting.features import Features, NumberedNames
from covary.distance.inputs.encoding import BlockEncoder
from covary.distance.inputs.facts import InputFacts
from covary.distance.inputs.tables import TableEncoding, block_space, fit_encoding
from covary.distance.inputs.weights import read_weights
from covary.distance.options import DistanceOptions
from covary.distance.spaces.dense import DenseSpace
from covary.errors import CovaryError


def row_names(rows: int) -> NumberedNames:
    return NumberedNames("row ", rows)


def column_space(
    source: MemorySource, other: MemorySource | None, options: DistanceOptions
) -> tuple[DenseSpace, InputFacts]:
    """Each column is a record, and each row a feature, so weights are for rows."""
    if other is not None and other.rows != source.rows:
        raise CovaryError(
            "The tables have {rows:,} and {other_rows:,} rows. "
            "To compare their columns, give both the same rows.",
            code="mismatched_rows",
            rows=source.rows,
            other_rows=other.rows,
        )

    tables = [source] if other is None else [source, other]
    encodings = [fit_encoding(table, None, replace(options, weights=None)) for table in tables]
    encoders = [encoding.encoder for encoding in encodings]
    if options.metric == "nominal":
        encoders = _with_shared_levels(tables, encoders)
    blocks = [encoder.block(table.whole()) for encoder, table in zip(encoders, tables, strict=True)]

    names = row_names(source.rows)
    features = Features(names, read_weights(options.weights, names, names))
    if features.weights is not None and not features.weights.all():
        raise CovaryError(
            "A row has a weight of 0. Filter such rows out of the table instead.", code="wrong_weights"
        )
    if options.metric == "ordinal":
        blocks = [_unit_ranks(block, encoding) for block, encoding in zip(blocks, encodings, strict=True)]
        features.ranges = np.ones(len(names))

    facts = encodings[0].facts
    other_facts = encodings[-1].facts
    facts.labels = facts.columns
    facts.other_labels = other_facts.columns
    facts.skipped |= other_facts.skipped

    other_block = None if other is None else blocks[1].T.copy()
    return block_space(blocks[0].T.copy(), other_block, features, options, facts), facts


def _unit_ranks(ranks: Matrix, encoding: TableEncoding) -> Matrix:
    """Each column's ranks, rescaled to run from 0 to 1."""
    columns = encoding.encoder.columns
    lowest = np.array([column.first_number if column.labelled else 1 for column in columns], float)
    ranges = np.maximum(np.asarray(encoding.features.ranges), 1)
    return (ranks - lowest[:, None]) / ranges[:, None]


def _with_shared_levels(tables: list[MemorySource], encoders: list[BlockEncoder]) -> list[BlockEncoder]:
    """Encoders that give a value the same code in every column."""
    categories = [
        [table.category(column.name) for column in encoder.columns]
        for table, encoder in zip(tables, encoders, strict=True)
    ]
    every_level = (level for columns in categories for column in columns for level in column.levels)
    levels = tuple(dict.fromkeys(every_level))

    def recoded(column: Column) -> Column:
        return Column(column.name, "nominal", column.storage, levels, labelled=True)

    return [BlockEncoder(tuple(map(recoded, columns)), rescalings={}) for columns in categories]
