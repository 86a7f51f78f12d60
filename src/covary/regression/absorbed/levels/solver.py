"""Regress columns on all the levels, from their sums by level: preconditioned conjugate gradients.

The largest column is eliminated exactly, so the search is over the other columns' levels alone (the Schur
complement). Scaling by each level's weight does for a well connected table. Where that is slow, each pair of
large columns is preconditioned by an approximate Cholesky factor.
"""

from __future__ import annotations

from collections.abc import Callable
from itertools import combinations
from typing import NamedTuple, TypeAlias

import numpy as np

from covary._numeric import threads
from covary._numeric.arrays import Integers, Mask, Matrix, Vector
from covary._numeric.jit import inlined, summing_kernel
from covary.errors import CovaryError
from covary.messages import Option
from covary.regression.absorbed.levels.cells import Cells, CellTable, Sorting
from covary.regression.absorbed.levels.laplacian import LaplacianFactor

MOST_STEPS = 5000
_LANES = 3
"""The columns that share one reading of the cells."""
_PLAIN_STEPS = (25, 300)
_PLAIN_WORK = 3e6
"""Scaling alone may take about this many cells × steps, within that range of steps."""
_STEPS_TO_JUDGE = 3
_FEW_LEVELS = 32
"""A column of so few levels can cost the search only as many steps, so it needs no factor."""

_Lanes: TypeAlias = tuple[float, float, float]
_ZEROS = (0.0, 0.0, 0.0)


class LevelFit(NamedTuple):
    effects: Matrix
    """Columns × levels. Only their sums over a cell's levels are determined."""
    explained: Matrix
    """What the effects take from the columns' cross-products. Its error is of the second order."""


class LevelSolver:
    """For cells that are grouped by their first column."""

    def __init__(
        self, cells: Cells, sorting: Sorting | None = None, *, is_poorly_connected: bool = False
    ) -> None:
        self.cells = cells
        self.sorting = sorting
        """How the cells were grouped, which spares doing it again under other weights."""
        self.is_poorly_connected = is_poorly_connected
        """Whether scaling alone has proved too slow."""
        self.n_first = cells.spans[0].stop
        self.level_weights = cells.level_sums(cells.weights)
        self.inverse_weights = 1 / np.where(self.level_weights > 0, self.level_weights, np.inf)
        self._factors: list[LaplacianFactor] | None = None

    def reweighted(self, table: CellTable) -> LevelSolver:
        """For the same rows under other weights."""
        sorting = table.sorting(self.sorting)
        return LevelSolver(sorting.cells, sorting, is_poorly_connected=self.is_poorly_connected)

    def fit(self, sums: Matrix, tolerances: Vector) -> LevelFit:
        """`sums` is columns × levels. Each tolerance is the sum of squares that may be left unexplained."""
        if len(self.cells.spans) == 1:
            effects = sums * self.inverse_weights
            return LevelFit(effects, sums @ effects.T)

        def start(span: tuple[int, int]) -> _Search:
            search = _Search(self, sums[slice(*span)], tolerances[slice(*span)])
            if not self.is_poorly_connected:
                most_steps = int(np.clip(_PLAIN_WORK / self.cells.count, *_PLAIN_STEPS))
                search.run(self._scaled, most_steps, may_give_up=most_steps < _PLAIN_STEPS[1])
            return search

        work = self.cells.count * len(sums)
        searches = threads.in_threads(start, threads.spans(len(sums), _LANES), work=work, label="Absorbing")
        if unfinished := [search for search in searches if not search.is_done]:
            self.is_poorly_connected = True
            precondition = self._factored()
            threads.in_threads(lambda search: search.run(precondition, MOST_STEPS), unfinished, work=work)
        if not all(search.is_done for search in searches):
            raise _not_converged()

        effects = np.empty((len(searches) * _LANES, self.cells.n_levels))  # In the order that kernels read.
        effects = np.concatenate([search.effects.T for search in searches], out=effects)[: len(sums)]
        residuals = np.vstack([search.residual.T for search in searches])[: len(sums)]
        explained = sums @ effects.T + effects[:, self.n_first :] @ residuals.T
        return LevelFit(effects, (explained + explained.T) / 2)

    def sweep(self, effects: Matrix) -> Matrix:
        """The other levels' sums of the fitted values, once the first column's effects are fitted anew.

        `effects` is levels × lanes. It comes with sums in the first column's rows, and leaves with effects.
        """
        cells = self.cells
        sums = np.zeros((cells.n_levels - self.n_first, _LANES))
        _sweep(cells.starts, cells.codes[1:], cells.weights, self.inverse_weights, effects, sums)
        return sums

    def _scaled(self, residual: Matrix) -> Matrix:
        return residual * self.inverse_weights[self.n_first :, None]

    def _factored(self) -> Callable[[Matrix], Matrix]:
        """Additive Schwarz: the sum of each pair's own solution."""
        cells = self.cells
        large = [column for column, span in enumerate(cells.spans) if len(span) > _FEW_LEVELS]
        if self._factors is None:
            pairs = [cells.select(pair) for pair in combinations(large, 2)]
            self._factors = threads.in_threads(lambda pair: LaplacianFactor.of(pair, self.n_first), pairs)
        factors = self._factors
        is_scaled = np.ones((cells.n_levels, 1), bool)
        for column in large if factors else []:
            is_scaled[cells.spans[column].start : cells.spans[column].stop] = False

        def precondition(residual: Matrix) -> Matrix:
            effects = self._scaled(residual) * is_scaled[self.n_first :]
            for factor in factors:
                factor.add_solution(residual, effects)
            return effects

        return precondition


