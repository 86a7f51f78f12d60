"""What the results of all statistics of pairs share: their base class, their checks and their notes."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from covary._data.column import Column, Columns
from covary._display.blocks import Block, Grid
from covary._display.result import Result
from covary._numeric.arrays import Array, Integers, Mask, Vector
from covary._numeric.memory import check_fits
from covary.association.pair_values import PairIndex, arrange_pairs, pair_indices, with_against
from covary.errors import CovaryError, unknown_column
from covary.messages import Message, Option, counted

PairKey: TypeAlias = str | int | tuple[str | int, str | int]
"""Two columns' names. One is enough in a result against one column."""

MISSING_RULES = ("pairwise", "complete", "raise")
UNDEFINED = "undefined"
"""The code of every note that gives the reason for a NaN."""
MOST_PRINTED_PAIRS = 20
_WIDEST_SQUARE = 8
"""A result with more columns prints its strongest pairs in place of its square."""
_MOST_NAMED_COLUMNS = 8
_MOST_NAMED_PAIRS = 3
_FEWER_PAIRS = Message("Use {remedy}, or fewer columns.", code="too_many_columns", remedy=Option("against"))


def check_square_fits(count: int, arrays: int) -> None:
    """Refuse a job if this many squares of floats would not fit in memory."""
    check_fits(8 * arrays * count**2, f"All pairs of {count:,} columns", _FEWER_PAIRS)


def as_counts(n: Array) -> Array:
    """Row counts as integers. A broadcast count stays broadcast."""
    if n.size and not any(n.strides):
        return np.broadcast_to(np.int64(round(n.flat[0])), n.shape)
    return np.rint(n).astype(np.int64)


def missing_notes(columns: Columns, n_missing: Sequence[float] | Array, missing: str) -> list[str]:
    """Say which columns cost rows, or refuse them under missing="raise"."""
    incomplete = np.flatnonzero(n_missing).tolist()
    if not incomplete:
        return []
    if missing == "raise":
        raise CovaryError(
            "Column {column!r} has {count:counted missing value}, and {option}. "
            "Fill them, or use {remedy} or 'complete'.",
            code="missing_values",
            column=columns[incomplete[0]].name,
            count=int(n_missing[incomplete[0]]),
            option=Option("missing", "raise"),
            remedy=Option("missing", "pairwise"),
        )

    incomplete.sort(key=lambda index: -n_missing[index])
    named = incomplete[:_MOST_NAMED_COLUMNS]
    counts = ", ".join(f"{columns[index].name} {n_missing[index]:,.0f}" for index in named)
    if len(incomplete) > len(named):
        counts += f" and {counted(len(incomplete) - len(named), 'more column')}"
    if missing == "complete":
        rule = "Only rows without a missing value are used"
    else:
        rule = "Each pair uses the rows that it has"
    return [Message("{rule}. Missing values: {counts}.", code="missing_values", rule=rule, counts=counts)]


def undefined_notes(
    columns: Columns, against: Column | None, values: Array, n: Array, fewest_rows: int = 2
) -> list[str]:
    """The reason for each NaN."""
    is_nan = np.isnan(values)
    if not is_nan.any():
        return []

    used = with_against(columns, against)
    constants = [column for column in used if column.kind == "constant"]
    names_by_cause = {
        "constant": [column.name for column in constants if column.levels],
        "without values": [column.name for column in constants if not column.levels],
    }
    column_notes = [
        Message("NaN for {columns:listed}: {cause}.", code=UNDEFINED, columns=names, cause=cause)
        for cause, names in names_by_cause.items()
        if names
    ]

    varies = np.array([column.kind != "constant" for column in used])
    both_vary = varies[:-1] & varies[-1] if against else varies & varies[:, None]
    is_unexplained = is_nan & both_vary
    too_few = n < fewest_rows
    causes = {
        f"fewer than {fewest_rows} shared rows": is_unexplained & too_few,
        "one of the two does not vary on their shared rows": is_unexplained & ~too_few,
    }
    return [*column_notes, *pair_notes(used, causes)]


