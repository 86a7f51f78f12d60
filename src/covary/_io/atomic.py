"""Write a file whole or not at all."""

import os
import shutil
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import FrameType

from covary._io import inputs
from covary.errors import CovaryError

TERMINATING_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
"""The requests to stop that, by default, end Python without running its `finally` blocks."""


def check_writable(path: str | os.PathLike[str]) -> Path:
    """Refuse a bad destination, which any input is. Returns the file that would be replaced."""
    name = os.fspath(path)
    destination = Path(os.path.realpath(Path(path).expanduser()))

    if os.path.exists(destination) and not destination.is_file():
        raise CovaryError(
            "Cannot write {path!r}: it is a folder or a device. Name a file.",
            code="output_not_a_file",
            path=name,
        )
    is_among_inputs = inputs.would_join_input(destination)
    if inputs.is_input(destination) or (is_among_inputs and os.path.exists(destination)):
        raise CovaryError(
            "Cannot write {path!r}: it is the input. Choose another name.", code="output_is_input", path=name
        )
    if is_among_inputs:
        raise CovaryError(
            "Cannot write {path!r}: it is in the input's folder or pattern, and would be read as more rows. "
            "Choose another folder.",
            code="output_is_input",
            path=name,
        )
    if not os.path.isdir(destination.parent):
        raise CovaryError(
            "Cannot write {path!r}: its folder does not exist. Create the folder first.",
            code="no_output_folder",
            path=name,
        )
    return destination


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary file to fill, which replaces `path` only if the block succeeds."""
    destination = check_writable(path)
    try:
        with _temporary_beside(destination) as temporary:
            if destination.exists():
                shutil.copymode(destination, temporary)
            yield temporary
            temporary.replace(destination)
        inputs.record_output(destination)
    except OSError as error:
        raise CovaryError(
            "Cannot write {path!r}: {cause}. Choose another place.",
            code="cannot_write",
            path=os.fspath(path),
            cause=error.strerror or str(error),
        ) from error


def write_text(path: str | os.PathLike[str], text: str) -> None:
    """Write a page or a document. It never takes a table's place, as another library may have read that."""
    destination = check_writable(path)
    if destination.exists() and destination.name.lower().endswith(inputs.TABLE_SUFFIXES):
        raise CovaryError(
            "Cannot write {path!r}: it is a table, and this is not one. Choose another name.",
            code="output_is_input",
            path=os.fspath(path),
        )
    with replacing(path) as temporary:
        temporary.write_text(text, encoding="utf-8", errors="backslashreplace")


@contextmanager
def _temporary_beside(destination: Path) -> Iterator[Path]:
    """An empty file in the same folder, from which a rename is atomic."""
    temporary = destination.with_name(f".covary-{os.urandom(6).hex()}.part")
    with _removed_on_termination(temporary):
        try:
            temporary.touch(exist_ok=False)
            yield temporary
        finally:
            temporary.unlink(missing_ok=True)


@contextmanager
def _removed_on_termination(file: Path) -> Iterator[None]:
    """During the block, a signal that would kill the process removes the file first.

    A signal that the program handles or ignores is left alone, and only the main thread can set a handler.
    """

    def remove_and_terminate(number: int, frame: FrameType | None) -> None:
        try:
            file.unlink(missing_ok=True)
        finally:
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)

    borrowed = []
    if threading.current_thread() is threading.main_thread():
        borrowed = [number for number in TERMINATING_SIGNALS if signal.getsignal(number) == signal.SIG_DFL]
    try:
        for number in borrowed:
            signal.signal(number, remove_and_terminate)
        yield
    finally:
        for number in borrowed:
            signal.signal(number, signal.SIG_DFL)
