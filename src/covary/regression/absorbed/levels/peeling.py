"""Find the levels whose rows say nothing of the slopes: singletons, and levels with one outcome.

Taking out one level's rows can leave another level in the same state, so they are removed in turn.
"""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from covary._numeric.arrays import Integers, Mask, Matrix, Vector
from covary._numeric.jit import inlined, kernel
from covary.regression.absorbed.levels.cells import Cells


class Fate(IntEnum):
    """What becomes of a row."""

    KEPT = 0
    ALONE = 1
    """A finite effect fits it exactly."""
    ALL_LOW = 2
    """Its level's targets are all 0, so that the effect is minus infinity."""
    ALL_HIGH = 3


_N_FATES = len(Fate)
_KEPT = int(Fate.KEPT)
_ALONE = int(Fate.ALONE)


@dataclass(frozen=True, eq=False)
class Peeling:
    verdicts: Integers
    """By level: 0 if it stays, or its Fate plus a multiple of 4 that is larger the sooner it went."""
    n_singletons: int
    """The rows that were alone in a level when it went, whatever their outcome."""
    n_one_outcome: int
    """The other levels that went."""

    @property
    def removes_rows(self) -> bool:
        return bool(self.n_singletons or self.n_one_outcome)

    def fates(self, codes: Integers) -> Integers:
        """Each row's or cell's Fate, which is that of the first of its levels to go."""
        return fates_of(self.verdicts, codes)


def fates_of(verdicts: Integers, codes: Integers) -> Integers:
    fates = np.zeros(codes.shape[1], np.int32)
    _find_fates(verdicts, codes.astype(np.int32, order="C", copy=False), fates)
    return fates


def tallies(target: Vector, repeats: Vector | None, boundaries: tuple[int, ...]) -> Matrix:
    """What `peel` needs of each row: whether it counts once or more, and whether it is off each boundary."""
    observations = np.ones(len(target)) if repeats is None else 1.0 + (repeats > 1)
    return np.array([observations, *(target != boundary for boundary in boundaries)])


def peel(cells: Cells, counts: Matrix, boundaries: tuple[int, ...]) -> Peeling:
    """`counts` holds each cell's sum of `tallies`. The time is linear, however long the chains are."""
    n_levels = cells.n_levels
    verdicts = np.zeros(n_levels, np.int32)
    n_singletons = _peel(
        codes=cells.codes,
        counts=np.ascontiguousarray(counts),
        fates=np.array([Fate.ALONE, *(Fate.ALL_LOW + boundary for boundary in boundaries)], np.int64),
        remaining=np.zeros((n_levels, len(counts))),
        last_cell=np.full(n_levels, -1, np.int32),
        earlier_cell=np.empty(cells.codes.shape, np.int32),
        column_of=np.repeat(np.arange(len(cells.spans)), [len(span) for span in cells.spans]),
        queue=np.empty(n_levels, np.int64),
        is_queued=np.zeros(n_levels, bool),
        is_removed=np.zeros(cells.count, bool),
        verdicts=verdicts,
    )
    return Peeling(verdicts, n_singletons, int(np.count_nonzero(verdicts)) - n_singletons)


@kernel
def _find_fates(verdicts: Integers, codes: Integers, fates: Integers) -> None:
    for column in range(len(codes)):
        for row in range(len(fates)):
            fates[row] = max(fates[row], verdicts[np.uint32(codes[column, row])])
    for row in range(len(fates)):
        fates[row] &= _N_FATES - 1


@inlined
def _fate(remaining: Matrix, level: int, fates: Integers) -> int:
    if remaining[level, 0] == 0:
        return _KEPT
    for tally in range(1, len(fates)):
        if remaining[level, tally] == 0:
            return fates[tally]
    return _ALONE if remaining[level, 0] == 1 else _KEPT


@kernel
def _peel(
    codes: Integers,
    counts: Matrix,
    fates: Integers,
    remaining: Matrix,
    last_cell: Integers,
    earlier_cell: Integers,
    column_of: Integers,
    queue: Integers,
    is_queued: Mask,
    is_removed: Mask,
    verdicts: Integers,
) -> int:
    """Fill `verdicts`, and count the singletons. `last_cell` and `earlier_cell` link each level's cells."""
    for column in range(len(codes)):
        for cell in range(codes.shape[1]):
            own = np.uint32(codes[column, cell])
            earlier_cell[column, cell] = last_cell[own]
            last_cell[own] = cell
        for tally in range(len(counts)):
            for cell in range(codes.shape[1]):
                remaining[np.uint32(codes[column, cell]), tally] += counts[tally, cell]

    n_queued = 0
    for level in range(len(verdicts)):
        if _fate(remaining, level, fates) != _KEPT:
            is_queued[level] = True
            queue[n_queued] = level
            n_queued += 1

    n_singletons = 0
    turn = 0
    while turn < n_queued:
        level = queue[turn]
        turn += 1
        fate = _fate(remaining, level, fates)
        if fate == _KEPT:  # Its rows went with other levels while it waited.
            continue
        verdicts[level] = (len(verdicts) - turn) * _N_FATES + fate
        n_singletons += remaining[level, 0] == 1

        cell = last_cell[level]
        while cell >= 0:
            if not is_removed[cell]:
                is_removed[cell] = True
                for column in range(len(codes)):
                    other = codes[column, cell]
                    for tally in range(len(counts)):
                        remaining[other, tally] -= counts[tally, cell]
                    if not is_queued[other] and _fate(remaining, other, fates) != _KEPT:
                        is_queued[other] = True
                        queue[n_queued] = other
                        n_queued += 1
            cell = earlier_cell[column_of[level], cell]
    return n_singletons
