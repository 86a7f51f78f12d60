"""Results go to standard output; notes and errors go to standard error."""

import json
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Protocol, TextIO

from typer import Option

from covary._display.encoding import encodable
from covary._io.inputs import is_redirected_to_input, record_input
from covary.cli.options import JsonOption
from covary.cli.process import keep_interrupts_from_polars
from covary.cli.remedies import for_command
from covary.errors import CovaryError

if TYPE_CHECKING:
    from covary._display.result import Printable, Result


class _Savable(Protocol):
    def save(self, path: str, /) -> object: ...


@dataclass(frozen=True)
class OutputOptions:
    """The options of a command whose result is also a tidy table."""

    as_json: JsonOption = False
    output: Annotated[
        str | None,
        Option("--output", "-o", metavar="OUT", help="Also write the result as a .csv or .parquet table."),
    ] = None

    def show(self, result: "Result", working: "Printable | None" = None) -> None:
        if self.output is not None:
            write(result.to_frame(), self.output)
        show(result, working, as_json=self.as_json)


def check_destinations(
    *, inputs: Sequence[str | None], tables: Sequence[str | None] = (), documents: Sequence[str | None] = ()
) -> None:
    """Refuse, before the work is done, to write over an input, to a bad place, or twice to one file.

    None stands for an option that was not given.
    """
    from covary._io.atomic import check_writable
    from covary._io.writing import check_table_name

    for location in filter(None, inputs):
        record_input(location)

    destinations = set()
    for path in (*tables, *documents):
        if path is None:
            continue
        if path in tables:
            check_table_name(path)
        destination = check_writable(path)
        if destination in destinations:
            raise CovaryError(
                "Two outputs would both be {path!r}. Give each its own name.",
                code="repeated_output",
                path=path,
            )
        destinations.add(destination)


def write(table: Any, path: str) -> None:
    """Write a table that was made from a file, and so is one of Polars'."""
    from covary._io.writing import write_table

    keep_interrupts_from_polars()
    write_table(table, path)
    note_written(path)


def save(result: _Savable, path: str) -> None:
    result.save(path)
    note_written(path)


def show(result: "Result", working: "Printable | None" = None, *, as_json: bool) -> None:
    """With JSON, which stands alone on standard output, the working goes to standard error."""
    if as_json:
        print_output(json.dumps(result.to_dict(), allow_nan=False))
    else:
        print_output(_page_text(result, sys.stdout))

    if working is not None and as_json:
        _print_aside("\n" + _page_text(working, sys.stderr))
    elif working is not None:
        print_output("\n" + _page_text(working, sys.stdout))


def print_output(text: str) -> None:
    """Print on standard output. Its failure is an error, unless the reader of a pipe has had enough."""
    if sys.stdout is None:
        raise _output_error("it is closed")
    if is_redirected_to_input(sys.stdout):
        raise _output_error("it leads to the input")
    try:
        print(text, flush=True)
    except BrokenPipeError:
        raise  # Typer exits quietly.
    except OSError as error:
        raise _output_error(error.strerror or str(error)) from error


def note(message: str, *, prefix: str = "") -> None:
    """Print one line on standard error, with the command's options in place of Python's keywords."""
    from covary._display.text import printable

    _print_aside(printable(prefix + for_command(message)))


def note_written(path: str) -> None:
    from covary._display.text import printable

    _print_aside(f"Wrote {printable(path)}")


def _page_text(result: "Printable", stream: TextIO | None) -> str:
    from covary._display.text import as_text

    blocks = [for_command(block) if isinstance(block, str) else block for block in result._page()]
    return as_text(blocks, getattr(stream, "encoding", None))


def _print_aside(text: str) -> None:
    """If standard error fails, there is nowhere left to say so."""
    if sys.stderr is not None:
        with suppress(OSError):
            print(encodable(text, sys.stderr.encoding), file=sys.stderr, flush=True)


def _output_error(cause: str) -> CovaryError:
    return CovaryError(
        "Cannot write to standard output: {cause}. Send it somewhere else.", code="cannot_write", cause=cause
    )
