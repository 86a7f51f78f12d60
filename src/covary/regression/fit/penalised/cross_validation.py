"""A model at every alpha of a grid, on all the rows and on each fold's training rows."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial, reduce

import numpy as np

from covary._encode.design.matrix import Design
from covary._encode.design.rows import DesignRows
from covary._numeric import threads
from covary._numeric.arrays import Integers, Matrix, Vector
from covary._summaries.gram import Gram
from covary._summaries.summary import SummaryTuple
from covary.regression.fit.penalised.objective import Losses, Objective, Point
from covary.regression.fit.penalised.quadratic import Quadratic

_LEAST_SQUARES_ALPHAS = 100
_ITERATIVE_ALPHAS = 50
_MOST_ALPHAS_A_STAGE = 10
_TIED_LOSS = 1e-12

_GRID_DEPTH = 1e-4
_WIDE_GRID_DEPTH = 1e-2
"""The least alpha as a share of the lasso's largest, as in glmnet."""
_RIDGE_TOP = 1e3
"""In multiples of the curvature, the ridge that leaves next to nothing."""
_MOST_ABOVE_RIDGE = 1e6
"""With a tiny l1_ratio the lasso's top is vast, and the grid would be spent above where the ridge acts."""


@dataclass(frozen=True, eq=False, kw_only=True)
class CrossValidation:
    alphas: Vector
    coefficients: Matrix
    """Alphas × terms, on all the rows."""
    fold_losses: Matrix
    """Folds × alphas: the held-out deviance."""
    fold_weights: Vector
    start: Point
    """On all the rows, to begin the final fit from."""

    @property
    def loss(self) -> Vector:
        return self.fold_losses.sum(axis=0) / self.fold_weights.sum()

    @property
    def loss_se(self) -> Vector:
        weights = self.fold_weights
        deviations = self.fold_losses / weights[:, None] - self.loss
        return np.sqrt(weights @ deviations**2 / weights.sum() / (len(weights) - 1))

    @property
    def best(self) -> int:
        """The index of the largest alpha of least loss, up to rounding."""
        return int(np.argmax(self.loss <= self.loss.min() * (1 + _TIED_LOSS)))


def cross_validate(objective: Objective, null: Vector) -> CrossValidation:
    is_least_squares = objective.family.is_least_squares
    if is_least_squares and not objective.is_wide:
        return _from_fold_products(objective)

    groups = objective.groups
    training_sets = [(groups.fold_of != fold).astype(float) for fold in range(groups.n_folds)]
    starts = objective.evaluate([None, *training_sets], [null] * (1 + groups.n_folds))
    if is_least_squares:
        return _from_held_rows(objective, starts)
    return _in_stages(objective, starts)


def _alpha_grid(quadratic: Quadratic, count: int) -> Vector:
    """From where the penalty leaves next to nothing down to where both its parts hardly act."""
    varies = quadratic.curvature > 0
    l1 = quadratic.scaling.l1[varies]
    l2 = quadratic.scaling.l2[varies]
    gradient = np.abs(quadratic.negative_gradient[varies])
    depth = _WIDE_GRID_DEPTH if quadratic.is_wide else _GRID_DEPTH

    tops = []
    bottoms = []
    if l1.any() and gradient.any():
        tops.append((gradient / l1).max())
        bottoms.append(depth * gradient.max() / l1.max())
    if l2.any():
        halving_alphas = quadratic.curvature[varies] / l2
        # A wide design's largest eigenvalue grows with its terms. Ridge alone fades slowly, so goes deeper.
        tops.append(_RIDGE_TOP * halving_alphas.max() * (len(l2) if quadratic.is_wide else 1))
        bottoms.append(depth * halving_alphas.min() * (1 if l1.any() else 0.1))

    if not tops:
        return np.ones(1)
    return np.geomspace(min(tops[0], _MOST_ABOVE_RIDGE * float(tops[-1])), min(bottoms), count)


