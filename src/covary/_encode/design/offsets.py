"""The offset of a model: a term whose coefficient is fixed at 1."""

import numpy as np

from covary._data.column import Column
from covary._data.table import Batch
from covary._numeric.arrays import Vector
from covary.errors import CovaryError


def log_exposure(batch: Batch, exposure: Column) -> Vector:
    values = batch.numbers(exposure)
    has_no_log = values <= 0
    if has_no_log.any():
        raise CovaryError(
            "The exposure {column!r} holds a value of 0 or less{row_hint}. "
            "Remove the rows that had no exposure.",
            code="not_positive",
            column=exposure.name,
            row_hint=batch.row_hint(int(has_no_log.argmax())),
        )
    return np.log(values)
