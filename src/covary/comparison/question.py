"""What is compared, between whom, and with what held fixed, checked against the table."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from covary._data.column import Column, Level
from covary._encode.design.features import Category, Feature, PlainNumber
from covary._encode.design.matrix import Design
from covary._encode.design.rows import DesignRows
from covary._engine.choosing import choose
from covary._engine.memory import MemorySource, sample_of
from covary._engine.source import Source
from covary._summaries.distribution import Distribution
from covary.comparison.curves import Spline, choose_knots, count_pieces
from covary.errors import CovaryError
from covary.messages import Option
from covary.regression.features import as_features, large_categories
from covary.regression.fit.reading import DesignReader
from covary.regression.fit.roles import RoleColumns, find_role_columns
from covary.regression.specification import Specification

MOST_GROUPS = 200
SAMPLE_ROWS = 30_000
"""The knots, the checks and the candidates come from this many. Every estimate uses all the rows."""
_MOST_NUMBERED_GROUPS = 12
"""A number with no more values, such as a month, names groups."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Question:
    by: Feature
    given: list[Feature]
    """In the user's order, less any category so large that it is absorbed."""
    held: list[str]
    """The names of all that is held fixed, in the user's order."""
    absorbed_by_default: list[str]
    roles: RoleColumns
    reference: Level | None
    se: str | None
    """As `regress` names it. None is Welch's."""
    confidence: float
    curves: bool
    sample: MemorySource
    midpoint: float
    """Of a numeric `by`. The rows above it and the rest stand in for groups in the balance and the checks."""

    @property
    def design(self) -> Design:
        return Design([*self.given, self.by])

    @property
    def is_slope(self) -> bool:
        return not isinstance(self.by, Category)

    @property
    def is_share(self) -> bool:
        target = self.roles.target
        return len(target.levels) == 2 and (target.labelled or target.is_flag)


def pose(source: Source, specification: Specification, by: str, *, curves: bool) -> Question:
    """The specification's features are the given columns."""
    given = list(specification.features or ())
    roles = find_role_columns(specification, source)
    by_feature = _by_feature(source, by)
    if by in specification.reference and not isinstance(by_feature, Category):
        raise CovaryError(
            "{column!r} is a number of many values, which gives one slope and has no reference. "
            "Leave {option} out, or make groups with {remedy}.",
            code="option_does_not_apply",
            column=by,
            option=Option("reference", bare=True),
            remedy=Option("kinds", {by: "nominal"}),
        )

    columns = choose(source, given, least=0, roughly=True).columns
    features = as_features(source, columns, [column.name for column in columns if column.labelled])
    large = large_categories(features, ())
    features = [feature for feature in features if feature not in large]
    roles = roles.absorbing(large)

    sample = sample_of(source, SAMPLE_ROWS)
    design = Design([*features, by_feature])
    rows = usable_rows(sample, design, roles)
    numbers = [feature for feature in features if curves and feature.columns[0].is_measure]
    splines = with_splines(numbers, design, rows, roles)
    return Question(
        by=by_feature,
        given=[splines.get(feature, feature) for feature in features],
        held=[*given, *specification.roles.absorb],
        absorbed_by_default=[feature.name for feature in large],
        roles=roles,
        reference=specification.reference.get(by),
        se=specification.options.se,
        confidence=specification.options.confidence,
        curves=curves,
        sample=sample,
        midpoint=_midpoint(by_feature, design, rows, roles),
    )


def check_target(target: Column) -> None:
    if target.kind == "nominal" and len(target.levels) > 2:
        raise CovaryError(
            "The target {column!r} has {count:,} classes with no order, so it has no mean to compare. "
            "Make a flag for one class against the rest, or give the order in {kinds}.",
            code="unordered_target",
            column=target.name,
            count=len(target.levels),
            kinds=Option("kinds"),
        )


def usable_rows(sample: MemorySource, design: Design, roles: RoleColumns) -> DesignRows:
    """The complete rows, in their own units."""
    reader = DesignReader(design, roles, unit=np.ones(design.target), origin=np.zeros(design.target))
    return reader.rows(sample.whole())


def with_splines(
    numbers: Sequence[Feature], design: Design, rows: DesignRows, roles: RoleColumns
) -> dict[Feature, Spline]:
    """A spline for each of these numbers that has the values and the rows for one."""
    n = rows.weighted(np.ones(rows.count)).sum() if roles.weights.are_counts else rows.count
    n_pieces = count_pieces(n, len(numbers))
    splines = {}
    for feature in numbers:
        knots = choose_knots(_distribution(feature, design, rows, roles), n_pieces)
        if len(knots) > 1:
            splines[feature] = Spline(feature.columns[0], knots)
    return splines


def _distribution(feature: Feature, design: Design, rows: DesignRows, roles: RoleColumns) -> Distribution:
    values = rows.values[design.spans[feature].start - 1]
    return Distribution.of(values, rows.weights if roles.weights.are_counts else None)


def _midpoint(by: Feature, design: Design, rows: DesignRows, roles: RoleColumns) -> float:
    """Between the median and the next value, so that no row lies on it."""
    if isinstance(by, Category):
        return np.nan
    distribution = _distribution(by, design, rows, roles)
    values = distribution.values
    if len(values) < 2:
        return distribution.low
    upper = min(values.searchsorted(distribution.quantiles([0.5])[0], "right"), len(values) - 1)
    return float(values[upper - 1] / 2 + values[upper] / 2)


def _by_feature(source: Source, name: str) -> Feature:
    column = source.named(name)
    if column.is_measure:
        is_declared = source.declared.get(name) in ("continuous", "discrete")
        if is_declared or source.distributions([column])[0].distinct > _MOST_NUMBERED_GROUPS:
            return PlainNumber(column)
    if not column.is_category:
        column = source.category(name)

    if len(column.levels) > MOST_GROUPS:
        raise CovaryError(
            "{column!r} has {count:,} groups, and at most {limit:,} can be compared. "
            "Pool them, or rank them fairly with {remedy}.",
            code="too_many_groups",
            column=name,
            count=len(column.levels),
            limit=MOST_GROUPS,
            remedy=Option("random", name, of="regress"),
        )
    return Category(column)
