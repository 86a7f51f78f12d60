"""A mixed model's two designs: X, whose coefficients all groups share, and Z, whose are each group's own."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from covary._data.column import Column
from covary._encode.design.matrix import Design
from covary._encode.design.rows import DesignRows
from covary._engine.source import S, Source
from covary._numeric.arrays import Array, Integers, Mask, Matrix, Vector
from covary._numeric.linalg.cholesky import pivoted_cholesky
from covary.regression.families.glm import Glm
from covary.regression.fit.basis import CoefficientBasis
from covary.regression.fit.problem import Problem
from covary.regression.fit.unpenalised import UnpenalisedSolution
from covary.regression.mixed import refusals

MOST_SLOPES = 8


@dataclass(frozen=True, eq=False, kw_only=True)
class MixedDesign:
    """It holds no rows, and so can be sent to a worker."""

    basis: CoefficientBasis
    is_free: Mask
    """Which of the basis's coefficients are estimated."""
    held: Vector
    """The values of the others, which separation has driven far out."""
    random: Matrix
    """Effects × coordinates: Z, as orthonormal combinations of the plain terms. The first is 1."""
    effect_terms: Integers
    """The index of the term that each slope varies."""
    group: Column
    n: float
    """The rows, or their total weight if weights are counts."""

    @property
    def n_groups(self) -> int:
        """Those without a complete row count too."""
        return len(self.group.levels)

    @property
    def fixed(self) -> Design:
        return self.basis.reader.design

    @property
    def family(self) -> Glm:
        return self.basis.reader.roles.glm

    @cached_property
    def columns(self) -> Integers:
        """The coordinates of X, and then of the target."""
        return np.append(self.basis.coordinates[self.is_free], self.fixed.target)

    def in_basis(self, coefficients: Vector) -> Vector:
        """The free coefficients, with the held ones among them."""
        every = np.empty(len(self.is_free))
        every[self.is_free] = coefficients
        every[~self.is_free] = self.held
        return every

    def padded(self, values: Array, *axes: int) -> Array:
        """With 0 for the held coefficients, along these axes."""
        for axis in axes:
            values = np.insert(values, np.cumsum(self.is_free)[~self.is_free], 0.0, axis=axis)
        return values

    def embed(self, coefficients: Vector) -> Vector:
        """The same over all coordinates."""
        return self.basis.embed(self.in_basis(coefficients))

    def z(self, plain: DesignRows) -> Matrix:
        """Effects × rows."""
        if len(self.random) == 1:
            return np.ones((1, plain.count))
        return plain.combine(self.random)

    def group_codes(self, rows: DesignRows) -> Integers:
        return rows.role_codes[self.group.name]

    def counts(self, rows: DesignRows) -> Vector:
        """How many observations each row stands for: its count, times any trials."""
        if rows.weights is not None and self.basis.reader.roles.weights.are_counts:
            return rows.weights
        return np.ones(rows.count) if rows.trials is None else rows.trials

    def fold(self, source: Source, summarise: Callable[[DesignRows], S], label: str, width: int = 0) -> S:
        """Over the plain rows. A `width` of numbers that are made for each row shortens the batches."""
        if not width:
            return self.basis.reader.fold(source, summarise, label)
        reader = replace(self.basis.reader, cache=None)
        width += self.fixed.n_numeric
        return source.fold(
            lambda batch: summarise(reader.rows(batch)), reader.columns, label=label, width=width
        )


def mixed_design(problem: Problem, plain: UnpenalisedSolution) -> MixedDesign:
    """`plain` is the fit without groups, which has found the aliased and the separated terms."""
    stats = problem.stats
    assert stats.roles.random is not None
    spans = slope_spans(problem)
    slopes = np.array([index for span in spans.values() for index in span], np.intp)
    if len(slopes) > MOST_SLOPES:
        raise refusals.too_many_slopes(len(slopes), MOST_SLOPES)

    coordinates = np.append(0, problem.terms.coordinates[slopes])
    cholesky = pivoted_cholesky(stats.products[np.ix_(coordinates, coordinates)])

    random = np.zeros((cholesky.independent.sum(), stats.design.size))
    random[:, coordinates[cholesky.independent]] = cholesky.inverse_root() * np.sqrt(stats.weight)
    random[:, 0] += random @ (plain.basis.reader.coordinate_origins - stats.reader.coordinate_origins)

    effect_terms = slopes[cholesky.independent[1:]]
    for name, span in spans.items():
        if not np.isin(span, effect_terms).any():
            raise refusals.constant_slope(name, stats.roles.random.name)

    is_free = plain.bread.diagonal() > 0
    return MixedDesign(
        basis=plain.basis,
        is_free=is_free,
        held=plain.coefficients[~is_free],
        random=random,
        effect_terms=effect_terms,
        group=stats.roles.random,
        n=stats.n,
    )


def slope_spans(problem: Problem) -> dict[str, range]:
    """The terms of each feature whose slope varies. A formula may space its expressions in any way."""
    spans = problem.terms.spans
    by_spelling = {name.replace(" ", ""): span for name, span in spans.items()} | spans
    found = {}
    for name in problem.specification.roles.random_slopes:
        span = by_spelling.get(name, by_spelling.get(name.replace(" ", "")))
        if span is None:
            raise refusals.slope_is_no_feature(name)
        found[name] = span
    return found
