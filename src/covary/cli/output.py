"""Results go to standard output; notes and errors go to standard error."""

import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, TextIO

from typer import Option

from covary.cli.options import JsonOption
from covary.cli.remedies import as_options
from covary.errors import CovaryError


@dataclass(frozen=True)
class Output:
    """The options of a command whose result is also a tidy table."""

    as_json: JsonOption = False
    output: Annotated[
        str | None,
        Option("--output", "-o", metavar="OUT", help="Also write the result as a .csv or .parquet table."),
    ] = None

    def show(self, result: Any, working: Any = None) -> None:
        if self.output is not None:
            write(result.to_frame(), self.output)
        show(result, working, as_json=self.as_json)


def check_destinations(
    inputs: Sequence[str | None], tables: Sequence[str | None] = (), others: Sequence[str | None] = ()
) -> None:
    """Refuse, before the work is done, to write over an input, to a bad place, or twice to one file."""
    from covary._io.atomic import check_writable
    from covary._io.writing import check_table_name

    taken = set()
    for path in (path for path in (*tables, *others) if path is not None):
        if path in tables:
            check_table_name(path)
        if (place := check_writable(path, inputs=list(filter(None, inputs)))) in taken:
            raise CovaryError(f"Two outputs would both be {path!r}. Give each its own name.")
        taken.add(place)


def write(table: Any, path: str) -> None:
    from covary._io.writing import write_table

    write_table(table, path)
    note(f"Wrote {path}")


def save(result: Any, path: str) -> None:
    result.save(path)
    note(f"Wrote {path}")


def show(result: Any, working: Any = None, *, as_json: bool) -> None:
    """With JSON, which stands alone on standard output, the working goes to standard error."""
    _print(json.dumps(result.to_dict(), allow_nan=False) if as_json else _text(result), sys.stdout)
    if working:
        _print(f"\n{_text(working)}", sys.stderr if as_json else sys.stdout)


def note(message: str, prefix: str = "") -> None:
    from covary._display.text import printable

    _print(printable(as_options(message, prefix=prefix)), sys.stderr)


def _text(result: Any) -> str:
    from covary._display.text import as_text

    page = result._page()
    return as_text(as_options(part, is_result=True) if isinstance(part, str) else part for part in page)


def _print(text: str, stream: TextIO) -> None:
    encoding = stream.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)
