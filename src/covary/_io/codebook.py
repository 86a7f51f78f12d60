"""What a file from SPSS, Stata, SAS or pandas says of its columns, and a Polars frame has no place for."""

from __future__ import annotations

from dataclasses import dataclass, field

_ATTRIBUTE = "_covary_codebook"


@dataclass(frozen=True)
class Codebook:
    """By each column's name."""

    labels: dict[str, str] = field(default_factory=dict)
    """The variable labels."""
    kinds: dict[str, str] = field(default_factory=dict)
    """The kinds that their types would not give, such as of Enums whose codes are in no order."""

    def attach(self, frame: object) -> None:
        """The frame keeps it, but a frame that is made from that one does not."""
        if self.labels or self.kinds:
            setattr(frame, _ATTRIBUTE, self)

    @staticmethod
    def of(frame: object) -> Codebook:
        return getattr(frame, _ATTRIBUTE, None) or Codebook()
