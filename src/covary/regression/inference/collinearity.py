"""How far a model's terms overlap: variance inflation, the condition number and exact identities."""

import math

import numpy as np

from covary._numeric.arrays import Mask, Matrix, Vector
from covary._numeric.linalg.cholesky import pivoted_cholesky
from covary.multivariate.collinearity import Collinearity, equation_of
from covary.regression.fit.first_pass import SufficientStats
from covary.regression.fit.least_squares import LeastSquares
from covary.regression.terms import Terms


def collinearity(
    survey: SufficientStats, terms: Terms, solved: LeastSquares
) -> tuple[dict[str, float], float]:
    """Each column's VIF (Fox and Monette's generalised one, for several terms), and the condition number.

    Both are of the centred, standardised and estimable terms, with or without an intercept in the model.
    """
    kept, inverse = _centred_inverse(survey, terms, solved)
    coordinates = terms.places[kept]
    sums = survey.sums[coordinates]
    products = survey.products.take(coordinates, axis=0).take(coordinates, axis=1)
    scatter = products - np.outer(sums, sums / survey.sums[0])
    overlap = Collinearity.of(scatter, inverse, survey.spread[coordinates])

    kept_before = [0, *np.cumsum(kept).tolist()]
    term_vif = overlap.vif.tolist()
    vif = {}
    for name, span in terms.columns.items():
        start, stop = kept_before[span.start], kept_before[span.stop]
        if stop - start > 1:
            vif[name] = overlap.generalised_vif(slice(start, stop))
        elif span:
            vif[name] = term_vif[start] if stop > start else math.inf
    return vif, overlap.condition_number()


def _centred_inverse(survey: SufficientStats, terms: Terms, solved: LeastSquares) -> tuple[Mask, Matrix]:
    if terms.places[0] == 0:
        return solved.estimable & (terms.places > 0), solved.inverse[1:, 1:]
    places = np.append(0, terms.places)
    found = pivoted_cholesky(survey.products[np.ix_(places, places)])
    root = found.inverse_root()[:, 1:]
    return found.independent[1:], root.T @ root


def identities(survey: SufficientStats, terms: Terms, solved: LeastSquares, unit: Vector) -> dict[str, str]:
    """For each aliased term, the equation by which earlier terms determine it."""
    if solved.estimable.all():
        return {}
    means = None
    if terms.places[0] == 0:
        origin = survey.by_coordinate(solved.reader.origin, 0.0)[terms.places]
        means = origin + survey.sums[terms.places] / survey.sums[0]

    equations = {}
    for dependency in solved.elimination.first(len(terms.names)).dependencies():
        without_intercept = dependency.with_terms(terms.places[dependency.others] > 0)
        name = terms.names[dependency.dependent]
        equations[name] = equation_of(without_intercept, terms.names, unit, means)
    return equations
