"""The sentences below the table. One that holds for several models is said once."""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence

import numpy as np

from covary.export.models.equations import ModelEquation
from covary.export.models.style import STAR_LEVELS, Style
from covary.messages import Message
from covary.regression.display.tables import inference_method
from covary.regression.results.numbers import ModelResults

_GLOSSARY = {
    "aliased": "Aliased: other terms determine this one, so it has no estimate of its own.",
    "separated": "Separated: the target is predicted perfectly on some rows, so there is no finite estimate.",
}


def footnotes(
    models: Mapping[str, ModelResults], equations: Sequence[ModelEquation], style: Style
) -> list[str]:
    sentences = attributed({name: _about_model(model, style) for name, model in models.items()})
    sentences += _about_comparing(models.values())
    if any(_has_exponentiated_intercept(equation, style) for equation in equations):
        sentences.append("In a column of ratios, the intercept is the baseline that they multiply.")

    shown = {
        finding
        for equation in equations
        for key, finding in equation.findings.items()
        if style.shows(key.feature)
    }
    sentences += [sentence for word, sentence in _GLOSSARY.items() if word in shown]
    if style.stars:
        legend = (f"{'*' * count} p < {level}" for count, level in enumerate(STAR_LEVELS, start=1))
        sentences.append("; ".join(legend) + ".")
    return sentences


def attributed(sentences: Mapping[str, Iterable[str]]) -> list[str]:
    """Each sentence once, after the names of its models, unless it holds for them all."""
    owners: dict[str, list[str]] = {}
    for name, own in sentences.items():
        for sentence in dict.fromkeys(own):
            owners.setdefault(sentence, []).append(name)
    return [
        sentence if len(names) == len(sentences) else _after_names(names, sentence)
        for sentence, names in owners.items()
    ]


def _after_names(names: Sequence[str], sentence: str) -> Message:
    code = sentence.code if isinstance(sentence, Message) else "text"
    return Message("{names}: {sentence}", code=code, names=", ".join(names), sentence=sentence)


def _about_model(model: ModelResults, style: Style) -> Iterator[str]:
    yield from _about_inference(model, style)
    has_baseline = model.absorbed or len(model.terms) > sum(map(len, model._spans.values()))
    if np.isfinite(model.adj_r2) and not has_baseline:
        yield "Without an intercept, R² is measured from 0 and not from the mean."
    if model.exposure:
        yield f"Rates are for one unit of {style.label(model.exposure)}."
    if model.thresholds is not None and model.classes:
        rise = "An odds ratio above 1" if style.as_ratios(model) else "A coefficient above 0"
        yield f"{rise} moves {style.label(model.target)} toward {model.classes[-1]}."

    hidden = [style.label(feature) for feature in model.features if not style.shows(feature)]
    if hidden:
        yield f"Also adjusted for {', '.join(hidden)}."


def _about_inference(model: ModelResults, style: Style) -> Iterator[str]:
    method = inference_method(model)
    if model.penalty:
        yield f"A penalty ({method}) shrinks the estimates, so they have no intervals or tests."
        return

    contents = {
        "interval": f"{100 * model.confidence:g}% confidence intervals",
        "se": "standard errors",
        "p": "p-values",
    }
    yield f"Estimates come with {contents[style.show]}."
    yield f"{method[0].upper()}{method[1:]}."
    if (np.isfinite(model.estimate) & np.isnan(model.se)).any():
        yield "An estimate that stands alone has no standard error."


def _about_comparing(models: Collection[ModelResults]) -> Iterator[str]:
    if _varies_for_a_target(models, lambda model: model.n):
        yield (
            "Models of one target rest on different numbers of rows. Their estimates may differ for that "
            "reason alone, and their figures of fit cannot be compared."
        )
    if _varies_for_a_target([model for model in models if np.isfinite(model.aic)], _likelihood_scale):
        yield "These AICs cannot all be compared, as the models read the target in different ways."


def _varies_for_a_target(models: Collection[ModelResults], trait: Callable[[ModelResults], Hashable]) -> bool:
    return len({(model.target, trait(model)) for model in models}) > len({model.target for model in models})


def _likelihood_scale(model: ModelResults) -> Hashable:
    """A density, that of a log, a probability and a partial likelihood share no scale."""
    return model.log_target, model._family.is_least_squares, model._family.takes_event


def _has_exponentiated_intercept(equation: ModelEquation, style: Style) -> bool:
    has_intercept = any(key.kind == "intercept" and style.shows(key.feature) for key in equation.findings)
    return has_intercept and style.as_ratios(equation.model)
