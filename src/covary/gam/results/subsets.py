"""What a model explains with some of its columns, from the stored cross-products and with no further pass.

Every figure is a share of the target's variance, adjusted for chance. Classes count as 0 and 1.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from covary._numeric.arrays import Mask, Matrix, Vector
from covary.gam.basis.terms import SmoothTerm, coefficient_spans
from covary.gam.fit.equations import Equations
from covary.gam.fit.response import WorkingValues
from covary.gam.fit.smoothing import RidgePosterior, smooth, solve
from covary.gam.fit.training import Trained
from covary.gam.results.ridge import Ridge

NEAR_COPIES = 0.9
"""Two columns are near copies if the curves that each gives alone correlate this much."""
_STEPS = 5
_LEAST_START = 1e-3


class Addition(NamedTuple):
    column: str
    gain: float
    """What it adds to the columns before it."""


@dataclass(frozen=True, eq=False)
class Subsets:
    """A column stands for its curves and for the pairs that it is in."""

    columns: list[str]
    near_copies: list[tuple[str, ...]]
    _ridges: list[Ridge]

    @classmethod
    def of(cls, columns: list[str], trained: Sequence[Trained]) -> Subsets:
        ridges = []
        closeness = np.zeros((len(columns), len(columns)))
        for each in trained:
            terms = each.fit.terms
            equations, prior, dispersion = _least_squares(each)
            centred = _centred(equations)
            alone = _each_alone(terms, centred)
            # The fit may have given all the credit to one of two copies. The other must be able to step in.
            prior[: len(alone.prior)] = np.maximum(prior[: len(alone.prior)], alone.prior)
            ridges.append(Ridge.of(terms, solve(equations, prior, dispersion), each.rare))
            closeness += _curve_correlations(columns, terms, centred, alone.coefficients) / len(trained)
        return cls(columns, _linked_groups(columns, closeness >= NEAR_COPIES), ridges)

    def explained(self, columns: Collection[str]) -> float:
        """By these columns alone."""
        return self._share(ridge.gain(columns) for ridge in self._ridges)

    def lost_without(self, columns: Collection[str]) -> float:
        """When these columns are dropped and the rest are fitted again."""
        return self._share(ridge.loss(columns) for ridge in self._ridges)

    def lost_without_pair(self, pair: Collection[str]) -> float:
        return self._share(ridge.pair_loss(pair) for ridge in self._ridges)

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
            return self._share(ridge.gain(columns, chosen) for ridge in ridges)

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
            ridges = [ridge.given(chosen) for ridge in ridges]
        return additions

    def _share(self, mean_squares: Iterable[float]) -> float:
        return max(sum(mean_squares), 0.0) / (sum(ridge.residual.mean for ridge in self._ridges) or 1.0)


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


def _centred(equations: Equations) -> Equations:
    """With the intercept swept out, as the shapes have a mean of 0 only under the rows' own weights."""
    means = equations.gram[0] / equations.gram[0, 0]
    gram = equations.gram - np.outer(means, equations.gram[0])
    np.fill_diagonal(gram, np.maximum(gram.diagonal(), 0))
    return Equations(gram, equations.moment - means * equations.moment[0], equations.variation, equations.n)


def _each_alone(terms: Sequence[SmoothTerm], centred: Equations) -> RidgePosterior:
    """Every curve as if it were the only one, all in one set of block-diagonal equations."""
    curves = [term for term in terms if len(term.grid) < 2]
    spans = coefficient_spans(curves)
    size = spans[-1].stop
    gram = np.zeros((size, size))
    for span in spans:
        gram[span, span] = centred.gram[span, span]

    variance = max(centred.squares / centred.n, np.finfo(float).eps)
    starts = [replace(term, variances=np.maximum(term.variances, _LEAST_START * variance)) for term in curves]
    apart = replace(centred, gram=gram, moment=centred.moment[:size])
    return smooth(starts, apart, variance, steps=_STEPS, is_known=True).posterior


def _curve_correlations(
    columns: list[str], terms: Sequence[SmoothTerm], equations: Equations, coefficients: Vector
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
