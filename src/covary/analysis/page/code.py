"""The Python that reproduces each part of the report."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from covary._data.column import Level
from covary._data.kinds.rules import in_order
from covary._engine.source import Source
from covary.analysis.calls import row_roles
from covary.analysis.model.fit import ModelFit
from covary.analysis.model.regression import regress_keywords
from covary.analysis.page.segments import MOST_SEGMENTS
from covary.analysis.study import Study
from covary.regression.model import Model
from covary.subgroups.result import Segments

_LINE_LENGTH = 96
_INDENT = "    "


def reproducing_code(
    study: Study, fit: ModelFit, segments: Segments | None, excluded: list[str]
) -> dict[str, list[str]]:
    """Lines of Python under each part's title. The first part sets up the rest."""
    setup = ["import covary as cv", _reading_line(study.source)]
    kinds = exclude = positive = target = ""
    if declared := _declared_kinds(study):
        setup += _assignment("kinds", declared)
        kinds = "kinds=kinds"
    if excluded:
        setup += _assignment("exclude", excluded)
        exclude = "exclude=exclude"
    if positive_levels := _positive_levels(study):
        positive = f"positive={_literal(positive_levels)}"
    if study.target:
        target = _literal(study.target.name)

    structure = study.structure
    is_special = _is_read_anew(study) or bool(structure.not_features)

    def over_columns(result: str, function: str, names: list[str]) -> list[str]:
        if positive or is_special:  # These functions cannot be told all that was decided.
            return [f"{result} = analysis.{result}"]
        if excluded:
            return [*_assignment("columns", names), _call(result, function, ["columns=columns", kinds])]
        return [_call(result, function, [kinds])]

    # `analyze` tells of the kinds that it decides, so it must be left to decide them again.
    decided = {*structure.codes, *structure.not_features}
    stated = {name: kind for name, kind in declared.items() if name not in decided}
    stated_kinds = [kinds] if stated == declared else _keywords({"kinds": stated or None})
    arguments = [target, *_stated_roles(study), exclude, *stated_kinds, positive]
    code = {"Set up": setup, "Findings": [_call("analysis", "analyze", arguments)]}
    if study.drivers and study.drivers.columns:
        ranking = _call("drivers", "rank", [target, exclude, kinds])
        code["Drivers"] = [
            "drivers = analysis.drivers" if is_special else ranking,
            "effects = analysis.effects",
        ]
    if fit.gains and not structure.event:
        code["Drivers"].append("additive = analysis.additive  # Its curves and interactions.")
    if fit.comparisons:
        code["Focus"] = ["comparisons = analysis.comparisons"]
    if segments and segments.segments and not _is_read_anew(study):
        code["Segments"] = _segment_lines(study, segments, [kinds, positive])
    if len(study.columns) > 1:
        code["Associations"] = over_columns("associations", "associate", study.associations.columns)
    if fit.model is not None:
        code["Model"] = _model_lines(study, fit, [kinds, positive])
    code["Columns"] = over_columns("profile", "profile", study.profile.columns)
    return code


def _stated_roles(study: Study) -> list[str]:
    stated = study.stated
    keywords = {"focus": stated.focus, "keep": stated.keep, **stated.roles, "weight_kind": stated.weight_kind}
    keywords |= {"target": None, "family": None if stated.family == "auto" else stated.family}
    return _keywords({name: value for name, value in keywords.items() if value})


def _keywords(keywords: Mapping[str, object]) -> list[str]:
    return [f"{name}={_literal(value)}" for name, value in keywords.items() if value is not None]


def _is_read_anew(study: Study) -> bool:
    """Whether the study's rows or values are not the table's own."""
    return bool(study.structure.counts or study.structure.missing_values)


def _segment_lines(study: Study, segments: Segments, options: list[str]) -> list[str]:
    roles = {"columns": segments.columns, "k": MOST_SEGMENTS, **row_roles(study), "absorb": None}
    return [_call("segments", "segments", [_literal(segments.target), *_keywords(roles), *options])]


def _reading_line(source: Source) -> str:
    """Only a file's own name is given, since its folders may name a person or a machine."""
    if source.origin is None:
        return "# Set table to your data."
    from covary._io.listing import is_several

    path, options = source.origin
    names = Path(path).name if isinstance(path, str | os.PathLike) else [Path(part).name for part in path]
    given = [f"{name}={_literal(value)}" for name, value in vars(options).items() if value is not None]
    function = "read" if source.in_memory and not is_several(path) else "scan"
    return f"table = cv.{function}({', '.join([_literal(names), *given])})"


def _model_lines(study: Study, fit: ModelFit, options: list[str]) -> list[str]:
    model = fit.model
    if not isinstance(model, Model):
        return ["models = analysis.model.groups  # Each class against the rest."]
    if model.exactness.method == "sampled":
        return ["model = analysis.model  # Fitted on a seeded part of the rows."]
    time = study.structure.time
    if _is_read_anew(study) or (time and time.is_series):
        return ["model = analysis.model  # Fitted to the table as the findings say that it was read."]

    keywords = regress_keywords(study)
    if model.se_kind == "hc1":
        keywords["se"] = "hc1"
    if "positive" in keywords:
        options = [option for option in options if not option.startswith("positive=")]

    specification = model._specification
    if specification and specification.flagged:  # Only unnamed features get flags for their missing values.
        chosen = _assignment("left_out", list(specification.exclude))
        features = "exclude=left_out"
    else:
        chosen = _assignment("features", model.features)
        features = "features"
        keywords["missing"] = "impute" if model.imputations else None
    arguments = [_literal(model.target), features, *_keywords(keywords), *options]
    return [*chosen, _call("model", "regress", arguments)]


def _declared_kinds(study: Study) -> dict[str, object]:
    """The user's kinds, and the target's if naming it is what made it usable."""
    kinds: dict[str, object] = dict(study.source.declared)
    target = study.target
    if target and study.source.describe([target.name])[0].kind != target.kind:
        kinds[target.name] = target.kind
    return kinds


def _positive_levels(study: Study) -> dict[str, Level]:
    """The level that counts as 1, where the user's choice may have changed anything."""
    labelled = [column for column in study.of_kind("binary") if column.labelled]
    return {
        column.name: column.levels[1]
        for column in labelled
        if column.storage != "text" or column.levels != in_order(column.levels)
    }


def _call(result: str, function: str, arguments: list[str]) -> str:
    """Arguments that are empty are left out."""
    return f"{result} = cv.{function}({', '.join(['table', *filter(None, arguments)])})"


def _assignment(name: str, value: list[str] | dict[str, object]) -> list[str]:
    """One line if it fits, or else as many whole items to a line as fit."""
    text = _literal(value)
    one_line = f"{name} = {text}"
    if len(one_line) <= _LINE_LENGTH:
        return [one_line]

    lines: list[str] = []
    for item in _items(value):
        if lines and len(f"{lines[-1]} {item},") <= _LINE_LENGTH:
            lines[-1] += f" {item},"
        else:
            lines.append(f"{_INDENT}{item},")
    return [f"{name} = {text[0]}", *lines, text[-1]]


def _items(values: Iterable[object]) -> list[str]:
    if isinstance(values, Mapping):
        return [f"{_literal(key)}: {_literal(value)}" for key, value in values.items()]
    return [_literal(value) for value in values]


def _literal(value: object) -> str:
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
