"""The step "encode": make every feature a complete column of numbers."""

from __future__ import annotations

import numpy as np

from covary._data.column import Column, positive_notes
from covary._encode.indicators import Fill, OneHot
from covary._engine.choosing import Names, checked_names, choose
from covary._engine.source import Source
from covary._summaries.distribution import Distribution
from covary.errors import check_between, check_whole
from covary.recipes import forward
from covary.recipes.steps import FittedSteps, Step, sketch_exactness

_MOST_LEVELS = 10_000
"""The result is dense."""


def fit_encoding(
    source: Source,
    target: str | None,
    *,
    columns: Names | None = None,
    exclude: Names | None = None,
    max_levels: int = 50,
) -> FittedSteps:
    """One-hot encode unordered categories, fill missing values, and drop what cannot be a number."""
    check_whole("max_levels", max_levels, 1)
    check_between("max_levels", max_levels, 1, _MOST_LEVELS)
    left_out = [*checked_names(source, target), *checked_names(source, exclude)]
    target_column = None if target is None else source.named(target)
    choice = choose(source, columns, exclude=set(left_out), target=target_column, least=0, sorts=True)

    choice = choice.without([column.name for column in choice.columns if column.is_empty], "without values")
    constant_texts = [
        column.name for column in choice.columns if column.kind == "constant" and not column.has_numbers
    ]
    choice = choice.without(constant_texts, "constant")

    distributions = source.distributions(choice.columns)
    steps = [
        _one_hot(column, distribution, max_levels)
        if column.kind == "nominal"
        else _fill(column, distribution)
        for column, distribution in zip(choice.columns, distributions, strict=True)
    ]
    steps += [Step((name,), "drop", reason) for name, reason in choice.skipped.items()]
    forward.check_added_names(source.names, steps)

    return FittedSteps(
        steps=steps,
        inputs={column.name: column for column in choice.columns},
        notes=positive_notes(choice.columns),
        exactness=sketch_exactness(max((each.rank_error for each in distributions), default=0.0)),
    )


def _fill(column: Column, distribution: Distribution) -> Step:
    if column.kind == "binary":
        statistic = "mean"
        value = float(np.average(distribution.values, weights=distribution.counts))
    else:
        statistic = "median"
        value = float(distribution.quantiles([0.5])[0])

    flags_missing = bool(distribution.missing)
    reason = "has missing values" if flags_missing else "in case new rows have missing values"
    fill = Fill(value=value, flags_missing=flags_missing)
    return Step((column.name,), "fill", reason, fill, {statistic: value})


def _one_hot(column: Column, distribution: Distribution, max_levels: int) -> Step:
    commonest = np.sort(np.argsort(-distribution.counts, kind="stable")[:max_levels])
    codes = distribution.values[commonest]
    n_pooled = distribution.n - distribution.counts[commonest].sum()
    counts = np.append(distribution.counts[commonest], [n_pooled, distribution.missing])

    one_hot = OneHot(
        codes=codes,
        labels=tuple(str(column.levels[int(code)]) for code in codes),
        shares=counts[counts > 0] / counts.sum(),
        pools_rest=bool(n_pooled),
        flags_missing=bool(distribution.missing),
    )
    facts = {"levels": float(len(distribution.values))}
    return Step((column.name,), "onehot", "a category with no order", one_hot, facts)
