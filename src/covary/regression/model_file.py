"""A model as a JSON document, and back. A checksum keeps damage from becoming wrong numbers."""

from __future__ import annotations

import dataclasses
import datetime
import hashlib
import json
import math
import os
from typing import TYPE_CHECKING, Any

import numpy as np

from covary._data.column import Column
from covary._data.documents import load_document, save_document
from covary._display.result import Exactness
from covary._encode.design import Category, Design, Feature, FilledMeasure, Measure
from covary._encode.design_expressions import Product
from covary.errors import CovaryError
from covary.regression.families import FAMILIES
from covary.regression.predictor import Predictor
from covary.regression.records import JointTest, Path, Posterior

if TYPE_CHECKING:
    from covary.regression.model import Model

VERSION = 1
_LEVEL_TYPES: dict[str, Any] = {"datetime": datetime.datetime, "date": datetime.date, "time": datetime.time}
_ARRAYS = ("estimate", "se", "standardized", "selection")
_FIGURES = (
    "n",
    "r2",
    "deviance",
    "null_deviance",
    "df_tests",
    "sigma",
    "adj_r2",
    "f",
    "model_p",
    "aic",
    "dispersion",
    "condition",
)


def save(model: Model, path: str | os.PathLike[str]) -> None:
    results = {
        field.name: getattr(model, field.name) for field in dataclasses.fields(model) if field.name[0] != "_"
    }
    results["spans"] = {name: [span.start, span.stop] for name, span in model._spans.items()}
    body = _written({"results": results, "predictor": _predictor_record(model._predictor)})
    save_document(path, "model", VERSION, {"sha256": _checksum(body), **body})


def load(path: str | os.PathLike[str], make: type[Model]) -> Model:
    def build(saved: dict[str, Any]) -> Model:
        if saved["sha256"] != _checksum({part: saved[part] for part in ("results", "predictor")}):
            raise ValueError("its contents do not match its checksum")
        return make(**_results(saved["results"]), _predictor=_predictor(saved["predictor"]))

    return load_document(path, "model", VERSION, build)


def _checksum(body: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(body, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def _written(value: Any) -> Any:
    """Strict JSON that loses nothing: NaN and the infinities are the texts that float() reads."""
    match value:
        case float():
            return float(value) if math.isfinite(value) else str(value)
        case None | str() | int():
            return value
        case np.ndarray() if np.isfinite(value).all():
            return value.tolist()
        case np.ndarray() | np.generic():
            return _written(value.tolist())
        case dict():
            return {key: _written(item) for key, item in value.items()}
        case list() | tuple():
            return [*map(_written, value)]
        case datetime.date() | datetime.time():
            return {
                next(
                    name for name, kind in _LEVEL_TYPES.items() if isinstance(value, kind)
                ): value.isoformat()
            }
    if dataclasses.is_dataclass(value):
        return _written({field.name: getattr(value, field.name) for field in dataclasses.fields(value)})
    raise CovaryError(
        f"Cannot save the level {value!r}: it is not text, a number or a date. Convert its column."
    )


def _level(saved: Any) -> Any:
    if not isinstance(saved, dict):
        return saved
    ((kind, text),) = saved.items()
    return _LEVEL_TYPES[kind].fromisoformat(text)


def _array(saved: Any) -> Any:
    return None if saved is None else np.array(saved, dtype=np.float64)


def _results(saved: dict[str, Any]) -> dict[str, Any]:
    fields = saved | {name: _array(saved[name]) for name in _ARRAYS}
    fields |= {name: float(saved[name]) for name in _FIGURES if isinstance(saved[name], str)}
    for name, record in (("path", Path), ("posterior", Posterior)):
        fields[name] = saved[name] and record(
            **{part: _array(values) for part, values in saved[name].items()}
        )
    spans = fields.pop("spans")
    return fields | {
        "reference": {name: _level(level) for name, level in saved["reference"].items()},
        "positive": _level(saved["positive"]),
        "vif": {name: float(value) for name, value in saved["vif"].items()},
        "tests": {
            name: JointTest(float(test["statistic"]), test["df"], float(test["p"]))
            for name, test in saved["tests"].items()
        },
        "exactness": Exactness(**saved["exactness"]),
        "_spans": {name: range(*ends) for name, ends in spans.items()},
    }


def _predictor_record(predictor: Predictor) -> dict[str, Any]:
    record = {field.name: getattr(predictor, field.name) for field in dataclasses.fields(predictor)}
    covariance = predictor.covariance
    return {"features": [*map(_feature_record, record.pop("design").features)], **record} | {
        "family": predictor.family.name,
        "absent": np.flatnonzero(predictor.absent),
        "covariance": None if covariance is None else covariance[np.tril_indices(len(covariance))],
    }


def _feature_record(feature: Feature) -> dict[str, Any]:
    match feature:
        case Category():
            return {"type": "category", "columns": feature.columns, "gap_level": feature.gap_level}
        case FilledMeasure():
            return {"type": "filled", "columns": feature.columns, "fill": feature.fill}
        case Product():
            return {"type": "product", **vars(feature)}
    return {"type": "measure", "columns": feature.columns}


def _column(saved: dict[str, Any]) -> Column:
    return dataclasses.replace(Column(**saved), levels=tuple(map(_level, saved["levels"])))


def _feature(saved: dict[str, Any]) -> Feature:
    columns = tuple(map(_column, saved["columns"]))
    match saved["type"]:
        case "measure":
            return Measure(columns[0])
        case "category":
            return Category(columns[0], saved["gap_level"])
        case "filled":
            return FilledMeasure(columns[0], saved["fill"])
        case "product":
            return Product(saved["name"], saved["terms"], columns, saved["factors"])
    raise ValueError(f"the feature type {saved['type']!r} is not known")


def _predictor(saved: dict[str, Any]) -> Predictor:
    design = Design([*map(_feature, saved["features"])])
    places = np.arange(design.size)[saved["places"]]
    absent, covariance = np.zeros(design.size, bool), None
    absent[saved["absent"]] = True
    if saved["covariance"] is not None:
        covariance, lower = np.empty((len(places), len(places))), np.tril_indices(len(places))
        covariance[lower] = covariance[lower[::-1]] = _array(saved["covariance"])
    return Predictor(
        design=design,
        family=FAMILIES[saved["family"]],
        exposure=saved["exposure"] and _column(saved["exposure"]),
        layout=saved["layout"],
        by_position=saved["by_position"],
        unit=_array(saved["unit"]).reshape(design.target),
        origin=_array(saved["origin"]).reshape(design.target),
        mix=None if saved["mix"] is None else _array(saved["mix"]).reshape(design.width, design.size),
        places=places,
        coefficients=_array(saved["coefficients"]).reshape(len(places)),
        absent=absent,
        covariance=covariance,
        variance=float(saved["variance"]),
        df=float(saved["df"]),
        smearing=saved["smearing"],
    )
