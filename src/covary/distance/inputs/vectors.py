"""Compare two vectors of numbers as one block, with no name or kind for each position."""

import numpy as np

from covary._data.column import EXACT_INTEGERS
from covary._engine.opening import open_source
from covary._numeric.arrays import Array, Mask
from covary.distance.extent import Extent
from covary.distance.fitting.features import Features, NumberedNames
from covary.distance.fitting.metric import FittedMetric
from covary.distance.inputs.weights import read_weights
from covary.distance.options import DistanceOptions
from covary.distance.spaces.dense import DenseSpace


def are_plain_vectors(a: Array, b: Array, options: DistanceOptions) -> bool:
    """Whether a table of the two would read every value as a float."""
    kind = np.result_type(a, b).kind
    if kind not in "fiub" or options.shingles is not None:
        return False
    # Past 2^53, whole numbers are told apart only as labels.
    return kind in "fb" or (_fits_floats(a) and _fits_floats(b))


def _fits_floats(integers: Array) -> bool:
    return max(-int(integers.min()), int(integers.max())) < EXACT_INTEGERS


def vector_space(a: Array, b: Array, options: DistanceOptions) -> DenseSpace:
    """The space whose records 0 and 1 are two plain vectors of one length."""
    block = np.empty((len(a), 2))
    block[:, 0] = a
    block[:, 1] = b

    # As of two tables, all of the first is checked, and of the second only what is compared.
    names = NumberedNames("x", len(a))
    is_infinite = np.isinf(block)
    _refuse_infinity(is_infinite[:, 0], names)
    weights = read_weights(options.weights, names, names)
    is_compared = True if weights is None else weights > 0
    _refuse_infinity(is_infinite[:, 1] & is_compared, names)

    if weights is not None and not weights.all():
        block = block[is_compared]
        weights = weights[is_compared]
    features = Features(NumberedNames("x", len(block)), weights)
    metric = FittedMetric(options.metric, options.order, features, Extent.of(block))
    return DenseSpace(metric, block, None)


def _refuse_infinity(is_infinite: Mask, names: NumberedNames) -> None:
    """Raise the error that a table's reader gives, by having it read the first infinity."""
    if is_infinite.any():
        source = open_source({names[int(is_infinite.argmax())]: [np.inf]})
        source.head().block(source.describe(source.names))
