"""A model's estimates, keyed so that the same term of several models falls in one row."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from covary._data.column import Level
from covary._encode.design.features import Category
from covary.regression.estimates import Estimate, PointwiseEstimates
from covary.regression.results.numbers import ModelResults
from covary.regression.terms import INTERCEPT

Finding: TypeAlias = Estimate | str
"""A term's estimate, or the word for why it has none."""

_THRESHOLDS = "thresholds, in log odds"


class Key(NamedTuple):
    kind: Literal["number", "level", "intercept", "threshold"]
    feature: str
    term: str

    @property
    def is_baseline(self) -> bool:
        return self.kind in ("intercept", "threshold")


@dataclass(frozen=True, eq=False)
class ModelEquation:
    """One column of the table. A multinomial model has one for each class but its reference."""

    name: str
    model: ModelResults
    findings: dict[Key, Finding]
    target_class: Level | None = None


def equations_of(name: str, model: ModelResults) -> list[ModelEquation]:
    classes: list[Level | None] = [None]
    if model.classes and model._family.has_reference_class:
        classes = [level for level in model.classes if level != model.reference[model.target]]

    findings = _findings(model)
    equations = []
    for position, level in enumerate(classes):
        # The classes take turns within each term.
        prefix = "" if level is None else f"{level}: "
        own = {
            index: (model.terms[index].removeprefix(prefix), findings[index])
            for index in range(position, len(model.terms), len(classes))
        }
        equations.append(ModelEquation(name, model, dict(_keyed(model, own)), level))
    return equations


def _findings(model: ModelResults) -> list[Finding]:
    """In the order of the terms."""
    estimates = _estimates(model._table, model.confidence)
    return [
        _why_unknown(model, term) if np.isnan(each.estimate) else each
        for term, each in zip(model.terms, estimates, strict=True)
    ]


def _why_unknown(model: ModelResults, term: str) -> str:
    return "aliased" if term in model.identities else "separated"


def _estimates(pointwise: PointwiseEstimates, confidence: float) -> list[Estimate]:
    columns = np.array([pointwise.values, pointwise.se, *pointwise.interval(confidence), pointwise.p])
    return [Estimate(*row) for row in columns.T.tolist()]


def _keyed(model: ModelResults, own: dict[int, tuple[str, Finding]]) -> Iterator[tuple[Key, Finding]]:
    """`own` has the equation's terms, by their index in the model."""
    categories = {category.name: category for category in model._predictor.design.categories}
    unclaimed = dict(own)
    for feature, span in model._spans.items():
        terms = dict(unclaimed.pop(index) for index in span if index in own)
        if feature in categories:
            yield from _levels(categories[feature], terms, model.reference.get(feature))
        else:
            yield from ((Key("number", feature, term), finding) for term, finding in terms.items())

    for _, finding in unclaimed.values():
        yield Key("intercept", INTERCEPT, INTERCEPT), finding
    yield from _thresholds(model)


def _levels(
    category: Category, terms: dict[str, Finding], reference: Level | None
) -> Iterator[tuple[Key, Finding]]:
    """In the category's own order, with the reference in its place."""
    if reference is not None:
        terms = terms | {category.term(reference): "reference"}
    order = {category.term(level): index for index, level in enumerate(category.levels)}
    for term in sorted(terms, key=lambda term: order.get(term, len(order))):
        yield Key("level", category.name, term), terms[term]


def _thresholds(model: ModelResults) -> Iterator[tuple[Key, Finding]]:
    if model.classes is None or model.thresholds is None or model.threshold_se is None:
        return
    pointwise = PointwiseEstimates(model.thresholds, model.threshold_se, model.df_tests)
    estimates = _estimates(pointwise, model.confidence)
    for (lower, upper), each in zip(pairwise(model.classes), estimates, strict=True):
        finding = "separated" if np.isnan(each.estimate) else each
        yield Key("threshold", _THRESHOLDS, f"{lower} | {upper}"), finding
