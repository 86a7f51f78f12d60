"""Which incomplete columns to drop, so that enough rows are complete.

There is one rule, `count_affordable`: take the columns from the fullest down, for as long as a share of the
rows stays complete. The functions below it judge from each column's count alone, which needs no pass.
"""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from covary._data.column import names_of
from covary._engine.choosing import Choice
from covary._numeric.arrays import Array, Mask
from covary._summaries.complete_counts import CompleteCounts

MODEL_SHARE = 0.9
"""Of the rows that have a target, what a model's default features must keep."""
MAJORITY_SHARE = 0.5
"""What each default column of a method on complete rows, such as PCA, must have."""
IDENTITY_SHARE = 0.25
"""What `select` keeps to search for identities, where all the columns together leave too few rows."""
TIER_SHARES = (MODEL_SHARE, MAJORITY_SHARE, 0.0)
"""What `analyze` keeps in each round of its search for equations, so that sparse columns join last."""

_ROUNDING = 1e-6
"""In rows. A count that is exactly the share must pass, however the product rounds."""


def count_affordable(counts: CompleteCounts, share: float) -> int:
    """How many of the leading columns leave at least this share of the rows complete."""
    return int(np.count_nonzero(counts.complete >= share * counts.rows - _ROUNDING))


def surely_affordable(n_missing: Array, rows: int, share: float) -> Mask:
    """The fullest columns, as many as are sure to leave `share` of the rows complete."""
    return _affordable_by_bound(n_missing, CompleteCounts.lower_bound(rows, np.sort(n_missing)), share)


def without_mostly_missing(choice: Choice, n_missing: Array, rows: int) -> Choice:
    """Skip the columns that would each, alone, cost most of the rows. See `_skip_unless_all`."""
    bound = CompleteCounts.upper_bound(rows, np.sort(n_missing))
    affordable = _affordable_by_bound(n_missing, bound, MAJORITY_SHARE)
    return _skip_unless_all(choice, (~affordable).tolist(), "mostly missing values")


def without_empty(choice: Choice) -> Choice:
    """Skip the columns that have no values, which would leave no complete row."""
    empty = [column.is_empty for column in choice.columns]
    return _skip_unless_all(choice, empty, "without values")


def _skip_unless_all(choice: Choice, unfit: Sequence[bool], reason: str) -> Choice:
    """Skip the unfit columns. If that is none of them or all of them, the same object comes back."""
    if all(unfit) or not any(unfit):
        return choice
    return choice.without(dict.fromkeys(compress(names_of(choice.columns), unfit)), reason)


def _affordable_by_bound(n_missing: Array, bound: CompleteCounts, share: float) -> Mask:
    """Columns that tie are dropped together, so that their order cannot matter."""
    dropped = np.sort(n_missing)[count_affordable(bound, share) :]
    return n_missing < (dropped[0] if len(dropped) else np.inf)
