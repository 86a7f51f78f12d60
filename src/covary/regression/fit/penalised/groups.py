"""Deal rows into groups that folds and resamples keep whole, by their values and never by their order."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from covary._encode.design.rows import DesignRows
from covary._engine.source import S
from covary._numeric.arrays import Integers, Vector
from covary._summaries.distinct import DistinctCounter
from covary._summaries.summary import Total
from covary.regression.fit.first_pass import SufficientStats
from covary.regression.fit.penalised.distinct_rows import CountedRows, DistinctRows
from covary.regression.fit.penalised.row_hashes import RowHasher
from covary.regression.fit.reading import DesignReader

FOLDS = 5
_BUCKETS = FOLDS << 12
_FEW_ROWS = 2048
_MOST_HELD_CELLS = 1 << 24
_REPETITIVE = 0.8
"""Under this share of distinct rows, copies are dealt apart."""


@dataclass(frozen=True, eq=False, kw_only=True)
class ResamplingGroups:
    """The rows of a fit. Each row's `clusters` entry is its group."""

    stats: SufficientStats
    reader: DesignReader
    fold_of: Integers
    """Each group's cross-validation fold."""
    copies: Vector
    """How many independent rows each group stands for in a resample."""
    held: DesignRows | None = None
    """All the rows, where they are few."""
    hasher: RowHasher | None = None
    """Gives each row its group, where the rows are neither held nor clustered."""

    @property
    def n_folds(self) -> int:
        return int(self.fold_of.max()) + 1

    def fold(self, summarise: Callable[[DesignRows], S], label: str) -> S:
        """Summarise all the rows, as `Source.fold` does."""
        if self.held is not None:
            return summarise(self.held)
        hasher = self.hasher
        if hasher is None:
            return self.reader.fold(self.stats.source, summarise, label)
        return self.reader.fold(self.stats.source, lambda rows: summarise(_in_buckets(hasher, rows)), label)

    def bootstrap_weights(self, seed: int) -> Vector:
        """Each group's weight in a Bayesian bootstrap."""
        return np.random.default_rng(seed).gamma(self.copies) / self.copies


def one_group(stats: SufficientStats, reader: DesignReader) -> ResamplingGroups:
    """For a fit without folds or resamples."""
    is_wide = stats.n_used <= stats.design.size
    held = _distinct_rows(stats, reader).rows if is_wide else None
    return ResamplingGroups(
        stats=stats, reader=reader, fold_of=np.zeros(1, int), copies=np.ones(1), held=held
    )


def deal_groups(stats: SufficientStats, reader: DesignReader) -> ResamplingGroups:
    """A group is a cluster; or else a row, if they are few or repetitive; or else a bucket of a hash."""
    is_few = stats.n_used <= max(_FEW_ROWS, stats.design.size)
    if stats.roles.cluster:
        return _by_cluster(stats, reader, len(stats.roles.cluster.levels), is_few)

    hasher = RowHasher.of(stats, reader)
    if is_few or _is_repetitive(stats, reader, hasher):
        return _by_copy(stats, reader)
    fold_of = np.arange(_BUCKETS) % FOLDS
    return ResamplingGroups(
        stats=stats, reader=reader, fold_of=fold_of, copies=np.ones(_BUCKETS), hasher=hasher
    )


def _in_buckets(hasher: RowHasher, rows: DesignRows) -> DesignRows:
    return replace(rows, clusters=(hasher.keys(rows) % np.uint64(_BUCKETS)).astype(np.intp))


def _distinct_rows(stats: SufficientStats, reader: DesignReader) -> CountedRows:
    design = stats.design
    are_counts = stats.roles.weights.are_counts
    distinct = reader.fold(stats.source, lambda rows: DistinctRows.of(design, rows, are_counts), "Reading")
    return distinct.counted_rows(design)


def _by_cluster(
    stats: SufficientStats, reader: DesignReader, n_clusters: int, is_few: bool
) -> ResamplingGroups:
    groups = ResamplingGroups(
        stats=stats,
        reader=reader,
        fold_of=np.zeros(n_clusters, int),
        copies=np.ones(n_clusters),
        held=_distinct_rows(stats, reader).rows if is_few else None,
    )
    sizes = groups.fold(
        lambda rows: Total(np.bincount(rows.groups, minlength=n_clusters)), "Counting clusters"
    )
    present = np.random.default_rng(0).permutation(np.flatnonzero(sizes.value))
    groups.fold_of[present] = np.arange(len(present)) % FOLDS
    return groups


def _is_repetitive(stats: SufficientStats, reader: DesignReader, hasher: RowHasher) -> bool:
    """A hash puts all copies of a row in one fold, which misleads where most rows are copies."""

    def summarise(rows: DesignRows) -> DistinctCounter:
        return DistinctCounter().with_keys(hasher.keys(rows))

    n_distinct = reader.fold(stats.source, summarise, "Counting rows").estimate()
    cells_a_row = len(stats.design.categories) + stats.design.n_numeric + 3  # With target, weight and group.
    return bool(n_distinct < _REPETITIVE * stats.n and n_distinct * cells_a_row <= _MOST_HELD_CELLS)


def _by_copy(stats: SufficientStats, reader: DesignReader) -> ResamplingGroups:
    """Deal the copies, in order of the target, round the folds in rounds that are each shuffled.

    A distinct row is split into one piece for each fold that gets any of its copies.
    """
    rows, copies = _distinct_rows(stats, reader)
    n_copies = np.maximum(np.round(copies), 1).astype(np.int64)
    n_pieces = np.minimum(n_copies, FOLDS)
    row_of = np.repeat(np.arange(rows.count), n_pieces)
    turn = np.arange(len(row_of)) - np.repeat(np.cumsum(n_pieces) - n_pieces, n_pieces)
    piece_sizes = (n_copies[row_of] - turn + FOLDS - 1) // FOLDS

    if len(row_of) == rows.count:
        rounds = np.tile(np.arange(FOLDS), (rows.count // FOLDS + 1, 1))
        first_fold = np.random.default_rng(0).permuted(rounds, axis=1).ravel()[: rows.count]
    else:
        first_fold = np.cumsum(n_copies) - n_copies
    _, fold_of = np.unique((first_fold[row_of] + turn) % FOLDS, return_inverse=True)

    held = rows.take(row_of)
    held = replace(
        held, weights=held.weighted(piece_sizes / n_copies[row_of]), clusters=np.arange(len(row_of))
    )
    return ResamplingGroups(
        stats=stats, reader=reader, fold_of=fold_of, copies=piece_sizes.astype(float), held=held
    )
