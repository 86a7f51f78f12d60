"""What a model explains with some of its columns, from the stored cross-products and with no further pass.

Every figure is a share of the target's variation, less what chance would give. Classes count as 0 and 1.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from covary._numeric.arrays import Integers, Mask, Matrix, Vector
from covary.gam.basis.terms import Term, coefficient_spans
from covary.gam.fit.equations import Equations
from covary.gam.fit.response import WorkingValues
from covary.gam.fit.smoothing import Posterior, inverse_root, smooth, solve
from covary.gam.fit.training import Trained

NEAR_COPIES = 0.9
"""Two columns are near copies if the curves that each gives alone correlate this much."""
_STEPS = 5
_LEAST_START = 1e-3


class Addition(NamedTuple):
    column: str
    gain: float
    """What it adds to the columns before it."""


@dataclass(frozen=True, eq=False, kw_only=True)
class _Ridge:
    """One fit's penalised equations, in units of the prior sd and of the noise."""

    precision: Matrix
    moment: Vector
    terms: Sequence[Term]
    owner: Integers
    """Each coefficient's term."""
    noise: float
    variation: float

    @cached_property
    def covariance(self) -> Matrix:
        return _inverse(self.precision)

    def of_terms(self, is_chosen: Sequence[bool]) -> Mask:
        return np.isin(self.owner, np.flatnonzero(is_chosen))

    def within(self, columns: Collection[str]) -> Mask:
        return self.of_terms([term.columns.issubset(columns) for term in self.terms])

    def loss(self, dropped: Mask) -> float:
        """The Wald statistic of these coefficients less their degrees of freedom, as a sum of squares."""
        rows = self.covariance[dropped]
        block = rows[:, dropped]
        estimates = rows @ self.moment
        wald = estimates @ np.linalg.solve(block, estimates)
        return float(self.noise * (wald - len(block) + block.trace()))

    def gain(self, added: Mask) -> float:
        """The same for these coefficients alone, by the score statistic."""
        covariance = self.covariance if added.all() else _inverse(self.precision[added][:, added])
        score = self.moment[added] @ covariance @ self.moment[added]
        return float(self.noise * (score - len(covariance) + covariance.trace()))

    def given(self, held: Mask) -> _Ridge:
        """The equations of the other coefficients, with these swept out."""
        across = self.precision[held][:, ~held]
        swept = np.linalg.solve(self.precision[held][:, held], across).T
        precision = self.precision[~held][:, ~held] - swept @ across
        moment = self.moment[~held] - swept @ self.moment[held]
        return replace(self, precision=precision, moment=moment, owner=self.owner[~held])


@dataclass(frozen=True, eq=False)
class Subsets:
    """A column stands for its curves and for the pairs that it is in."""

    columns: list[str]
    near_copies: list[tuple[str, ...]]
    _ridges: list[_Ridge]

    @classmethod
    def of(cls, columns: list[str], trained: Sequence[Trained]) -> Subsets:
        ridges = []
        closeness = np.zeros((len(columns), len(columns)))
        for each in trained:
            terms = each.fit.terms
            equations, prior, dispersion = _least_squares(each)
            alone = _each_alone(terms, equations)
            # The fit may have given all the credit to one of two copies. The other must be able to step in.
            prior[: len(alone.prior)] = np.maximum(prior[: len(alone.prior)], alone.prior)
            ridges.append(_ridge(terms, solve(equations, prior, dispersion)))
            closeness += _curve_correlations(columns, terms, equations, alone.coefficients) / len(trained)
        return cls(columns, _linked_groups(columns, closeness >= NEAR_COPIES), ridges)

    def explained(self, columns: Collection[str]) -> float:
        """By these columns alone."""
        return self._share([ridge.gain(ridge.within(columns)) for ridge in self._ridges])

    def lost_without(self, columns: Collection[str]) -> float:
        """When these columns are dropped and the rest are fitted again."""
        others = set(self.columns).difference(columns)
        return self._share([ridge.loss(~ridge.within(others)) for ridge in self._ridges])

    def lost_without_pair(self, pair: Collection[str]) -> float:
        losses = [
            ridge.loss(ridge.of_terms([set(term.names) == set(pair) for term in ridge.terms]))
            for ridge in self._ridges
        ]
        return self._share(losses)

    def forward(self, most: int | None = None, among: Collection[str] | None = None) -> list[Addition]:
        """Forward selection: the columns in order of what each adds to those before it.

        A column is also credited with half of what it gives along with its partner in a pair, so two that
        matter only together are not left to the end.
        """
        left = [column for column in self.columns if among is None or column in among]
        pairs = {term.columns for ridge in self._ridges for term in ridge.terms if len(term.columns) == 2}
        ridges = self._ridges
        chosen: list[str] = []
        additions = []

        def gain_of(columns: Collection[str]) -> float:
            return self._share([ridge.gain(ridge.within({*chosen, *columns})) for ridge in ridges])

        while left and (most is None or len(chosen) < most):
            gains = {column: gain_of([column]) for column in left}
            promise = dict(gains)
            for pair in (pair for pair in pairs if pair.issubset(left)):
                half = gain_of(pair) / 2
                promise |= {column: max(promise[column], half) for column in pair}

            best = max(left, key=lambda column: (promise[column], gains[column]))
            additions.append(Addition(best, gains[best]))
            chosen.append(best)
            left.remove(best)
            ridges = [ridge.given(ridge.within(chosen)) for ridge in ridges]
        return additions

    def _share(self, squares: Sequence[float]) -> float:
        return max(sum(squares), 0.0) / (sum(ridge.variation for ridge in self._ridges) or 1.0)


