"""What an SPSS, Stata or SAS file says of its columns, and a Polars frame has no place for."""

from __future__ import annotations

from dataclasses import dataclass, field

_ATTRIBUTE = "_covary_codebook"


@dataclass(frozen=True)
class Codebook:
    """By each column's name."""

    labels: dict[str, str] = field(default_factory=dict)
    """The variable labels."""
    kinds: dict[str, str] = field(default_factory=dict)
    """The kinds of the categories whose codes give no order, which as Enums would count as ordinal."""

    def attach(self, frame: object) -> None:
        """The frame keeps it, but a frame that is made from that one does not."""
        if self.labels or self.kinds:
            setattr(frame, _ATTRIBUTE, self)

    @staticmethod
    def of(frame: object) -> Codebook:
        return getattr(frame, _ATTRIBUTE, None) or Codebook()
