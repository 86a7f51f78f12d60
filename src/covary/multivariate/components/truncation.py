"""The `components=` option: how many components to keep, as a count or as a share of the variance."""

import numbers

import numpy as np

from covary._numeric.arrays import Vector
from covary.errors import CovaryError
from covary.messages import Option

_ROUNDING = 1e-12


def check_components(components: object) -> None:
    if components is None:
        return
    is_count = isinstance(components, numbers.Integral) and int(components) >= 1
    is_share = isinstance(components, float | np.floating) and 0 < components <= 1
    if isinstance(components, bool) or not (is_count or is_share):
        raise CovaryError(
            "{option} must be a count, or a share of the variance such as 0.9, not {value!r}.",
            code="out_of_range",
            option=Option("components", bare=True),
            value=components,
        )


def check_components_exist(components: float | None, available: int) -> None:
    if isinstance(components, numbers.Integral) and int(components) > available:
        raise CovaryError(
            "{option} is more than the {available:,} that exist. Ask for fewer.",
            code="too_many_components",
            option=Option("components", int(components)),
            available=available,
        )


def count_components(components: float | None, shares: Vector) -> int:
    """How many to keep, given each one's share of the variance. It is never more than there are."""
    if components is None:
        return len(shares)
    if isinstance(components, numbers.Integral):
        return min(int(components), len(shares))
    short_of_share = int(shares.cumsum().searchsorted(components * (1 - _ROUNDING)))
    return min(short_of_share + 1, len(shares))
