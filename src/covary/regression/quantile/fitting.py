"""The exact fit, from the rows near a pilot's plane (the preprocessing of Portnoy and Koenker 1997).

The rows well above that plane are pooled as one, and so are those well below it. Pooling can only lower the
loss, and leaves it as it is while each pool stays on its side. So a solution under which they do is exact.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from covary._encode.design.rows import DesignRows
from covary._engine.memory import sample_of
from covary._numeric.arrays import Array, Mask, Matrix, Vector
from covary._numeric.memory import check_fits
from covary._summaries.summary import SummaryTuple, Total
from covary.regression.fit.basis import CoefficientBasis, LeastSquaresInBasis
from covary.regression.fit.first_pass import SufficientStats
from covary.regression.quantile.interior_point import minimise
from covary.regression.quantile.program import Program, check_loss
from covary.regression.quantile.vertex import nearest_vertex

_FEWEST_SAMPLED = 5000
_FEWEST_BEYOND = 10
"""A pilot's sample has this many rows for each term on the thinner side of its plane."""
_BAND_ERRORS = 4.5
"""The band reaches this many of the pilot's standard errors to each side."""
_PILOT_PRECISION = 1e-4
_PRECISION = 1e-12
_ON_PLANE = 1e-8
"""As a share of the usual residual."""
_ROUNDING = 1e-13
_FEW_STRAYS = 0.1
"""If under this share of the band's rows have left their pool's side, they join the band. Else it widens."""
_WORKING_NUMBERS = 40
"""For each row, beside its own."""


class Plane(NamedTuple):
    coefficients: Vector
    loss: float
    has_rivals: bool
    """Whether other planes have the same loss."""
    weight_on: float
    """Of the rows that lie on it."""
    n_on: int
    tolerance: float
    """A row is on the plane if its residual is no larger."""
    sample: DesignRows
    """A random part of the rows, or all."""


@dataclass(frozen=True, eq=False)
class _Band:
    """Planes are over all the coordinates."""

    pilot: Vector
    inverse: Matrix
    """Of the cross-products. The band is wider at a row of more leverage, where the pilot is less sure."""
    tolerance: float
    low: float = -math.inf
    high: float = math.inf
    tried: tuple[Vector, ...] = ()
    """The rows that any of these planes put on the other side are in the band too."""

    def distances(self, rows: DesignRows) -> Vector:
        leverage = np.maximum(rows.quadratic_form(self.inverse), np.finfo(float).tiny)
        return (rows.target - rows.combine(self.pilot)) / np.sqrt(leverage)

    def sides(self, rows: DesignRows) -> Array:
        """1 for a row that is pooled above, −1 below, and 0 for one in the band."""
        distances = self.distances(rows)
        sides = (distances > self.high).astype(np.int8) - (distances < self.low)
        for plane in self.tried:
            sides[self.strays(sides, rows.target - rows.combine(plane))] = 0
        return sides

    def strays(self, sides: Array, residuals: Vector) -> Mask:
        return sides * residuals < -self.tolerance


def fit_plane(stats: SufficientStats, start: LeastSquaresInBasis, quantile: float) -> Plane:
    basis = start.basis
    n_terms = len(start.coefficients)
    sample = _draw(stats, basis, _sample_size(stats.n_used, n_terms, quantile))
    scale = _usual_residual(sample, basis.embed(start.coefficients))
    tolerance = _ON_PLANE * scale + _ROUNDING * float(np.median(np.abs(sample.target)))

    program = Program.of(basis, quantile, sample)
    pilot = start.coefficients
    band = _Band(basis.embed(pilot), basis.embed(start.inverse), tolerance)
    is_sampled = sample.count < stats.n_used
    if is_sampled:
        pilot = minimise(program, pilot, scale=scale, precision=_PILOT_PRECISION)
        band = replace(band, pilot=basis.embed(pilot))
    reach = _BAND_ERRORS * math.sqrt(quantile * (1 - quantile) * n_terms / _effective_count(sample))

    while True:
        if is_sampled:
            band = _with_reach(band, sample, quantile, reach)
            program = _gather(stats, basis, quantile, band, sample)
        near = minimise(program, pilot, scale=scale, precision=_PRECISION)
        coefficients, has_rivals = nearest_vertex(program, near, tolerance)

        check = partial(_check, band, basis.embed(coefficients), quantile)
        n_strays, loss, weight_on, n_on = basis.fold(stats.source, check, "Checking the fit").value
        if not n_strays:
            return Plane(coefficients, loss, has_rivals, weight_on, int(n_on), tolerance, sample)
        if n_strays < _FEW_STRAYS * program.rows.count:
            band = replace(band, tried=(*band.tried, basis.embed(coefficients)))
        else:
            reach *= 2


def _sample_size(n: int, n_terms: int, quantile: float) -> int:
    """It balances the pilot's cost against the band's. If neither would be small, all the rows are taken."""
    balanced = (n * n_terms) ** (2 / 3) / 2
    size = max(balanced, _FEWEST_SAMPLED, _FEWEST_BEYOND * n_terms / min(quantile, 1 - quantile))
    return math.ceil(size) if 3 * size < n else n


