"""What records are compared on: a table's columns, or its rows when columns are compared."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import overload

from covary._data.column import Column
from covary._numeric.arrays import Mask, Vector


@dataclass(frozen=True)
class NumberedNames(Sequence[str]):
    """Names such as 'row 0' and 'row 1', made only when asked for, since there may be millions."""

    prefix: str
    length: int

    def __len__(self) -> int:
        return self.length

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> list[str]: ...
    def __getitem__(self, index: int | slice) -> str | list[str]:
        if isinstance(index, slice):
            return [self[number] for number in range(self.length)[index]]
        return f"{self.prefix}{range(self.length)[index]}"


@dataclass(slots=True)
class Features:
    names: Sequence[str]
    weights: Vector | None = None
    nominal: Mask | bool = False
    asymmetric: Mask | bool = False
    ranges: Vector | None = None
    """Each feature's range, where it is not that of the values."""
    display_columns: dict[int, Column] | None = None
    """By a feature's index, the column that turns its numbers back into the user's values, if any can."""
