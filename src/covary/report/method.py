"""What the report rests on, and the code that reproduces each part."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from covary._data.kinds.rules import in_order
from covary._display.result import skipped_sentences
from covary._engine.source import Source
from covary.messages import counted
from covary.regression.model import Model
from covary.report.privacy import without_cells

if TYPE_CHECKING:
    from covary.analysis.analyze import Analysis

_LINE = 96


@dataclass(frozen=True)
class Method:
    facts: dict[str, list[str]]
    code: dict[str, list[str]]
    """Lines of Python for each part. The first part sets up the rest."""


def method_of(analysis: Analysis) -> Method:
    facts = {
        "Rows": [f"The table has {counted(analysis.rows, 'row')}.", *analysis.associations.notes],
        "Sampling": _sampling(analysis),
        "Reading": without_cells(analysis.reading, analysis._study.source.names),
        "Left out": skipped_sentences(analysis.skipped),
        "Notes": [*analysis.notes, *analysis.profile.notes],
    }
    return Method({title: lines for title, lines in facts.items() if lines}, reproducing_code(analysis))


def _sampling(analysis: Analysis) -> list[str]:
    study = analysis._study
    details = [analysis.exactness.detail, analysis.model.exactness.detail if analysis.model else ""]
    sentences = [*analysis.sampling, *filter(None, details)]
    if study.sample is not study.source:
        sentences.append("The picture of each pair counts that sample. The numbers beside it use every row.")
    return sentences or ["Nothing was sampled."]


def reproducing_code(analysis: Analysis) -> dict[str, list[str]]:
    kinds, positive = _kinds(analysis), _positives(analysis)
    excluded = [name for name in analysis.skipped if name not in analysis._study.described]
    settings: dict[str, Any] = {"kinds": kinds, "exclude": excluded}
    setup = [line for name, value in settings.items() if value for line in _assignment(name, value)]
    typed, narrowed = ["kinds=kinds"] * bool(kinds), ["exclude=exclude"] * bool(excluded)
    goal = [] if analysis.target is None else [_literal(analysis.target)]
    coded = [f"positive={_literal(positive)}"] * bool(positive)
    drivers = [_call("drivers", "rank", *goal, *narrowed, *typed), "effects = analysis.effects"]

    def over(names: list[str], result: str, function: str) -> list[str]:
        if positive:  # These functions take no positive=.
            return [f"{result} = analysis.{result}"]
        if not excluded:
            return [_call(result, function, *typed)]
        return [*_assignment("columns", names), _call(result, function, "columns=columns", *typed)]

    code = {
        "Set up": ["import covary as cv", *_reading_code(analysis._study.source), *setup],
        "Findings": [_call("analysis", "analyze", *goal, *narrowed, *typed, *coded)],
        "Drivers": drivers if analysis.effects else [],
        "Associations": over(analysis.associations.columns, "associations", "associate")
        * (len(analysis._study.columns) > 1),
        "Model": _model_code(analysis, [*typed, *coded]),
        "Columns": over(analysis.profile.columns, "profile", "profile"),
    }
    return {part: lines for part, lines in code.items() if lines}


def _reading_code(source: Source) -> list[str]:
    """Only a file's own name is given, since its folders may name a person or a machine."""
    if source.origin is None:
        return ["# Set table to your data."]
    from covary._io.discovery import is_several

    path, options = source.origin
    is_one = isinstance(path, str | os.PathLike)
    names = Path(path).name if is_one else [Path(each).name for each in path]
    given = [f"{name}={_literal(value)}" for name, value in vars(options).items() if value is not None]
    function = "read" if source.in_memory and not is_several(path) else "scan"
    return [f"table = cv.{function}({', '.join([_literal(names), *given])})"]


def _model_code(analysis: Analysis, options: list[str]) -> list[str]:
    model = analysis.model
    if model is None:
        return []
    if not isinstance(model, Model):
        return ["models = analysis.model.groups  # Each class against the rest."]
    if model.exactness.method == "sampled":
        return ["model = analysis.model  # Fitted on a seeded part of the rows."]
    choices = [f"family={model.family!r}", f"se={model.se_kind!r}", *["log_target=True"] * model.log_target]
    call = _call("model", "regress", _literal(model.target), "features", *choices, *options)
    return [*_assignment("features", model.features), call]


def _kinds(analysis: Analysis) -> dict[str, Any]:
    """The user's kinds, and the target's if naming it is what made it usable."""
    source, target = analysis._study.source, analysis._study.target
    kinds: dict[str, Any] = dict(source.declared)
    if target and source.describe([target.name])[0].kind != target.kind:
        kinds[target.name] = target.kind
    return kinds


def _positives(analysis: Analysis) -> dict[str, Any]:
    """The level that counts as 1, where the user's choice may have changed anything."""
    return {
        column.name: column.levels[1]
        for column in analysis._study.described.values()
        if column.kind == "binary" and column.labelled
        if column.storage != "text" or column.levels != in_order(column.levels)
    }


def _call(result: str, function: str, *arguments: str) -> str:
    return f"{result} = cv.{function}({', '.join(['table', *arguments])})"


def _assignment(name: str, value: list[str] | dict[str, Any]) -> list[str]:
    """One line if it fits, or else as many whole items to a line as fit."""
    text = _literal(value)
    if len(name) + len(text) + 3 <= _LINE:
        return [f"{name} = {text}"]
    lines = ["   "]
    for item in _items(value):
        if lines[-1].strip() and len(lines[-1]) + len(item) + 2 > _LINE:
            lines.append("   ")
        lines[-1] += f" {item},"
    return [f"{name} = {text[0]}", *lines, text[-1]]


def _items(values: Any) -> list[str]:
    if isinstance(values, Mapping):
        return [f"{_literal(key)}: {_literal(value)}" for key, value in values.items()]
    return [_literal(value) for value in values]


def _literal(value: Any) -> str:
    """Python that needs no import of its own."""
    match value:
        case Mapping():
            return f"{{{', '.join(_items(value))}}}"
        case list() | tuple() | range():
            return f"[{', '.join(_items(value))}]"
        case np.generic():
            return _literal(value.item())
        case float() if not math.isfinite(value):
            return f"float('{value}')"
    return repr(value)
