"""prepare: learn several steps in turn, as one Recipe."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

from covary._data.kinds.rules import Kinds
from covary._encode.scales.transforms import METHODS
from covary._engine.choosing import Names, checked_names
from covary._engine.new_data import with_fitted_layout
from covary._engine.opening import Data, open_source
from covary._engine.source import Source
from covary._engine.transforming import transform
from covary.errors import CovaryError, check_choice, public, suggestion
from covary.recipes import automatic, replay
from covary.recipes.automatic import Bounds
from covary.recipes.discretization import learn_discretization
from covary.recipes.normalization import learn_normalization, scaling_lesson
from covary.recipes.recipe import Recipe
from covary.recipes.steps import Bins, FittedSteps, Step
from covary.selection.pruning import select

StepName: TypeAlias = str | tuple[str, Mapping[str, Any]] | Mapping[str, Mapping[str, Any]]


@public
def prepare(
    data: Data,
    *,
    target: str | None = None,
    steps: Sequence[StepName] | None = None,
    exclude: Names | None = None,
    bounds: Bounds | None = None,
    kinds: Kinds | None = None,
) -> Recipe:
    """Learn how to prepare a table for a model, as a Recipe that repeats it exactly on new rows.

    Args:
        target: the column to explain. New rows may lack it.
        steps: what to do, in order: "normalize", one of its methods, "discretize", "select" or "log_target",
            each alone or with its options, as in ("discretize", {"bins": 4}). Each learns from the last
            one's result. By default, normalise by "auto" and log the target if it is skewed.
        exclude: columns that every step leaves as they are.
        bounds: from a column to the (low, high) that it cannot pass, for the default steps.
        kinds: kinds that override the inferred ones.

    Example:
        >>> import covary as cv
        >>> recipe = cv.prepare({"size": [1, 2, 3, 4, 5], "price": [1, 2, 3, 5, 90]}, target="price")
        >>> [(step.column, step.method) for step in recipe.steps]
        [('size', 'zscore'), ('price', 'log')]
    """
    source = open_source(data, kinds)
    target = None if target is None else source.name(target)
    left_out = checked_names(source, exclude)
    if steps is None:
        # The two change different columns, so both can learn from the table as it is.
        lesson = learn_normalization(source, target, exclude=left_out, bounds=bounds)
        if target is not None and target not in left_out:
            lesson = _joined(lesson, _log_target(source, target))
        return Recipe.of(source, lesson, target)
    if bounds is not None:
        raise CovaryError('With steps, give bounds to their own step: ("normalize", {"bounds": ...}).')
    lesson = FittedSteps([], {}, {})
    for learn, options in [_parsed(step) for step in (steps if _is_several(steps) else [steps])]:
        current = _after(source, lesson)
        named = set() if learn is _select or "columns" in options else _named_bins(lesson)
        spared = {*left_out, *named, *checked_names(current, options.get("exclude"))}
        options = options | {"exclude": [name for name in current.names if name in spared]}
        lesson = _joined(lesson, learn(current, target, **options))
    return Recipe.of(source, lesson, target)


def _is_several(steps: Any) -> bool:
    is_one = isinstance(steps, tuple) and len(steps) == 2 and isinstance(steps[1], Mapping)
    return isinstance(steps, list | tuple) and not is_one


def _log_target(source: Source, target: str | None, *, exclude: Sequence[str] = ()) -> FittedSteps:
    if target is None:
        raise CovaryError('The step "log_target" needs a target. Name one in target=.')
    column = source.named(target)
    chosen = "excluded" if target in exclude else automatic.for_target(source, column)
    if isinstance(chosen, str):
        return FittedSteps([], {}, {target: chosen})
    return scaling_lesson([column], {target: chosen}, {})


def _select(source: Source, target: str | None, **options: Any) -> FittedSteps:
    found = select(source, target=target, **options)
    steps = [Step((name,), "drop", reason) for name, reason in found.dropped.items()]
    steps += [Step((name,), "keep", "selected") for name in found.kept]
    return FittedSteps(steps, {}, found.skipped, found.notes, found.exactness)


_LEARNERS: dict[str, Callable[..., FittedSteps]] = {
    "normalize": learn_normalization,
    "discretize": learn_discretization,
    "select": _select,
    "log_target": _log_target,
}


def _parsed(step: Any) -> tuple[Callable[..., FittedSteps], dict[str, Any]]:
    if isinstance(step, Mapping) and len(step) == 1:
        (step,) = step.items()
    match step:
        case str(name):
            options = {}
        case [str(name), Mapping() as given]:
            options = dict(given)
        case _:
            raise CovaryError(
                f'A step is a name, or a name with options such as ("select", {{"k": 5}}), not {step!r}.'
            )
    check_choice("step", name, (*_LEARNERS, "auto", *METHODS))
    learn, fixed = (_LEARNERS[name], {}) if name in _LEARNERS else (learn_normalization, {"method": name})
    offered = inspect.unwrap(select if learn is _select else learn).__kwdefaults__
    known = [option for option in offered if option not in (*fixed, "target", "kinds")]
    for option in options:
        if option not in known:
            raise CovaryError(f"The step {name!r} has no option {option!r}. {suggestion(option, known)}")
    return learn, options | fixed


def _named_bins(lesson: FittedSteps) -> set[str]:
    """Columns that have become categories, which later steps take only by name."""
    return {
        step.column for step in lesson.steps if isinstance(step.parameters, Bins) and step.parameters.labels
    }


def _after(source: Source, lesson: FittedSteps) -> Source:
    """The table as the steps so far leave it."""
    if not lesson.steps:
        return source
    transformation = replay.forwards(source, lesson.steps, list(lesson.inputs.values()), labels=False)
    if not transformation.names:
        raise CovaryError(
            "select dropped every column, so later steps have nothing to learn. Relax its limits."
        )
    changed = with_fitted_layout(open_source(transform(source, transformation)), transformation.names)
    kinds: dict[str, Any] = {name: kind for name, kind in source.declared.items() if name in changed.names}
    # A changed column is a number whatever it was, and however much it now looks like an identifier.
    return changed.with_kinds(kinds | {output.name: "numeric" for output in transformation.outputs})


def _joined(first: FittedSteps, second: FittedSteps) -> FittedSteps:
    steps = [*first.steps, *second.steps]
    touched = {name for step in steps if step.method != "keep" for name in step.columns}
    added = {name for step in first.steps for name in step.added}
    fresh = {
        name: column
        for name, column in second.inputs.items()
        if name not in first.inputs and name not in added
    }
    return FittedSteps(
        steps,
        first.inputs | fresh,
        {name: reason for name, reason in (first.skipped | second.skipped).items() if name not in touched},
        list(dict.fromkeys([*first.notes, *second.notes])),
        max(first.exactness, second.exactness, key=lambda exactness: exactness.bound),
    )
