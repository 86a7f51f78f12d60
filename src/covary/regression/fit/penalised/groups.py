"""Deal rows into groups that folds and resamples keep whole, by their values and never by their order."""

from __future__ import annotations

import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from covary._encode.design.matrix import DesignRows
from covary._engine.source import S
from covary._numeric.arrays import Array, Integers, Matrix, Vector
from covary._numeric.jit import kernel
from covary._summaries.distinct import DistinctCounter
from covary._summaries.summary import Total
from covary.regression.fit.first_pass import SufficientStats
from covary.regression.fit.penalised.distinct_rows import DistinctRows
from covary.regression.fit.reading import Reader

FOLDS = 5
_BUCKETS = FOLDS << 12
_FEW_ROWS = 2048
_MOST_HELD_CELLS = 1 << 24
_STEPS_PER_SD = 1e4 * np.pi
"""Values are hashed on this grid, so units do not matter. Being irrational, it misses round values."""


@dataclass(frozen=True, eq=False)
class Groups:
    """The rows of a fit. Each row's `clusters` entry is its group."""

    survey: SufficientStats
    reader: Reader
    fold_of: Integers
    copies: Vector
    """How many independent rows each group stands for in a resample."""
    held: DesignRows | None = None
    """All the rows, where they are few."""
    hasher: _Hasher | None = None

    @property
    def folds(self) -> int:
        return int(self.fold_of.max()) + 1

    def fold(self, summarise: Callable[[DesignRows], S], label: str) -> S:
        if self.held is not None:
            return summarise(self.held)
        hasher = self.hasher
        return self.reader.fold(
            self.survey.source, lambda rows: summarise(hasher.grouped(rows) if hasher else rows), label
        )

    def resample(self, seed: int) -> Vector:
        """Each group's weight in a Bayesian bootstrap."""
        return np.random.default_rng(seed).gamma(self.copies) / self.copies


def group_rows(survey: SufficientStats, reader: Reader, repeats_rows: bool, dealt: bool) -> Groups:
    """Without `dealt` no folds or resamples will be asked for."""
    is_few = survey.rows <= (max(_FEW_ROWS, survey.design.size) if dealt else survey.design.size)
    if dealt and survey.roles.cluster:
        return _by_cluster(survey, reader, is_few)
    if not dealt:
        return Groups(
            survey, reader, np.zeros(1, int), np.ones(1), _hold(survey, reader, False)[0] if is_few else None
        )
    hasher = _Hasher.of(survey, reader)
    if is_few or _is_repetitive(survey, reader, hasher, repeats_rows):
        return _by_copy(survey, reader, *_hold(survey, reader, repeats_rows))
    return Groups(survey, reader, np.arange(_BUCKETS) % FOLDS, np.ones(_BUCKETS), hasher=hasher)


def _hold(survey: SufficientStats, reader: Reader, repeats_rows: bool) -> tuple[DesignRows, Vector]:
    design = survey.design
    found = reader.fold(survey.source, lambda rows: DistinctRows.of(design, rows, repeats_rows), "Reading")
    return found.rows(design)


def _by_cluster(survey: SufficientStats, reader: Reader, is_few: bool) -> Groups:
    assert survey.roles.cluster is not None
    levels = len(survey.roles.cluster.levels)
    held = _hold(survey, reader, False)[0] if is_few else None
    groups = Groups(survey, reader, np.zeros(levels, int), np.ones(levels), held)
    sizes = groups.fold(
        lambda rows: Total(np.bincount(rows.groups, minlength=levels)), "Counting clusters"
    ).value
    present = np.random.default_rng(0).permutation(np.flatnonzero(sizes))
    groups.fold_of[present] = np.arange(len(present)) % FOLDS
    return groups


def _is_repetitive(survey: SufficientStats, reader: Reader, hasher: _Hasher, repeats_rows: bool) -> bool:
    """A hash puts all copies of a row in one fold, which misleads where most rows are copies."""
    counter = reader.fold(
        survey.source, lambda rows: DistinctCounter().with_keys(hasher.keys(rows)), "Counting rows"
    )
    distinct, rows = counter.estimate(), survey.sums[0] if repeats_rows else survey.rows
    cells = distinct * (survey.design.width + len(survey.design.sizes) + 3)
    return bool(distinct < 0.8 * rows and cells <= _MOST_HELD_CELLS)


def _by_copy(survey: SufficientStats, reader: Reader, rows: DesignRows, copies: Vector) -> Groups:
    """Deal the copies, in order of the target, round the folds in rounds that are each shuffled."""
    whole = np.maximum(np.round(copies), 1).astype(np.int64)
    pieces = np.minimum(whole, FOLDS)
    owner = np.repeat(np.arange(rows.count), pieces)
    turn = np.arange(len(owner)) - np.repeat(np.cumsum(pieces) - pieces, pieces)
    sizes = (whole[owner] - turn + FOLDS - 1) // FOLDS
    rounds = np.random.default_rng(0).permuted(
        np.tile(np.arange(FOLDS), (rows.count // FOLDS + 1, 1)), axis=1
    )
    first = rounds.ravel()[: rows.count] if len(owner) == rows.count else np.cumsum(whole) - whole
    fold_of = np.unique((first[owner] + turn) % FOLDS, return_inverse=True)[1]
    held = rows.take(owner)
    held = replace(held, weights=held.weighted(sizes / whole[owner]), clusters=np.arange(len(owner)))
    return Groups(survey, reader, fold_of, sizes.astype(float), held)


@dataclass(frozen=True, eq=False)
class _Hasher:
    centre: Vector
    scale: Vector
    salts: Array
    """A random odd number for each coordinate, which follows its name."""

    @classmethod
    def of(cls, survey: SufficientStats, reader: Reader) -> _Hasher:
        numeric, weight = slice(1, survey.design.target + 1), survey.sums[0]
        sd = np.sqrt(survey.spread[numeric] / weight)
        centre = survey.sums[numeric] / weight + (survey.reader.origin - reader.origin)
        seeds = np.array(
            [zlib.crc32(name.encode(errors="replace")) for name in survey.design.names], np.uint64
        )
        return cls(centre, _STEPS_PER_SD / np.where(sd > 0, sd, np.inf), _scrambled(seeds) | np.uint64(1))

    def keys(self, rows: DesignRows) -> Array:
        keys = self.salts[rows.codes].sum(axis=0, dtype=np.uint64)
        _add_values(rows.values, self.centre, self.scale, self.salts, keys)
        return _scrambled(keys)

    def grouped(self, rows: DesignRows) -> DesignRows:
        return replace(rows, clusters=(self.keys(rows) % np.uint64(_BUCKETS)).astype(np.intp))


def _scrambled(keys: Array) -> Array:
    for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        keys = (keys + np.uint64(1)) * np.uint64(multiplier)
        keys ^= keys >> np.uint64(31)
    return keys


@kernel
def _add_values(values: Matrix, centre: Vector, scale: Vector, salts: Array, keys: Array) -> None:
    for term in range(len(values)):
        column, middle, steps, salt = values[term], centre[term], scale[term], salts[term + 1]
        for row in range(len(keys)):
            keys[row] += np.uint64(np.int64(np.rint((column[row] - middle) * steps))) * salt
