"""The loss of a penalised model on weighted subsets of the rows. One pass serves many models."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple, TypeAlias

import numpy as np

from covary._encode.design.matrix import Design
from covary._encode.design.rows import DesignRows
from covary._numeric import threads
from covary._numeric.arrays import Integers, Matrix, Vector
from covary._summaries.gram import Gram
from covary._summaries.summary import SummaryTuple, Total
from covary.regression.families.glm import Glm
from covary.regression.fit.newton import MOST_PASSES, not_converged
from covary.regression.fit.penalised.groups import ResamplingGroups
from covary.regression.fit.penalised.quadratic import EXACT, ROUGH, Quadratic
from covary.regression.fit.penalised.scaling import PenaltyScaling

Subset: TypeAlias = Vector | None
"""Each group's weight in a subset of the rows, or None for all the rows as they are."""

_MOST_CELLS_A_PASS = 1 << 22
_RELATIVE_NOISE = 1e-10
_ABSOLUTE_NOISE = 1e-14
"""How far rounding may raise the objective: as a share of it, and of the squared typical size."""
_EXACT_GAIN = 1e-20
_ROUGH_GAIN = 1e-8
"""A step that would gain less than this share of the objective is not taken."""
_LEAST_OBJECTIVE = 1e-4
"""A near-perfect fit's objective counts as this share of the squared typical size."""


class Losses(NamedTuple):
    """Totals inside a subset, and over the groups that it leaves out."""

    weight: float
    deviance: float
    held_out_weight: float = 0.0
    held_out_deviance: float = 0.0


@dataclass(frozen=True, eq=False)
class Point:
    """Some coefficients, evaluated on one subset."""

    subset: Subset
    coefficients: Vector
    quadratic: Quadratic
    losses: Losses
    pearson: float

    def objective(self, alpha: float) -> float:
        penalty = self.quadratic.scaling.penalty(self.coefficients)
        return self.losses.deviance / (2 * self.losses.weight) + alpha * penalty


