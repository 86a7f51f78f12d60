"""Small generalised linear models that hold a few columns fixed by curves, and score tests against them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from covary._data.column import Column
from covary._numeric.arrays import Array, Integers, Matrix, Vector
from covary.analysis.model.response import Response, winsorised
from covary.analysis.model.rows import ModelRows
from covary.analysis.thresholds.study import CURVES
from covary.regression.families.links import Identity

_RIDGE = 1e-9
_LARGEST_LINEAR = 20.0
_MOST_STEPS = 12
_TOLERANCE = 1e-2


@dataclass(frozen=True, eq=False)
class Basis:
    """A column as terms: a linear spline's hat functions, or an indicator for each common level."""

    column: Column
    knots: Vector
    """Or the levels' codes. The first has no term."""
    has_missing: bool

    @classmethod
    def of(cls, rows: ModelRows, column: Column, knots: int, *, is_robust: bool = True) -> Basis:
        """Two knots give a straight line. If it `is_robust`, it is level beyond the bulk of the values."""
        values = rows.values(column)
        present = values[~np.isnan(values)]
        if not len(present):
            points: Array = np.zeros(1)
        elif not column.has_numbers:
            counts = np.bincount(present.astype(np.intp))
            points = np.argsort(-counts, kind="stable")[: min(CURVES.most_levels, np.count_nonzero(counts))]
        elif knots == 2:
            points = np.unique(np.quantile(winsorised(present) if is_robust else present, [0, 1]))
        else:  # The knots crowd towards the ends, where a long tail bends a curve most.
            shares = (1 - np.cos(np.linspace(0, np.pi, knots))) / 2
            points = np.unique(np.quantile(winsorised(present), shares, method="nearest"))
        return cls(column, points.astype(np.float64), has_missing=len(present) < len(values))

    def at(self, values: Vector) -> Matrix:
        """Terms × values."""
        is_missing = np.isnan(values)
        if self.column.has_numbers:
            peaks = np.arange(len(self.knots))
            positions = np.where(is_missing, 0, np.interp(values, self.knots, peaks))
            terms = [np.maximum(1 - np.abs(positions - peak), 0) for peak in peaks[1:]]
        else:
            terms = [values == code for code in self.knots[1:]]
        if self.has_missing:
            terms.append(is_missing)
        return np.array(terms, np.float64).reshape(-1, len(values))


class ScoreTest(NamedTuple):
    slope: float
    """One Newton step from 0, on the scale of the link. NaN if the controls determine the term."""
    z: float
    r: float
    """The partial correlation. Under a link, its weighted analogue."""
    null_z: float
    """With the sandwich taken at a slope of 0. It has less power, but holds its level among few groups."""


_UNTESTABLE = ScoreTest(math.nan, 0.0, 0.0, 0.0)


