"""A recipe as a JSON document, and back. Every value that is read is checked for its type and range."""

from __future__ import annotations

import math
import os
import re
from typing import TYPE_CHECKING, Any, get_args

import numpy as np

from covary._data.column import Column, Kind, Storage
from covary._display.plain import plain
from covary._display.result import Exactness
from covary._encode.scales.by_row import RowScale
from covary._encode.scales.transforms import METHODS, Linear, Log, Ranks
from covary._io.documents import load_document, save_document
from covary._numeric.arrays import Vector
from covary.errors import CovaryError
from covary.recipes.steps import Bins, Step

if TYPE_CHECKING:
    from covary.recipes.recipe import Recipe

VERSION = 1
_HALF_A_CHARACTER = re.compile("[\ud800-\udfff]")


def document(recipe: Recipe) -> dict[str, Any]:
    fields = ("target", "columns", "steps", "skipped", "notes", "exactness")
    inputs = {
        name: _input_record(column) | {"outline": plain(recipe._outlines[name].tolist())}
        for name, column in recipe._inputs.items()
    }
    return {name: plain(getattr(recipe, name)) for name in fields} | {"inputs": inputs}


def _input_record(column: Column) -> dict[str, Any]:
    record: dict[str, Any] = {"storage": column.storage, "kind": column.kind}
    if column.labelled:
        record["levels"] = [
            level.item() if isinstance(level, np.generic) else level for level in column.levels
        ]
    return record


def save(path: str | os.PathLike[str], body: dict[str, Any]) -> None:
    for name, record in body["inputs"].items():
        if not all(isinstance(level, str | int | float) for level in record.get("levels", ())):
            raise CovaryError(
                f"Cannot save the levels of {name!r}: they are not text or numbers. Convert them."
            )
    save_document(path, "recipe", VERSION, body)


def load(path: str | os.PathLike[str]) -> dict[str, Any]:
    """The fields of a Recipe."""
    return load_document(path, "recipe", VERSION, _fields)


def _need(holds: object, fault: str) -> None:
    if not holds:
        raise ValueError(fault)


def _fields(saved: dict[str, Any]) -> dict[str, Any]:
    _need(isinstance(saved["steps"], list), "its steps are not a list")
    steps, columns = [*map(_step, saved["steps"])], _texts(saved["columns"], "columns")
    inputs = {name: _input(name, record) for name, record in saved["inputs"].items()}
    known = set(inputs)
    for step in steps:
        if step.parameters is not None:
            _need(known.issuperset(step.columns), f"{step.column!r} is not among its inputs")
        known.update(step.added)
    used = {name for step in steps if step.parameters is not None for name in step.columns}
    _need(used.intersection(columns).issuperset(inputs), "an input has no step, or is not among its columns")
    _need(saved["target"] is None or saved["target"] in columns, "its target is not among its columns")
    _texts([*saved["skipped"], *saved["skipped"].values()], "reasons for skipping")
    how = saved["exactness"]
    _texts([how["method"], how["detail"]], "words on exactness")
    return {
        "steps": steps,
        "columns": list(columns),
        "target": saved["target"],
        "_inputs": inputs,
        "_outlines": {name: _outline(saved["inputs"][name]) for name in inputs},
        "skipped": saved["skipped"],
        "notes": _texts(saved["notes"], "notes"),
        "exactness": Exactness(how["method"], _number(how, "bound"), how["detail"]),
    }


def _texts(values: Any, what: str) -> list[str]:
    are_text = isinstance(values, list) and all(isinstance(value, str) for value in values)
    # JSON can hold half of a surrogate pair, which nothing can print.
    _need(are_text and not _HALF_A_CHARACTER.search("".join(values)), f"its {what} are not text")
    return values


def _number(record: dict[str, Any], name: str) -> float:
    value = record[name]
    _need(
        type(value) in (int, float) and math.isfinite(value), f"{name} is {value!r}, and not a finite number"
    )
    return float(value)


