"""The file that a command reads, with the options that say how."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from covary.cli.options import pairs
from covary.cli.output import note
from covary.errors import CovaryError

if TYPE_CHECKING:
    from covary._data.files import ReadOptions
    from covary._engine.source import Source

_MOST_LOADED_BYTES = 1e9


@dataclass(frozen=True)
class InputFile:
    path: Annotated[
        str, Argument(metavar="FILE", help="A file, a folder, a quoted pattern, or - for standard input.")
    ]
    kinds: Annotated[
        list[str] | None,
        Option(
            "--kinds",
            "--kind",
            metavar="COL=KIND",
            help="A column's kind, or its order: size=S,M,L. Repeatable.",
        ),
    ] = None
    sheet: Annotated[str | None, Option(help="The sheet of a workbook.")] = None
    encoding: Annotated[str | None, Option(help="The file's text encoding.")] = None
    separator: Annotated[str | None, Option(help="The character between fields.")] = None
    decimal: Annotated[str | None, Option(help="The decimal mark: . or ,")] = None
    header: Annotated[
        str | None, Option(metavar="LINE", help="The line that names the columns, or 'none'.")
    ] = None
    day_first: Annotated[bool | None, Option("--day-first/--month-first", help="How to read 01/02/2024.")] = (
        None
    )
    missing_value: Annotated[
        list[str] | None, Option(metavar="TEXT", help="Another spelling of a missing value. Repeatable.")
    ] = None
    last_line: Annotated[int | None, Option(metavar="LINE", help="The last line that holds a row.")] = None
    text: Annotated[list[str] | None, Option(metavar="COL", help="Keep this column as text. Repeatable.")] = (
        None
    )
    stream: Annotated[
        bool | None,
        Option("--stream/--no-stream", help="Read in batches. By default, only if the table is large."),
    ] = None

    def read_options(self) -> "ReadOptions":
        from covary._data.files import ReadOptions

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

    def _header(self) -> Any:
        if self.header is None or self.header.isdecimal():
            return self.header and int(self.header)
        if self.header.lower() not in ("none", "false", "no"):
            raise CovaryError(f"--header must be a line number or 'none', not {self.header!r}.")
        return False

    def open(self) -> "Source":
        """Read the file and say what was decided about it. Every function takes the result as its data."""
        from covary._engine.opening import open_files

        source = open_files(self.path, self.read_options(), stream=self.stream, most_bytes=_MOST_LOADED_BYTES)
        for line in source.notes:
            note(line)
        if self.stream is None and not source.in_memory:
            note("Add --no-stream to hold it in memory instead.")
        return source.with_kinds(
            {name: _kind(source, name, text) for name, text in pairs("--kinds", self.kinds).items()}
        )

    def sibling(self, path: str) -> "InputFile":
        """A second file, read with the same options."""
        return replace(self, path=path)


def _kind(source: "Source", name: str, text: str) -> Any:
    if "," not in text:
        return text
    levels = [level.strip() for level in text.split(",")]
    if source.storage(source.name(name)) == "text":
        return levels
    try:
        return [float(level) for level in levels]
    except ValueError:
        raise CovaryError(
            f"Column {name!r} holds numbers, so its order must list numbers, not {text!r}."
        ) from None
