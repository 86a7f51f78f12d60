"""Fit terms to rows in memory, by IRLS with the smoothing updated at each step (performance iteration)."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from covary._numeric.arrays import Vector
from covary.gam.basis.design import CellDesign
from covary.gam.basis.terms import SmoothTerm, cell_effects
from covary.gam.data.rows import AdditiveRows
from covary.gam.fit.equations import Equations
from covary.gam.fit.response import WorkingResponse, WorkingValues
from covary.gam.fit.smoothing import RidgePosterior, smooth

_LONGEST_STEP = 3.0
_TOLERANCE = 0.05
_MOST_ITERATIONS = 12
_STEPS_AN_ITERATION = 2


@dataclass(frozen=True, eq=False)
class Fit:
    response: WorkingResponse
    terms: tuple[SmoothTerm, ...]
    posterior: RidgePosterior

    @cached_property
    def effects(self) -> Vector:
        """By cell."""
        return cell_effects(self.terms, self.posterior.coefficients)

    def design(self, rows: AdditiveRows) -> CellDesign:
        return CellDesign.of([term.grid for term in self.terms], rows.values)

    def smoothed(self, equations: Equations, steps: int, terms: Sequence[SmoothTerm] | None = None) -> Fit:
        """The fit of these equations, with its own terms unless others are given."""
        is_known = self.response.family.has_classes
        dispersion = self.posterior.dispersion
        result = smooth(terms or self.terms, equations, dispersion, steps=steps, is_known=is_known)
        return Fit(self.response, result.terms, result.posterior)


@dataclass(frozen=True, eq=False)
class FitWithRows:
    """A fit beside the rows that it was made from."""

    fit: Fit
    rows: AdditiveRows
    design: CellDesign
    linear: Vector

    @cached_property
    def working(self) -> WorkingValues:
        return self.fit.response.working(self.rows, self.linear)

    def moved_to(self, fit: Fit) -> FitWithRows:
        """Carry on to convergence from a fit that is one step on from this one."""
        design = fit.design(self.rows)
        fitted = design.times(fit.effects)
        if fit.response.family.is_linear:
            return FitWithRows(fit, self.rows, design, fitted)
        start = Start(toward(self.linear, fitted), fit.posterior.dispersion)
        return fit_rows(fit.response, fit.terms, self.rows, design, start, steps=_STEPS_AN_ITERATION)

    def refitted(self, terms: Sequence[SmoothTerm], *, steps: int) -> FitWithRows:
        """With other terms, starting from here."""
        design = CellDesign.of([term.grid for term in terms], self.rows.values)
        start = Start(self.linear, self.fit.posterior.dispersion)
        return fit_rows(self.fit.response, terms, self.rows, design, start, steps=steps)


@dataclass(frozen=True, eq=False)
class Start:
    linear: Vector
    dispersion: float


def toward(start: Vector, end: Vector, damping: float = 1.0) -> Vector:
    """Newton's step, cut short where it is so long on a log or logit scale that it would overshoot."""
    return start + damping * np.clip(end - start, -_LONGEST_STEP, _LONGEST_STEP)


def fit_rows(
    response: WorkingResponse,
    terms: Sequence[SmoothTerm],
    rows: AdditiveRows,
    design: CellDesign,
    start: Start,
    *,
    steps: int,
) -> FitWithRows:
    """Iterate until the predictions settle and the smoothing has had at least this many steps."""
    family = response.family
    steps_each = steps if family.is_linear else min(steps, _STEPS_AN_ITERATION)
    linear = start.linear
    dispersion = start.dispersion
    for iteration in range(1, _MOST_ITERATIONS + 1):
        working = response.working(rows, linear)
        equations = Equations.of(design, rows, working, linear).in_shapes(terms)
        result = smooth(terms, equations, dispersion, steps=steps_each, is_known=family.has_classes)
        terms = result.terms
        dispersion = result.posterior.dispersion

        fit = Fit(response, result.terms, result.posterior)
        fitted = design.times(fit.effects)
        change = np.sqrt(np.average((fitted - linear) ** 2, weights=working.weight))
        if family.is_linear or (change < _TOLERANCE and iteration * steps_each >= steps):
            break
        linear = toward(linear, fitted)
    return FitWithRows(fit, rows, design, fitted)
