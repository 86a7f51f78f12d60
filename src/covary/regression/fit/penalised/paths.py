"""A model at every alpha of a grid, on all the rows and on each fold's training rows."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial, reduce

import numpy as np

from covary._encode.design.matrix import Design, DesignRows
from covary._numeric import threads
from covary._numeric.arrays import Integers, Matrix, Vector
from covary._summaries.gram import Gram
from covary._summaries.summary import SummaryTuple
from covary.regression.fit.penalised.objective import Objective, Point
from covary.regression.fit.penalised.quadratic import Quadratic

_LINEAR_ALPHAS, _OTHER_ALPHAS = 100, 50
_MOST_ALPHAS_A_STAGE = 10


@dataclass(frozen=True, eq=False)
class Validated:
    alphas: Vector
    coefficients: Matrix
    """Alphas × terms, on all the rows."""
    losses: Matrix
    """Folds × alphas: the held-out deviance."""
    weights: Vector
    """Of each fold."""
    start: Point
    """On all the rows, to begin the final fit from."""

    @property
    def loss(self) -> Vector:
        return self.losses.sum(axis=0) / self.weights.sum()

    @property
    def loss_se(self) -> Vector:
        deviations = self.losses / self.weights[:, None] - self.loss
        return np.sqrt(self.weights @ deviations**2 / self.weights.sum() / (len(self.weights) - 1))

    @property
    def best(self) -> int:
        """The largest alpha of least loss, up to rounding."""
        return int(np.argmax(self.loss <= self.loss.min() * (1 + 1e-12)))


def cross_validate(objective: Objective, null: Vector) -> Validated:
    if objective.family.name == "linear" and not objective.is_wide:
        return _from_fold_products(objective)
    groups = objective.groups
    subsets = [None, *(1.0 * (groups.fold_of != fold) for fold in range(groups.folds))]
    starts = objective.evaluate(subsets, [null] * len(subsets))
    return (_from_held_rows if objective.family.name == "linear" else _in_stages)(objective, starts)


def _grid(quadratic: Quadratic, count: int) -> Vector:
    """From where the penalty leaves next to nothing down to where both its parts hardly act."""
    scaling, varies = quadratic.scaling, quadratic.curvature > 0
    l1, l2, slope = scaling.l1[varies], scaling.l2[varies], np.abs(quadratic.slope[varies])
    depth, tops, bottoms = 1e-2 if quadratic.is_wide else 1e-4, [], []
    if l1.any() and slope.any():
        tops.append((slope / l1).max())
        bottoms.append(depth * slope.max() / l1.max())
    if l2.any():
        ridges = quadratic.curvature[varies] / l2
        tops.append(1e3 * ridges.max() * (len(l2) if quadratic.is_wide else 1))
        bottoms.append(depth * ridges.min() * (1 if l1.any() else 0.1))
    if not tops:
        return np.ones(1)
    return np.geomspace(min(tops[0], 1e6 * float(tops[-1])), min(bottoms), count)


def _fold_products(design: Design, fold_of: Integers, folds: int, rows: DesignRows) -> SummaryTuple:
    own = fold_of[rows.groups]
    parts = (rows.take(np.flatnonzero(own == fold)) for fold in range(folds))
    return SummaryTuple(tuple(Gram.of(part.values, part.codes, design.sizes, part.weights) for part in parts))


def _from_fold_products(objective: Objective) -> Validated:
    """Each fold's cross-products give every training set and every held-out loss, in one pass."""
    groups, zeros = objective.groups, np.zeros(len(objective.places))
    grams = groups.fold(
        partial(_fold_products, objective.design, groups.fold_of, groups.folds), "Reading"
    ).parts

    def quadratic(gram: Gram) -> Quadratic:
        return objective.quadratic(gram, zeros, gram.table[0, 0])

    whole = reduce(Gram.merge, grams)
    start = Point(
        None, zeros, quadratic(whole), whole.table[0, 0], whole.squares()[objective.design.target], 0, 0
    )
    alphas = _grid(start.quadratic, _LINEAR_ALPHAS)

    def solved(fold: int) -> Matrix:
        if fold == len(grams):
            return start.quadratic.path(alphas, zeros)
        path = quadratic(reduce(Gram.merge, grams[:fold] + grams[fold + 1 :])).path(alphas, zeros)
        residuals = np.column_stack([path, -np.ones(len(path))])
        return np.maximum(np.vecdot(residuals @ objective.products(grams[fold]), residuals), 0)

    *losses, path = threads.in_threads(
        solved, range(len(grams) + 1), work=len(zeros) ** 2 * 10, label="Fitting"
    )
    return Validated(alphas, path, np.array(losses), np.array([gram.table[0, 0] for gram in grams]), start)


def _from_held_rows(objective: Objective, starts: list[Point]) -> Validated:
    rows, alphas = objective.groups.held, _grid(starts[0].quadratic, _LINEAR_ALPHAS)
    assert rows is not None
    whole, *paths = threads.in_threads(
        lambda start: start.quadratic.path(alphas, start.coefficients), starts, label="Fitting"
    )
    own = objective.groups.fold_of[rows.groups]
    losses = [
        (rows.target - path @ objective.dense) ** 2 @ rows.weighted(own == fold)
        for fold, path in enumerate(paths)
    ]
    return Validated(alphas, whole, np.array(losses), _held_out_weights(starts), starts[0])


def _in_stages(objective: Objective, starts: list[Point]) -> Validated:
    """Several alphas at a time, each from where the stage before ended."""
    alphas, weights, first = _grid(starts[0].quadratic, _OTHER_ALPHAS), _held_out_weights(starts), starts[0]
    most = 1 if objective.groups.held else _MOST_ALPHAS_A_STAGE
    size = min(max(objective.models_a_pass // len(starts), 1), most)
    coefficients, losses = [], []
    for begin, end in threads.spans(len(alphas), size):
        points = objective.minimise(
            starts * (end - begin), np.repeat(alphas[begin:end], len(starts)).tolist(), exact=False
        )
        coefficients += [point.coefficients for point in points[:: len(starts)]]
        losses += [point.held_out for point in points]
        starts = points[-len(starts) :]
    return Validated(
        alphas, np.array(coefficients), np.reshape(losses, (len(alphas), -1)).T[1:], weights, first
    )


def _held_out_weights(starts: list[Point]) -> Vector:
    return np.array([start.held_out_weight for start in starts[1:]])