@dataclass(frozen=True, eq=False)
class Objective:
    groups: ResamplingGroups
    coordinates: Integers
    scaling: PenaltyScaling

    @property
    def design(self) -> Design:
        return self.groups.stats.design

    @property
    def family(self) -> Glm:
        return self.groups.stats.glm

    @property
    def is_wide(self) -> bool:
        held = self.groups.held
        return held is not None and held.count < len(self.coordinates)

    @property
    def models_a_pass(self) -> int:
        """As many as keep a batch's summary small."""
        held = self.groups.held
        width = held.count if held and self.is_wide else self.design.size
        return max(1, _MOST_CELLS_A_PASS // (self.design.size * width))

    @property
    def solver_work(self) -> int:
        """Roughly the operations in minimising one quadratic."""
        return 10 * len(self.coordinates) ** 2

    @cached_property
    def dense(self) -> Matrix:
        """The held rows' terms × rows."""
        assert self.groups.held is not None
        return self.groups.held.dense(self.design.size)[self.coordinates]

    def products(self, gram: Gram) -> Matrix:
        """Of the terms, and then the target."""
        return gram.matrix(np.append(self.coordinates, self.design.target))

    def quadratic(self, gram: Gram, coefficients: Vector, weight: float) -> Quadratic:
        return Quadratic.of_products(self.scaling, self.products(gram), coefficients, weight)

    def evaluate(self, subsets: Sequence[Subset], coefficients: Sequence[Vector]) -> list[Point]:
        """Each model on its subset, all in one pass."""
        models = list(zip(subsets, coefficients, strict=True))
        if self.is_wide:
            return threads.in_threads(lambda model: self._evaluate_held_rows(*model), models)

        embedded = np.array([self.design.embed(self.coordinates, values) for values in coefficients])
        summarise = partial(_irls_sums, self.design, self.family, subsets, embedded)
        *grams, totals = self.groups.fold(summarise, "Fitting").parts

        points = []
        target = self.design.target
        for (subset, values), gram, total in zip(models, grams, totals.value.tolist(), strict=True):
            losses = Losses(*total)
            quadratic = self.quadratic(gram, values, losses.weight)
            points.append(Point(subset, values, quadratic, losses, pearson=gram.table[target, target]))
        return points

    def _evaluate_held_rows(self, subset: Subset, coefficients: Vector) -> Point:
        rows = self.groups.held
        assert rows is not None
        linear = coefficients @ self.dense
        fit = self.family.evaluate(rows.target, rows.with_offset(linear))
        weights, losses = _weigh(rows, subset, fit.deviance)

        working_residual = fit.score / fit.weight
        quadratic = Quadratic.of_rows(
            self.scaling,
            terms=self.dense[self.scaling.slopes],
            response=linear + working_residual,
            weights=weights * fit.weight,
            weight=losses.weight,
        )
        pearson = float(weights @ (fit.score * working_residual))
        return Point(subset, coefficients, quadratic, losses, pearson)

    def minimise(self, starts: Sequence[Point], alphas: Sequence[float], *, exact: bool) -> list[Point]:
        """Proximal Newton from each point at its alpha, all in step so that they share their passes."""
        best = list(starts)
        trials: dict[int, Vector] = {}  # For the models that are still moving.
        improved = list(range(len(starts)))

        for _ in range(MOST_PASSES):
            steps = threads.in_threads(
                lambda index: _newton_step(best[index], alphas[index], exact),
                improved,
                work=len(improved) * self.solver_work,
            )
            for index, trial in zip(improved, steps, strict=True):
                if trial is None:
                    trials.pop(index, None)
                else:
                    trials[index] = trial
            if not trials:
                return best

            improved = []
            points = self.evaluate([best[index].subset for index in trials], list(trials.values()))
            for index, point in zip(list(trials), points, strict=True):
                if self._is_no_worse(point, best[index], alphas[index]):
                    best[index] = point
                    improved.append(index)
                else:
                    trials[index] = (trials[index] + best[index].coefficients) / 2
        raise not_converged(self.family.name)

    def _is_no_worse(self, point: Point, best: Point, alpha: float) -> bool:
        limit = best.objective(alpha) * (1 + _RELATIVE_NOISE) + _ABSOLUTE_NOISE * self.scaling.typical_size**2
        return point.objective(alpha) <= limit


def _newton_step(point: Point, alpha: float, exact: bool) -> Vector | None:
    """The next coefficients to try, or None if these are good enough."""
    quadratic = point.quadratic
    scaling = quadratic.scaling
    (trial,) = quadratic.path(np.array([alpha]), point.coefficients, EXACT if exact else ROUGH)

    step = trial - point.coefficients
    gain = quadratic.quadratic_form(scaling.unknowns(step))
    if scaling.has_intercept:
        gain += (step[0] + step[1:] @ quadratic.means) ** 2 * quadratic.intercept_curvature

    objective = max(point.objective(alpha), _LEAST_OBJECTIVE * scaling.typical_size**2)
    least_gain = _EXACT_GAIN if exact else _ROUGH_GAIN
    return trial if gain > least_gain * objective else None


def _weigh(rows: DesignRows, subset: Subset, deviance: Vector) -> tuple[Vector, Losses]:
    """The rows' weights in a subset, and their losses."""
    weights = np.ones(rows.count) if rows.weights is None else rows.weights
    if subset is None:
        return weights, Losses(weights.sum(), float(weights @ deviance))

    shares = subset[rows.groups]
    inside = weights * shares
    outside = weights * (shares == 0)
    return inside, Losses(inside.sum(), float(inside @ deviance), outside.sum(), float(outside @ deviance))


def _irls_sums(
    design: Design, family: Glm, subsets: Sequence[Subset], coefficients: Matrix, rows: DesignRows
) -> SummaryTuple:
    """Each model's information matrix with the score in the target's row, and then all their losses."""
    grams = []
    all_losses = []
    for subset, linear in zip(subsets, rows.linear_predictor(coefficients), strict=True):
        fit = family.evaluate(rows.target, linear)
        weights, losses = _weigh(rows, subset, fit.deviance)
        grams.append(
            Gram.of(rows.values, rows.codes, design.n_levels, weights * fit.weight, weights * fit.score)
        )
        all_losses.append(losses)
    return SummaryTuple((*grams, Total(np.array(all_losses))))
