"""The bytes of a file or of standard input, in a form that can be read more than once."""

from __future__ import annotations

import io
import os
import shutil
import stat
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import IO

from covary.errors import CovaryError, cause_of

CHUNK_BYTES = 1 << 17
STANDARD_INPUT = "-"

_ERRORS_ON_DAMAGE = (EOFError, LookupError, OSError, RuntimeError, SyntaxError, ValueError)


@dataclass(frozen=True)
class ByteSource:
    """A seekable binary file, and what is known about its content."""

    file: IO[bytes]
    in_memory: bool
    """Whether the table is to be held in memory, and so may any copy of the bytes."""
    exit_stack: ExitStack
    path: str | None = None
    """Set while the bytes are those of a plain file, and not a copy."""
    format: str = "text"
    member: str | None = None
    """The name of the file within a zip."""

    def rewound(self) -> IO[bytes]:
        self.file.seek(0)
        return self.file

    def size(self) -> int:
        return self.file.seek(0, os.SEEK_END)

    def chunks(self) -> Iterator[bytes]:
        file = self.rewound()
        return iter(lambda: file.read(CHUNK_BYTES), b"")

    def whole_line_chunks(self) -> Iterator[bytes]:
        return (chunk + self.file.readline() for chunk in self.chunks())

    def last_chunk(self) -> bytes:
        self.file.seek(max(self.size() - CHUNK_BYTES, 0))
        return self.file.read()

    def last_lines(self, count: int) -> list[str]:
        """Whole lines only. The last is empty if the file ends with a line end."""
        chunk = self.last_chunk()
        lines = chunk.splitlines()[1:]
        if chunk.endswith((b"\r", b"\n")):
            lines.append(b"")
        return [line.decode(errors="replace") for line in lines[-count:]]

    def for_polars(self) -> bytes | str | IO[bytes]:
        """The content in the form that Polars reads best."""
        if isinstance(self.file, io.BytesIO):
            return self.file.getvalue()
        return self.path or self.rewound()

    def empty_copy(self) -> ByteSource:
        """A source to write converted bytes to. A nameless temporary file lasts while Polars holds it."""
        if self.in_memory:
            return replace(self, file=io.BytesIO(), path=None)
        import tempfile

        return replace(self, file=self.exit_stack.enter_context(tempfile.TemporaryFile()), path=None)


def open_bytes(path: str | os.PathLike[str], exit_stack: ExitStack, *, in_memory: bool) -> ByteSource:
    """Open a file until `exit_stack` closes. A pipe is copied, as it can be read only once."""
    if path == STANDARD_INPUT:
        if sys.stdin is None or sys.stdin.isatty():
            raise CovaryError("Nothing is piped in. Pipe a table, or name a file.", code="nothing_piped")
        return _seekable_copy(ByteSource(sys.stdin.buffer, in_memory, exit_stack))

    local_path = _local_file(path)
    file = exit_stack.enter_context(open(local_path, "rb"))  # noqa: SIM115
    source = ByteSource(file, in_memory, exit_stack, path=local_path)
    is_pipe = stat.S_ISFIFO(os.fstat(file.fileno()).st_mode)
    return _seekable_copy(source) if is_pipe else source


def _local_file(path: str | os.PathLike[str]) -> str:
    """The absolute path of a file that exists."""
    if "://" in os.fspath(path) and not os.path.exists(path):
        raise CovaryError(
            "It is an address, and covary reads local files only. Download it first.", code="remote_file"
        )
    absolute = os.path.abspath(os.path.expanduser(path))
    if not os.path.exists(absolute):
        raise CovaryError(
            "There is no such file. {suggestion}", code="no_such_file", suggestion=_name_suggestion(absolute)
        )
    if os.path.isdir(absolute):
        raise CovaryError("It is a folder. Name a file in it.", code="is_a_folder")
    return absolute


def _name_suggestion(path: str) -> str:
    import difflib

    folder, name = os.path.split(path)
    siblings = os.listdir(folder) if os.path.isdir(folder) else []
    nearest = difflib.get_close_matches(name, siblings, n=1)
    return f"Did you mean {nearest[0]!r}?" if nearest else "Check the name and the folder."


def _seekable_copy(pipe: ByteSource) -> ByteSource:
    copy = pipe.empty_copy()
    shutil.copyfileobj(pipe.file, copy.file, CHUNK_BYTES)
    return copy


@contextmanager
def refusing_damage(file_format: str, *library_errors: type[BaseException]) -> Iterator[None]:
    """Report as damage a library's own errors, and those of Python that it raises on bad bytes.

    A CovaryError passes through whole, with its code and fields.
    """
    errors: tuple[type[BaseException], ...] = (*library_errors, *_ERRORS_ON_DAMAGE)
    try:
        yield
    except CovaryError:
        raise
    except errors as error:
        raise CovaryError(
            "This {format} file is truncated, damaged or locked by a password ({cause}). "
            "Save or download it again.",
            code="damaged_file",
            format=file_format,
            cause=cause_of(error),
        ) from error
