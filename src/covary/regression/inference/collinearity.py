"""How far a model's terms overlap: variance inflation, the condition number and exact identities."""

import math

import numpy as np

from covary._numeric.arrays import Mask, Matrix
from covary._numeric.linalg.cholesky import pivoted_cholesky
from covary.multivariate.collinearity import Collinearity, equation_of
from covary.regression.fit.first_pass import SufficientStats
from covary.regression.fit.least_squares import LeastSquares
from covary.regression.terms import Terms


def vif_and_condition(
    stats: SufficientStats, terms: Terms, solved: LeastSquares
) -> tuple[dict[str, float], float]:
    """Each column's VIF (Fox and Monette's generalised one, for several terms), and the condition number.

    Both are of the centred, standardised and estimable terms, with or without an intercept in the model.
    """
    kept, inverse = _centred_inverse(stats, terms, solved)
    coordinates = terms.coordinates[kept]
    sums = stats.sums[coordinates]
    products = stats.products.take(coordinates, axis=0).take(coordinates, axis=1)
    scatter = products - np.outer(sums, sums / stats.weight)
    overlap = Collinearity.of(scatter, inverse, stats.centred_squares[coordinates])
    return vif_by_feature(terms, kept, overlap), overlap.condition_number()


def vif_by_feature(terms: Terms, kept: Mask, overlap: Collinearity) -> dict[str, float]:
    """From the overlap of the `kept` terms. A feature that has lost its one term has an infinite VIF."""
    kept_before = [0, *np.cumsum(kept).tolist()]
    term_vif = overlap.vif.tolist()
    vif = {}
    for name, span in terms.spans.items():
        start, stop = kept_before[span.start], kept_before[span.stop]
        if stop - start > 1:
            vif[name] = overlap.generalised_vif(slice(start, stop))
        elif span:
            vif[name] = term_vif[start] if stop > start else math.inf
    return vif


def _centred_inverse(stats: SufficientStats, terms: Terms, solved: LeastSquares) -> tuple[Mask, Matrix]:
    """The slopes that are independent once centred, and the inverse of their scatter."""
    if terms.has_intercept:
        return solved.estimable & (terms.coordinates > 0), solved.inverse[1:, 1:]
    coordinates = np.append(0, terms.coordinates)
    cholesky = pivoted_cholesky(stats.products[np.ix_(coordinates, coordinates)])
    root = cholesky.inverse_root()[:, 1:]
    return cholesky.independent[1:], root.T @ root


def identities(stats: SufficientStats, terms: Terms, solved: LeastSquares) -> dict[str, str]:
    """For each aliased term, the equation by which earlier terms determine it."""
    if solved.estimable.all():
        return {}
    units = stats.reader.coordinate_units[terms.coordinates]
    means = stats.means[terms.coordinates] if terms.has_intercept else None

    equations = {}
    for dependency in solved.cholesky.first(len(terms.names)).dependencies():
        without_intercept = dependency.with_terms(terms.coordinates[dependency.others] > 0)
        name = terms.names[dependency.dependent]
        equations[name] = equation_of(without_intercept, terms.names, units, means)
    return equations
