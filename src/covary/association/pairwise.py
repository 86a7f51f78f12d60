"""What every statistic of pairs shares: a square of all pairs, or a vector against one column."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from covary._data.column import Column, Columns
from covary._display.blocks import Grid
from covary._display.result import EXACT, Exactness, Result
from covary._numeric.arrays import Array, Integers, Vector
from covary._numeric.memory import check_fits
from covary.errors import CovaryError, unknown_column
from covary.messages import counted, listed

MISSING_RULES = ("pairwise", "complete", "raise")
WIDEST_SQUARE = 8
"""A result with more columns prints its strongest pairs in place of its square."""


@dataclass(frozen=True, eq=False)
class PairValues:
    """What a method works out for each pair, as squares or as vectors."""

    values: Array
    n: Array
    notes: list[str] = field(default_factory=list)
    df_used: Any = 0
    """The degrees of freedom that `given` used: a number, or an array like `values`."""
    exactness: Exactness = EXACT
    working: Any = None
    """The method's own intermediate values, for its test and its explanation."""


def with_against(columns: Columns, against: Column | None) -> tuple[Column, ...]:
    return (*columns, against) if against else tuple(columns)


def pair_indices(count: int, one_against: bool) -> tuple[Integers, Integers]:
    """Each pair once, as places in `with_against`. Pairs with the same first place are adjacent."""
    if one_against:
        return np.full(count, count), np.arange(count)
    first, second = np.nonzero(np.arange(count)[:, None] < np.arange(count))
    return np.ascontiguousarray(first), np.ascontiguousarray(second)


def laid_out(values: Array, diagonal: Any, count: int, one_against: bool) -> Array:
    """One value for each of `pair_places`, as the vector or the symmetric square that a result holds."""
    if one_against:
        return values
    square = np.empty((count, count), dtype=values.dtype)
    above = np.arange(count)[:, None] < np.arange(count)
    square[above] = square.T[above] = values
    np.fill_diagonal(square, diagonal)
    return square


def check_square_fits(count: int, arrays: int) -> None:
    check_fits(8 * arrays * count**2, f"All pairs of {count:,} columns", "Use against=, or fewer columns.")


def as_counts(n: Array) -> Array:
    """Row counts as integers. A broadcast count stays broadcast."""
    if n.size and not any(n.strides):
        return np.broadcast_to(np.int64(round(n.flat[0])), n.shape)
    return np.rint(n).astype(np.int64)


def missing_notes(columns: Columns, gaps: Sequence[float] | Array, missing: str) -> list[str]:
    """Say which columns cost rows, or refuse them under missing="raise"."""
    costly = [(columns[place].name, gaps[place]) for place in np.flatnonzero(gaps).tolist()]
    if not costly:
        return []
    if missing == "raise":
        raise CovaryError(
            f"Column {costly[0][0]!r} has {counted(costly[0][1], 'gap')}, and missing='raise'. "
            "Fill them, or use missing='pairwise' or 'complete'."
        )
    costly.sort(key=lambda cost: -cost[1])
    named = ", ".join(f"{name} {count:,.0f}" for name, count in costly[:8])
    more = f" and {counted(len(costly) - 8, 'more column')}" if len(costly) > 8 else ""
    rule = (
        "Only rows without a gap are used" if missing == "complete" else "Each pair uses the rows that it has"
    )
    return [f"{rule}. Gaps: {named}{more}."]


def undefined_notes(
    columns: Columns, against: Column | None, values: Array, n: Array, least: int = 2
) -> list[str]:
    """The reason for each NaN."""
    undefined = np.isnan(values)
    if not undefined.any():
        return []
    notes = []
    flat = np.array([column.kind == "constant" for column in with_against(columns, against)])
    for has_value, cause in ((True, "constant"), (False, "without values")):
        names = [
            c.name
            for c in with_against(columns, against)
            if c.kind == "constant" and bool(c.levels) == has_value
        ]
        if names:
            notes.append(f"NaN for {listed(names)}: {cause}.")
    first, second = pair_indices(len(columns), against is not None)
    at = second if against else (first, second)
    unexplained = undefined[at] & ~flat[first] & ~flat[second]
    too_few = n[at] < least
    causes = {
        f"fewer than {least} shared rows": unexplained & too_few,
        "one of the two does not vary on their shared rows": unexplained & ~too_few,
    }
    return [*notes, *pair_notes(with_against(columns, against), first, second, causes)]


