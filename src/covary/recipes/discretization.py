"""discretize: cut numbers into bins."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal, TypedDict, Unpack, overload

from covary._data.kinds.declared import Kinds
from covary._data.table_types import AnyTable, PolarsTable, SameTable
from covary._engine.choosing import Choice, Names, checked_names
from covary._engine.opening import Data, open_source
from covary._engine.source import Source
from covary.errors import CovaryError, check_choice, public
from covary.messages import Call, Option
from covary.recipes import forward
from covary.recipes.bin_facts import with_bin_facts
from covary.recipes.binning import BinsOption, LabelsOption, fit_bins
from covary.recipes.choosing import choose_numbers, require_some
from covary.recipes.recipe import Recipe, make_recipe
from covary.recipes.steps import FittedSteps, warn_if_inexact


class _Keywords(TypedDict, total=False):
    """Those that do not decide what `discretize` returns."""

    columns: Names | None
    exclude: Names | None
    target: str | None
    strategy: str
    labels: LabelsOption
    kinds: Kinds | None


@overload
def discretize(
    data: Data, bins: BinsOption, *, recipe: Literal[True], **options: Unpack[_Keywords]
) -> Recipe: ...
@overload
def discretize(
    data: SameTable, bins: BinsOption, *, recipe: Literal[False] = ..., **options: Unpack[_Keywords]
) -> SameTable: ...
@overload
def discretize(
    data: Data, bins: BinsOption, *, recipe: Literal[False] = ..., **options: Unpack[_Keywords]
) -> PolarsTable: ...
@overload
def discretize(
    data: Data, bins: BinsOption, *, recipe: bool, **options: Unpack[_Keywords]
) -> AnyTable | Recipe: ...
@public
def discretize(
    data: Data,
    bins: BinsOption,
    *,
    columns: Names | None = None,
    exclude: Names | None = None,
    target: str | None = None,
    strategy: str = "frequency",
    labels: LabelsOption = False,
    kinds: Kinds | None = None,
    recipe: bool = False,
) -> AnyTable | Recipe:
    """Cut numeric columns into bins, with codes from 0. Bins are [a, b), and equal values share one.

    Args:
        bins: a count, a rising list of cut points (k of them give k + 1 bins), or a dict of these by column.
        columns: the columns to cut. By default those of the dict, or all plain numbers but identifiers.
        exclude: columns to leave as they are.
        target: a column to leave as it is. The recipe says how much the bins tell about it.
        strategy: "frequency" for bins of equal counts, or "width".
        labels: True for intervals in place of codes, a list of names, or a dict of these by column.
        kinds: kinds that override the inferred ones.
        recipe: return the Recipe, which holds the edges and can be applied to new rows.

    Returns:
        The table in the library that it came from, or Polars for a dict or a path. A stream or a Spark
        table stays lazy. With `recipe=True`, a `Recipe`.

    Example:
        >>> import covary as cv
        >>> cv.discretize({"age": [4, 18, 40, 70]}, [18, 65], labels=True)["age"].to_list()
        ['[4, 18)', '[18, 65)', '[18, 65)', '[65, 70]']
    """
    check_choice("recipe", recipe, (True, False))
    source = open_source(data, kinds)
    choice = _choose(source, bins, columns=columns, exclude=exclude, target=target, strategy=strategy)
    require_some(choice, "cut into bins")

    fitted = fit_bins(source, choice, bins=bins, strategy=strategy, labels=labels)
    if recipe:
        return make_recipe(source, with_bin_facts(source, fitted, target), target)
    warn_if_inexact(fitted.exactness)
    return source.transform(forward.transformation(source, fitted.steps, choice.columns))


def fit_discretization(
    source: Source,
    target: str | None,
    *,
    bins: BinsOption | None = None,
    columns: Names | None = None,
    exclude: Names | None = None,
    strategy: str = "frequency",
    labels: LabelsOption = False,
) -> FittedSteps:
    """As a step of `prepare`, where there may be nothing to cut."""
    if bins is None:
        raise CovaryError(
            'The step "discretize" needs its bins, as in {example}.',
            code="option_required",
            example=Call('("discretize", {"bins": 4})', """--step '{"discretize": {"bins": 4}}'"""),
        )
    choice = _choose(source, bins, columns=columns, exclude=exclude, target=target, strategy=strategy)
    fitted = fit_bins(source, choice, bins=bins, strategy=strategy, labels=labels)
    return with_bin_facts(source, fitted, target)


def _choose(
    source: Source,
    bins: BinsOption,
    *,
    columns: Names | None,
    exclude: Names | None,
    target: str | None,
    strategy: str,
) -> Choice:
    check_choice("strategy", strategy, ("frequency", "width"))
    if isinstance(bins, Mapping):
        with_bins = checked_names(source, list(bins))
        columns = with_bins if columns is None else checked_names(source, columns)
        if without_bins := [name for name in columns if name not in with_bins]:
            raise CovaryError(
                "{option} has no entry for {columns:listed}. Add a count or cut points.",
                code="bins_not_given",
                option=Option("bins", bare=True),
                columns=without_bins,
            )
    return choose_numbers(source, columns, exclude=exclude, target=target, sorts=strategy == "frequency")