def _fold_products(design: Design, fold_of: Integers, n_folds: int, rows: DesignRows) -> SummaryTuple:
    row_folds = fold_of[rows.groups]
    parts = (rows.take(np.flatnonzero(row_folds == fold)) for fold in range(n_folds))
    return SummaryTuple(
        tuple(Gram.of(part.values, part.codes, design.n_levels, part.weights) for part in parts)
    )


def _from_fold_products(objective: Objective) -> CrossValidation:
    """Each fold's cross-products give every training set and every held-out loss, in one pass."""
    groups = objective.groups
    zeros = np.zeros(len(objective.coordinates))
    summarise = partial(_fold_products, objective.design, groups.fold_of, groups.n_folds)
    grams = groups.fold(summarise, "Reading").parts

    def quadratic(gram: Gram) -> Quadratic:
        return objective.quadratic(gram, zeros, weight=gram.table[0, 0])

    whole = reduce(Gram.merge, grams)
    rss = whole.squares()[objective.design.target]
    start = Point(None, zeros, quadratic(whole), Losses(whole.table[0, 0], rss), pearson=rss)
    alphas = _alpha_grid(start.quadratic, _LEAST_SQUARES_ALPHAS)

    def solve(fold: int) -> Matrix:
        """A fold's held-out losses; or, one past the last fold, the path on all the rows."""
        if fold == len(grams):
            return start.quadratic.path(alphas, zeros)
        training = reduce(Gram.merge, grams[:fold] + grams[fold + 1 :])
        path = quadratic(training).path(alphas, zeros)
        residuals = np.column_stack([path, -np.ones(len(path))])
        return np.maximum(np.vecdot(residuals @ objective.products(grams[fold]), residuals), 0)

    *losses, path = threads.in_threads(
        solve, range(len(grams) + 1), work=objective.solver_work, label="Fitting"
    )
    return CrossValidation(
        alphas=alphas,
        coefficients=path,
        fold_losses=np.array(losses),
        fold_weights=np.array([gram.table[0, 0] for gram in grams]),
        start=start,
    )


def _from_held_rows(objective: Objective, starts: list[Point]) -> CrossValidation:
    """`starts` has all the rows first, and then each fold's training rows."""
    rows = objective.groups.held
    assert rows is not None
    alphas = _alpha_grid(starts[0].quadratic, _LEAST_SQUARES_ALPHAS)
    whole_path, *fold_paths = threads.in_threads(
        lambda start: start.quadratic.path(alphas, start.coefficients), starts, label="Fitting"
    )

    row_folds = objective.groups.fold_of[rows.groups]
    losses = [
        (rows.target - path @ objective.dense) ** 2 @ rows.weighted(row_folds == fold)
        for fold, path in enumerate(fold_paths)
    ]
    return CrossValidation(
        alphas=alphas,
        coefficients=whole_path,
        fold_losses=np.array(losses),
        fold_weights=_held_out_weights(starts),
        start=starts[0],
    )


def _in_stages(objective: Objective, starts: list[Point]) -> CrossValidation:
    """Several alphas at a time, so that they share passes, each from where the stage before ended."""
    alphas = _alpha_grid(starts[0].quadratic, _ITERATIVE_ALPHAS)
    n_subsets = len(starts)
    most_alphas = 1 if objective.groups.held else _MOST_ALPHAS_A_STAGE
    stage_size = min(max(objective.models_a_pass // n_subsets, 1), most_alphas)

    coefficients = []
    losses = []
    latest = starts
    for start, stop in threads.spans(len(alphas), stage_size):
        stage_alphas = np.repeat(alphas[start:stop], n_subsets).tolist()
        points = objective.minimise(latest * (stop - start), stage_alphas, exact=False)
        coefficients += [point.coefficients for point in points[::n_subsets]]
        losses += [point.losses.held_out_deviance for point in points]
        latest = points[-n_subsets:]

    return CrossValidation(
        alphas=alphas,
        coefficients=np.array(coefficients),
        fold_losses=np.reshape(losses, (len(alphas), n_subsets)).T[1:],
        fold_weights=_held_out_weights(starts),
        start=starts[0],
    )


def _held_out_weights(starts: list[Point]) -> Vector:
    return np.array([start.losses.held_out_weight for start in starts[1:]])
