"""Terms whose slope between groups is not their slope within them, by Mundlak's (1978) test.

A mixed model gives each term one slope, which is a blend of the two. Adding each group's mean of the term
parts them, and takes no pass: a column that is constant in a group lies in the span of its Z.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from covary._numeric.arrays import Integers, Matrix, Vector
from covary._numeric.inference import t_p
from covary._numeric.linalg.cholesky import CholeskyFactor
from covary.errors import CovaryError
from covary.regression.fit.basis import plain_coefficients
from covary.regression.mixed.fit import MixedFit
from covary.regression.mixed.gls import Gls
from covary.regression.mixed.products import GroupProducts
from covary.regression.mixed.reml import minimise

_LEAST_SHARE = 1e-6
"""A term needs this share of its squares both within the groups and between them."""
_MOST_TERMS = 100
_WORTH_REFITTING = 2.0
"""The t statistic at the model's own Ψ, which a missed difference has inflated."""
_ALPHA = 0.01
"""For all the terms together."""
_LEAST_DIFFERENCE = 0.25
"""As a share of the larger slope."""


class TwoSlopes(NamedTuple):
    coefficient: int
    """Its index in the basis."""
    within: float
    between: float


class _Columns(NamedTuple):
    """The centred terms themselves, even where collinear ones gave way to combinations."""

    products: GroupProducts
    means: Matrix


def differing_slopes(fit: MixedFit) -> list[TwoSlopes]:
    """In the reader's units. The clearest difference is first."""
    n_terms = len(fit.coefficients)
    if not fit.design.is_free.all() or n_terms > _MOST_TERMS:
        return []
    columns = _plain_columns(fit)
    tested = _testable_terms(columns, fit)
    df = fit.gls.products.between_df - len(tested)
    if not len(tested) or df < 1:
        return []

    gls = Gls(_with_group_means(columns, tested), fit.gls.factor)
    if not np.abs(_t_statistics(gls, fit)[n_terms:]).max() > _WORTH_REFITTING:
        return []
    try:
        gls = minimise(gls)
    except CovaryError:  # The model itself stands, and this was only a check of it.
        return []

    p = t_p(_t_statistics(gls, fit)[n_terms:], df) * len(tested)
    within = (columns.products.start + gls.coefficients[:n_terms])[tested]
    between = within + gls.coefficients[n_terms:]
    is_large = np.abs(between - within) > _LEAST_DIFFERENCE * np.maximum(np.abs(within), np.abs(between))
    return [
        TwoSlopes(int(tested[index]), float(within[index]), float(between[index]))
        for index in np.argsort(p).tolist()
        if p[index] < _ALPHA and is_large[index]
    ]


def _t_statistics(gls: Gls, fit: MixedFit) -> Vector:
    """Of what the start leaves of each coefficient, which for a group mean is all of it."""
    dispersion = gls.rss / gls.df
    if not fit.design.family.estimates_dispersion:
        dispersion = max(dispersion, 1.0)
    return gls.coefficients / np.sqrt(dispersion * (gls.inverse_root**2).sum(axis=0))


def _plain_columns(fit: MixedFit) -> _Columns:
    basis = fit.design.basis
    products = fit.gls.products
    if basis.mix is None:
        return _Columns(products, fit.group_means)

    identity = np.eye(len(basis.coordinates))
    to_terms = plain_coefficients(identity, basis.coordinates, 0 * basis.reader.origin, basis.mix)
    change = np.eye(len(products.within))
    change[:-1, :-1] = np.linalg.inv(to_terms).T
    plain = replace(
        products,
        within=change @ products.within @ change.T,
        between=change @ products.between,
        start=to_terms @ products.start,
    )
    return _Columns(plain, change[:-1, :-1] @ fit.group_means)


def _testable_terms(columns: _Columns, fit: MixedFit) -> Integers:
    """Those that vary both within and between the groups, and whose means are not yet in the model."""
    products, means = columns
    weights = products.weights
    squares = products.squares[:-1]
    between = (means - np.average(means, axis=1, weights=weights)[:, None]) ** 2 @ weights
    within = squares - products.means**2 @ weights
    terms = np.flatnonzero(np.minimum(within, between) > _LEAST_SHARE * squares)

    cross_products = Gls(_with_group_means(columns, terms), fit.gls.factor).cross_products
    return terms[CholeskyFactor.of(cross_products).independent[len(squares) : -1]]


def _with_group_means(columns: _Columns, terms: Integers) -> GroupProducts:
    """The new columns come before y."""
    products, means = columns
    added = products.root[:, :1] * means[terms]
    between = np.concatenate([products.between[:, :-1], added, products.between[:, -1:]], axis=1)

    old = [*range(len(products.start)), -1]
    within = np.zeros((between.shape[1],) * 2)
    within[np.ix_(old, old)] = products.within
    return replace(products, within=within, between=between, start=np.append(products.start, 0 * terms))
