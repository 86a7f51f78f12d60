"""The loss of a penalised model on weighted subsets of the rows. One pass serves many models."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from covary._encode.design.matrix import Design, DesignRows
from covary._numeric import threads
from covary._numeric.arrays import Integers, Matrix, Vector
from covary._summaries.gram import Gram
from covary._summaries.summary import SummaryTuple, Total
from covary.regression.families import Family
from covary.regression.fit.newton import MOST_PASSES, not_converged
from covary.regression.fit.penalised.groups import Groups
from covary.regression.fit.penalised.quadratic import EXACT, ROUGH, Quadratic, Scaling

_MOST_CELLS_A_PASS = 1 << 22


@dataclass(frozen=True, eq=False)
class Point:
    """Some coefficients, evaluated on one subset."""

    shares: Vector | None
    """Each group's weight in the subset; None for all the rows as they are."""
    coefficients: Vector
    quadratic: Quadratic
    weight: float
    deviance: float
    held_out_weight: float
    held_out: float
    """The deviance of the groups that the subset leaves out."""

    def objective(self, alpha: float) -> float:
        return self.deviance / (2 * self.weight) + alpha * self.quadratic.scaling.penalty(self.coefficients)


@dataclass(frozen=True, eq=False)
class Objective:
    groups: Groups
    places: Integers
    scaling: Scaling

    @property
    def design(self) -> Design:
        return self.groups.survey.design

    @property
    def family(self) -> Family:
        return self.groups.survey.roles.family

    @property
    def is_wide(self) -> bool:
        held = self.groups.held
        return held is not None and held.count < len(self.places)

    @property
    def models_a_pass(self) -> int:
        """As many as keep a batch's summary small."""
        held = self.groups.held
        across = held.count if held and self.is_wide else self.design.size
        return max(1, _MOST_CELLS_A_PASS // (self.design.size * across))

    def evaluate(self, subsets: Sequence[Vector | None], coefficients: Sequence[Vector]) -> list[Point]:
        if self.is_wide:
            return threads.in_threads(
                lambda pair: self._from_rows(*pair), list(zip(subsets, coefficients, strict=True))
            )
        full = np.array([self.design.embed(self.places, own) for own in coefficients])
        *grams, totals = self.groups.fold(
            partial(_expand, self.design, self.family, subsets, full), "Fitting"
        ).parts
        return [
            Point(shares, at, self.quadratic(gram, at, total[0]), *total)
            for shares, at, gram, total in zip(
                subsets, coefficients, grams, totals.value.tolist(), strict=True
            )
        ]

    def quadratic(self, gram: Gram, at: Vector, weight: float) -> Quadratic:
        return Quadratic.of_products(self.scaling, self.products(gram), at, weight)

    def products(self, gram: Gram) -> Matrix:
        return gram.matrix(np.append(self.places, self.design.target))

    @cached_property
    def dense(self) -> Matrix:
        """The held rows' terms × rows."""
        assert self.groups.held is not None
        return self.groups.held.dense(self.design.size)[self.places]

    def _from_rows(self, shares: Vector | None, at: Vector) -> Point:
        rows = self.groups.held
        assert rows is not None
        linear = at @ self.dense
        residual, variance, deviance = self.family.local(rows.target, rows.with_offset(linear))
        weights, totals = _weigh(rows, shares, deviance)
        slopes = self.dense[self.scaling.intercept :]
        quadratic = Quadratic.of_rows(
            self.scaling, slopes, linear + residual / variance, weights * variance, totals[0]
        )
        return Point(shares, at, quadratic, *totals)

    def minimise(self, starts: Sequence[Point], alphas: Sequence[float], exact: bool) -> list[Point]:
        """Newton's method from each point at its alpha, all in step so that they share their passes."""
        best, trials, going = list(starts), [start.coefficients for start in starts], list(range(len(starts)))
        improved = going
        for _ in range(MOST_PASSES):
            steps = threads.in_threads(
                lambda k: _step(best[k], alphas[k], exact),
                improved,
                work=len(improved) * len(self.places) ** 2 * 10,
            )
            for place, trial in zip(improved, steps, strict=True):
                if trial is None:
                    going = [other for other in going if other != place]
                else:
                    trials[place] = trial
            if not going:
                return best
            improved = []
            found = self.evaluate([best[k].shares for k in going], [trials[k] for k in going])
            for place, point in zip(going, found, strict=True):
                limit = best[place].objective(alphas[place]) * (1 + 1e-10) + 1e-14 * self.scaling.size**2
                if point.objective(alphas[place]) <= limit:
                    best[place] = point
                    improved.append(place)
                else:
                    trials[place] = (trials[place] + best[place].coefficients) / 2
        raise not_converged(self.family)


def _step(point: Point, alpha: float, exact: bool) -> Vector | None:
    """The next coefficients to try, or None if these are as good as is wanted."""
    quadratic, scaling = point.quadratic, point.quadratic.scaling
    (trial,) = quadratic.path(np.array([alpha]), point.coefficients, EXACT if exact else ROUGH)
    step = trial - point.coefficients
    size = quadratic.rise(scaling.unknowns(step))
    if scaling.intercept:
        size += (step[0] + step[1:] @ quadratic.means) ** 2 * quadratic.level_curvature
    limit = (1e-20 if exact else 1e-8) * max(point.objective(alpha), 1e-4 * scaling.size**2)
    return trial if size > limit else None


def _weigh(rows: DesignRows, shares: Vector | None, deviance: Vector) -> tuple[Vector, list[float]]:
    """The rows' weights in a subset, and the total weight and deviance inside it and outside."""
    own = np.ones(rows.count) if rows.weights is None else rows.weights
    if shares is None:
        return own, [own.sum(), float(own @ deviance), 0.0, 0.0]
    inside = shares[rows.groups]
    weights, outside = own * inside, own * (inside == 0)
    return weights, [weights.sum(), float(weights @ deviance), outside.sum(), float(outside @ deviance)]


def _expand(
    design: Design, family: Family, subsets: Sequence[Vector | None], coefficients: Matrix, rows: DesignRows
) -> SummaryTuple:
    grams, totals = [], []
    for shares, linear in zip(subsets, rows.linear(coefficients), strict=True):
        residual, variance, deviance = family.local(rows.target, linear)
        weights, total = _weigh(rows, shares, deviance)
        grams.append(Gram.of(rows.values, rows.codes, design.sizes, weights * variance, weights * residual))
        totals.append(total)
    return SummaryTuple((*grams, Total(np.array(totals))))
