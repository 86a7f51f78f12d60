"""Gelbach's decomposition of crude − adjusted.

A column adds something to each row's fitted value. Its part is the crude difference in that contribution, so
a part errs in two ways: as any crude difference does, and through the column's coefficients.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from covary._numeric.arrays import Matrix, Vector
from covary.comparison.fit.forms import LinearForms
from covary.comparison.fit.solution import CrudeAndAdjusted
from covary.regression.absorbed.census import LevelCensus
from covary.regression.absorbed.spanning import values_on

_TOLERANCE = 1e-15


@dataclass(frozen=True, eq=False)
class Contribution:
    name: str
    parts: Vector
    """One for each contrast."""
    residual: LinearForms
    """The contribution, less its crude fit."""
    weights: LinearForms
    """For each contrast, how far a row's error in the target moves the part."""


def decompose(solution: CrudeAndAdjusted) -> list[Contribution]:
    given = [_of_given(solution, name, span) for name, span in solution.products.given.items()]
    explained = solution.crude.coefficients - solution.differences
    return [*given, *_of_absorbed(solution, explained - sum(each.parts for each in given))]


def through_coefficients(solution: CrudeAndAdjusted, gradients: Matrix) -> LinearForms:
    """Each row's weight in these combinations of the adjusted fit's coefficients."""
    weights = np.pad(gradients @ solution.adjusted.bread, [(0, 0), (0, 1)])
    return LinearForms.demeaned(solution.products, weights)


def _of_given(solution: CrudeAndAdjusted, name: str, span: slice) -> Contribution:
    products = solution.products
    coefficients = solution.adjusted.coefficients
    imbalance = np.zeros((products.n_contrasts, len(coefficients)))
    imbalance[:, span] = solution.crude.bread @ products.scatter[products.by, span]
    parts = imbalance @ coefficients

    residual = np.zeros((1, len(coefficients) + 1))
    residual[0, span] = coefficients[span]
    residual[0, products.by] = -parts
    return Contribution(
        name, parts, LinearForms.centred(products, residual), through_coefficients(solution, imbalance)
    )


def _of_absorbed(solution: CrudeAndAdjusted, total: Vector) -> Iterator[Contribution]:
    """The last takes what is left of the `total`, so that the solver's tolerance cannot spoil the sum."""
    products = solution.products
    if products.absorption is None or products.census is None:
        return
    solver = products.absorption.solver
    cells = solver.cells
    projection = products.absorption.projection.effects
    effects = projection[-1] - solution.adjusted.coefficients @ projection[:-1]

    # By the normal equations, a term's projection has the same sums by level as the term.
    fitted = (values_on(cells, each[None])[0] for each in projection[products.by])
    sums = np.array([cells.level_sums(values * cells.weights) for values in fitted])
    imbalance = solution.crude.bread @ (sums - np.outer(products.means[products.by], solver.level_weights))

    spans = _separable_spans(products.census)
    for index, (name, span) in enumerate(spans.items(), 1):
        is_own = np.zeros(len(effects), bool)
        is_own[span] = True
        own_imbalance = imbalance * is_own
        parts = total if index == len(spans) else own_imbalance @ effects
        total = total - parts

        on_group = np.zeros((1, len(products.coordinates)))
        on_group[0, products.by] = -parts
        residual = LinearForms.centred(products, on_group).plus(effects * is_own)
        residual.coefficients[0, 0] -= solver.level_weights[span] @ effects[span] / products.stats.weight

        through_levels = solver.fit(own_imbalance, _TOLERANCE * solution.crude.bread.diagonal()).effects
        weights = through_coefficients(solution, -own_imbalance @ projection[:-1].T).plus(through_levels)
        yield Contribution(name, parts, residual, weights)


def _separable_spans(census: LevelCensus) -> dict[str, slice]:
    """Each column's levels. If their effects cannot be told apart, as when nested, they count as one."""
    levels = census.levels
    if census.rank.n_present - census.rank.value > len(levels.columns) - 1:
        return {" and ".join(levels.names): slice(None)}
    return {name: slice(span.start, span.stop) for name, span in zip(levels.names, levels.spans, strict=True)}
