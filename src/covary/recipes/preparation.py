"""prepare: fit several steps in turn, as one Recipe."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from covary._data.kinds.declared import Kinds
from covary._encode.scales.transforms import METHODS
from covary._engine.choosing import Names, checked_names
from covary._engine.new_data import with_fitted_layout
from covary._engine.opening import Data, open_source
from covary._engine.source import Source
from covary.errors import CovaryError, check_choice, public, suggestion
from covary.messages import Call, Option
from covary.recipes import automatic, forward
from covary.recipes.automatic import Bounds
from covary.recipes.discretization import fit_discretization
from covary.recipes.encoding import fit_encoding
from covary.recipes.normalization import fit_normalization
from covary.recipes.recipe import Recipe, make_recipe
from covary.recipes.scaling import scale_steps
from covary.recipes.steps import Bins, FittedSteps, Step
from covary.selection.pruning import select

StepRequest: TypeAlias = str | tuple[str, Mapping[str, Any]] | Mapping[str, Mapping[str, Any]]
_Fitter: TypeAlias = Callable[..., FittedSteps]
"""Takes a source, the target and a step's options."""


@public
def prepare(
    data: Data,
    *,
    target: str | None = None,
    steps: Sequence[StepRequest] | None = None,
    exclude: Names | None = None,
    bounds: Bounds | None = None,
    kinds: Kinds | None = None,
) -> Recipe:
    """Learn how to prepare a table for a model, as a Recipe that repeats it exactly on new rows.

    Args:
        target: the column to explain. New rows may lack it.
        steps: what to do, in order: "normalize", one of its methods, "discretize", "encode", "select" or
            "log_target", each alone or with its options, as in ("discretize", {"bins": 4}). Each is fitted to
            the last one's result. By default, normalise by "auto" and log the target if it is skewed.
        exclude: columns that every step leaves as they are.
        bounds: from a column to the (low, high) that it cannot pass, for the default steps.
        kinds: kinds that override the inferred ones.

    Returns:
        A `Recipe` of the fitted steps, each with its reason. Its `apply` gives the prepared table.

    Example:
        >>> import covary as cv
        >>> recipe = cv.prepare({"size": [1, 2, 3, 4, 5], "price": [1, 2, 3, 5, 90]}, target="price")
        >>> [(step.column, step.method) for step in recipe.steps]
        [('size', 'zscore'), ('price', 'log')]
    """
    source = open_source(data, kinds)
    target = None if target is None else source.name(target)
    excluded = checked_names(source, exclude)
    if steps is None:
        return make_recipe(source, _fit_default_steps(source, target, excluded, bounds), target)

    if bounds is not None:
        raise CovaryError(
            "With steps, give bounds to their own step: {example}.",
            code="option_does_not_apply",
            example=Call('("normalize", {"bounds": ...})', """--step '{"normalize": {"bounds": ...}}'"""),
        )
    return make_recipe(source, _fit_in_turn(source, target, excluded, steps), target)


def _fit_default_steps(
    source: Source, target: str | None, excluded: list[str], bounds: Bounds | None
) -> FittedSteps:
    fitted = fit_normalization(source, target, exclude=excluded, bounds=bounds)
    if target is None or target in excluded:
        return fitted
    # The two change different columns, so both can be fitted to the table as it is.
    return fitted.followed_by(_fit_log_target(source, target))


def _fit_in_turn(source: Source, target: str | None, excluded: list[str], steps: object) -> FittedSteps:
    """Fit each step to the result of those before it. All are parsed before any is fitted."""
    requests = [_parse_step(step) for step in _as_list(steps)]
    fitted = FittedSteps()
    for fit, options in requests:
        current = _transformed_source(source, fitted)
        options = _without_dropped(options, set(source.names) - set(current.names))
        spared = {*excluded, *checked_names(current, options.get("exclude"))}
        if fit not in (_fit_selection, fit_encoding) and "columns" not in options:
            spared |= _labelled_columns(fitted)
        options["exclude"] = [name for name in current.names if name in spared]
        fitted = fitted.followed_by(fit(current, target, **options))
    return fitted


