"""The file that a command reads, with the options that say how."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from covary._data.written import is_twin
from covary.cli import parsing
from covary.cli.output import note
from covary.errors import CovaryError
from covary.messages import Message

if TYPE_CHECKING:
    from covary._engine.new_data import UnreadFile
    from covary._engine.source import Source
    from covary._io.options import ReadOptions

_MOST_LOADED_BYTES = 1e9

_Encoding = Annotated[str | None, Option(metavar="NAME", help="The text's encoding, such as cp1252.")]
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
    sheet: Annotated[
        str | None, Option(metavar="NAME", help="A sheet, a database's table, or a zip's file.")
    ] = None
    encoding: _Encoding = None
    separator: Annotated[str | None, Option(metavar="MARK", help="A character, tab, space or none.")] = None
    decimal: Annotated[str | None, Option(metavar="MARK", help="The decimal mark: '.' or ','.")] = None
    header: Annotated[str | None, Option(metavar="LINE", help="The line of the names, or none.")] = None
    last_line: Annotated[int | None, Option(metavar="LINE", help="The last line that holds a row.")] = None
    day_first: _DayFirst = None
    missing_value: Annotated[
        list[str] | None, Option(metavar="TEXT", help="Another spelling of a missing value. Repeatable.")
    ] = None
    text: Annotated[list[str] | None, Option(metavar="COL", help="Keep a column as text. Repeatable.")] = None

    def read_options(self) -> "ReadOptions":
        from covary._io.options import ReadOptions

        return ReadOptions(
            sheet=self.sheet,
            encoding=self.encoding,
            separator=self.separator,
            decimal=self.decimal,
            header=parsing.header_line(self.header),
            day_first=self.day_first,
            missing=self.missing_value,
            last_line=self.last_line,
            text=self.text,
        )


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
        return self._read(self.read_options())

    @property
    def new_rows(self) -> "Source | UnreadFile":
        """The data to apply a fit to. Writing the result keeps the other columns as the file has them."""
        from covary._engine.new_data import UnreadFile

        options = replace(self.read_options(), keeps_written=True)
        return UnreadFile(lambda learnt: self._read(replace(options, learnt=learnt)))

    def rewritten_to(self, output: str | None) -> "InputFile":
        """For a command that fits to the `source` and, given an output, transforms the `new_rows`."""
        return self if output is None else _RewrittenFile(**asdict(self))

    def _read(self, options: "ReadOptions") -> "Source":
        from covary._engine.opening import open_files

        kinds = parsing.assignments("--kinds", self.kinds)
        source = open_files(self.path, options, stream=self.stream, most_bytes=_MOST_LOADED_BYTES)

        for line in source.notes:
            note(line)
        if self.stream is None and not source.in_memory:
            note(Message("Add --no-stream to hold it in memory instead.", code="streamed"))
        return source.with_kinds({name: _parse_kind(source, name, text) for name, text in kinds.items()})

    def columns(self, texts: list[str] | None) -> list[str] | None:
        """The file is opened only if there are any."""
        return parsing.names(texts, self.source.names) if texts else None


class _RewrittenFile(InputFile):
    """Read once for both uses, as it may be a pipe."""

    @cached_property
    def new_rows(self) -> "Source":
        return self._read(replace(self.read_options(), keeps_written=True))

    @cached_property
    def source(self) -> "Source":
        from covary._engine.transforming import keeping

        return self.new_rows.with_columns(
            keeping([name for name in self.new_rows.names if not is_twin(name)])
        )


def _parse_kind(source: "Source", name: str, text: str) -> Any:
    """The name of a kind, or an ordinal's levels in the type that the column holds."""
    if "," not in text:
        return text
    levels = parsing.comma_list(text)
    if source.storage(source.name(name)) == "text":
        return levels
    try:
        return [float(level) for level in levels]
    except ValueError:
        raise CovaryError(
            "Column {column!r} holds numbers, so its order must list numbers, not {text!r}.",
            code="bad_argument",
            column=name,
            text=text,
        ) from None
