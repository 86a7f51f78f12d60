"""Results go to standard output; notes and errors go to standard error."""

import json
import sys
from collections.abc import Iterable
from typing import Any, TextIO


def _write(text: str, stream: TextIO) -> None:
    encoding = stream.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)


def note(message: str) -> None:
    from covary._display.text import printable

    _write(printable(message), sys.stderr)


def show(
    result: Any,
    *,
    as_json: bool = False,
    explain: bool = False,
    output: str | None = None,
    inputs: Iterable[str] = (),
) -> None:
    """Print a result, with its working if wanted, and write its tidy table to `output`."""
    if output is not None:
        from covary._data.files import write_table

        write_table(result.to_frame(), output, inputs=inputs)
    working = result.explain() if explain else None
    _write(json.dumps(result.to_dict(), allow_nan=False) if as_json else str(result), sys.stdout)
    if working is not None:
        _write(f"\n{working}", sys.stderr if as_json else sys.stdout)
