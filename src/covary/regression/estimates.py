"""Errors, tests and intervals, written once for any estimates that are about normal or t."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from covary._encode.design.rows import DesignRows
from covary._numeric.arrays import Array, Integers, Mask, Matrix, Vector
from covary._numeric.inference import chi2_p, critical_values, f_p, normal_p, t_p
from covary._numeric.linalg.cholesky import CholeskyFactor

_SINGULAR = 1e-13
"""An estimate with less than this share of its variance to itself makes a joint test singular."""


@dataclass(frozen=True)
class JointTest:
    """Wald's test that all of a column's terms are 0.

    Attributes:
        statistic: F, or chi-squared divided by `df` where the terms have z tests.
        df: how many terms are tested.
        p: the p-value.
    """

    statistic: float
    df: int
    p: float


@dataclass(frozen=True)
class Estimate:
    """One figure and its uncertainty. What does not apply is NaN.

    Attributes:
        estimate: the figure.
        se: its standard error.
        ci_low: the low end of its confidence interval.
        ci_high: the high end.
        p: the two-sided p-value against 0.
    """

    estimate: float
    se: float = math.nan
    ci_low: float = math.nan
    ci_high: float = math.nan
    p: float = math.nan


class Interval(NamedTuple):
    low: Vector
    high: Vector


@dataclass(frozen=True, eq=False)
class PointwiseEstimates:
    """Estimates that are judged one at a time, so that no covariance need be held."""

    values: Vector
    se: Vector
    df: float | Vector = math.inf
    """Of the t tests, for all or for each. Infinite for z tests."""

    @property
    def statistic(self) -> Vector:
        """t or z, against 0. NaN where there is no error to test against."""
        return self.values / np.where(self.se > 0, self.se, np.nan)

    @property
    def p(self) -> Vector:
        return normal_p(self.statistic) if np.isinf(self.df).all() else t_p(self.statistic, self.df)

    def interval(self, confidence: float) -> Interval:
        with np.errstate(over="ignore"):
            half_width = critical_values(confidence, self.df) * self.se
            return Interval(self.values - half_width, self.values + half_width)


@dataclass(frozen=True, eq=False)
class Estimates:
    """Named values with their covariance. One that could not be estimated is NaN."""

    names: Sequence[str]
    values: Vector
    vcov: Matrix
    df: float | Vector = math.inf
    """Of the t tests, for all or for each. Infinite for z tests."""

    @cached_property
    def pointwise(self) -> PointwiseEstimates:
        return PointwiseEstimates(self.values, _root(self.vcov.diagonal()), self.df)

    @property
    def se(self) -> Vector:
        return self.pointwise.se

    @property
    def statistic(self) -> Vector:
        return self.pointwise.statistic

    @property
    def p(self) -> Vector:
        return self.pointwise.p

    def interval(self, confidence: float) -> Interval:
        return self.pointwise.interval(confidence)

    def mapped(self, linear_map: Callable[[Array], Array], names: Sequence[str]) -> Estimates:
        """The estimates Lb, with covariance LVLᵀ. `linear_map` multiplies a vector or a matrix by L."""
        return Estimates(names, linear_map(self.values), linear_map(linear_map(self.vcov).T), self.df)

    def among(self, names: Sequence[str], indices: Integers, is_known: Mask) -> Estimates:
        """These estimates at their `indices` among more. The rest are NaN, as are those not `is_known`."""
        if len(indices) == len(names) and is_known.all():
            return self

        known = indices[is_known]
        values = np.full(len(names), np.nan)
        values[known] = self.values[is_known]
        vcov = np.full((len(names), len(names)), np.nan)
        vcov[np.ix_(known, known)] = self.vcov[np.ix_(is_known, is_known)]
        if not isinstance(self.df, np.ndarray):
            return Estimates(names, values, vcov, self.df)

        df = np.full(len(names), np.nan)
        df[known] = self.df[is_known]
        return Estimates(names, values, vcov, df)

    def combined(self, weights: Matrix, names: Sequence[str]) -> Estimates:
        """A linear combination for each row of `weights`. One that involves a NaN estimate is NaN."""
        is_known: Mask = np.isfinite(self.values)
        values = np.where(is_known, self.values, 0.0)
        vcov = np.where(is_known & is_known[:, None], self.vcov, 0.0)

        involves_unknown = weights[:, ~is_known].any(axis=1, keepdims=True)
        weights = np.where(involves_unknown, np.nan, weights)
        return Estimates(self.names, values, vcov, self.df).mapped(lambda array: weights @ array, names)

    def at_rows(self, rows: DesignRows, added_variance: float = 0.0) -> PointwiseEstimates:
        """The combination that each row of a design makes of estimates over all its coordinates."""
        variance = rows.quadratic_form(self.vcov) + added_variance
        return PointwiseEstimates(rows.combine(self.values), _root(variance), self.df)

    def joint_tests(
        self, groups: Mapping[str, Iterable[int]], max_rank: float = math.inf
    ) -> dict[str, JointTest]:
        """Wald's test for each group of indices, less its NaN estimates, on the group's least df.

        It is NaN if the group's covariance is singular, as it must be with more terms than `max_rank`.
        """
        is_known = np.isfinite(self.values).tolist()
        single_statistics = (self.statistic**2).tolist()
        term_df = np.broadcast_to(self.df, len(self.values)).tolist()

        counts = []
        statistics = []
        error_df = []
        for group in groups.values():
            indices = [index for index in group if is_known[index]]
            counts.append(len(indices))
            error_df.append(min((term_df[index] for index in indices), default=math.inf))
            if len(indices) == 1:
                statistics.append(single_statistics[indices[0]])
            elif 0 < len(indices) <= max_rank:
                statistics.append(self._wald(indices) / len(indices))
            else:
                statistics.append(math.nan)

        f = np.array(statistics)
        df = np.array(counts)
        p = chi2_p(f * df, df) if np.isinf(error_df).all() else f_p(f, df, np.array(error_df))
        return dict(zip(groups, map(JointTest, statistics, counts, p.tolist()), strict=True))

    def _wald(self, indices: list[int]) -> float:
        vcov = self.vcov[np.ix_(indices, indices)]
        if np.isnan(vcov).any():
            return math.nan
        factor = CholeskyFactor.of(vcov, _SINGULAR)
        if not factor.independent.all():
            return math.nan
        return float((factor.whitened(self.values[indices]) ** 2).sum())


def _root(variance: Vector) -> Vector:
    """Rounding can leave a variance just below 0."""
    return np.sqrt(np.maximum(variance, 0))
