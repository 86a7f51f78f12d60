"""From a question to each group's figures, in the user's units."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from covary._data.column import Level
from covary._data.stores.base import whole_if_possible
from covary._engine.source import Source
from covary._numeric.arrays import Mask, Vector
from covary.comparison.fit.decomposition import decompose
from covary.comparison.fit.groups import ComparedGroups, ComparedSums
from covary.comparison.fit.influence import sum_influence
from covary.comparison.fit.products import CrossProducts
from covary.comparison.fit.sensitivity import robustness, strongest_confounders
from covary.comparison.fit.solution import CrudeAndAdjusted
from covary.comparison.fit.subsets import subset_range
from covary.comparison.fit.uncertainty import Uncertainty, Variances, find_uncertainty
from covary.comparison.question import Question
from covary.comparison.records import Difference, GroupMean, Part
from covary.messages import Message
from covary.regression.estimates import Estimate, PointwiseEstimates

_ROUNDING = 1e-12
"""A figure under this share of the target's sd is 0."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Estimation:
    question: Question
    solution: CrudeAndAdjusted
    groups: ComparedGroups
    sums: ComparedSums
    uncertainty: Uncertainty
    differences: dict[Level, Difference]
    means: dict[Level, GroupMean]
    tried_every_subset: bool


def estimate(source: Source, question: Question) -> Estimation:
    products = CrossProducts.of(source, question, question.given)
    solution = CrudeAndAdjusted.of(products)
    groups = ComparedGroups.of(question, products)
    contributions = sorted(decompose(solution), key=lambda each: _turn(each.name, question.held))
    squares, sums = sum_influence(solution, contributions, groups)
    uncertainty = find_uncertainty(question, solution, squares, groups, sums)

    tidy = _Tidy(solution, question.confidence)
    is_estimable = solution.is_estimable
    n_tests = products.n_contrasts
    crude = tidy.estimates(solution.crude.coefficients, uncertainty.crude, n_tests=n_tests)
    adjusted = tidy.estimates(solution.differences, uncertainty.adjusted, is_estimable, n_tests=n_tests)
    parts = {
        each.name: tidy.estimates(each.parts, Variances(variance, df), is_estimable)
        for each, variance, df in zip(contributions, *uncertainty.parts, strict=True)
    }
    subsets = subset_range(solution)
    low = tidy.values(subsets.low, is_estimable).tolist()
    high = tidy.values(subsets.high, is_estimable).tolist()
    strongest = strongest_confounders(solution)
    is_zero = tidy.values(solution.differences) == 0
    robustness_values = np.where(is_estimable, np.where(is_zero, 0.0, robustness(solution)), np.nan)

    sizes = [whole_if_possible(float(size)) for size in sums.sizes(question.roles.weights.are_counts)]
    levels = [question.by.name] if question.is_slope else groups.levels[1:]
    differences = {
        level: Difference(
            level=level,
            n=products.stats.n if question.is_slope else sizes[index + 1],
            crude=crude[index],
            adjusted=adjusted[index],
            explained={name: Part._of(estimates[index]) for name, estimates in parts.items()},
            robustness=float(robustness_values[index]),
            strongest=strongest[index] if is_estimable[index] else None,
            range=(low[index], high[index]),
            reason=_reason(solution, index, [crude[index], adjusted[index]], uncertainty),
        )
        for index, level in enumerate(levels)
    }
    return Estimation(
        question=question,
        solution=solution,
        groups=groups,
        sums=sums,
        uncertainty=uncertainty,
        differences=differences,
        means={} if question.is_slope else _means(tidy, groups, sizes, uncertainty),
        tried_every_subset=subsets.is_exhaustive,
    )


@dataclass(frozen=True)
class _Tidy:
    """Takes figures from the reader's units to the user's."""

    solution: CrudeAndAdjusted
    confidence: float

    def values(self, values: Vector, is_known: Mask | bool = True) -> Vector:
        products = self.solution.products
        scatter = products.scatter.diagonal()
        natural_size = np.sqrt(scatter[-1] / scatter[products.by].max())
        values = np.where(np.abs(values) < _ROUNDING * natural_size, 0.0, values)
        with np.errstate(over="ignore"):
            return np.where(is_known, values * products.unit, np.nan)

    def estimates(
        self, values: Vector, variances: Variances, is_known: Mask | bool = True, *, n_tests: int = 1
    ) -> list[Estimate]:
        """The intervals and p-values allow for `n_tests` together, by Šidák's rule."""
        errors = self.values(np.sqrt(np.maximum(variances.values, 0)), is_known)
        pointwise = PointwiseEstimates(self.values(values, is_known), errors, variances.df)
        with np.errstate(divide="ignore", invalid="ignore"):
            p = -np.expm1(n_tests * np.log1p(-pointwise.p))
            interval = pointwise.interval(self.confidence ** (1 / n_tests))
        return [Estimate(*row) for row in np.column_stack([pointwise.values, errors, *interval, p]).tolist()]


def _means(
    tidy: _Tidy, groups: ComparedGroups, sizes: list[float], uncertainty: Uncertainty
) -> dict[Level, GroupMean]:
    """In the order of the column's levels."""
    solution = tidy.solution
    products = solution.products
    overall = products.stats.means[products.stats.design.target]

    def about_overall(differences: Vector) -> Vector:
        return overall + np.append(0, differences) - products.means[products.by] @ differences

    crude = tidy.estimates(about_overall(solution.crude.coefficients), uncertainty.crude_means)
    adjusted = tidy.estimates(
        about_overall(solution.differences), uncertainty.adjusted_means, bool(solution.is_estimable.all())
    )
    return {
        groups.levels[index]: GroupMean(sizes[index], crude[index], adjusted[index])
        for index in np.argsort(groups.coordinates)
    }


def _reason(
    solution: CrudeAndAdjusted, index: int, estimates: list[Estimate], uncertainty: Uncertainty
) -> str:
    if not solution.is_estimable[index]:
        return Message(
            "the group is determined by {columns:listed}, which leaves no like rows to compare",
            code="determined_group",
            columns=_determining_columns(solution, solution.products.by.start + index),
        )
    if not any(np.isnan(each.se) for each in estimates):
        return ""
    return uncertainty.failure or "a group of one row cannot show how much it might vary"


def _determining_columns(solution: CrudeAndAdjusted, term: int) -> list[str]:
    products = solution.products
    dependencies = solution.adjusted.aliasing.dependencies()
    members = {member for each in dependencies if term in each.members for member in each.members}
    names = [name for name, span in products.given.items() if members & set(range(span.start, span.stop))]
    return names + [column.name for column in products.stats.roles.absorbed]


def _turn(name: str, held: list[str]) -> int:
    return held.index(name) if name in held else len(held)
