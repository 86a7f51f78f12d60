"""What is known about a column, apart from its values. Small enough to send to a Spark worker."""

import datetime
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, repeat
from typing import Any, Literal, TypeAlias

import numpy as np

from covary._data.spellings import Respellings
from covary._display.notation import Notation
from covary._display.times import Dates, Durations, TimesOfDay
from covary._numeric.arrays import Integers
from covary.messages import Cell, Message, concatenated

Kind: TypeAlias = Literal[
    "binary", "nominal", "ordinal", "discrete", "continuous", "datetime", "text", "identifier", "constant"
]
Storage: TypeAlias = Literal["float", "integer", "boolean", "text", "datetime", "unsupported"]
Span: TypeAlias = Literal["duration", "time of day"]
Level: TypeAlias = Hashable

EXACT_INTEGERS = 2**53
"""A float holds every whole number up to this."""

MISSING = -1
"""The code of a missing value."""
UNSEEN = -2
"""The code of a value that is not among the column's levels."""

MILLISECONDS_A_DAY = 86_400_000
_EPOCH = datetime.datetime(1970, 1, 1)
_FIRST_DAY = (datetime.datetime.min - _EPOCH).days
_LAST_DAY = (datetime.datetime.max - _EPOCH).days


@dataclass(eq=False)
class Column:
    """Never changed once made. It is not frozen, as that would take most of the time on a wide table."""

    name: str
    kind: Kind
    storage: Storage
    levels: tuple[Level, ...] = ()
    """A category's values in order. Of two, the second is the positive one."""
    labelled: bool = False
    """Values are matched as labels, and count by their position: 0 and 1, or from 1 for an ordinal."""
    unit: float = 1.0
    """A power of two to divide by before squaring. It is 1 unless the values are extreme."""
    asymmetric: bool = False
    """A binary column whose shared absences say nothing."""
    zone: str | None = None
    """The time zone that a datetime is told in. Its numbers are in UTC all the same."""
    span: Span | None = None
    """What a float's numbers are, if they are days."""
    by_name: bool = False
    """An identifier on the evidence of its name alone, which a link with a target outweighs."""

    @cached_property
    def level_indices(self) -> dict[Level, int]:
        return {level: index for index, level in enumerate(self.levels)}

    def indices_of(self, labels: Collection[Level]) -> Integers:
        """Each label's index among the levels, or UNSEEN.

        New rows may type or spell a level in another way, as 'yes' for True, and 'NA' for MISSING.
        """
        if len(labels) == len(self.levels) and tuple(labels) == self.levels:
            return np.arange(len(labels))

        indices = np.fromiter(map(self.level_indices.get, labels, repeat(UNSEEN)), np.intp)
        is_unseen = indices == UNSEEN
        if is_unseen.any():
            indices[is_unseen] = list(map(self._respelt_index, compress(labels, is_unseen)))
        return indices

    def _respelt_index(self, label: Level) -> int:
        index = self._respellings.index(label)
        if index is not None:
            return index
        return MISSING if self._respellings.is_missing(label) else UNSEEN

    @cached_property
    def _respellings(self) -> Respellings:
        return Respellings(self.levels)

    @property
    def first_number(self) -> int:
        """What a labelled column's first level counts as."""
        return int(self.kind == "ordinal")

    @property
    def notation(self) -> Notation:
        """How its numbers are written."""
        if self.storage == "datetime":
            return Dates(self.zone)
        if self.span is None:
            return Notation()
        return Durations() if self.span == "duration" else TimesOfDay()

    @property
    def is_category(self) -> bool:
        return self.kind in ("binary", "nominal", "ordinal")

    @property
    def is_measure(self) -> bool:
        return self.kind in ("discrete", "continuous", "datetime")

    @property
    def is_empty(self) -> bool:
        """Whether every value is missing."""
        return self.kind == "constant" and not self.levels

    @property
    def is_flag(self) -> bool:
        """Whether its two values are 0 and 1."""
        return self.kind == "binary" and set(self.levels) == {0, 1}

    @property
    def has_numbers(self) -> bool:
        """Whether the values have an order and count as numbers."""
        if self.kind in ("constant", "identifier"):
            return self.storage not in ("text", "unsupported")
        return self.kind not in ("nominal", "text")


Columns: TypeAlias = Sequence[Column]


def names_of(columns: Columns) -> list[str]:
    return [column.name for column in columns]


def shown_value(column: Column, number: float) -> Any:
    """A column's number as the user knows it: days since 1970 become a datetime, in UTC."""
    if column.storage != "datetime" or not _FIRST_DAY <= number <= _LAST_DAY + 1:
        return number
    elapsed = datetime.timedelta(milliseconds=round(number * MILLISECONDS_A_DAY))
    return _EPOCH + min(elapsed, datetime.datetime.max - _EPOCH)


def positive_notes(columns: Columns) -> list[str]:
    """A sentence that states the positive level of each column whose two words count as 0 and 1."""
    positives = [
        Message("{column} = {level}", code="positive_level", column=column.name, level=Cell(column.levels[1]))
        for column in columns
        if column.kind == "binary" and column.labelled and column.levels[1] != 1
    ]
    if not positives:
        return []
    note = Message(
        "Counted as 1, against 0 for the other level: {levels}.",
        code="positive_levels",
        levels=concatenated(positives, ", "),
    )
    return [note]