class _Search:
    """Conjugate gradients for a few columns in step. It can be taken up again with another preconditioner."""

    def __init__(self, solver: LevelSolver, sums: Matrix, tolerances: Vector) -> None:
        self.solver = solver
        self.tolerances = np.append(tolerances, np.zeros(_LANES - len(sums)))
        self.is_done = False

        self.effects = np.zeros((sums.shape[1], _LANES))
        self.effects[:, : len(sums)] = sums.T
        self.residual = self.effects[solver.n_first :].copy()
        self.effects[solver.n_first :] = 0
        self.residual -= solver.sweep(self.effects)

    def run(
        self, precondition: Callable[[Matrix], Matrix], most_steps: int, may_give_up: bool = False
    ) -> None:
        """With `may_give_up`, it stops once the last step's rate would not finish in time."""
        direction = np.zeros_like(self.residual)
        last_energy = np.ones(_LANES)
        is_active = np.ones(_LANES, bool)

        for n_taken in range(most_steps):
            preconditioned = precondition(self.residual)
            energy = np.einsum("ij,ij->j", self.residual, preconditioned)
            is_active &= energy > self.tolerances
            if not is_active.any():
                self.is_done = True
                return

            rate = _ratio(energy, last_energy, is_active)
            if may_give_up and n_taken >= _STEPS_TO_JUDGE:
                forecast = energy * np.minimum(rate, 1) ** (most_steps - n_taken)
                if (forecast > self.tolerances).any():
                    return

            direction = preconditioned + direction * rate
            last_energy = energy
            step = np.zeros_like(self.effects)
            step[self.solver.n_first :] = direction
            change = self.solver.sweep(step)

            curvature = np.einsum("ij,ij->j", direction, change)
            is_active &= curvature > 0  # Otherwise only rounding is left.
            length = _ratio(energy, curvature, is_active)
            self.effects += step @ np.diag(length)  # Broadcasting over so few lanes is slower.
            self.residual -= change * length


def _ratio(numerator: Vector, denominator: Vector, is_active: Mask) -> Vector:
    return np.divide(numerator, denominator, out=np.zeros(_LANES), where=is_active)


def _not_converged() -> CovaryError:
    return CovaryError(
        "The absorbed effects did not converge in {steps:,} steps, so there are no estimates. The columns of "
        "{option} nearly determine one another, or the weights span too many powers of ten. Absorb fewer.",
        code="not_converged",
        steps=MOST_STEPS,
        option=Option("absorb", bare=True),
    )


@inlined
def _load(table: Matrix, level: int | np.uint32) -> _Lanes:
    return table[level, 0], table[level, 1], table[level, 2]


@inlined
def _store(table: Matrix, level: int | np.uint32, lanes: _Lanes) -> None:
    table[level, 0], table[level, 1], table[level, 2] = lanes


@inlined
def _plus(total: _Lanes, factor: float, lanes: _Lanes) -> _Lanes:
    return total[0] + factor * lanes[0], total[1] + factor * lanes[1], total[2] + factor * lanes[2]


@inlined
def _add(table: Matrix, level: np.uint32, factor: float, lanes: _Lanes) -> None:
    _store(table, level, _plus(_load(table, level), factor, lanes))


@summing_kernel
def _sweep(
    starts: Integers, codes: Integers, weights: Vector, inverse_weights: Vector, effects: Matrix, sums: Matrix
) -> None:
    """Lanes are tuples so that they stay in registers, which is twice as fast as a loop over them."""
    n_first = len(starts) - 1
    for group in range(n_first):
        start = np.uint64(starts[group])
        stop = np.uint64(starts[group + 1])
        total = _load(effects, group)
        for column in range(len(codes)):
            for cell in range(start, stop):
                total = _plus(total, -weights[cell], _load(effects, np.uint32(codes[column, cell])))
        effect = _plus(_ZEROS, inverse_weights[group], total)
        _store(effects, group, effect)

        if len(codes) == 1:  # The commonest case, at half the cost.
            for cell in range(start, stop):
                fitted = _plus(effect, 1.0, _load(effects, np.uint32(codes[0, cell])))
                _add(sums, np.uint32(codes[0, cell] - n_first), weights[cell], fitted)
            continue
        for cell in range(start, stop):
            fitted = effect
            for column in range(len(codes)):
                fitted = _plus(fitted, 1.0, _load(effects, np.uint32(codes[column, cell])))
            for column in range(len(codes)):
                _add(sums, np.uint32(codes[column, cell] - n_first), weights[cell], fitted)
