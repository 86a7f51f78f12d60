"""`table`: models side by side, as journals print them."""

import os
from collections.abc import Iterable, Iterator, Mapping, ValuesView
from pathlib import Path
from typing import TypeAlias

from covary._display.result import least_exact, skipped_sentences
from covary._engine.choosing import Names
from covary.errors import CovaryError, public
from covary.export.models.arrangement import arrange
from covary.export.models.footnotes import attributed
from covary.export.models.result import ModelTable
from covary.export.models.style import Style
from covary.messages import Option
from covary.regression.model import Model

ModelOrPath: TypeAlias = Model | str | os.PathLike[str]


@public
def table(
    models: ModelOrPath | Iterable[ModelOrPath] | Mapping[str, ModelOrPath],
    *,
    show: str = "interval",
    ratios: bool = True,
    stars: bool = False,
    decimals: int | None = None,
    features: Names | None = None,
    labels: Mapping[str, str] | None = None,
    title: str | None = None,
) -> ModelTable:
    """Set models side by side, as journals print them.

    Args:
        models: what `regress` returned, or the paths of saved models. A dict names their columns.
        show: what goes below each estimate: "interval", "se" or "p".
        ratios: whether to give odds, rate and hazard ratios where a model has them. Standard errors are of
            coefficients, so `show="se"` always gives those.
        stars: whether to mark p-values below 0.05, 0.01 and 0.001.
        decimals: for every estimate. Left out, each has as many as its error calls for.
        features: show only these, in this order. A footnote names the others.
        labels: the words to print for columns and terms, such as `{"bmi": "Body mass index"}`.
        title: the table's caption.

    Returns:
        A `ModelTable`, whose `.save(path)` writes .docx, .xlsx, .html, .md or .tex.

    Example:
        >>> import covary as cv
        >>> waits = cv.read("examples/waiting_list.csv")
        >>> crude = cv.regress(waits, "wait_weeks", ["sex"])
        >>> adjusted = cv.regress(waits, "wait_weeks", ["sex", "age", "priority"])
        >>> cv.table({"Crude": crude, "Adjusted": adjusted}).save("models.docx")
    """
    style = Style(
        show=show,
        ratios=ratios,
        stars=stars,
        decimals=decimals,
        features=_feature_names(features),
        labels=_checked_labels(labels),
        title=None if title is None else str(title),
    )
    named = {name: _loaded(model) for name, model in _named(models).items()}
    notes = {name: [*model.notes, *skipped_sentences(model.skipped)] for name, model in named.items()}
    return ModelTable(
        models=named,
        notes=attributed(notes),
        exactness=least_exact(model.exactness for model in named.values()),
        _exhibit=arrange(named, style),
        _library=next(iter(named.values()))._library,
    )


def _named(models: object) -> dict[str, object]:
    if isinstance(models, Mapping):
        given = list(models.values())
        names = list(map(str, models))
    else:
        # Not any iterable: a table's would give its columns' names, which would pass for paths.
        given = list(models) if isinstance(models, list | tuple | Iterator | ValuesView) else [models]
        names = _default_names(given)

    if not given:
        raise CovaryError("There are no models to show. Pass one or more from regress.", code="no_models")
    check_names(names, len(given))
    return dict(zip(names, given, strict=True))


def check_names(names: list[str], n_models: int) -> None:
    if not len(names) == len(set(names)) == n_models:
        raise CovaryError(
            "The names {names:listed} do not suit {count:counted model}. Give each model a name of its own.",
            code="bad_model_names",
            names=names,
            count=n_models,
        )


def _default_names(models: list[object]) -> list[str]:
    """The files' names, if those tell all the models apart."""
    stems = [Path(model).stem for model in models if isinstance(model, str | os.PathLike)]
    if len(set(stems)) == len(models):
        return stems
    return [f"Model {number}" for number in range(1, len(models) + 1)]


def _loaded(model: object) -> Model:
    if isinstance(model, Model):
        return model
    if isinstance(model, str | os.PathLike):
        return Model.load(model)
    raise CovaryError(
        "A value of type {type} is not a model from regress. Pass such models, or the paths of saved ones, "
        "in a list or a dict.",
        code="not_a_model",
        type=type(model).__name__,
    )


def _feature_names(features: Names | None) -> list[str] | None:
    if features is None:
        return None
    if isinstance(features, str) or not isinstance(features, Iterable):
        return [str(features)]
    return list(dict.fromkeys(map(str, features)))


def _checked_labels(labels: object) -> dict[str, str]:
    if labels is None:
        return {}
    if not isinstance(labels, Mapping):
        raise CovaryError(
            "{option} takes a dict from a column or a term to its label, not a value of type {type}.",
            code="not_a_dict",
            option=Option("labels", bare=True),
            type=type(labels).__name__,
        )
    return {str(name): str(label) for name, label in labels.items()}
