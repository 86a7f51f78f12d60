"""Write a file whole or not at all."""

import glob
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from covary.errors import CovaryError


def check_writable(path: str | os.PathLike[str], *, inputs: Iterable[str | os.PathLike[str]] = ()) -> Path:
    """Refuse a bad destination before the work is done. Returns the file that would be replaced."""
    destination, name = Path(os.path.realpath(Path(path).expanduser())), os.fspath(path)
    if os.path.exists(destination):
        if not destination.is_file():
            raise CovaryError(f"Cannot write {name!r}: it is a folder or a device. Name a file.")
        if any(_is_read_from(destination, os.fspath(source)) for source in inputs):
            raise CovaryError(f"Cannot write {name!r}: it is the input. Choose another name.")
    if not os.path.isdir(destination.parent):
        raise CovaryError(f"Cannot write {name!r}: its folder does not exist. Create the folder first.")
    return destination


def _is_read_from(file: Path, source: str) -> bool:
    """`source` is a file, a folder or a pattern."""
    source = os.path.expanduser(source)
    places = [source] if os.path.exists(source) else glob.glob(source, recursive=True)
    is_table = file.suffix.lower() in (".csv", ".parquet", ".tsv")
    return any(file.samefile(p) or (is_table and file.is_relative_to(os.path.realpath(p))) for p in places)


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary file to fill, which takes the place of `path` only if the block succeeds."""
    destination = check_writable(path)
    temporary = destination.with_name(f".covary-{secrets.token_hex(6)}.part")
    try:
        temporary.touch(exist_ok=False)
        try:
            if destination.exists():
                shutil.copymode(destination, temporary)
            yield temporary
            temporary.replace(destination)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        cause = error.strerror or error
        raise CovaryError(f"Cannot write {os.fspath(path)!r}: {cause}. Choose another place.") from error


def write_text(path: str | os.PathLike[str], text: str) -> None:
    with replacing(path) as temporary:
        temporary.write_text(text, encoding="utf-8", errors="backslashreplace")
