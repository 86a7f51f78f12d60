"""Whether one column is another on a different scale, as a logged wage is the wage."""

import numpy as np

from covary._numeric.arrays import Vector

_FEWEST_VALUES = 20
"""Two coarse columns can agree in order without being one measurement."""
_GLANCE = 200


def is_monotone_copy(first: Vector, second: Vector) -> bool:
    """Whether two columns of many values order their complete rows alike, or exactly in reverse."""
    is_complete = ~(np.isnan(first) | np.isnan(second))
    first = first[is_complete]
    second = second[is_complete]
    # The first rows rule out nearly every pair, without sorting them all.
    if not (_orders_alike(first[:_GLANCE], second[:_GLANCE]) and _orders_alike(first, second)):
        return False
    return min(len(np.unique(first)), len(np.unique(second))) >= _FEWEST_VALUES


def _orders_alike(first: Vector, second: Vector) -> bool:
    """Ties in either column, as from rounding, count as agreement."""
    for signed in (second, -second):
        ordered = signed[np.lexsort([signed, first])]
        if np.all(ordered[1:] >= ordered[:-1]):
            return True
    return False
