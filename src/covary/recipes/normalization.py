"""normalize: put columns, or rows, on a common footing."""

from __future__ import annotations

from contextlib import suppress
from functools import partial
from typing import Literal, TypedDict, Unpack, overload

import numpy as np

from covary._data.column import Columns
from covary._data.kinds.declared import Kinds
from covary._data.table_types import AnyTable, PolarsTable, SameTable
from covary._encode.ranks import Ranked
from covary._encode.scales.linear import LINEAR_METHODS, fit_linear_scales
from covary._encode.scales.transforms import rank_scores
from covary._engine.choosing import Names
from covary._engine.memory import MemorySource
from covary._engine.opening import Data, open_source
from covary._engine.source import Source
from covary._engine.transforming import filled_by_column
from covary._numeric.arrays import Vector
from covary.errors import CovaryError, check_choice, public, warn
from covary.messages import Message
from covary.recipes import forward
from covary.recipes.automatic import Bounds
from covary.recipes.choosing import require_some
from covary.recipes.recipe import Recipe, make_recipe
from covary.recipes.scaling import Scaling
from covary.recipes.steps import FittedSteps, sketch_exactness, warn_if_inexact


class _Keywords(TypedDict, total=False):
    """Those that do not decide what `normalize` returns."""

    columns: Names | None
    exclude: Names | None
    target: str | None
    axis: str
    keep_stats: bool
    ddof: int
    bounds: Bounds | None
    kinds: Kinds | None


@overload
def normalize(
    data: Data, method: str = ..., *, recipe: Literal[True], **options: Unpack[_Keywords]
) -> Recipe: ...
@overload
def normalize(
    data: SameTable, method: str = ..., *, recipe: Literal[False] = ..., **options: Unpack[_Keywords]
) -> SameTable: ...
@overload
def normalize(
    data: Data, method: str = ..., *, recipe: Literal[False] = ..., **options: Unpack[_Keywords]
) -> PolarsTable: ...
@overload
def normalize(
    data: Data, method: str = ..., *, recipe: bool, **options: Unpack[_Keywords]
) -> AnyTable | Recipe: ...
@public
def normalize(
    data: Data,
    method: str = "auto",
    *,
    columns: Names | None = None,
    exclude: Names | None = None,
    target: str | None = None,
    axis: str = "columns",
    keep_stats: bool = False,
    ddof: int = 1,
    bounds: Bounds | None = None,
    kinds: Kinds | None = None,
    recipe: bool = False,
) -> AnyTable | Recipe:
    """Rescale numeric columns, or each row. Missing values stay missing, and other columns pass through.

    Args:
        method: "zscore", "minmax", "robust" (median and IQR), "percentile", "normal" (normal scores), "log",
            "unit" (length 1), "share" (sums to 1), or "auto" to choose for each column.
        columns: the columns to change. By default, all plain numbers but identifiers.
        exclude: columns to leave as they are.
        target: a column to leave as it is, which new rows may lack.
        axis: "columns", or "rows" to normalise each row by its own values.
        keep_stats: by row, add row_mean, row_variance, row_min and row_max.
        ddof: what is taken from n in a standard deviation: 1 for a sample, 0 for a population.
        bounds: from a column to the (low, high) that it cannot pass, for "auto" and "minmax".
        kinds: kinds that override the inferred ones.
        recipe: return the Recipe, which holds the reasons and can be applied to new rows.

    Returns:
        The table in the library that it came from, or Polars for a dict or a path. A stream or a Spark
        table stays lazy. With `recipe=True`, a `Recipe`.

    Example:
        >>> import covary as cv
        >>> cv.normalize({"x": [10, 20, None, 50]}, "minmax")["x"].to_list()
        [0.0, 0.25, None, 1.0]
    """
    check_choice("recipe", recipe, (True, False))
    source = open_source(data, kinds)
    scaling = Scaling(method=method, axis=axis, keep_stats=keep_stats, ddof=ddof, bounds=bounds)
    choice = scaling.choose(source, columns, exclude=exclude, target=target)
    require_some(choice, "normalise")

    if axis == "columns" and bounds is None and not recipe:
        table = _normalize_directly(source, choice.columns, method, ddof)
        if table is not None:
            return table

    fitted = scaling.fit(source, choice, skip_flags=columns is None)
    if recipe:
        return make_recipe(source, fitted, target)
    warn_if_inexact(fitted.exactness)
    _warn_of_shifted_logs(fitted)
    return source.transform(forward.transformation(source, fitted.steps, list(fitted.inputs.values())))


def fit_normalization(
    source: Source,
    target: str | None,
    *,
    method: str = "auto",
    columns: Names | None = None,
    exclude: Names | None = None,
    axis: str = "columns",
    keep_stats: bool = False,
    ddof: int = 1,
    bounds: Bounds | None = None,
) -> FittedSteps:
    """As a step of `prepare`, where there may be nothing to change, and `columns` may name the target."""
    scaling = Scaling(method=method, axis=axis, keep_stats=keep_stats, ddof=ddof, bounds=bounds)
    spares_target = columns is None or axis == "rows"
    choice = scaling.choose(source, columns, exclude=exclude, target=target if spares_target else None)
    return scaling.fit(source, choice, skip_flags=columns is None)


def _normalize_directly(source: Source, columns: Columns, method: str, ddof: int) -> AnyTable | None:
    """The table, without a Step for each column, where one rule serves them all. Otherwise None."""
    if method in LINEAR_METHODS:
        lines = fit_linear_scales(source, columns, method, ddof)
        warn_if_inexact(sketch_exactness(lines.rank_error))
        return source.transform(forward.linear_transformation(columns, lines.coefficients, source.names))
    if isinstance(source, MemorySource) and method in ("percentile", "normal"):
        return filled_by_column(source, columns, partial(_fill_rank_scores, normal=method == "normal"))
    if source.in_memory and method == "log":
        with suppress(CovaryError):  # There is nothing to fit unless a value is refused.
            return source.transform(forward.log_transformation(columns, source.names))
    return None


def _fill_rank_scores(values: Vector, out: Vector, *, normal: bool) -> bool:
    """Take the scores straight from the sort, with no interpolation. Says whether a value is missing."""
    ranked = Ranked.of(values)
    scores = np.append(rank_scores(ranked.counts, normal), np.nan)
    scores.take(ranked.codes, out=out, mode="wrap")  # A missing value's code, -1, takes the NaN.
    return ranked.present < len(values)


def _warn_of_shifted_logs(fitted: FittedSteps) -> None:
    if shifted := [step.column for step in fitted.steps if "zeros" in step.facts]:
        warn(
            Message(
                "Zeros have no log, so the smallest positive value was added first to {columns:listed}.",
                code="shifted_log",
                columns=shifted,
            )
        )
