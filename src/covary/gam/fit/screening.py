"""Score tests on a fit's residuals, which say where more terms are worth trying."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from covary._numeric import threads
from covary._numeric.arrays import Array, Integers, Matrix, Vector
from covary.gam.basis.axes import Axis
from covary.gam.basis.design import CellDesign, block_diagonal, spans_of
from covary.gam.basis.terms import SmoothTerm, coefficient_spans, projected, shapes_of
from covary.gam.data.rows import AdditiveRows
from covary.gam.fit.irls import FitWithRows
from covary.gam.fit.response import WorkingValues

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_LEVELS = 150
_KNOTS = 10
_ORDERS = (1, 3, np.inf)
"""A pair is tested on this many shapes of each number: as a line, as a gentle curve, and in full."""
_FEWEST_ROWS_A_VALUE = 1.75
_LEAST_LEFT = 0.15
_NEGLIGIBLE = 1e-8


def evidence(chi2: Array, df: Array) -> Array:
    """Twice the log likelihood ratio of a variance component that `df` standard scores share."""
    ratio = np.maximum(chi2 / np.maximum(df, 1), 1)
    return df * (ratio - 1 - np.log(ratio))


@dataclass(frozen=True)
class Candidate:
    axes: tuple[Axis, Axis]
    evidence: float
    detail: float
    """The evidence that is left beyond gentle curves."""
    in_full: tuple[bool, bool]
    """Whether the evidence lies in each axis's fine detail."""


@dataclass(frozen=True, eq=False)
class PairScreen:
    """Tests every pair of axes at once: a cross-product weighted by the residuals holds all their scores."""

    axes: Sequence[Axis]
    design: CellDesign
    probes: csr_array
    """Shapes × cells. Each axis's shapes are orthonormal over the rows, and run from straight to wiggly."""
    members: csr_array
    """Which shapes are tested, with a row for each axis within each of the orders."""
    lines: Integers
    """The shapes that are an axis's only one at the first order."""

    @classmethod
    def of(cls, axes: Sequence[Axis], rows: AdditiveRows) -> PairScreen:
        from scipy.sparse import csr_array

        work = len(rows) * len(axes)
        coarse = threads.in_threads(partial(_coarsened, rows=rows), axes, work=work)
        probes = threads.in_threads(partial(_probes, rows=rows), coarse, work=work)
        spans = spans_of(list(map(len, probes)))
        members = np.zeros((len(_ORDERS), len(axes), spans[-1].stop))
        for member, order in zip(members, _ORDERS, strict=True):
            for row, axis, span in zip(member, axes, spans, strict=True):
                row[span] = axis.feature.is_nominal or np.arange(span.stop - span.start) < order
        return cls(
            axes=axes,
            design=CellDesign.of([(axis,) for axis in coarse], rows.values),
            probes=csr_array(block_diagonal(probes)),
            members=csr_array(np.concatenate(members)),
            lines=np.flatnonzero(members[0][members[0].sum(axis=1) == 1].any(axis=0)),
        )

    def candidates(self, state: FitWithRows, least: float) -> list[Candidate]:
        """The pairs with more evidence than this, the most first."""
        chi2, df = map(self._summed_by_order, self._squared_scores(state))
        orders = list(product(range(len(_ORDERS)), repeat=2))
        by_order = evidence(chi2, df)
        gentle = orders.index((1, 1))
        detail = evidence(chi2[-1] - chi2[gentle], df[-1] - df[gentle])

        found = []
        for i, j in np.argwhere(np.triu(by_order.max(axis=0) > least, 1)):
            first, second = orders[by_order[:, i, j].argmax()]
            in_full = (_ORDERS[first] == np.inf, _ORDERS[second] == np.inf)
            found.append(
                Candidate((self.axes[i], self.axes[j]), by_order[:, i, j].max(), detail[i, j], in_full)
            )
        return sorted(found, key=lambda candidate: -candidate.evidence)

    def _summed_by_order(self, by_shapes: Matrix) -> Array:
        """Pairs of orders × axes × axes."""
        count = len(self.axes)
        sums = _sandwiched(self.members, by_shapes).reshape(len(_ORDERS), count, len(_ORDERS), count)
        return sums.swapaxes(1, 2).reshape(-1, count, count)

    def _squared_scores(self, state: FitWithRows) -> tuple[Matrix, Matrix]:
        """Each product of two shapes' z², and whether any row bears on it.

        A row's variance is halfway between the model's and its own squared score.
        """
        score = state.working.score
        variance = (state.fit.posterior.dispersion * state.working.weight + score**2 / state.rows.count) / 2
        scores = _sandwiched(self.probes, self.design.gram(score))
        gram = self.design.gram(variance)
        variances = _sandwiched(self.probes.power(2), gram)

        # Of the product of two correlated lines, their own curves have already taken this much, if normal.
        lines = self.lines
        r_squared = np.minimum((_sandwiched(self.probes[lines], gram) / variance.sum()) ** 2, 1)
        variances[np.ix_(lines, lines)] *= np.maximum(((1 - r_squared) / (1 + r_squared)) ** 2, _LEAST_LEFT)

        is_tested = variances > _NEGLIGIBLE * variance.sum()
        return scores**2 / np.where(is_tested, variances, np.inf), is_tested.astype(np.float64)


