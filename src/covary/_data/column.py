"""What is known about a column, apart from its values. Small enough to send to a Spark worker."""

import datetime
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from typing import Any, Literal, TypeAlias

import numpy as np

from covary._numeric.arrays import Integers

Kind: TypeAlias = Literal[
    "binary", "nominal", "ordinal", "discrete", "continuous", "datetime", "text", "identifier", "constant"
]
Storage: TypeAlias = Literal["float", "integer", "boolean", "text", "datetime", "unsupported"]
Level: TypeAlias = Hashable

EXACT_INTEGERS = 2**53
"""A float holds every whole number up to this."""

MISSING = -1
"""The code of a missing value."""
UNSEEN = -2
"""The code of a value that is not among the column's levels."""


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

    @cached_property
    def level_indices(self) -> dict[Level, int]:
        return {level: place for place, level in enumerate(self.levels)}

    def indices_of(self, labels: Collection[Level]) -> Integers:
        """Each label's place among the levels, or UNSEEN."""
        if len(labels) == len(self.levels) and tuple(labels) == self.levels:
            return np.arange(len(labels))
        return np.fromiter(map(self.level_indices.get, labels, repeat(UNSEEN)), np.intp)

    @property
    def first_number(self) -> int:
        """What a labelled column's first level counts as."""
        return int(self.kind == "ordinal")

    @property
    def is_category(self) -> bool:
        return self.kind in ("binary", "nominal", "ordinal")

    @property
    def is_measure(self) -> bool:
        return self.kind in ("discrete", "continuous", "datetime")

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
    if column.storage != "datetime" or not -719_162 <= number < 2_932_897:
        return number
    return datetime.datetime(1970, 1, 1) + datetime.timedelta(milliseconds=round(number * 86_400_000))


def positive_notes(columns: Columns) -> list[str]:
    """A sentence that states the positive level of each column whose two words count as 0 and 1."""
    stated = [
        f"{column.name} = {column.levels[1]!r}"
        for column in columns
        if column.kind == "binary" and column.labelled and column.levels[1] != 1
    ]
    return [f"Counted as 1, against 0 for the other level: {', '.join(stated)}."] if stated else []