@dataclass(frozen=True, eq=False, kw_only=True)
class Adjustment:
    """A response fitted by IRLS, on some columns' terms and an intercept for each absorbed level."""

    rows: ModelRows
    response: Response
    bases: dict[Column, Basis]
    coefficients: Vector
    linear: Vector
    absorbed: Integers
    _terms: Matrix
    """Less their weighted means in each absorbed level."""
    _weights: Vector
    _gram: Matrix
    _errors: Vector
    """The weighted residuals."""

    @classmethod
    def fit(
        cls,
        rows: ModelRows,
        response: Response,
        columns: Sequence[Column],
        absorbed: Integers | None = None,
        *,
        straight: Column | None = None,
    ) -> Adjustment:
        """The `straight` column, if it is a number, gets a line in place of a curve."""
        knots = int(np.clip(np.cbrt(response.informative_rows), *CURVES.knots))
        bases = {column: Basis.of(rows, column, 2 if column is straight else knots) for column in columns}
        terms = np.vstack([np.empty((0, len(rows))), *(bases[each].at(rows.values(each)) for each in bases)])
        absorbed = np.zeros(len(rows), np.intp) if absorbed is None else absorbed

        link = response.link
        is_linear = isinstance(link, Identity)
        overall = np.average(response.values, weights=response.weights)
        origin = float(link.linear(np.array(overall)))
        linear = np.full(len(rows), origin)
        for _ in range(_MOST_STEPS):
            mean = link.mean(linear)
            slope = link.slope(mean)
            weights = response.weights * slope
            working = linear + (response.values - mean) / slope
            centred = demeaned(terms, absorbed, weights)
            (centred_working,) = demeaned(working[None], absorbed, weights)
            weighted = centred * weights
            gram = _with_ridge(weighted @ centred.T)
            coefficients = np.linalg.solve(gram, weighted @ centred_working)

            step = working - centred_working + coefficients @ centred - linear
            if is_linear:
                linear = linear + step
                break
            step = np.clip(step, -CURVES.longest_step, CURVES.longest_step)
            linear = np.clip(linear + step, origin - _LARGEST_LINEAR, origin + _LARGEST_LINEAR)
            if np.average(step**2, weights=weights) < _TOLERANCE**2:
                break

        return cls(
            rows=rows,
            response=response,
            bases=bases,
            coefficients=coefficients,
            linear=linear,
            absorbed=absorbed,
            _terms=centred,
            _weights=weights,
            _gram=gram,
            _errors=response.weights * (response.values - link.mean(linear)),
        )

    def test(self, values: Vector) -> ScoreTest:
        """Rao's score test for one more straight term, by the larger of the model's variance and a sandwich.

        It is made on the rows that have a value.
        """
        response = self.response
        is_present = ~np.isnan(values)
        values = np.where(is_present, values, 0)
        weights = self._weights * is_present
        n = np.count_nonzero(weights)
        if not n:
            return _UNTESTABLE
        terms = self._terms
        gram = self._gram
        if n < response.n:
            terms = demeaned(terms, self.absorbed, weights)
            gram = _with_ridge((terms * weights) @ terms.T)

        (residual,) = demeaned(values[None], self.absorbed, weights)
        residual -= np.linalg.solve(gram, terms @ (weights * residual)) @ terms
        information = float(weights @ residual**2)
        total = float(weights @ (values - np.average(values, weights=weights)) ** 2)
        errors = self._errors * is_present
        if not (information > CURVES.least_left * total and errors.any()):
            return _UNTESTABLE

        scores = residual * errors
        score = float(scores.sum())
        slope = score / information
        variance = information * float(errors @ errors) / weights.sum()
        r = float(np.clip(score / np.sqrt(variance * n), -1, 1))

        df_share = max(1 - (len(self._terms) + 2) / n, 1 / n)
        at_null = max(variance, self._sandwich(scores)) / df_share
        at_slope = max(
            variance * max(1 - r**2, _RIDGE), self._sandwich(scores - slope * weights * residual**2)
        )
        return ScoreTest(slope, score / math.sqrt(at_slope / df_share), r, score / math.sqrt(at_null))

    def _sandwich(self, scores: Vector) -> float:
        if self.rows.groups is not None:
            scores = np.bincount(self.rows.groups, scores).astype(np.float64)
        return float(scores @ scores) * len(scores) / max(len(scores) - 1, 1)

    def squared_error(self) -> float:
        response = self.response
        return float(response.weights @ (response.values - response.link.mean(self.linear)) ** 2)

    def curve(self, column: Column, values: Vector) -> Vector:
        """What a column adds to the linear predictor at these values."""
        return self.coefficients[self._span(column)] @ self.bases[column].at(values)

    def curve_errors(self, column: Column, contrasts: Matrix) -> Vector:
        """Sandwich errors, by group if there are any, of a column's terms × contrasts."""
        whole = np.zeros((len(self._terms), contrasts.shape[1]))
        whole[self._span(column)] = np.nan_to_num(contrasts)
        influence = np.linalg.solve(self._gram, whole).T @ self._terms * self._errors
        if self.rows.groups is not None:
            influence = np.array([np.bincount(self.rows.groups, each) for each in influence])
        units = influence.shape[1]
        return np.sqrt((influence**2).sum(axis=1) * units / max(units - 1, 1))

    def _span(self, column: Column) -> slice:
        widths = [len(basis.knots) - 1 + basis.has_missing for basis in self.bases.values()]
        index = list(self.bases).index(column)
        return slice(sum(widths[:index]), sum(widths[: index + 1]))

    def means(self, column: Column, points: Vector) -> Vector:
        """The mean response had every row each of these values of a column (standardisation)."""
        without = self.linear - self.curve(column, self.rows.values(column))
        response = self.response
        by_row = (response.link.mean(without + shift) for shift in self.curve(column, points))
        return response.in_units(np.array([np.average(means, weights=response.weights) for means in by_row]))


def demeaned(terms: Matrix, codes: Integers, weights: Vector) -> Matrix:
    """Terms × rows, less their weighted means in each level."""
    if not codes.any():
        return terms - (terms @ weights / weights.sum())[:, None]
    totals = np.maximum(np.bincount(codes, weights), np.finfo(float).tiny)
    centred = [term - (np.bincount(codes, term * weights) / totals)[codes] for term in terms]
    return np.array(centred).reshape(terms.shape)


def _with_ridge(gram: Matrix) -> Matrix:
    """A slight ridge lets terms that are absent or nested fall away."""
    return gram + (_RIDGE * gram.trace() or 1) * np.eye(len(gram))


def straight_term(rows: ModelRows, response: Response, column: Column) -> Vector:
    """A column as one centred term, with NaN where it is missing. A level counts as its mean response."""
    values = rows.values(column)
    is_present = ~np.isnan(values) & (response.weights > 0)
    if not is_present.any():
        return np.zeros(len(rows))
    if column.has_numbers:
        values = winsorised(values)
    else:
        codes = np.where(is_present, values, 0).astype(np.intp)
        weights = response.weights * is_present
        totals = np.maximum(np.bincount(codes, weights), np.finfo(float).tiny)
        values = (np.bincount(codes, weights * response.values) / totals)[codes]
    centre = np.average(values[is_present], weights=response.weights[is_present])
    return np.where(is_present, values - centre, np.nan)
