"""The file that a command reads, with the options that say how."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from covary.cli.options import pairs, parts
from covary.cli.output import note
from covary.errors import CovaryError

if TYPE_CHECKING:
    from covary._engine.source import Source
    from covary._io.options import ReadOptions

_MOST_LOADED_BYTES = 1e9
_DayFirst = Annotated[bool | None, Option("--day-first/--month-first", help="How to read 01/02/2024.")]
_Kinds = Annotated[
    list[str] | None,
    Option(
        "--kinds", "--kind", metavar="COL=KIND", help="A column's kind, or its order: size=S,M,L. Repeatable."
    ),
]


@dataclass(frozen=True)
class SavedFile:
    """The arguments of `covary.read`."""

    path: Annotated[str, Argument(metavar="FILE", help="A file, or - for standard input.")]
    sheet: Annotated[str | None, Option(metavar="NAME", help="A workbook's sheet, or a zip's file.")] = None
    encoding: Annotated[str | None, Option(metavar="NAME", help="The text's encoding, such as cp1252.")] = (
        None
    )
    separator: Annotated[str | None, Option(metavar="MARK", help="A character, tab, space or none.")] = None
    decimal: Annotated[str | None, Option(metavar="MARK", help="The decimal mark: '.' or ','.")] = None
    header: Annotated[str | None, Option(metavar="LINE", help="The line of the names, or none.")] = None
    last_line: Annotated[int | None, Option(metavar="LINE", help="The last line that holds a row.")] = None
    day_first: _DayFirst = None
    missing_value: Annotated[
        list[str] | None, Option(metavar="TEXT", help="Another spelling of a gap. Repeatable.")
    ] = None
    text: Annotated[list[str] | None, Option(metavar="COL", help="Keep a column as text. Repeatable.")] = None

    def read_options(self) -> "ReadOptions":
        from covary._io.options import ReadOptions

        return ReadOptions(
            sheet=self.sheet,
            encoding=self.encoding,
            separator=self.separator,
            decimal=self.decimal,
            header=self._header(),
            day_first=self.day_first,
            missing=self.missing_value,
            last_line=self.last_line,
            text=self.text,
        )

    def _header(self) -> int | None:
        if self.header is None:
            return None
        if self.header.lower() in ("none", "false", "no"):
            return False
        if not self.header.isdecimal() or not int(self.header):
            raise CovaryError(f"--header must be a line's number from 1, or none, not {self.header!r}.")
        return int(self.header)


@dataclass(frozen=True)
class InputFile(SavedFile):
    """A table to compute on."""

    path: Annotated[
        str, Argument(metavar="FILE", help="A file, a folder, a quoted pattern, or - for standard input.")
    ]
    kinds: _Kinds = None
    stream: Annotated[
        bool | None,
        Option("--stream/--no-stream", help="Read in batches. By default, only if the table is large."),
    ] = None

    @cached_property
    def source(self) -> "Source":
        """Reads the file and says what was decided about it. Every function takes this as its data."""
        from covary._engine.opening import open_files

        kinds = pairs("--kinds", self.kinds)
        source = open_files(self.path, self.read_options(), stream=self.stream, most_bytes=_MOST_LOADED_BYTES)
        for line in source.notes:
            note(line)
        if self.stream is None and not source.in_memory:
            note("Add --no-stream to hold it in memory instead.")
        return source.with_kinds({name: _kind(source, name, text) for name, text in kinds.items()})

    def columns(self, given: list[str] | None) -> list[str] | None:
        """Names given one to an option, or several with commas. A name that holds a comma stays whole."""
        if not given:
            return None
        return [name for text in given for name in ([text] if text in self.source.names else parts(text))]


def _kind(source: "Source", name: str, text: str) -> Any:
    if "," not in text:
        return text
    if source.storage(source.name(name)) == "text":
        return parts(text)
    try:
        return list(map(float, parts(text)))
    except ValueError:
        raise CovaryError(
            f"Column {name!r} holds numbers, so its order must list numbers, not {text!r}."
        ) from None
