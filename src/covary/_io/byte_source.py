"""Open a file or standard input, unpack it, and tell its format from its first bytes."""

import io
import os
import shutil
import stat
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import IO, Any

import polars as pl

from covary._io.limits import check_expansion, check_memory
from covary.errors import CovaryError, cause_of, suggestion
from covary.messages import listed

Place = str | os.PathLike[str]
Table = pl.DataFrame | pl.LazyFrame
CHUNK = 1 << 17

_SIGNATURES = {
    b"PAR1": "Parquet",
    b"ARROW1": "Arrow",
    b"\xff\xff\xff\xff": "Arrow stream",
    b"\xd0\xcf\x11\xe0": "Excel",
    b"PK\x03\x04": "zip",
    b"PK\x05\x06": "zip",
    b"\x1f\x8b": "gzip",
    b"\xfd7zXZ\x00": "lzma",
    **{b"BZh%d1AY&SY" % level: "bz2" for level in range(1, 10)},
}
_WORKBOOK_PARTS = {"xl/workbook.xml": "Excel", "xl/workbook.bin": "Excel", "content.xml": "ODS"}
_MOST_LAYERS = 3


@dataclass(frozen=True)
class ByteSource:
    """Bytes that can be read again and again. `path` is set while they are a plain file's own."""

    file: IO[bytes]
    in_memory: bool
    closing: ExitStack
    path: str | None = None
    format: str = "text"
    member: str | None = None

    def rewound(self) -> IO[bytes]:
        self.file.seek(0)
        return self.file

    def chunks(self) -> Iterator[bytes]:
        file = self.rewound()
        return iter(lambda: file.read(CHUNK), b"")

    def whole_line_chunks(self) -> Iterator[bytes]:
        return (chunk + self.file.readline() for chunk in self.chunks())

    def last_chunk(self) -> bytes:
        self.file.seek(max(self.size() - CHUNK, 0))
        return self.file.read()

    def last_lines(self, count: int) -> list[str]:
        """Whole lines only. The last is empty if the file ends with a line end."""
        chunk = self.last_chunk()
        lines = [*chunk.splitlines()[1:], *[b""] * chunk.endswith((b"\r", b"\n"))]
        return [line.decode(errors="replace") for line in lines[-count:]]

    def size(self) -> int:
        return self.file.seek(0, os.SEEK_END)

    def content(self) -> Any:
        """The bytes in the form that Polars reads best."""
        if isinstance(self.file, io.BytesIO):
            return self.file.getvalue()
        return self.path or self.rewound()

    def emptied(self) -> "ByteSource":
        """A place for a converted copy. A nameless temporary file lasts as long as Polars holds it."""
        if self.in_memory:
            return replace(self, file=io.BytesIO(), path=None)
        import tempfile

        return replace(self, file=self.closing.enter_context(tempfile.TemporaryFile()), path=None)


@contextmanager
def opened(path: Place, member: str | int | None, *, in_memory: bool) -> Iterator[ByteSource]:
    """The unpacked bytes of a file. `member` chooses among the files of a zip."""
    with ExitStack() as closing:
        source = _open(path, in_memory, closing)
        packed = source.size()
        source = _identified(source)
        for _ in range(_MOST_LAYERS):
            if source.format in ("zip", "gzip", "lzma", "bz2"):
                source = _unpacked(source, member, packed)
        if source.size() == 0:
            raise CovaryError("The file is empty. Check the export that made it.")
        yield source


def _open(path: Place, in_memory: bool, closing: ExitStack) -> ByteSource:
    if path == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise CovaryError("Nothing is piped in. Pipe a table, or name a file.")
        return _copied(ByteSource(sys.stdin.buffer, in_memory, closing))
    if "://" in os.fspath(path) and not os.path.exists(path):
        raise CovaryError("It is an address, and covary reads local files only. Download it first.")
    name = os.path.abspath(os.path.expanduser(path))
    if not os.path.exists(name):
        raise CovaryError(f"There is no such file. {_nearest_name(name)}")
    if os.path.isdir(name):
        raise CovaryError("It is a folder. Name a file in it.")
    source = ByteSource(closing.enter_context(open(name, "rb")), in_memory, closing, name)  # noqa: SIM115
    mode = os.fstat(source.file.fileno()).st_mode
    return _copied(source) if stat.S_ISFIFO(mode) else source


def _nearest_name(name: str) -> str:
    import difflib

    folder, wanted = os.path.split(name)
    near = difflib.get_close_matches(wanted, os.listdir(folder) if os.path.isdir(folder) else [], n=1)
    return f"Did you mean {near[0]!r}?" if near else "Check the name and the folder."


def _copied(pipe: ByteSource) -> ByteSource:
    copy = pipe.emptied()
    shutil.copyfileobj(pipe.file, copy.file, CHUNK)
    return copy


def _identified(source: ByteSource) -> ByteSource:
    start = source.rewound().read(16)
    found = (name for signature, name in _SIGNATURES.items() if start.startswith(signature))
    return replace(source, format=next(found, "text"))


def _unpacked(source: ByteSource, member: str | int | None, packed: int) -> ByteSource:
    import importlib
    import lzma
    import zipfile
    import zlib

    kind = "zip or Excel" if source.format == "zip" else source.format
    with refusing_damage(kind, lzma.LZMAError, zipfile.BadZipFile, zlib.error):
        if source.format != "zip":
            return _inflated(importlib.import_module(source.format).open(source.rewound()), source, packed)
        archive = zipfile.ZipFile(source.rewound())
        check_expansion(sum(entry.file_size for entry in archive.infolist()), packed)
        for part, workbook in _WORKBOOK_PARTS.items():
            if part in archive.namelist():
                return replace(source, format=workbook)
        name = _chosen_member(archive.namelist(), member)
        return replace(_inflated(archive.open(name), source, packed), member=name)


def _inflated(stream: IO[bytes], source: ByteSource, packed: int) -> ByteSource:
    copy = source.emptied()
    with stream:
        while chunk := stream.read(64 * CHUNK):
            copy.file.write(chunk)
            check_expansion(copy.file.tell(), packed)
            if source.in_memory:
                check_memory(2 * copy.file.tell())
    return _identified(copy)


def _chosen_member(names: list[str], wanted: str | int | None) -> str:
    files = [name for name in names if os.path.basename(name)[:1] not in ("", ".")]
    if wanted in files:
        return str(wanted)
    tables = [name for name in files if not os.path.basename(name).lower().startswith(("readme", "licen"))]
    if len(tables) == 1:
        return tables[0]
    if not tables:
        raise CovaryError("The zip holds no table. Check the export that made it.")
    if wanted is None:
        raise CovaryError(f"The zip holds {listed(tables)}. Choose one with sheet=.")
    raise CovaryError(f"The zip holds no file {wanted!r}. {suggestion(wanted, tables)}")


@contextmanager
def refusing_damage(kind: str, *errors: type[BaseException]) -> Iterator[None]:
    """`errors` are a library's own. On damaged bytes, libraries also raise those of Python."""
    errors += (EOFError, LookupError, OSError, RuntimeError, SyntaxError, ValueError)
    try:
        yield
    except CovaryError:
        raise
    except errors as error:
        cause = cause_of(error)
        raise CovaryError(
            f"This {kind} file is truncated, damaged or locked by a password ({cause}). "
            "Save or download it again."
        ) from error