def _draw(stats: SufficientStats, basis: CoefficientBasis, count: int) -> DesignRows:
    """About so many of the usable rows."""
    _check_room(stats, count)
    if count == stats.n_used:
        return _stacked(basis.fold(stats.source, lambda rows: Total([rows]), "Reading").value)
    sample = sample_of(stats.source, math.ceil(count * stats.n_read / stats.n_used))
    return replace(basis.reader, cache=None).rows(sample.whole()).mixed(basis.mix)


def _stacked(parts: list[DesignRows]) -> DesignRows:
    """With their weights, and no other roles."""
    weights = [part.weights for part in parts if part.weights is not None]
    return DesignRows(
        values=np.hstack([part.values for part in parts]),
        codes=np.hstack([part.codes for part in parts]),
        n_numeric=parts[0].n_numeric,
        weights=np.concatenate(weights) if weights else None,
    )


def _check_room(stats: SufficientStats, count: float) -> None:
    numbers = 2 * (stats.design.target + len(stats.design.categories)) + _WORKING_NUMBERS
    what = f"An exact quantile fit, which holds the {count:,.0f} rows nearest to its plane,"
    check_fits(8 * numbers * count, what, "Name fewer features, or fit a sample of the rows.")


def _usual_residual(sample: DesignRows, least_squares: Vector) -> float:
    """From the spread about the median or about least squares, as an outlier spoils only the second."""
    sizes = []
    for residuals in (
        sample.target - np.median(sample.target),
        sample.target - sample.combine(least_squares),
    ):
        distances = np.abs(residuals[residuals != 0])
        sizes.append(float(np.median(distances)) if len(distances) else math.inf)
    about_median = sizes[0] if math.isfinite(sizes[0]) else 1.0
    return max(min(about_median, sizes[1]), _PILOT_PRECISION * about_median)


def _effective_count(rows: DesignRows) -> float:
    weights = rows.weighted(np.ones(rows.count))
    return float(weights.sum() ** 2 / (weights @ weights))


def _with_reach(band: _Band, sample: DesignRows, quantile: float, reach: float) -> _Band:
    """With the ends that put this share of the rows in the band on each side of the pilot."""
    shares = np.array([quantile - reach, quantile + reach])
    low, high = weighted_quantiles(band.distances(sample), sample.weights, shares)
    low = min(low, 0) if shares[0] > 0 else -math.inf
    high = max(high, 0) if shares[1] < 1 else math.inf
    return replace(band, low=low, high=high)


def weighted_quantiles(values: Vector, weights: Vector | None, shares: Vector) -> Vector:
    """The least values that have these shares of the weight at or below them."""
    return np.quantile(values, np.clip(shares, 0, 1), method="inverted_cdf", weights=weights)


def _gather(
    stats: SufficientStats, basis: CoefficientBasis, quantile: float, band: _Band, sample: DesignRows
) -> Program:
    _check_room(stats, stats.n_used * np.mean(band.sides(sample) == 0))
    design = stats.design

    def summarise(rows: DesignRows) -> SummaryTuple:
        sides = band.sides(rows)
        members = rows.weighted(np.array([sides < 0, sides > 0], float))
        pools = np.array([rows.weighted_sum(weights, design.size) for weights in members])
        pools[:, design.target] = members @ rows.target
        return SummaryTuple((Total([rows.take(np.flatnonzero(sides == 0))]), Total(pools)))

    near, pools = (total.value for total in basis.fold(stats.source, summarise, "Gathering rows").parts)
    return Program(basis, quantile, _stacked(near), pools[pools[:, 0] > 0])


def _check(band: _Band, plane: Vector, quantile: float, rows: DesignRows) -> Total:
    """The pooled rows that are on the wrong side, the loss, and the weight and count on the plane."""
    residuals = rows.target - rows.combine(plane)
    # The band holds the pilot's plane, so only a row between the two planes can have strayed.
    suspects = np.flatnonzero((residuals > 0) != (rows.target > rows.combine(band.pilot)))
    strays = band.strays(band.sides(rows.take(suspects)), residuals[suspects])

    is_on = np.abs(residuals) <= band.tolerance
    loss = rows.weighted(check_loss(residuals, quantile)).sum()
    return Total(np.array([strays.sum(), loss, rows.weighted(is_on).sum(), is_on.sum()]))


def null_loss(stats: SufficientStats, basis: CoefficientBasis, sample: DesignRows, quantile: float) -> float:
    """The loss about the target's own quantile, which the sample brackets. Only values inside are held."""
    reach = _BAND_ERRORS * math.sqrt(quantile * (1 - quantile) / _effective_count(sample))
    ends = weighted_quantiles(sample.target, sample.weights, np.array([quantile - reach, quantile + reach]))

    def summarise(rows: DesignRows) -> SummaryTuple:
        weights = rows.weighted(np.ones(rows.count))
        is_low = rows.target <= ends[0]
        is_high = ~is_low & (rows.target >= ends[1])
        inside = np.array([rows.target, weights]).compress(~(is_low | is_high), axis=1)
        beyond = check_loss(rows.target - rows.target.clip(*ends), quantile)
        return SummaryTuple((Total([inside]), Total(np.array([is_low, is_high, beyond]) @ weights)))

    inside, totals = (total.value for total in basis.fold(stats.source, summarise, "Summing losses").parts)
    values, weights = np.hstack([*inside, [ends, totals[:2]]])
    (centre,) = weighted_quantiles(values, weights, np.array([quantile]))
    return float(totals[2] + weights @ check_loss(values - centre, quantile))
