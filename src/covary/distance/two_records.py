"""The similarity of two texts, sets or vectors."""

import math
from collections import Counter
from collections.abc import Collection, Mapping, Set
from typing import Any, TypeAlias

import numpy as np

from covary._engine.opening import Data
from covary._numeric.arrays import Array
from covary.distance.inputs.vectors import are_plain_vectors, vector_space
from covary.distance.inputs.weights import NO_WEIGHT
from covary.distance.items.reading import is_sparse
from covary.distance.metrics import SET_METRICS, to_similarity, why_undefined
from covary.distance.options import DistanceOptions, FeatureWeights
from covary.distance.pairwise import distances
from covary.errors import CovaryError, public, warn
from covary.messages import Call, Message, Option

Record: TypeAlias = Any
"""A text, a set, a dict of amounts, a list, a 1-D array, a Series or a sparse matrix of one row."""


@public
def similarity(
    a: Record,
    b: Record,
    *,
    metric: str = "jaccard",
    p: float | None = None,
    weights: FeatureWeights | None = None,
    shingles: int | None = None,
) -> float:
    """How alike two texts, sets or vectors are. It is 1 for a copy.

    Args:
        a, b: texts, sets, lists of words, dicts from item to amount, or vectors of the same length.
        metric: jaccard or cosine; for vectors, any metric of `distances` but mahalanobis.
        p: the order of minkowski.
        weights: for vectors, a weight for each position.
        shingles: compare texts by runs of this many characters instead of by words.

    Returns:
        1 − distance for a bounded metric, and 1 ÷ (1 + distance) for the rest. It is NaN, with a warning,
        where the distance is undefined.

    Example:
        >>> import covary as cv
        >>> cv.similarity("Jim likes pizza", "Shreyas likes pizza")
        0.5
    """
    if metric == "mahalanobis":
        raise CovaryError(
            "Two records cannot give a covariance. Use {remedy}.",
            code="too_few_rows",
            remedy=Call(
                "distances(data, metric='mahalanobis').similarity", "covary distances --metric mahalanobis"
            ),
        )

    if metric == "ordinal":
        metric = "gower"  # Two values that differ are the two ends of their ranks, as of their range.

    options = DistanceOptions(metric=metric, p=p, weights=weights, shingles=shingles)
    distance = _distance(a, b, options)
    if math.isnan(distance):
        warn(
            Message(
                "The similarity is NaN: {reason}.", code="undefined_distance", reason=why_undefined(metric)
            )
        )
    return to_similarity(distance, metric)


def _distance(a: Record, b: Record, options: DistanceOptions) -> float:
    if is_sparse(a) or is_sparse(b):
        return _single_distance(a, b, options)

    a, b = _read_record(a), _read_record(b)
    are_numbers = isinstance(a, np.ndarray) and isinstance(b, np.ndarray)
    if not are_numbers:
        a, b = (record.tolist() if isinstance(record, np.ndarray) else record for record in (a, b))
        if not _are_vectors(a, b, options.metric):
            # As a dict, even an empty list or one that starts with a number is known for a basket.
            basket = Counter(a) if isinstance(a, list) else a
            return _single_distance([basket], [b], options)

    if len(a) != len(b):
        raise CovaryError(
            "The vectors have {first:,} and {second:,} values. Give both one length, or pass sets.",
            code="mismatched_records",
            first=len(a),
            second=len(b),
        )
    if are_numbers and are_plain_vectors(a, b, options):
        return vector_space(a, b, options).distance(0, 1)
    rows = np.array([a, b], dtype=None if are_numbers else object)
    return _single_distance(rows[:1], rows[1:], options)


def _read_record(record: Record) -> Array | Collection[object]:
    """A text, a set or a dict as it is, numbers as an array, and any other vector as a list."""
    if isinstance(record, list | tuple | range):
        value_types = set(map(type, record))
        are_numbers = value_types and all(issubclass(each, int | float) for each in value_types)
        record = np.array(record) if are_numbers else list(record)
    if isinstance(record, str | list | Set | Mapping):
        return record

    if len(getattr(record, "shape", ())) != 1:
        raise CovaryError(
            "Cannot compare this {type}. Pass two texts, two sets or two flat vectors.",
            code="wrong_type",
            type=type(record).__name__,
        )
    values = np.asarray(record)
    if values.dtype.kind in "fiub" and len(values) and not isinstance(record, np.ma.MaskedArray):
        return values
    return record.tolist() if hasattr(record, "tolist") else record.to_list()


def _are_vectors(a: object, b: object, metric: str) -> bool:
    """Two lists are compared by position, unless they hold words and the metric reads those as baskets."""
    if not (isinstance(a, list) and isinstance(b, list) and (a or b)):
        return False
    return metric not in SET_METRICS or not any(isinstance(value, str) for value in a + b)


def _single_distance(data: Data, other: Data, options: DistanceOptions) -> float:
    """The distance between two tables of one row, or two lists of one basket. No value may be skipped."""
    result = distances(
        data, other, metric=options.metric, p=options.p, weights=options.weights, shingles=options.shingles
    )
    if result.matrix.size > 1:
        raise CovaryError(
            "similarity compares two single records. For several, use {remedy}.",
            code="not_one_record",
            remedy=Call("distances(...).similarity", "covary distances"),
        )
    for name, reason in result.skipped.items():
        if reason != NO_WEIGHT:
            raise CovaryError(
                "Value {position} is {reason}, which {metric} cannot use. Try 'gower'.",
                code="not_numeric",
                position=name.removeprefix("x"),
                reason=reason,
                metric=Option("metric", options.metric),
            )
    return float(result.matrix[0, 0])