def _inverse(precision: Matrix) -> Matrix:
    root = inverse_root(precision.copy())
    return np.linalg.pinv(precision, hermitian=True) if root is None else root.T @ root


def _least_squares(trained: Trained) -> tuple[Equations, Vector, float]:
    """A fit's equations, prior and dispersion. A class's are those of its indicator, on the rows at hand.

    The logistic fit's own weights would leave out the rows that it predicts best.
    """
    posterior = trained.fit.posterior
    if not trained.fit.response.family.has_classes:
        return posterior.equations, posterior.prior.copy(), posterior.dispersion

    state = trained.searched
    indicator = WorkingValues(state.rows.mass, state.fit.response.observed(state.rows))
    equations = Equations.of(state.design, state.rows, indicator, np.zeros(len(state.rows)))
    slope = float(state.working.weight.sum() / equations.n)
    prior = posterior.prior * slope**2
    prior[0] = posterior.prior[0]
    return equations.in_shapes(trained.fit.terms), prior, slope


def _each_alone(terms: Sequence[Term], equations: Equations) -> Posterior:
    """Every curve as if it were the only one, all in one set of block-diagonal equations."""
    curves = [term for term in terms if len(term.grid) < 2]
    spans = coefficient_spans(curves)
    size = spans[-1].stop
    mean = equations.moment[0] / equations.gram[0, 0]
    gram = np.zeros((size, size))
    for span in spans:
        gram[span, span] = equations.gram[span, span]

    variance = max(equations.variation / equations.n, np.finfo(float).eps)
    starts = [replace(term, variances=np.maximum(term.variances, _LEAST_START * variance)) for term in curves]
    centred = replace(equations, gram=gram, moment=(equations.moment - mean * equations.gram[0])[:size])
    return smooth(starts, centred, variance, steps=_STEPS, is_known=True).posterior


def _ridge(terms: Sequence[Term], posterior: Posterior) -> _Ridge:
    active = posterior.active
    equations = posterior.equations.only(active)
    scale = np.sqrt(posterior.prior[active] / posterior.dispersion)
    owner = np.repeat(np.arange(len(terms)), [term.shapes.shape[1] for term in terms])
    ridge = _Ridge(
        precision=scale * equations.gram * scale[:, None] + np.eye(len(active)),
        moment=scale * equations.moment / np.sqrt(posterior.dispersion),
        terms=terms,
        owner=owner[active],
        noise=posterior.dispersion,
        variation=equations.variation,
    )
    return ridge.given(ridge.within([]))


def _curve_correlations(
    columns: list[str], terms: Sequence[Term], equations: Equations, coefficients: Vector
) -> Matrix:
    curves = np.zeros((len(equations.gram), len(columns)))
    for term, span in zip(terms, coefficient_spans(terms), strict=True):
        if len(term.grid) == 1:
            curves[span, columns.index(term.grid[0].feature.column.name)] = coefficients[span]
    products = curves.T @ equations.gram @ curves
    sd = np.sqrt(np.where(products.diagonal() > 0, products.diagonal(), np.inf))
    return np.abs(products / sd / sd[:, None])


def _linked_groups(columns: list[str], is_linked: Mask) -> list[tuple[str, ...]]:
    """The connected components with more than one column."""
    labels = np.arange(len(columns))
    for first, second in np.argwhere(np.triu(is_linked, 1)):
        labels[labels == labels[second]] = labels[first]
    groups = (np.flatnonzero(labels == label) for label in np.unique(labels))
    return [tuple(columns[index] for index in group) for group in groups if len(group) > 1]
