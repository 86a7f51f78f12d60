"""Read `weights=` as one number for each feature."""

from collections.abc import Mapping, Sequence, Set
from typing import Any

import numpy as np

from covary._numeric.arrays import Vector
from covary.distance.options import FeatureWeights
from covary.errors import CovaryError, check_between, unknown_column
from covary.messages import Option

NO_WEIGHT = "given no weight"
"""The reason for skipping a column whose weight is 0."""


def read_weights(
    weights: FeatureWeights | None, names: Sequence[str], table_names: Sequence[str]
) -> Vector | None:
    """A weight for each of `names`, from a dict by column, where 1 is the default, or from a list."""
    if weights is None:
        return None
    in_order = _in_order(weights, names, table_names) if hasattr(weights, "items") else weights
    is_list = hasattr(in_order, "__len__") and not isinstance(in_order, str | Set)
    if not is_list or getattr(in_order, "ndim", 1) == 0 or len(in_order) != len(names):
        raise CovaryError(
            "{option} must be a dict from column to weight, or a list of {count:counted number}, "
            "for {names:listed}.",
            code="wrong_weights",
            option=Option("weights", bare=True),
            count=len(names),
            names=names,
        )

    vector = _checked_vector(in_order, names)
    if not vector.any() or vector.max() == np.inf:
        raise CovaryError(
            "The weights must be finite, and not all 0. Give a column a weight above 0.", code="zero_weights"
        )
    return vector


def _in_order(weights: Any, names: Sequence[str], table_names: Sequence[str]) -> FeatureWeights:
    """The weights of a dict or a Series. A Series that is not labelled by column is in order already."""
    in_table = set(table_names)
    by_name = {str(name): weight for name, weight in weights.items()}
    names_a_column = any(name in in_table and not name.isdecimal() for name in by_name)
    if not (isinstance(weights, Mapping) or names_a_column):
        return weights

    compared = set(names)
    for name, weight in by_name.items():
        if name not in in_table:
            raise unknown_column(name, table_names)
        if name not in compared and weight != 0:
            raise CovaryError(
                "Column {column!r} has a weight but is not compared. Name it in {option}.",
                code="wrong_weights",
                column=name,
                option=Option("columns"),
            )
    return [by_name.get(name, 1.0) for name in names]


def _checked_vector(weights: FeatureWeights, names: Sequence[str]) -> Vector:
    """The weights as floats. There may be millions, so each is checked only if some may be wrong."""
    if type(weights) is np.ndarray or set(map(type, weights)) <= {int, float}:
        array = np.asarray(weights)
        if array.ndim == 1 and array.dtype.kind in "fiu" and (array >= 0).all():
            return array.astype(np.float64)

    values = weights.tolist() if isinstance(weights, np.ndarray) else list(weights)
    for name, weight in zip(names, values, strict=True):
        check_between("weights", weight, 0, np.inf, key=name)
    return np.array(values, np.float64)