def pair_notes(used: Columns, causes: Mapping[str, Mask]) -> list[str]:
    """For each cause of NaN, a note that names the first few pairs flagged in its square or vector."""
    notes: list[str] = []
    for cause, flags in causes.items():
        if flags.ndim == 1:
            second = np.flatnonzero(flags)
            first = np.full(len(second), len(flags))
        else:
            first, second = np.nonzero(np.triu(flags, 1))
        if not len(first):
            continue

        named = zip(first[:_MOST_NAMED_PAIRS].tolist(), second[:_MOST_NAMED_PAIRS].tolist(), strict=True)
        pairs = "; ".join(f"{used[a].name!r} with {used[b].name!r}" for a, b in named)
        if len(first) > _MOST_NAMED_PAIRS:
            pairs += f" and {counted(len(first) - _MOST_NAMED_PAIRS, 'more pair')}"
        notes.append(Message("NaN for {pairs}: {cause}.", code=UNDEFINED, pairs=pairs, cause=cause))
    return notes


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class PairResult(Result):
    """A statistic of each pair of columns. `result["a", "b"]` is one pair.

    Attributes:
        columns: the names, in the order of the arrays.
        matrix: the statistic.
        n: the rows that each pair shares.
        against: the one column that all were paired with, or None. With it the arrays are vectors, and
            without it they are square.
    """

    columns: list[str]
    matrix: Array
    n: Array
    against: str | None = None

    def _names(self, key: PairKey) -> tuple[str, str]:
        """The two names in result["a", "b"]. `against` comes second."""
        names = [str(name) for name in (key if isinstance(key, tuple) else (key,))]
        if self.against is not None and len(names) == 1:
            names.append(self.against)
        if len(names) != 2:
            raise CovaryError('Name two columns, as in result["a", "b"].', code="not_a_pair")

        a, b = names
        if self.against is None or b == self.against:
            return a, b
        if a == self.against:
            return b, a
        raise CovaryError(
            "This result holds only pairs with {column!r}. Leave out {option}.",
            code="needs_all_pairs",
            column=self.against,
            option=Option("against"),
        )

    def _pair_index(self, a: str, b: str) -> PairIndex:
        if self.against is not None:
            return self._column_index(a)
        return self._column_index(a), self._column_index(b)

    def _column_index(self, name: str) -> int:
        if name in self.skipped:
            raise CovaryError(
                "Column {column!r} was skipped: {reason}. Name it in {option}.",
                code="skipped_column",
                column=name,
                reason=self.skipped[name],
                option=Option("columns"),
            )
        if name not in self.columns:
            raise unknown_column(name, self.columns, "this result")
        return self.columns.index(name)

    def _undefined_notes(self) -> list[str]:
        return [note for note in self.notes if isinstance(note, Message) and note.code == UNDEFINED]

    @cached_property
    def _pairs(self) -> tuple[Integers, ...]:
        """The index into the arrays that takes each pair once."""
        if self.against is not None:
            return (np.arange(len(self.columns)),)
        return pair_indices(len(self.columns), one_against=False)

    def _pair_names(self, which: Integers | slice = slice(None)) -> tuple[list[str], list[str]]:
        names = np.array(self.columns, dtype=object)
        first = names[self._pairs[0][which]].tolist()
        if self.against is not None:
            return first, [self.against] * len(first)
        return first, names[self._pairs[1][which]].tolist()

    def _map_pairs(self, compute: Callable[..., Vector], *arrays: Array) -> Array:
        """Apply a function once to each pair's values. The diagonal is NaN."""
        values = compute(*(np.broadcast_to(array, self.matrix.shape)[self._pairs] for array in arrays))
        return arrange_pairs(values, np.nan, len(self.columns), self.against is not None)

    def _link_sizes(self) -> Array:
        """What the strongest pairs are chosen by, in absolute value."""
        return self.matrix

    def _strongest_pairs(self, most: int) -> list[tuple[str, str]]:
        order = np.argsort(-np.abs(self._link_sizes()[self._pairs]), kind="stable")[:most]
        return list(zip(*self._pair_names(order), strict=True))

    def _pair_to_explain(self) -> tuple[str, str]:
        """The strongest pair, or the only column with itself."""
        strongest = self._strongest_pairs(1)
        return strongest[0] if strongest else (self.columns[0], self.columns[0])

    def _tidy_pairs(self, **arrays: Array) -> dict[str, Any]:
        first, second = self._pair_names()
        return {"a": first, "b": second, **{name: array[self._pairs] for name, array in arrays.items()}}

    def _square_fits_page(self) -> bool:
        return self.against is None and len(self.columns) <= _WIDEST_SQUARE

    def _square_grid(self, cell: Callable[[float], object]) -> Grid:
        rows = zip(self.columns, self.matrix.tolist(), strict=True)
        return Grid(["", *self.columns], [[name, *map(cell, values)] for name, values in rows])

    def _cut_notice(
        self, sentence: str = "These are the {shown} strongest of {total:,} pairs."
    ) -> list[Block]:
        """The sentence, if only some of the pairs are printed."""
        total = len(self._pairs[0])
        return [sentence.format(shown=MOST_PRINTED_PAIRS, total=total)] if total > MOST_PRINTED_PAIRS else []

    def _rows_text(self) -> str:
        fewest = self.n.min()
        most = self.n.max()
        return counted(most, "row") if fewest == most else f"{fewest:,.0f} to {most:,.0f} rows"