def pair_notes(used: Columns, first: Integers, second: Integers, causes: Mapping[str, Array]) -> list[str]:
    """For each cause of NaN, a sentence that names the first few pairs that it flags."""
    notes = []
    for cause, among in causes.items():
        if len(places := np.flatnonzero(among)):
            shown = "; ".join(f"{used[first[k]].name!r} with {used[second[k]].name!r}" for k in places[:3])
            more = f" and {counted(len(places) - 3, 'more pair')}" if len(places) > 3 else ""
            notes.append(f"NaN for {shown}{more}: {cause}.")
    return notes


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class PairResult(Result):
    """With `against`, the arrays are vectors in the order of `columns`; otherwise they are square."""

    columns: list[str]
    matrix: Array
    n: Array
    against: str | None = None

    def _place(self, key: Any) -> tuple[str, str, Any]:
        """The two names in result["a", "b"], and their index into the arrays."""
        names = [str(name) for name in (key if isinstance(key, tuple) else (key,))]
        if self.against is not None and len(names) == 1:
            names.append(self.against)
        if len(names) != 2:
            raise CovaryError('Name two columns, as in result["a", "b"].')
        a, b = names
        if self.against is None:
            return a, b, (self._index(a), self._index(b))
        if self.against not in names:
            raise CovaryError(f"This result holds only pairs with {self.against!r}. Leave out against=.")
        other = b if a == self.against else a
        return other, self.against, self._index(other)

    def _index(self, name: str) -> int:
        if name in self.skipped:
            raise CovaryError(f"Column {name!r} was skipped: {self.skipped[name]}. Name it in columns=.")
        if name not in self.columns:
            raise unknown_column(name, self.columns, "this result")
        return self.columns.index(name)

    @cached_property
    def _pairs(self) -> Any:
        """The index of each pair, once, into the arrays."""
        return (
            np.arange(len(self.columns))
            if self.against is not None
            else pair_indices(len(self.columns), False)
        )

    def _pair_names(self, which: Any = slice(None)) -> tuple[list[str], list[str]]:
        names = np.array(self.columns, dtype=object)
        if self.against is not None:
            return names[which].tolist(), [self.against] * len(names[which])
        first, second = self._pairs
        return names[first[which]].tolist(), names[second[which]].tolist()

    def _over_pairs(self, compute: Callable[..., Vector], *arrays: Any) -> Array:
        """Apply a function once to each pair's values. The diagonal is NaN."""
        pairs = self._pairs
        values = compute(*(np.broadcast_to(array, self.matrix.shape)[pairs] for array in arrays))
        return laid_out(values, np.nan, len(self.columns), self.against is not None)

    def _strongest(self, most: int) -> Integers:
        """Places among `_pairs`, from the largest absolute value down."""
        return np.argsort(-np.abs(self.matrix[self._pairs]), kind="stable")[:most]

    def _strongest_pairs(self, most: int) -> list[tuple[str, str]]:
        return list(zip(*self._pair_names(self._strongest(most)), strict=True))

    def _tidy_pairs(self, **arrays: Array) -> dict[str, Any]:
        pairs = self._pairs
        first, second = self._pair_names()
        return {"a": first, "b": second, **{name: array[pairs] for name, array in arrays.items()}}

    def _square(self, cell: Callable[[float], object]) -> Grid:
        rows = [
            [name, *map(cell, values)]
            for name, values in zip(self.columns, self.matrix.tolist(), strict=True)
        ]
        return Grid(["", *self.columns], rows)

    def _rows_used(self) -> str:
        low, high = self.n.min(), self.n.max()
        return counted(high, "row") if low == high else f"{low:,.0f} to {high:,.0f} rows"
