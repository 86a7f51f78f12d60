"""A column's header, and each of its estimates with what goes below it."""

import math

import numpy as np

from covary.export.exhibit import ColumnHead, Compound, Entry
from covary.export.models.equations import Key, ModelEquation
from covary.export.models.style import STAR_LEVELS, Style
from covary.export.numbers import Number, decimals_for, p_number
from covary.regression.estimates import Estimate
from covary.regression.results.numbers import ModelResults

_TEMPLATES = {"interval": "{0}\n({1} to {2})", "se": "{0}\n({4})", "p": "{0}\n({3})"}
"""Of the estimate, the two ends of its interval, its p-value and its standard error."""


def header(equation: ModelEquation, style: Style) -> ColumnHead:
    model = equation.model
    lines = [equation.name, _outcome(equation, style), _method(model), _measure(model, style)]
    if model.penalty:
        return ColumnHead(lines, ["estimate"])

    level = f"{100 * model.confidence:g}%"
    parts = ["estimate", f"{level} low", f"{level} high", "p"]
    return ColumnHead(lines, parts if style.as_ratios(model) else [*parts, "se"])


def cell(equation: ModelEquation, key: Key, style: Style) -> Entry:
    finding = equation.findings.get(key)
    if not isinstance(finding, Estimate):
        return finding

    as_ratio = style.as_ratios(equation.model) and key.kind != "threshold"
    values = [finding.estimate, finding.ci_low, finding.ci_high]
    with np.errstate(over="ignore"):
        value, low, high = np.exp(values).tolist() if as_ratio else values

    decimals = style.decimals
    if decimals is None:
        decimals = decimals_for(value, finding.se if style.show == "se" else value - low)

    estimate = Number(value, decimals, mark=_stars(finding.p) if style.stars else "")
    if math.isnan(finding.se):
        return estimate
    numbers = [estimate, Number(low, decimals), Number(high, decimals), p_number(finding.p)]
    if not style.as_ratios(equation.model):
        numbers.append(Number(finding.se, decimals))
    return Compound(_TEMPLATES[style.show], numbers)


def _stars(p: float) -> str:
    return "*" * sum(p < level for level in STAR_LEVELS)


def _outcome(equation: ModelEquation, style: Style) -> str:
    model = equation.model
    target = style.label(model.target)
    if equation.target_class is not None:
        return f"{target}: {equation.target_class} against {model.reference[model.target]}"
    if model.positive is not None:
        return f"{target} = {model.positive}"
    if model.log_target:
        return f"log({target})"
    return target


def _method(model: ModelResults) -> str:
    words = [model._family.title]
    if model.quantile is not None:
        words = [f"Quantile {model.quantile:g}"]
    if model.group_sd:
        words.append("mixed")
    if model.penalty:
        words.append(model.penalty)
    return ", ".join(words)


def _measure(model: ModelResults, style: Style) -> str:
    if not style.as_ratios(model):
        return "coefficient"
    ratio_of = model._family.ratio_of
    return f"{ratio_of} ratio" if ratio_of else "factor"
