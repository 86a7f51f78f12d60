"""What a result says of its input."""

from dataclasses import dataclass, field

from covary._display.result import EXACT, Exactness


@dataclass(slots=True, kw_only=True)
class InputFacts:
    """Gathered while the records are read and the metric is fitted."""

    columns: list[str] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    library: str = "polars"
    exactness: Exactness = EXACT
    labels: list[str] | None = None
    """The names of the records of `data`, when they are columns or items."""
    other_labels: list[str] | None = None
