"""Compare the rows of tables, in memory or streamed."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from covary._data.column import Column, names_of, positive_notes
from covary._data.table import Batch
from covary._engine.choosing import Choice
from covary._engine.memory import MemorySource
from covary._engine.source import Source
from covary._numeric.arrays import Matrix, Vector
from covary.distance.fitting.features import Features
from covary.distance.fitting.fit import BlockFold, S, fit_metric
from covary.distance.fitting.metric import FittedMetric
from covary.distance.inputs.encoding import BlockEncoder, Rescalings, choose_columns, describe_features
from covary.distance.inputs.facts import InputFacts
from covary.distance.inputs.rescaling import fit_normalization, fit_ranks
from covary.distance.inputs.second_table import check_same_columns, match_column
from covary.distance.inputs.weights import NO_WEIGHT, read_weights
from covary.distance.metrics import CATEGORY_METRICS
from covary.distance.options import DistanceOptions
from covary.distance.spaces.dense import DenseSpace


@dataclass(frozen=True)
class TableEncoding:
    """How the first table is read as numbers, with the second already in that form."""

    encoder: BlockEncoder
    features: Features
    other_block: Matrix | None
    facts: InputFacts


def fit_encoding(source: Source, other: MemorySource | None, options: DistanceOptions) -> TableEncoding:
    """Choose the columns, and fit their ranks or scales to the first table."""
    source = source.with_positive(options.positive)
    choice, weights = _choose_weighted(source, options)
    columns = choice.columns
    features = describe_features(columns, options.metric, weights)
    flags = [column for column in columns if column.asymmetric or options.metric not in CATEGORY_METRICS]
    facts = InputFacts(
        columns=names_of(columns), skipped=choice.skipped, notes=positive_notes(flags), library=source.library
    )

    rescalings: Rescalings = {}
    if options.metric == "ordinal":
        rescalings, features.ranges = fit_ranks(source, columns)
    elif options.normalize is not None:
        rescalings, facts.exactness = fit_normalization(source, columns, options.normalize)

    other_columns = columns
    other_block = None
    if other is not None:
        check_same_columns(source, other, columns, options)
        other_columns = tuple(match_column(column, other, options.metric) for column in columns)
        other_block = BlockEncoder(other_columns, rescalings).block(other.whole())

    features.display_columns = {
        index: _with_more_levels(column, other_columns[index])
        for index, column in enumerate(columns)
        if index not in rescalings
    }
    return TableEncoding(BlockEncoder(columns, rescalings), features, other_block, facts)


def _choose_weighted(source: Source, options: DistanceOptions) -> tuple[Choice, Vector | None]:
    """The columns to compare and their weights. One whose weight is 0 is skipped."""
    choice = choose_columns(source, options)
    names = names_of(choice.columns)
    weights = read_weights(options.weights, names, source.names)
    if weights is None:
        return choice, None
    # A dict keeps the order, and is quick to search.
    weightless = dict.fromkeys(name for name, weight in zip(names, weights, strict=True) if not weight)
    return choice.without(weightless, NO_WEIGHT), weights[weights > 0]


def _with_more_levels(first: Column, second: Column) -> Column:
    return second if len(second.levels) >= len(first.levels) else first


def row_space(
    source: MemorySource, other: MemorySource | None, options: DistanceOptions
) -> tuple[DenseSpace, InputFacts]:
    """Each row is a record."""
    encoding = fit_encoding(source, other, options)
    block = encoding.encoder.block(source.whole())
    space = block_space(block, encoding.other_block, encoding.features, options, encoding.facts)
    return space, encoding.facts


def block_space(
    block: Matrix, other: Matrix | None, features: Features, options: DistanceOptions, facts: InputFacts
) -> DenseSpace:
    """The records of blocks of features × records, under a metric fitted to them. Adds to `facts`."""
    metric = _fit_and_note(lambda summarise: summarise(block), other, features, options, facts)
    return DenseSpace(metric, block, other)


def fit_in_batches(source: Source, encoding: TableEncoding, options: DistanceOptions) -> FittedMetric:
    """Fit the metric without holding the first table whole. Adds to the encoding's facts."""
    encoder = encoding.encoder

    def fold(summarise: Callable[[Matrix], S]) -> S:
        summarise_batch = partial(_summarise_batch, summarise, encoder)
        return source.fold(summarise_batch, encoder.columns, label="Learning scales")

    return _fit_and_note(fold, encoding.other_block, encoding.features, options, encoding.facts)


def _summarise_batch(summarise: Callable[[Matrix], S], encoder: BlockEncoder, batch: Batch) -> S:
    return summarise(encoder.block(batch))


def _fit_and_note(
    fold: BlockFold, other: Matrix | None, features: Features, options: DistanceOptions, facts: InputFacts
) -> FittedMetric:
    fit = fit_metric(fold, other, features, options)
    facts.notes += fit.notes
    if fit.metric.whitening is not None:
        facts.skipped |= fit.skipped
        facts.columns = [name for name in facts.columns if name not in facts.skipped]
    return fit.metric
