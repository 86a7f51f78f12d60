"""The second pass: how far each row moves each figure. The summed squares are the sandwich's variances."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from covary._encode.design.rows import DesignRows
from covary._numeric.arrays import Matrix, Vector
from covary._summaries.level_totals import LevelTotals
from covary._summaries.summary import SummaryTuple, Total
from covary.comparison.fit.decomposition import Contribution, through_coefficients
from covary.comparison.fit.forms import LinearForms
from covary.comparison.fit.groups import ComparedGroups, ComparedSums
from covary.comparison.fit.solution import CrudeAndAdjusted
from covary.regression.absorbed.layout import Levels, fold_of


class Squares(NamedTuple):
    """Each is figures × groups of rows. Under clusters, whose rows are summed first, there is one group."""

    crude: Matrix
    adjusted: Matrix
    crude_means: Matrix
    adjusted_means: Matrix
    parts: Matrix
    """Contributions × contrasts, over all the rows."""


def residual_form(solution: CrudeAndAdjusted) -> LinearForms:
    """The adjusted fit's."""
    weights = np.append(-solution.adjusted.coefficients, 1.0)
    return LinearForms.demeaned(solution.products, weights[None] * (solution.adjusted.rss > 0))


def sum_influence(
    solution: CrudeAndAdjusted, contributions: list[Contribution], groups: ComparedGroups
) -> tuple[Squares, ComparedSums]:
    products = solution.products
    stats = products.stats
    n_contrasts = products.n_contrasts
    shares = np.empty(0) if groups.midpoint is not None else stats.sums[groups.coordinates] / stats.weight
    influence = _Influence(
        forms=_forms(solution, contributions),
        groups=groups,
        n_contrasts=n_contrasts,
        n_parts=len(contributions),
        shares=shares,
        weight=stats.weight,
        clusters=Levels.of(stats.roles.clusters) if stats.roles.clusters else None,
        weights_are_counts=stats.roles.weights.are_counts,
    )
    width = len(influence.forms) + stats.design.n_numeric
    main, parts, group_sums = fold_of(stats, width)(influence.summarise, "Summing residuals").parts

    if influence.clusters is None:
        main, parts = main.value, parts.value
    else:
        main = np.square(main.sums()).sum(axis=1, keepdims=True)
        parts = np.square(parts.sums()).sum(axis=1)
    crude, adjusted, *means = np.split(main, np.cumsum([n_contrasts, n_contrasts, len(shares)]))
    squares = Squares(crude, adjusted, means[0], means[1], parts.reshape(len(contributions), n_contrasts))
    return squares, ComparedSums(*(total.value for total in group_sums.parts))


def _forms(solution: CrudeAndAdjusted, contributions: list[Contribution]) -> LinearForms:
    """The residuals (adjusted, crude, each part's), then the weights (crude, adjusted, each part's)."""
    products = solution.products
    by = products.by
    crude = np.zeros((1 + products.n_contrasts, len(products.coordinates)))
    crude[0, by.start :] = np.append(-solution.crude.coefficients, 1.0) * (solution.crude.rss > 0)
    crude[1:, by] = solution.crude.bread
    return LinearForms.stacked(
        [
            residual_form(solution),
            LinearForms.centred(products, crude[:1]),
            *(each.residual for each in contributions),
            LinearForms.centred(products, crude[1:]),
            through_coefficients(solution, np.eye(by.stop)[by]),
            *(each.weights for each in contributions),
        ]
    )


@dataclass(frozen=True, eq=False, kw_only=True)
class _Influence:
    forms: LinearForms
    groups: ComparedGroups
    n_contrasts: int
    n_parts: int
    shares: Vector
    """Each group's share of the weight. A slope has none, and no means."""
    weight: float
    clusters: Levels | None
    weights_are_counts: bool

    def summarise(self, rows: DesignRows) -> SummaryTuple:
        dummies = self.groups.dummies(rows)
        main, parts = self._of_rows(rows, dummies)
        group_sums = self.groups.summarise(rows, dummies)

        if self.clusters is not None:
            # With two columns this adds both ways' variances, which errs on the safe side.
            codes = self.clusters.codes(rows)
            totals = [LevelTotals.of(self.clusters.count, codes, each) for each in (main, parts)]
            return SummaryTuple((*totals, group_sums))
        by_group = np.dot(np.square(main, out=main), dummies.T)
        return SummaryTuple((Total(by_group), Total(np.vecdot(parts, parts)), group_sums))

    def _of_rows(self, rows: DesignRows, dummies: Matrix) -> tuple[Matrix, Matrix]:
        """Of the differences and the means, and of the parts, × rows."""
        residuals, weights = np.split(self.forms.at(rows), [2 + self.n_parts])
        if rows.weights is not None:
            are_repeats = self.weights_are_counts and self.clusters is None
            residuals *= np.sqrt(rows.weights) if are_repeats else rows.weights
        weights = weights.reshape(2 + self.n_parts, self.n_contrasts, rows.count)

        crude_weights = weights[0]
        weights[1:] *= residuals[0]
        adjusted = weights[1]
        parts = weights[2:]
        for part, residual in zip(parts, residuals[2:], strict=True):
            part += crude_weights * residual

        main = [crude_weights * residuals[1], adjusted]
        if len(self.shares):
            reference_mean = residuals[0] / self.weight - self.shares[1:] @ adjusted
            dummies = dummies / (self.weight * self.shares[:, None])
            main += [dummies * residuals[1], reference_mean[None], reference_mean + adjusted]
        return np.vstack(main), parts.reshape(self.n_parts * self.n_contrasts, rows.count)
