"""Convert a predictor, with its features and their columns, to the records of a model's file, and back."""

from __future__ import annotations

import datetime
import math
from typing import assert_never

import numpy as np

from covary._data.column import Column, Level
from covary._encode.design.expressions import (
    CallNode,
    ColumnNode,
    DummiesNode,
    Node,
    NumberNode,
    TransformNode,
    checked_width,
)
from covary._encode.design.features import (
    MOST_PRODUCT_TERMS,
    Category,
    Feature,
    FilledNumber,
    PlainNumber,
    Product,
)
from covary._encode.design.matrix import Design
from covary._io.typed_json import require
from covary._numeric.arrays import Matrix, Vector
from covary.errors import CovaryError
from covary.messages import Cell
from covary.regression import schema
from covary.regression.families.log_mean import LOG_MEAN
from covary.regression.families.registry import FAMILIES
from covary.regression.results.predictor import Predictor


def predictor_to_schema(predictor: Predictor) -> schema.Predictor:
    vcov = predictor.vcov
    return schema.Predictor(
        features=[_feature_to_schema(feature) for feature in predictor.design.features],
        family=predictor.family.name,
        exposure=None if predictor.exposure is None else column_to_schema(predictor.exposure),
        layout=predictor.layout,
        by_position=predictor.by_position,
        unit=predictor.unit,
        origin=predictor.origin,
        mix=predictor.mix,
        places=predictor.coordinates.tolist(),
        coefficients=predictor.coefficients,
        absent=np.flatnonzero(predictor.is_absent).tolist(),
        covariance=None if vcov is None else lower_triangle(vcov),
        variance=predictor.dispersion,
        df=predictor.df,
        smearing=predictor.smearing,
        means=None if predictor.means is None else predictor_to_schema(predictor.means),
    )


def predictor_from_schema(saved: schema.Predictor) -> Predictor:
    design = Design([_feature_from_schema(feature) for feature in saved.features])
    _check_against_design(saved, design)
    families = FAMILIES | {LOG_MEAN.name: LOG_MEAN}
    require(saved.family in families, f"the family {saved.family!r} is not known")
    return Predictor(
        design=design,
        family=families[saved.family],
        exposure=None if saved.exposure is None else column_from_schema(saved.exposure),
        layout=saved.layout,
        by_position=saved.by_position,
        unit=saved.unit,
        origin=saved.origin,
        mix=None if saved.mix is None else saved.mix.reshape(design.n_numeric, design.size),
        coordinates=np.array(saved.places, np.intp),
        coefficients=saved.coefficients,
        is_absent=np.isin(np.arange(design.size), saved.absent),
        vcov=None if saved.covariance is None else symmetric(saved.covariance, len(saved.places)),
        dispersion=saved.variance,
        df=saved.df,
        smearing=saved.smearing,
        means=None if saved.means is None else predictor_from_schema(saved.means),
    )


def _check_against_design(saved: schema.Predictor, design: Design) -> None:
    require(saved.unit.shape == saved.origin.shape == (design.target,), "its units do not match its features")
    coordinates = [*saved.places, *saved.absent]
    require(all(0 <= index < design.size for index in coordinates), "a coordinate is beyond its features")
    if saved.mix is not None:
        require(saved.mix.size == design.n_numeric * design.size, "its basis does not match its features")


def lower_triangle(matrix: Matrix) -> Vector:
    return matrix[np.tril_indices(len(matrix))]


def symmetric(triangle: Vector, size: int) -> Matrix:
    matrix = np.empty((size, size))
    rows, columns = np.tril_indices(size)
    matrix[rows, columns] = triangle
    matrix[columns, rows] = triangle
    return matrix


def _feature_to_schema(feature: Feature) -> schema.Feature:
    columns = [column_to_schema(column) for column in feature.columns]
    match feature:
        case PlainNumber():
            return schema.Measure(columns=columns)
        case FilledNumber():
            return schema.FilledMeasure(columns=columns, fill=feature.fill)
        case Category():
            return schema.Category(columns=columns, gap_level=feature.keeps_missing)
        case Product():
            factors = [_node_to_schema(node) for node in feature.factors]
            return schema.Product(name=feature.name, terms=feature.terms, columns=columns, factors=factors)
    raise TypeError(f"A model's file has no record for a {type(feature).__name__}.")


def _feature_from_schema(saved: schema.Feature) -> Feature:
    columns = tuple(column_from_schema(column) for column in saved.columns)
    match saved:
        case schema.Measure():
            return PlainNumber(columns[0])
        case schema.FilledMeasure():
            return FilledNumber(columns[0], fill=saved.fill)
        case schema.Category():
            return Category(columns[0], keeps_missing=saved.gap_level)
        case schema.Product():
            return _product_from_schema(saved, columns)
    assert_never(saved)


def _product_from_schema(saved: schema.Product, columns: tuple[Column, ...]) -> Product:
    factors = [_node_from_schema(node) for node in saved.factors]
    by_name = {column.name: column for column in columns}
    widths = [checked_width(node, by_name) for node in factors]
    terms_match = min(widths) > 0 and len(saved.terms) == math.prod(widths) <= MOST_PRODUCT_TERMS
    require(terms_match, "a product's terms do not match its factors")
    return Product(name=saved.name, terms=saved.terms, columns=columns, factors=factors)


def _node_to_schema(node: Node) -> schema.Node:
    match node:
        case DummiesNode():
            return schema.DummiesNode(column=node.column, levels=node.levels)
        case ColumnNode():
            return schema.ColumnNode(column=node.column)
        case NumberNode():
            return schema.NumberNode(number=node.number)

    arguments = [_node_to_schema(argument) for argument in node.args]
    if isinstance(node, CallNode):
        return schema.CallNode(call=node.call, args=arguments)
    return schema.TransformNode(
        call=node.call, args=arguments, options=node.options, state=node.state, width=node.width
    )


def _node_from_schema(saved: schema.Node) -> Node:
    match saved:
        case schema.DummiesNode():
            return DummiesNode(column=saved.column, levels=saved.levels)
        case schema.ColumnNode():
            return ColumnNode(column=saved.column)
        case schema.NumberNode():
            return NumberNode(number=saved.number)

    arguments = [_node_from_schema(argument) for argument in saved.args]
    if isinstance(saved, schema.CallNode):
        return CallNode(call=saved.call, args=arguments)
    return TransformNode(
        call=saved.call, args=arguments, options=saved.options, state=saved.state, width=saved.width
    )


def column_to_schema(column: Column) -> schema.Column:
    return schema.Column(
        name=column.name,
        kind=column.kind,
        storage=column.storage,
        levels=[level_to_schema(level) for level in column.levels],
        labelled=column.labelled,
        unit=column.unit,
        asymmetric=column.asymmetric,
    )


def column_from_schema(saved: schema.Column) -> Column:
    return Column(
        name=saved.name,
        kind=saved.kind,
        storage=saved.storage,
        levels=tuple(saved.levels),
        labelled=saved.labelled,
        unit=saved.unit,
        asymmetric=saved.asymmetric,
    )


def level_to_schema(level: Level) -> schema.Level:
    value = level.item() if isinstance(level, np.generic) else level
    if not isinstance(value, str | int | float | datetime.date | datetime.time):
        raise CovaryError(
            "Cannot save the level {level}: it is not text, a number or a date. Convert its column.",
            code="unsavable_level",
            level=Cell(value),
        )
    return value