def _sandwiched(outer: csr_array, symmetric: Matrix) -> Matrix:
    return outer @ (outer @ symmetric).T


def is_discrete(axis: Axis) -> bool:
    return axis.feature.is_nominal or axis.has_every_value


def _coarsened(axis: Axis, rows: AdditiveRows) -> Axis:
    return axis.thinned(_LEVELS if is_discrete(axis) else _KNOTS, rows)


def _probes(axis: Axis, rows: AdditiveRows) -> Matrix:
    masses = axis.masses(rows)
    shapes = shapes_of(axis, masses).values
    if not axis.feature.is_nominal and len(axis.knots) > 2:
        shapes = np.delete(shapes, 1, axis=1)  # The second line is nearly the first.

    root = np.sqrt(masses / rows.mass.sum())[:, None]
    orthonormal, triangle = np.linalg.qr(root * shapes)
    is_independent = np.abs(triangle.diagonal()) > _NEGLIGIBLE
    return (orthonormal[:, is_independent] / np.where(root > 0, root, np.inf)).T


def with_every_value(axis: Axis, state: FitWithRows, n_records: float) -> tuple[Axis, float]:
    """The axis with a knot at each value, and the evidence that residuals differ by value, as a code's do."""
    values = axis.feature.of(state.rows.values)
    is_present = ~np.isnan(values)
    distinct = np.unique(values[is_present])
    repeats = axis.feature.is_nominal or len(distinct) <= n_records / _FEWEST_ROWS_A_VALUE
    if not (repeats and len(distinct)):
        return axis, 0.0

    cells = distinct.searchsorted(values[is_present])
    score = state.working.score

    def by_value(amounts: Vector) -> Array:
        return np.bincount(cells, amounts[is_present])

    modelled = state.fit.posterior.dispersion * by_value(state.working.weight)
    own = by_value(score**2 / state.rows.count)
    variances = (modelled + own) / 2

    # Only the products of different rows' scores are evidence, and few rows for each value make few of them.
    df = np.asarray(len(distinct))
    chi2 = df + ((by_value(score) ** 2 - own) / variances).sum()
    share_free = max(1 - len(distinct) / state.rows.count.sum(), _LEAST_LEFT)
    knots = np.arange(float(len(axis.feature.column.levels))) if axis.feature.is_nominal else distinct
    return replace(axis, knots=knots, has_every_value=True), float(evidence(chi2, df)) / share_free


def with_head_starts(
    terms: Sequence[SmoothTerm], design: CellDesign, rows: AdditiveRows, null: WorkingValues
) -> list[SmoothTerm]:
    """A curve whose score alone passes the universal threshold starts with the variance that it accounts for.

    From equal starts, features that outnumber the rows would share the credit of the few that matter.
    """
    information = null.weight.sum()
    dispersion = null.score @ null.residual / rows.mass.sum()
    chi2 = projected(terms, design.sums(null.score)) ** 2 / (information * dispersion or 1.0)
    spans = coefficient_spans(terms)
    strongest = np.array(
        [(term.spectra @ chi2[span]).max(initial=0) for term, span in zip(terms, spans, strict=True)]
    )
    shares = np.where(strongest > 2 * np.log(len(terms)), strongest / rows.mass.sum(), 0)
    factors = np.maximum(len(terms) * shares / max(shares.sum(), 1), 1)
    factors[0] = 1  # The intercept's variance is fixed.
    return [
        replace(term, variances=factor * term.variances) for term, factor in zip(terms, factors, strict=True)
    ]
