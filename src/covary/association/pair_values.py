"""How a statistic of pairs is held: as a square of all pairs, or as a vector against one column."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from covary._data.column import Column, Columns
from covary._display.result import EXACT, Exactness
from covary._numeric.arrays import Array, Integers
from covary._summaries.pair_products import PairProducts

PairIndex: TypeAlias = int | tuple[int, int]
"""One pair's index into a vector, or into a square."""


@dataclass(frozen=True, eq=False)
class Concordance:
    """For each pair of columns, the counts of pairs of rows behind Kendall's tau, and its test's z."""

    concordant: Array
    discordant: Array
    untied_first: Array
    untied_second: Array
    z: Array


@dataclass(frozen=True, eq=False)
class PairValues:
    """What a method works out for each pair, as squares or as vectors."""

    values: Array
    n: Array
    notes: list[str] = field(default_factory=list)
    df_used: Array | int = 0
    """The degrees of freedom that `given` took."""
    exactness: Exactness = EXACT
    products: PairProducts | None = None
    """The sums behind a covariance or Pearson's r."""
    concordance: Concordance | None = None
    """The counts behind Kendall's tau."""


def with_against(columns: Columns, against: Column | None) -> tuple[Column, ...]:
    """Every column that the pairs use. `against` comes last."""
    return (*columns, against) if against else tuple(columns)


def pair_indices(count: int, one_against: bool) -> tuple[Integers, Integers]:
    """Each pair once, as indices into `with_against`. Pairs with the same first index are adjacent."""
    if one_against:
        return np.full(count, count), np.arange(count)
    first, second = np.nonzero(np.arange(count)[:, None] < np.arange(count))
    return np.ascontiguousarray(first), np.ascontiguousarray(second)


def arrange_pairs(values: Array, diagonal: ArrayLike, count: int, one_against: bool) -> Array:
    """One value for each of `pair_indices`, as the vector or the symmetric square that a result holds."""
    if one_against:
        return values
    square = np.empty((count, count), dtype=values.dtype)
    is_above = np.arange(count)[:, None] < np.arange(count)
    square[is_above] = values
    square.T[is_above] = values
    np.fill_diagonal(square, diagonal)
    return square
