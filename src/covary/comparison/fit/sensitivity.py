"""Cinelli and Hazlett's sensitivity to an unmeasured confounder. It rests on sums of squares alone."""

from collections.abc import Iterator

import numpy as np

from covary._data.column import names_of
from covary._numeric.arrays import Array, Vector
from covary.comparison.fit.solution import CrudeAndAdjusted, LeastSquaresFit
from covary.comparison.records import Confounder


def robustness_value(f_squared: Array) -> Array:
    """From Cohen's partial f², which is t² / df. It is (√(f⁴ + 4f²) − f²) / 2, without the cancellation."""
    with np.errstate(divide="ignore"):
        return 2 / (1 + np.sqrt(1 + 4 / f_squared))


def robustness(solution: CrudeAndAdjusted) -> Vector:
    fit = solution.adjusted
    with np.errstate(divide="ignore", invalid="ignore"):
        added = solution.differences**2 / fit.bread.diagonal()[solution.products.by]
        return robustness_value(added / fit.rss)


def strongest_confounders(solution: CrudeAndAdjusted) -> list[Confounder | None]:
    """For each contrast, the column held fixed whose omission could have moved it the most."""
    strongest: list[Confounder | None] = [None] * solution.products.n_contrasts
    with np.errstate(divide="ignore", invalid="ignore"):
        for name, group_shares, target_share in _partial_r2(solution):
            strengths = robustness_value(target_share * group_shares / (1 - group_shares))
            for index, best in enumerate(strongest):
                if strengths[index] > (best.strength if best else -1):
                    shares = map(float, (group_shares[index], target_share, strengths[index]))
                    strongest[index] = Confounder(name, *shares)
    return strongest


def _partial_r2(solution: CrudeAndAdjusted) -> Iterator[tuple[str, Vector, float]]:
    """Each column's with each of the group's terms and with the target, all else held fixed."""
    products = solution.products
    fit = solution.adjusted
    by = products.by
    precision = fit.bread.diagonal()[by]
    for name, span in products.given.items():
        own = span.start + np.flatnonzero(fit.aliasing.independent[span])
        block = fit.bread[np.ix_(own, own)]
        coupling = fit.bread[own, by]
        added = fit.coefficients[own] @ np.linalg.solve(block, fit.coefficients[own])
        group_shares = (coupling * np.linalg.solve(block, coupling)).sum(axis=0) / precision
        yield name, group_shares, added / (added + fit.rss)

    if products.absorption is not None:
        # Many levels explain much by chance, so their shares are adjusted for their degrees of freedom.
        without = LeastSquaresFit.of(products.scatter)
        chance = (products.stats.n - without.rank - 1) / solution.df
        group_shares = np.maximum(1 - chance * without.bread.diagonal()[by] / precision, 0)
        target_share = max(1 - chance * np.divide(fit.rss, without.rss), 0.0)
        yield " and ".join(names_of(products.stats.roles.absorbed)), group_shares, target_share
