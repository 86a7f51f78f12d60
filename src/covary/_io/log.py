"""What the reader decided about a file, and what it left out.

Whatever a sentence quotes from the file's lines is a `Cell`, so that a report can withhold it. Column names
and settings, such as a sheet or a marker of missing values, are plain fields.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from covary._display.blocks import clipped
from covary._io.cells.row import Row
from covary._io.codebook import Codebook
from covary._io.options import NO_SEPARATOR, separator_name
from covary.messages import Call, Cell, Message, Option, concatenated

MOST_LINES = 1000
"""How many line numbers are kept for one value or one reason. Counts are always exact."""
EMPTY = "empty"
"""The reason for leaving out a blank line."""
_MOST_SENTENCES = 8
_MOST_LINES_NAMED = 4
_MOST_VALUES_NAMED = 4
_LINE_EXCERPT_LENGTH = 60
_CELL_EXCERPT_LENGTH = 30
_BOUND_SIGNS = ("<", ">", "≤", "≥")


@dataclass(frozen=True)
class LeftOutLines:
    """Lines that are not rows of the table, all for one reason.

    Attributes:
        reason: Why, such as "a total".
        count: How many lines.
        lines: Their numbers, from 1. Only the first 1,000 are sure to be kept.
        text: The start of the first of them. Empty for blank lines, comments and repeats of the header.
        could_be_data: Whether they might be rows after all, so that `read` warns of them.
    """

    reason: str
    count: int
    lines: list[int]
    text: str = ""
    could_be_data: bool = False

    def sentence(self) -> Message:
        """The note that tells of these lines."""
        template = "Left out {lines} ({reason}): {text}." if self.text else "Left out {lines} ({reason})."
        return Message(
            template,
            code="lines_left_out",
            lines=line_list(self.lines, self.count),
            reason=self.reason,
            text=Cell(self.text),
        )


@dataclass(frozen=True)
class MissingCells:
    """A value of one column that was read as missing.

    Attributes:
        column: The column's name.
        value: The cell as it was written, trimmed.
        count: How many cells hold it.
        lines: The first 1,000 of their lines, from 1.
        could_be_data: False for a usual marker such as "n/a". True for other text, which `read` warns of.
    """

    column: str
    value: str
    count: int
    lines: list[int]
    could_be_data: bool


@dataclass(frozen=True)
class MergedLevel:
    """A spelling of a level that was read as another.

    Attributes:
        column: The column's name.
        spelling: The level as these cells wrote it.
        level: What they were read as.
        count: How many cells.
    """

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
    names: dict[str, str] = field(default_factory=dict)
    """Each column's name, by its key in the raw table."""
    codebook: Codebook = field(default_factory=Codebook)
    left_out: list[LeftOutLines] = field(default_factory=list)
    missing_values: list[MissingCells] = field(default_factory=list)
    merges: list[MergedLevel] = field(default_factory=list)
    remarks: list[Message] = field(default_factory=list)
    """What is unusual, but loses nothing."""
    warnings: list[Message] = field(default_factory=list)
    """What the user should check, because data may be lost or misplaced."""

    def leave_out(self, rows: Sequence[Row], reason: str, *, could_be_data: bool) -> None:
        if not rows:
            return
        self.left_out.append(
            LeftOutLines(
                reason=reason,
                count=len(rows),
                lines=[row.line for row in rows],
                text=clipped(" | ".join(rows[0].texts()), _LINE_EXCERPT_LENGTH),
                could_be_data=could_be_data,
            )
        )

    def notes(self) -> list[str]:
        """A few short sentences on all that is unusual. Empty for a clean file."""
        harmless = [
            *(lines.sentence() for lines in self.left_out if not lines.could_be_data),
            *self._marker_notes(),
            *self.remarks,
            *map(_merge_note, self.merges),
        ]
        return [*self._dialect_notes(), *self.losses(), *_first_few(harmless)]

    def losses(self) -> list[str]:
        """A sentence on each thing left out that could be data."""
        words_by_column: dict[str, list[MissingCells]] = {}
        for missing in self.missing_values:
            if missing.could_be_data:
                words_by_column.setdefault(missing.column, []).append(missing)
        return _first_few(
            [
                *self.warnings,
                *(_lost_lines_note(lines) for lines in self.left_out if lines.could_be_data),
                *(_lost_words_note(column, words) for column, words in words_by_column.items()),
            ]
        )

    def _dialect_notes(self) -> list[Message]:
        settings = []
        if self.encoding not in (None, "utf-8"):
            settings.append(f"encoding {self.encoding}")
        if self.separator not in (None, ",", NO_SEPARATOR):
            settings.append(f"separator {separator_name(self.separator)}")
        if self.decimal == ",":
            settings.append("decimal comma")
        if self.day_first is not None:
            settings.append("dates day first" if self.day_first else "dates month first")
        if not settings:
            return []
        return [Message("Read with {settings}.", code="dialect", settings=", ".join(settings))]

    def _marker_notes(self) -> list[Message]:
        markers = [missing for missing in self.missing_values if not missing.could_be_data]
        if not markers:
            return []
        note = Message(
            "Read {markers:listed 5} as missing in {columns:listed 5} "
            "({count:counted cell}, from line {line}).",
            code="missing_markers",
            markers=list(dict.fromkeys(marker.value for marker in markers)),
            columns=list(dict.fromkeys(marker.column for marker in markers)),
            count=sum(marker.count for marker in markers),
            line=min(marker.lines[0] for marker in markers),
        )
        return [note]


