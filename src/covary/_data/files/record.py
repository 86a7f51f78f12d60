"""What the reader decided about a file, and what it left out."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Reading:
    format: str

    def notes(self) -> list[str]:
        return []

    def losses(self) -> list[str]:
        return []
