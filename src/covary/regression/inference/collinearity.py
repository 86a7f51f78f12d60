"""How far a model's terms overlap: variance inflation, the condition number and exact identities."""

import math
from dataclasses import replace

import numpy as np

from covary._numeric.arrays import Mask, Matrix, Vector
from covary._numeric.linalg.cholesky import pivoted_cholesky
from covary.regression.fit.first_pass import SufficientStats
from covary.regression.fit.least_squares import LeastSquares
from covary.regression.terms import Terms

_DIRECT_EIGENVALUES = 400


def collinearity(
    survey: SufficientStats, terms: Terms, solved: LeastSquares
) -> tuple[dict[str, float], float]:
    """Each column's VIF (Fox and Monette's generalised one, for several terms), and the condition number.

    Both are of the centred, standardised and estimable terms, with or without an intercept in the model.
    """
    kept, inverse = _centred_inverse(survey, terms, solved)
    places = terms.places[kept]
    size, sums = np.sqrt(survey.spread[places]), survey.sums[places]
    scatter = survey.products.take(places, axis=0).take(places, axis=1) - np.outer(
        sums, sums / survey.sums[0]
    )
    correlation, inverse = scatter / size / size[:, None], inverse * size * size[:, None]
    before, diagonal = [0, *np.cumsum(kept).tolist()], inverse.diagonal().tolist()
    vif = {}
    for name, span in terms.columns.items():
        own = slice(before[span.start], before[span.stop])
        if own.stop - own.start > 1:
            vif[name] = _generalised(correlation, inverse, own)
        elif span:
            vif[name] = diagonal[own.start] if own.stop > own.start else math.inf
    return vif, _condition(correlation, inverse) if len(places) else 1.0


def _generalised(correlation: Matrix, inverse: Matrix, own: slice) -> float:
    """It is the same for a column's terms as for all the others together, so the fewer will do."""
    places = np.arange(len(inverse))
    fewer = min(places[own], np.delete(places, own), key=len)
    logs = sum(np.linalg.slogdet(matrix[fewer[:, None], fewer])[1] for matrix in (correlation, inverse))
    return math.exp(logs) if logs < 700 else math.inf


def _centred_inverse(survey: SufficientStats, terms: Terms, solved: LeastSquares) -> tuple[Mask, Matrix]:
    if terms.places[0] == 0:
        return solved.estimable & (terms.places > 0), solved.inverse[1:, 1:]
    places = np.append(0, terms.places)
    found = pivoted_cholesky(survey.products[np.ix_(places, places)])
    root = found.inverse_root()[:, 1:]
    return found.independent[1:], root.T @ root


def _condition(correlation: Matrix, inverse: Matrix) -> float:
    """The least eigenvalue comes from the inverse, because a small one is lost in the matrix itself."""
    return math.sqrt(_largest(correlation) * _largest(inverse))


def _largest(matrix: Matrix) -> float:
    if len(matrix) <= _DIRECT_EIGENVALUES:
        return float(np.linalg.eigvalsh(matrix)[-1])
    from scipy.sparse.linalg import eigsh

    start = np.random.default_rng(0).normal(size=len(matrix))
    return float(eigsh(matrix, 1, v0=start, tol=1e-6, return_eigenvectors=False)[0])


def identities(survey: SufficientStats, terms: Terms, solved: LeastSquares, unit: Vector) -> dict[str, str]:
    """For each aliased term, the equation by which earlier terms determine it."""
    if solved.estimable.all():
        return {}
    equations, origin = {}, survey.by_coordinate(solved.reader.origin, 0.0)[terms.places]
    for identity in solved.elimination.first(len(terms.names)).identities():
        own, numeric = identity.dependent, terms.places[identity.others] > 0
        others, coefficients = identity.others[numeric], identity.coefficients[numeric]
        means = origin + survey.sums[terms.places] / survey.sums[0]
        identity = replace(identity, others=others, coefficients=coefficients)
        constant = identity.constant(means) * unit[own] if terms.places[0] == 0 else 0.0
        equations[terms.names[own]] = identity.in_units(unit).equation(terms.names, constant)
    return equations
