"""What `.means`, `.contrasts` and `.slopes` ask of a model, as scenarios."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from covary._data.column import Column, Level, names_of
from covary._encode.design.expressions import CallNode, column_names, nodes_in
from covary._encode.design.features import Category, Product
from covary._encode.design.matrix import Design
from covary._summaries.distribution import Distribution
from covary.errors import CovaryError, unknown_column
from covary.messages import Call, Message, Option
from covary.regression.fit.state import FitState
from covary.regression.margins.scenarios import AtValue, Scenario, ScenarioChange, Slope
from covary.regression.terms import reference_index

_CURVE_POINTS = 21
_CURVE_ENDS = (0.01, 0.99)
"""As quantiles, so that a few far values do not stretch a curve."""
_COMPARISONS = ("Lt", "LtE", "Gt", "GtE", "Eq", "NotEq")


@dataclass(frozen=True, kw_only=True)
class MarginQuestion:
    kind: str
    """means, contrasts or slopes."""
    column: Column | None
    """None for slopes."""
    scenarios: dict[Level, Scenario]
    """By level, value or column."""
    is_curve: bool = False
    reference: Level | None = None
    notes: list[Message] = field(default_factory=list)


def means_question(state: FitState, name: object, at: Sequence[float] | None) -> MarginQuestion:
    column = _feature_column(state, name)
    values = _levels(state, column)
    is_curve = not values
    if at is not None:
        values = _checked_values(column, at)
    elif is_curve:
        values = _grid(*state.stats.source.distributions([column]))
    scenarios: dict[Level, Scenario] = {value: AtValue(column.name, value) for value in values}
    return MarginQuestion(kind="means", column=column, scenarios=scenarios, is_curve=is_curve)


def contrasts_question(state: FitState, name: object, reference: Level | None) -> MarginQuestion:
    column = _feature_column(state, name)
    levels = _levels(state, column)
    if not levels:
        raise CovaryError(
            "{column!r} is a number, and has no levels to compare. Use {slopes} for its slope, "
            "{means} for its curve, or {category} to fit it as a category.",
            code="not_a_category",
            column=column.name,
            slopes=Call(".slopes()", "--slopes"),
            means=Call(".means()", "--means"),
            category=Option("kinds", "nominal", key=column.name, of="regress"),
        )
    if len(levels) == 1:
        raise CovaryError(
            "{column!r} has one level on the rows that were fitted, so there is nothing to compare. "
            "Name another column.",
            code="one_level",
            column=column.name,
        )

    if reference is None:
        reference = state.terms.reference.get(column.name, levels[0])
    reference = levels[reference_index(column.name, levels, np.ones(len(levels)), {column.name: reference})]
    scenarios: dict[Level, Scenario] = {
        level: ScenarioChange(column.name, reference, level) for level in levels if level != reference
    }
    return MarginQuestion(kind="contrasts", column=column, scenarios=scenarios, reference=reference)


def slopes_question(state: FitState) -> MarginQuestion:
    design = state.stats.design
    categories = {column.name for column in design.columns if column.labelled}
    numbers = {column.name: column for column in design.columns if column.name not in categories}
    jumpy = sorted(numbers.keys() & set(_compared_columns(design)))
    smooth = [column for name, column in numbers.items() if name not in jumpy]
    if not smooth:
        raise CovaryError(
            "The model has no number with a slope. Use {contrasts} or {means}.",
            code="no_slopes",
            contrasts=Call(".contrasts()", "--contrasts"),
            means=Call(".means()", "--means"),
        )

    scenarios: dict[Level, Scenario] = {}
    for column, distribution in zip(smooth, state.stats.source.distributions(smooth), strict=True):
        if _is_flag(column):
            scenarios[column.name] = ScenarioChange(column.name, 0, 1)
        else:
            scenarios[column.name] = _slope(column, distribution)
    flags = [column.name for column in smooth if _is_flag(column)]
    return MarginQuestion(
        kind="slopes", column=None, scenarios=scenarios, notes=list(_slope_notes(flags, jumpy))
    )


def _slope(column: Column, distribution: Distribution) -> Slope:
    if distribution.low == distribution.high:  # It has no range to stay within.
        return Slope(column, -np.inf, np.inf, sd=abs(distribution.low) or 1.0)
    return Slope(column, distribution.low, distribution.high, distribution.moments.sd())


def _feature_column(state: FitState, name: object) -> Column:
    """As labels, if any term reads it so."""
    columns = state.stats.design.columns
    matches = [column for column in columns if column.name == str(name)]
    if not matches:
        raise unknown_column(name, list(dict.fromkeys(names_of(columns))), "the model's features")
    return max(matches, key=lambda column: column.labelled)


def _levels(state: FitState, column: Column) -> list[Level]:
    """Those that the fitted rows have. A number has none, unless it has only two values."""
    design = state.stats.design
    for feature in design.features:
        if isinstance(feature, Category) and feature.name == column.name:
            sizes = state.stats.level_sizes[design.spans[feature]]
            return [level for level, size in zip(feature.levels, sizes, strict=True) if size]
    if column.storage == "boolean" and not column.levels:
        return [False, True]
    return list(column.levels) if column.labelled or column.kind == "binary" else []


def _is_flag(column: Column) -> bool:
    return column.is_flag or column.storage == "boolean"


def _grid(distribution: Distribution) -> list[Level]:
    """Every value if there are few, and otherwise even steps."""
    if len(distribution.values) <= _CURVE_POINTS:
        return distribution.values.tolist()
    low, high = distribution.quantiles(_CURVE_ENDS, sample=False)
    if low == high:
        low, high = distribution.low, distribution.high
    return np.linspace(low, high, _CURVE_POINTS).tolist()


def _checked_values(column: Column, at: Sequence[float]) -> list[Level]:
    try:
        values = np.atleast_1d(np.asarray(at, float))
    except (TypeError, ValueError):
        values = np.empty(0)
    if column.labelled or values.ndim > 1 or not (len(values) and np.isfinite(values).all()):
        raise CovaryError(
            "{option} takes a list of finite numbers, for a column of numbers. Correct it, or leave it out.",
            code="bad_values",
            option=Option("at", bare=True),
        )
    return values.tolist()


def _compared_columns(design: Design) -> Iterator[str]:
    """Those that a formula compares with something, as in I(x > 3), which makes a jump."""
    factors = [
        factor for feature in design.numeric if isinstance(feature, Product) for factor in feature.factors
    ]
    for factor in factors:
        for node in nodes_in(factor):
            if isinstance(node, CallNode) and node.call in _COMPARISONS:
                yield from column_names(node)


def _slope_notes(flags: list[str], jumpy: list[str]) -> Iterator[Message]:
    if flags:
        yield Message("For {columns:listed} it is the change from 0 to 1.", code="flag_slope", columns=flags)
    if jumpy:
        yield Message(
            "No slope for {columns:listed}: the formula makes a jump there. Use {means}.",
            code="no_slope",
            columns=jumpy,
            means=Call(".means()", "--means"),
        )