def line_list(lines: Sequence[int], count: int) -> str:
    """'line 3', 'lines 3 to 9', or 'lines 3, 8, 11, 12 and 40 more'."""
    if count == 1:
        return f"line {lines[0]}"
    if lines[-1] - lines[0] + 1 == count:
        return f"lines {lines[0]} to {lines[-1]}"
    named = ", ".join(map(str, lines[:_MOST_LINES_NAMED]))
    if count <= _MOST_LINES_NAMED:
        return f"lines {named}"
    return f"lines {named} and {count - _MOST_LINES_NAMED:,} more"


def cell_excerpt(text: str) -> Cell:
    """The start of a cell, to be quoted in a message."""
    return Cell(clipped(text, _CELL_EXCERPT_LENGTH))


def _merge_note(merge: MergedLevel) -> Message:
    return Message(
        "In {column!r}, read {spelling} as {level} ({count:counted cell}).",
        code="levels_merged",
        column=merge.column,
        spelling=Cell(merge.spelling),
        level=Cell(merge.level),
        count=merge.count,
    )


def _lost_lines_note(lines: LeftOutLines) -> Message:
    return Message(
        "{left_out} To choose the rows yourself, set {header} and {last_line}.",
        code="lines_left_out",
        left_out=lines.sentence(),
        header=Option("header"),
        last_line=Option("last_line"),
    )


def _lost_words_note(column: str, words: Sequence[MissingCells]) -> Message:
    values = concatenated(map(_word_with_lines, words[:_MOST_VALUES_NAMED]), ", ")
    if len(words) > _MOST_VALUES_NAMED:
        values = Message(
            "{values} and {count:counted other value}",
            code="words_read_as_missing",
            values=values,
            count=len(words) - _MOST_VALUES_NAMED,
        )
    if any(word.value.startswith(_BOUND_SIGNS) for word in words):
        return Message(
            "Column {column!r} has missing values in place of {values}. A bound, such as a limit of "
            "detection, is not a number, and leaving it out biases the column's statistics. "
            "Replace the bounds with numbers, or keep the column as text with {remedy}.",
            code="bounds_read_as_missing",
            column=column,
            values=values,
            remedy=Option("text", column),
        )
    return Message(
        "Column {column!r} has missing values in place of {values}. "
        "To keep the column as text, set {remedy}.",
        code="words_read_as_missing",
        column=column,
        values=values,
        remedy=Option("text", column),
    )


def _word_with_lines(word: MissingCells) -> Message:
    return Message(
        "{value} ({lines})",
        code="words_read_as_missing",
        value=cell_excerpt(word.value),
        lines=line_list(word.lines, word.count),
    )


def _first_few(sentences: Iterable[Message]) -> list[str]:
    """The first sentences, and a count of the rest if that saves a line."""
    notes: list[str] = list(sentences)
    if len(notes) <= _MOST_SENTENCES + 1:
        return notes
    rest = Message(
        "{inspect} lists {count:,} more like these.",
        code="more_notes",
        inspect=Call("inspect", "covary inspect"),
        count=len(notes) - _MOST_SENTENCES,
    )
    return [*notes[:_MOST_SENTENCES], rest]
