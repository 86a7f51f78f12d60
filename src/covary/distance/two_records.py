"""The similarity of two texts, sets or vectors."""

import math
from collections import Counter
from collections.abc import Mapping, Set
from typing import Any

import numpy as np

from covary.distance.items import is_sparse
from covary.distance.metrics import FOR_SETS, similarity_of, why_undefined
from covary.distance.pairwise import distances
from covary.distance.tables import NO_WEIGHT
from covary.errors import CovaryError, public, warn


@public
def similarity(
    a: Any,
    b: Any,
    *,
    metric: str = "jaccard",
    p: float | None = None,
    weights: Any = None,
    shingles: int | None = None,
) -> float:
    """How alike two texts, sets or vectors are. It is 1 for a copy.

    Args:
        a, b: texts, sets, lists of words, dicts from item to amount, or vectors of the same length.
        metric: jaccard or cosine; for vectors, any metric of `distances` but mahalanobis.
        p: the order of minkowski.
        weights: for vectors, a weight for each place.
        shingles: compare texts by runs of this many characters instead of by words.

    Example:
        >>> import covary as cv
        >>> cv.similarity("Jim likes pizza", "Shreyas likes pizza")
        0.5
    """
    if metric == "mahalanobis":
        raise CovaryError(
            "Two records cannot give a covariance. Use distances(data, metric='mahalanobis').similarity."
        )
    if not (is_sparse(a) or is_sparse(b)):
        a, b = _as_tables(_checked(a), _checked(b), metric)
    result = distances(a, b, metric=metric, p=p, weights=weights, shingles=shingles)
    if result.matrix.size > 1:
        raise CovaryError(
            "similarity compares two single records. For several, use distances(...).similarity."
        )
    for name, reason in result.skipped.items():
        if reason != NO_WEIGHT:
            raise CovaryError(
                f"Value {name[1:]} is {reason}, which metric={metric!r} cannot use. Try 'gower'."
            )
    if math.isnan(distance := float(result.matrix[0, 0])):
        warn(f"The similarity is NaN: {why_undefined(metric)}.")
    return similarity_of(distance, metric)


def _checked(record: Any) -> Any:
    """A text, a set or a dict as it is, numbers as an array, and any other vector as a list."""
    if isinstance(record, list | tuple | range):
        are_numbers = len(record) and all(isinstance(value, int | float) for value in record)
        record = np.array(record) if are_numbers else list(record)
    if isinstance(record, str | list | Set | Mapping):
        return record
    if len(getattr(record, "shape", ())) != 1:
        raise CovaryError(
            f"Cannot compare this {type(record).__name__}. Pass two texts, two sets or two flat vectors."
        )
    values = np.asarray(record)
    if values.dtype.kind in "fiub" and len(values) and not isinstance(record, np.ma.MaskedArray):
        return values
    return record.tolist() if hasattr(record, "tolist") else record.to_list()


def _as_tables(a: Any, b: Any, metric: str) -> tuple[Any, Any]:
    """Each record as a table of one row, or as a list of one basket."""
    are_numbers = isinstance(a, np.ndarray) and isinstance(b, np.ndarray)
    if not are_numbers:
        a, b = (record.tolist() if isinstance(record, np.ndarray) else record for record in (a, b))
        are_vectors = isinstance(a, list) and isinstance(b, list) and (a or b)
        if not are_vectors or (metric in FOR_SETS and any(isinstance(value, str) for value in a + b)):
            return [Counter(a) if isinstance(a, list) else a], [b]
    if len(a) != len(b):
        raise CovaryError(
            f"The vectors have {len(a):,} and {len(b):,} values. Give both one length, or pass sets."
        )
    both = np.array([a, b], None if are_numbers else object)
    return both[:1], both[1:]
