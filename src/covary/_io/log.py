"""What the reader decided about a file, and what it left out."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from covary._io.layout.cells import Row
from covary._io.options import NO_SEPARATOR, SEPARATOR_NAMES
from covary.messages import counted, listed

MOST_LINES = 1000
"""How many line numbers are kept for one value or one reason. Counts are always exact."""
_MOST_SENTENCES = 8


@dataclass(frozen=True)
class LeftOut:
    """Lines that are not rows of the table, all for one reason. `text` shows the first."""

    reason: str
    count: int
    lines: list[int]
    text: str = ""
    could_be_data: bool = False

    def sentence(self) -> str:
        shown = f": {self.text!r}" if self.text else ""
        return f"Left out {line_list(self.lines, self.count)} ({self.reason}){shown}."


@dataclass(frozen=True)
class Gap:
    """A value of one column that was read as missing."""

    column: str
    value: str
    count: int
    lines: list[int]
    could_be_data: bool


@dataclass(frozen=True)
class Merge:
    """A spelling of a level that was read as another."""

    column: str
    spelling: str
    level: str
    count: int


@dataclass(frozen=True)
class ReadLog:
    """The decisions are None where the file did not call for them. The reader's steps fill the lists."""

    format: str = "text"
    sheet: str | None = None
    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    header: int | None = None
    day_first: bool | None = None
    left_out: list[LeftOut] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    merges: list[Merge] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    """What the user should check, because data may be lost or misplaced."""

    def leave_out(self, rows: Sequence[Row], reason: str, *, could_be_data: bool) -> None:
        if rows:
            lines = [row.line for row in rows]
            self.left_out.append(LeftOut(reason, len(rows), lines, excerpt(rows[0].texts()), could_be_data))

    def notes(self) -> list[str]:
        """A few short sentences on all that is unusual. Empty for a clean file."""
        harmless = [
            *(lines.sentence() for lines in self.left_out if not lines.could_be_data),
            *self._marker_sentence(),
            *self.remarks,
            *(
                f"In {merge.column!r}, read {merge.spelling!r} as {merge.level!r} "
                f"({counted(merge.count, 'cell')})."
                for merge in self.merges
            ),
        ]
        return [*self._dialect_sentence(), *self.losses(), *_few(harmless)]

    def losses(self) -> list[str]:
        """A sentence on each thing left out that could be data."""
        by_column: dict[str, list[Gap]] = {}
        for gap in self.gaps:
            if gap.could_be_data:
                by_column.setdefault(gap.column, []).append(gap)
        return _few(
            [
                *self.doubts,
                *(
                    f"{lines.sentence()} To choose the rows yourself, set header= and last_line=."
                    for lines in self.left_out
                    if lines.could_be_data
                ),
                *(
                    f"Column {column!r} has gaps in place of {_values(gaps)}. "
                    f"To keep the column as text, set text={column!r}."
                    for column, gaps in by_column.items()
                ),
            ]
        )

    def _dialect_sentence(self) -> list[str]:
        usual_separator = self.separator in (None, ",", NO_SEPARATOR)
        unusual = {
            f"encoding {self.encoding}": self.encoding not in (None, "utf-8"),
            f"separator {separator_name(self.separator)}": not usual_separator,
            "decimal comma": self.decimal == ",",
            f"dates {'day' if self.day_first else 'month'} first": self.day_first is not None,
        }
        found = [words for words, holds in unusual.items() if holds]
        return [f"Read with {', '.join(found)}."] if found else []

    def _marker_sentence(self) -> list[str]:
        markers = [gap for gap in self.gaps if not gap.could_be_data]
        if not markers:
            return []
        values = listed(dict.fromkeys(gap.value for gap in markers), 5)
        columns = listed(dict.fromkeys(gap.column for gap in markers), 5)
        cells = counted(sum(gap.count for gap in markers), "cell")
        first = min(gap.lines[0] for gap in markers)
        return [f"Read {values} as missing in {columns} ({cells}, from line {first})."]


def separator_name(separator: str | None) -> str:
    return next((name for name, mark in SEPARATOR_NAMES.items() if mark == separator), repr(separator))


def line_list(lines: Sequence[int], count: int, most: int = 4) -> str:
    """'line 3', 'lines 3 to 9', or 'lines 3, 8, 11, 12 and 40 more'."""
    if count == 1:
        return f"line {lines[0]}"
    if lines[-1] - lines[0] + 1 == count:
        return f"lines {lines[0]} to {lines[-1]}"
    rest = f" and {count - most:,} more" if count > most else ""
    return f"lines {', '.join(map(str, lines[:most]))}{rest}"


def excerpt(cells: Iterable[str], most: int = 60) -> str:
    text = " | ".join(filter(None, cells))
    return text if len(text) <= most else text[: most - 1] + "…"


def _values(gaps: Sequence[Gap], most: int = 4) -> str:
    shown = [f"{excerpt([gap.value], 30)!r} ({line_list(gap.lines, gap.count)})" for gap in gaps[:most]]
    rest = f" and {counted(len(gaps) - most, 'other value')}" if len(gaps) > most else ""
    return ", ".join(shown) + rest


def _few(sentences: list[str]) -> list[str]:
    if len(sentences) <= _MOST_SENTENCES + 1:
        return sentences
    return [
        *sentences[:_MOST_SENTENCES],
        f"inspect lists {len(sentences) - _MOST_SENTENCES:,} more like these.",
    ]
