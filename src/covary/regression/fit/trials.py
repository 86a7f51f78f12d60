"""Read a target that counts successes out of trials."""

from dataclasses import replace

import numpy as np

from covary._data.table import Batch
from covary._encode.design.rows import DesignRows
from covary._numeric.arrays import Mask
from covary.errors import CovaryError
from covary.messages import Message


def as_shares(rows: DesignRows, batch: Batch, *, target: str, trials: str) -> DesignRows:
    """The rows with their `trials`, and with the target checked and divided by those, in place."""
    successes = rows.target
    counts = rows.role_numbers[trials]

    for name, values in ((trials, counts), (target, successes)):
        negative = Message("{column!r} is negative", code="negative_count", column=name)
        _refuse(values < 0, batch, negative, "Correct those rows.")
    _refuse(
        np.floor(counts) < counts,
        batch,
        Message("{column!r} is not a whole number", code="fractional_count", column=trials),
        "Name the column that counts the trials.",
    )
    _refuse(
        np.floor(successes) < successes,
        batch,
        Message("{column!r} is not a whole number", code="fractional_count", column=target),
        "If it holds shares, multiply them by the trials and round.",
    )
    _refuse(
        successes > counts,
        batch,
        Message(
            "{column!r} is more than {trials!r}", code="too_many_successes", column=target, trials=trials
        ),
        "If that column counts the failures, add the successes to it.",
    )

    np.divide(successes, counts, out=successes, where=counts > 0)
    return replace(rows, trials=counts)


def _refuse(is_wrong: Mask, batch: Batch, fault: Message, remedy: str) -> None:
    if is_wrong.any():
        raise CovaryError(
            "Cannot count successes out of trials: {fault}{row_hint}. {remedy}",
            code="bad_trials",
            fault=fault,
            row_hint=batch.row_hint(int(is_wrong.argmax())),
            remedy=remedy,
        )
