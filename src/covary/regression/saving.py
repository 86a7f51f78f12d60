"""A model as a JSON document, and back. A checksum keeps damage from becoming wrong numbers."""

from __future__ import annotations

import dataclasses
import hashlib
import json
import math
import os
import reprlib
from typing import Any, get_type_hints

import numpy as np

from covary._data.column import Column
from covary._encode.design.expressions import MOST_PRODUCTS, Product, checked_width
from covary._encode.design.matrix import Category, Design, Feature, FilledMeasure, Measure
from covary._io.documents import load_document, save_document
from covary._numeric.arrays import Vector
from covary.regression.display.tables import ERRORS, PENALTIES
from covary.regression.families import FAMILIES
from covary.regression.json_values import as_json, from_json
from covary.regression.model import Model
from covary.regression.predictor import Predictor

VERSION = 1


def save(model: Model, path: str | os.PathLike[str]) -> None:
    results = {
        field.name: getattr(model, field.name) for field in dataclasses.fields(model) if field.name[0] != "_"
    }
    results["spans"] = {name: [span.start, span.stop] for name, span in model._spans.items()}
    body = as_json({"results": results, "predictor": _predictor_record(model._predictor)})
    save_document(path, "model", VERSION, {"sha256": _checksum(body), **body})


def load(path: str | os.PathLike[str]) -> Model:
    def build(saved: dict[str, Any]) -> Model:
        if saved["sha256"] != _checksum({part: saved[part] for part in ("results", "predictor")}):
            raise ValueError("its contents do not match its checksum")
        results, hints = saved["results"], get_type_hints(Model, localns={"Evidence": object})
        results["_spans"] = results.pop("spans")
        fields = {name: from_json(hints[name], value) for name, value in results.items()}
        return _checked(Model(**fields, _predictor=_predictor(saved["predictor"])))

    return load_document(path, "model", VERSION, build)


def _checksum(body: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(body, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def _need(holds: object, what: str) -> None:
    if not holds:
        raise ValueError(f"its {what} do not fit the rest")


def _checked(model: Model) -> Model:
    count, path = len(model.terms), model.path
    by_term = [model.estimate, model.se, model.standardized, model.selection]
    by_term += vars(model.posterior).values() if model.posterior else []
    _need(all(values is None or values.shape == (count,) for values in by_term), "estimates")
    _need(all(0 <= span.start <= span.stop <= count for span in model._spans.values()), "terms")
    _need(model.family == model._predictor.family.name and 0 < model.confidence < 1, "options")
    if model.penalty:
        _need(model.penalty in PENALTIES, "options")
    else:
        _need(model.se_kind in ERRORS or model.clusters, "options")
        _need(model.vif.keys() >= {name for name, span in model._spans.items() if span}, "VIFs")
        _need(model.vif.keys() >= {name for name, test in model.tests.items() if test.df}, "tests")
    if path:
        shapes = [values.shape for values in (path.alphas, path.loss, path.loss_se)]
        _need(set(shapes) == {(path.alphas.size,)}, "losses")
        _need(path.estimates.shape == path.standardized.shape == (path.alphas.size, count), "paths")
    return model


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
            return {"type": "category", "columns": feature.columns, "gap_level": feature.missing_is_level}
        case FilledMeasure():
            return {"type": "filled", "columns": feature.columns, "fill": feature.fill}
        case Product():
            return {"type": "product", **vars(feature)}
    return {"type": "measure", "columns": feature.columns}


def _column(saved: dict[str, Any]) -> Column:
    column = from_json(Column, saved)
    _need(column.labelled or column.storage not in ("text", "unsupported"), "column types")
    return column


def _feature(saved: dict[str, Any]) -> Feature:
    columns = tuple(map(_column, saved["columns"]))
    match saved["type"], columns:
        case "measure", (column,) if not column.labelled:
            return Measure(column)
        case "category", (column,) if column.labelled:
            return Category(column, from_json(bool, saved["gap_level"]))
        case "filled", (column,) if not column.labelled:
            return FilledMeasure(column, from_json(float, saved["fill"]))
        case "product", (_, *_):
            terms, by_name = from_json(list[str], saved["terms"]), {column.name: column for column in columns}
            widths = [checked_width(node, by_name) for node in saved["factors"]]
            _need(0 < len(terms) == math.prod(widths) <= MOST_PRODUCTS and min(widths) > 0, "products")
            return Product(from_json(str, saved["name"]), terms, columns, saved["factors"])
    raise ValueError(f"a feature of type {reprlib.repr(saved['type'])} is not well formed")


def _finite(saved: Any, *shape: int) -> Vector:
    values = from_json(Vector, saved).reshape(shape)
    _need(np.isfinite(values).all(), "coefficients")
    return values


def _predictor(saved: dict[str, Any]) -> Predictor:
    design = Design([*map(_feature, saved["features"])])
    places, unfitted = (
        np.arange(design.size)[from_json(list[int], saved[part])] for part in ("places", "absent")
    )
    absent, covariance, count = np.isin(np.arange(design.size), unfitted), None, len(places)
    if saved["covariance"] is not None:
        triangle = from_json(Vector, saved["covariance"]).reshape(count * (count + 1) // 2)
        covariance, lower = np.empty((count, count)), np.tril_indices(count)
        covariance[lower] = covariance[lower[::-1]] = triangle
    return Predictor(
        design=design,
        family=FAMILIES[saved["family"]],
        exposure=None if saved["exposure"] is None else _column(saved["exposure"]),
        layout=from_json(list[str], saved["layout"]),
        by_position=from_json(bool, saved["by_position"]),
        unit=_finite(saved["unit"], design.target),
        origin=_finite(saved["origin"], design.target),
        mix=None if saved["mix"] is None else _finite(saved["mix"], design.width, design.size),
        places=places,
        coefficients=_finite(saved["coefficients"], count),
        absent=absent,
        covariance=covariance,
        variance=from_json(float, saved["variance"]),
        df=from_json(float, saved["df"]),
        smearing=from_json(float | None, saved["smearing"]),
    )
