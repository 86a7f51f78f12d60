"""The options that override what the reader would decide."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class ReadOptions:
    """None leaves a decision to the reader. `covary.read` describes each option."""

    sheet: str | int | None = None
    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    header: int | bool | None = None
    day_first: bool | None = None
    missing: str | Sequence[str] | None = None
    footer: int | None = None
    text: str | Sequence[str] | None = None


AUTOMATIC = ReadOptions()