def _numbers(record: dict[str, Any], name: str) -> Vector:
    values = record[name]
    _need(isinstance(values, list) and set(map(type, values)) <= {int, float}, f"its {name} are not numbers")
    _need(np.isfinite(values := np.array(values, np.float64)).all(), f"its {name} are not finite")
    return values


def _rising(record: dict[str, Any], name: str) -> Vector:
    values = _numbers(record, name)
    _need((values[1:] > values[:-1]).all(), f"its {name} do not rise")
    return values


def _counts(record: dict[str, Any]) -> Vector:
    counts = _numbers(record, "counts")
    _need(((counts >= 0) & (counts < 1e15) & (counts == counts.round())).all(), "its counts are not counts")
    return counts


def _outline(record: dict[str, Any]) -> Vector:
    return np.full(5, np.nan) if record["outline"] == [None] * 5 else _numbers(record, "outline").reshape(5)


def _input(name: str, record: dict[str, Any]) -> Column:
    storage, kind, levels = record["storage"], record["kind"], record.get("levels", [])
    is_known = storage in get_args(Storage) and storage != "unsupported" and kind in get_args(Kind)
    _need(is_known, f"the type of {name!r} is not known")
    _texts([level for level in levels if isinstance(level, str)], "levels")
    are_sound = all(isinstance(level, str) or math.isfinite(level) for level in levels)
    _need(are_sound and len(set(levels)) == len(levels), f"the levels of {name!r} are wrong")
    _need(levels or storage != "text", f"{name!r} has no levels")
    return Column(name, kind, storage, tuple(levels), labelled="levels" in record)


def _step(record: dict[str, Any]) -> Step:
    columns, method, given = _texts(record["columns"], "column names"), record["method"], record["parameters"]
    parameters = _parameters(method, given)
    _need(len(columns) == 1 or (columns and isinstance(parameters, RowScale)), "a step has the wrong columns")
    reason, *facts = _texts([record["reason"], *record["facts"]], "reasons and facts")
    return Step(
        tuple(columns), method, reason, parameters, {name: _number(record["facts"], name) for name in facts}
    )


def _parameters(method: Any, given: Any) -> Any:
    if method in ("keep", "drop"):
        return None
    if method in ("frequency", "width", "cuts"):
        return _bins(given)
    _need(method in METHODS, f"the method {method!r} is not known")
    if "keep_stats" in given:
        is_sound = given["method"] == method and type(given["keep_stats"]) is bool
        _need(is_sound and _number(given, "ddof") >= 0, "a step by row has the wrong options")
        return RowScale(method, int(given["ddof"]), given["keep_stats"])
    if "shift" in given:
        _need(method == "log" and _number(given, "shift") >= 0, "a log's shift is wrong")
        return Log(_number(given, "shift"))
    return _ranks(method, given) if "values" in given else _linear(method, given)


def _ranks(method: str, given: dict[str, Any]) -> Ranks:
    values, counts = _rising(given, "values"), _counts(given)
    _need(len(values) == len(counts) > 0 and counts[0] and counts[-1], "its counts do not match its values")
    _need(method == ("normal" if given["normal"] else "percentile"), f"{method} does not match its ranks")
    return Ranks(values, counts, bool(given["normal"]))


def _linear(method: str, given: dict[str, Any]) -> Linear:
    linear = Linear(*(_number(given, name) for name in ("center", "spread", "correction", "unit")))
    _need(linear.spread > 0 or (method == "share" and linear.spread), "a spread is not positive")
    _need(linear.unit > 0 and math.isfinite(1 / linear.unit), "a unit is not positive")
    return linear


def _bins(given: dict[str, Any]) -> Bins:
    cuts, labels, counts = _rising(given, "cuts"), _texts(given["labels"], "labels"), _counts(given)
    _need(not labels or len(labels) == len(set(labels)) == len(cuts) + 1, "its labels do not match its bins")
    _need(len(counts) == len(cuts) + 1, "its counts do not match its bins")
    low = -math.inf if given["low"] is None else _number(given, "low")
    high = math.inf if given["high"] is None else _number(given, "high")
    return Bins(cuts, low, high, tuple(labels), tuple(map(int, counts)))
