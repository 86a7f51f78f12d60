"""Whole calls for the findings' actions, which run as they stand in Python and at the command line."""

from __future__ import annotations

import os
import shlex
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from covary._data.column import Column
from covary._engine.source import Source
from covary.analysis.study import Study
from covary.messages import Call
from covary.regression.model import Model

_READING_FLAGS = {"missing": "--missing-value"}
_FALSE_FLAGS = {"day_first": ["--month-first"], "header": ["--header", "none"]}


def call(study: Study, function: str, about: Iterable[str] = (), **keywords: Any) -> Call:
    """A call on the user's table, with the kinds that the columns it is `about` were read as.

    A keyword that is None or empty is left out.
    """
    declared = study.source.declared
    keywords["kinds"] = {name: _plain(declared[name]) for name in about if name in declared}
    given = {name: value for name, value in keywords.items() if value not in (None, [], {})}

    arguments = [repr(value) if name == "target" else f"{name}={value!r}" for name, value in given.items()]
    words = ["covary", function, *_file_words(study.source)]
    for name, value in given.items():
        words += _option_words(_flag(name), value)
    return Call(f"cv.{function}({', '.join(['table', *arguments])})", shlex.join(words))


def analysis_call(study: Study, **changes: Any) -> Call:
    """This analysis again. A list of columns is added to the user's own."""
    stated = study.stated
    keywords: dict[str, Any] = {"target": None, **stated.roles, "weight_kind": stated.weight_kind}
    keywords["family"] = None if stated.family == "auto" else stated.family
    for name in ("focus", "keep", "exclude"):
        keywords[name] = [*getattr(stated, name), *changes.pop(name, [])]
    decided = {*study.structure.codes, *study.structure.not_features, stated.target}
    return call(
        study, "analyze", [name for name in study.described if name not in decided], **keywords | changes
    )


def regress_call(study: Study, about: Iterable[str], *, target: str | None = None, **keywords: Any) -> Call:
    """A regression of the target that heeds what kind of table this is."""
    structure = study.structure
    roles = row_roles(study) | {"event": structure.event, "exposure": structure.exposure}
    if structure.event:
        roles["positive"] = structure.event_level
    if target is None and study.target:
        target = study.target.name
    return call(study, "regress", about, target=target, **keywords, **roles)


def refit_call(study: Study, model: Model, *, adding: Collection[str] = (), **keywords: Any) -> Call:
    """The analysis' own regression, with a change. Its features go by name, or by what it leaves out."""
    features = [*model.features, *(name for name in adding if name not in model.features)]
    structure = study.structure
    used = [model.target, *features, structure.event, structure.exposure, *row_roles(study).values()]
    others = [
        name for name in study.source.names if name not in used and name not in study.associations.skipped
    ]
    if len(features) <= len(others):
        return regress_call(study, features, features=features, **keywords)
    return regress_call(study, features, exclude=others, **keywords)


def adjusting_call(study: Study, y: Column, x: Column, held: Sequence[Column]) -> Call:
    """The link of x with y, with some columns held fixed: by `compare`, where least squares suits y."""
    structure = study.structure
    roles = row_roles(study)
    given = [column.name for column in held if column.name not in (roles["absorb"] or [])]
    about = [y.name, x.name, *given]
    if structure.exposure and study.profile[structure.exposure].min == 0:  # Which `regress` would refuse.
        return analysis_call(study, focus=[x.name])
    if y.has_numbers and not (structure.event or structure.exposure):
        return call(study, "compare", about, target=y.name, by=x.name, given=given, **roles)
    return regress_call(study, about, target=y.name, features=[x.name, *given])


def row_roles(study: Study) -> dict[str, Any]:
    """The keywords for the groups and weights of the user's own rows, which no counts have repeated."""
    structure = study.structure
    groups = structure.groups
    return {
        "absorb": [groups.name] if groups and groups.is_absorbed else None,
        "cluster": groups.name if groups else structure.survey.get("cluster"),
        "weights": structure.counts or structure.weights,
        "weight_kind": "frequency" if structure.counts else structure.weight_kind,
    }


def _plain(kind: Any) -> Any:
    """An order of levels as Python's own values, which need no import to be read back."""
    if isinstance(kind, str):
        return kind
    return [level.item() if isinstance(level, np.generic) else level for level in kind]


def _file_words(source: Source) -> Iterator[str]:
    if source.origin is None or not isinstance(source.origin[0], str | os.PathLike):
        yield "FILE"
        return
    path, options = source.origin
    yield os.fspath(path)
    for name, value in vars(options).items():
        if value is False:
            yield from _FALSE_FLAGS.get(name, [])
        elif value is not None:
            values = value if isinstance(value, list | tuple) else [value]
            for each in values:
                yield from _option_words(_READING_FLAGS.get(name, _flag(name)), each)


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def _option_words(flag: str, value: object) -> list[str]:
    if value is True:
        return [flag]
    if isinstance(value, Mapping):
        values = [f"{name}={_with_commas(setting)}" for name, setting in value.items()]
    elif isinstance(value, list) and any("," in str(item) for item in value):
        values = [str(item) for item in value]
    else:
        values = [_with_commas(value)]
    return [word for each in values for word in (flag, each)]


def _with_commas(value: object) -> str:
    return ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
