"""Names for the array shapes that signatures use, and the layout that kernels expect."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Vector: TypeAlias = NDArray[np.float64]
Matrix: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]
Array: TypeAlias = NDArray[Any]


def read_only(values: Array) -> Array:
    """One layout and one flag, so that a kernel compiles once for our arrays and the caller's."""
    view = np.ascontiguousarray(values).view()
    view.flags.writeable = False
    return view