def _without_dropped(options: Mapping[str, Any], dropped: set[str]) -> dict[str, Any]:
    """What an earlier step drops depends on the rows, so naming such a column is no mistake."""
    pruned = dict(options)
    for keyword, value in options.items():
        if isinstance(value, Mapping):
            pruned[keyword] = {name: each for name, each in value.items() if name not in dropped}
        elif keyword in ("columns", "exclude") and isinstance(value, Iterable):
            names = [value] if isinstance(value, str) else value
            pruned[keyword] = [name for name in names if name not in dropped]
    return pruned


def _fit_log_target(source: Source, target: str | None, *, exclude: Sequence[str] = ()) -> FittedSteps:
    if target is None:
        raise CovaryError(
            'The step "log_target" needs a target. Name one in {option}.',
            code="option_required",
            option=Option("target"),
        )
    column = source.named(target)
    chosen = "excluded" if target in exclude else automatic.choose_target_scale(source, column)
    if isinstance(chosen, str):
        return FittedSteps(skipped={target: chosen})
    return scale_steps([column], {target: chosen}, skipped={})


def _fit_selection(source: Source, target: str | None, **options: Any) -> FittedSteps:
    selection = select(source, target=target, **options)
    steps = [Step((name,), "drop", reason) for name, reason in selection.dropped.items()]
    steps += [Step((name,), "keep", "selected") for name in selection.kept]
    return FittedSteps(
        steps=steps, skipped=selection.skipped, notes=selection.notes, exactness=selection.exactness
    )


_FITTERS: dict[str, _Fitter] = {
    "normalize": fit_normalization,
    "discretize": fit_discretization,
    "encode": fit_encoding,
    "select": _fit_selection,
    "log_target": _fit_log_target,
}


def _as_list(steps: object) -> list[object]:
    """One step may be given without a list."""
    match steps:
        case tuple((_, Mapping())):
            return [steps]
        case list() | tuple():
            return list(steps)
    return [steps]


def _parse_step(step: object) -> tuple[_Fitter, dict[str, Any]]:
    """The function that fits a step, and the options to call it with."""
    name, options = _name_and_options(step)
    check_choice("step", name, (*_FITTERS, "auto", *METHODS))
    fit = _FITTERS.get(name, fit_normalization)
    implied = {} if name in _FITTERS else {"method": name}

    declared_by = select if fit is _fit_selection else fit
    keywords = inspect.unwrap(declared_by).__kwdefaults__
    allowed = [keyword for keyword in keywords if keyword not in (*implied, "target", "kinds")]
    for keyword in options:
        if keyword not in allowed:
            raise CovaryError(
                "The step {step!r} has no option {keyword!r}. {suggestion}",
                code="unknown_option",
                step=name,
                keyword=keyword,
                suggestion=suggestion(keyword, allowed),
            )
    return fit, options | implied


def _name_and_options(step: object) -> tuple[str, dict[str, Any]]:
    if isinstance(step, Mapping) and len(step) == 1:
        (step,) = step.items()
    match step:
        case str(name):
            return name, {}
        case [str(name), Mapping() as options]:
            return name, dict(options)
    raise CovaryError(
        "A step is a name, or a name with options such as {example}, not {value!r}.",
        code="bad_step",
        example=Call('("select", {"k": 5})', '{"select": {"k": 5}}'),
        value=step,
    )


def _labelled_columns(fitted: FittedSteps) -> set[str]:
    """Columns that named bins have made categories, which later steps take only by name."""
    latest = {step.column: step.parameters for step in fitted.steps if step.parameters is not None}
    return {name for name, bins in latest.items() if isinstance(bins, Bins) and bins.labels}


def _transformed_source(source: Source, fitted: FittedSteps) -> Source:
    """The table as the steps so far leave it."""
    if not fitted.steps:
        return source
    transformation = forward.transformation(source, fitted.steps, list(fitted.inputs.values()), labels=False)
    if not transformation.names:
        raise CovaryError(
            "select dropped every column, so later steps have nothing to learn. Relax its limits.",
            code="no_usable_columns",
        )

    result = with_fitted_layout(open_source(source.transform(transformation)), transformation.names)
    kinds: dict[str, Any] = {name: kind for name, kind in source.declared.items() if name in result.names}
    # A changed column is a number whatever it was, and however much it looks like an identifier.
    kinds |= {output.name: "numeric" for output in transformation.outputs}
    return result.with_kinds(kinds)
