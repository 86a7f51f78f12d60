"""Take a file out of any compression."""

import os
from dataclasses import replace
from typing import IO

from covary._io.byte_source import CHUNK_BYTES, ByteSource, refusing_damage
from covary._io.formats.signatures import SIGNATURE_BYTES, format_of
from covary._io.limits import check_expansion, check_memory
from covary.errors import CovaryError, suggestion
from covary.messages import Option

_CODECS = ("gzip", "lzma", "bz2")
"""Each is also the name of its module in the standard library."""
_WORKBOOK_PARTS = {"xl/workbook.xml": "Excel", "xl/workbook.bin": "Excel", "content.xml": "ODS"}
_MOST_LAYERS = 3
_INFLATED_CHUNK_BYTES = 64 * CHUNK_BYTES


def unpack(source: ByteSource, member: str | int | None) -> ByteSource:
    """The bytes inside any compression, with their `format` set. `member` chooses among a zip's files."""
    packed_bytes = source.size()
    source = _with_format(source)
    for _ in range(_MOST_LAYERS):
        if source.format == "zip":
            source = _unzip(source, member, packed_bytes)
        elif source.format in _CODECS:
            source = _decompress(source, packed_bytes)
    if source.size() == 0:
        raise CovaryError("The file is empty. Check the export that made it.", code="empty_file")
    return source


def _with_format(source: ByteSource) -> ByteSource:
    return replace(source, format=format_of(source.rewound().read(SIGNATURE_BYTES)))


def _decompress(source: ByteSource, packed_bytes: int) -> ByteSource:
    import importlib
    import lzma
    import zlib

    with refusing_damage(source.format, lzma.LZMAError, zlib.error):
        codec = importlib.import_module(source.format)
        return _inflate(codec.open(source.rewound()), source, packed_bytes)


def _unzip(source: ByteSource, member: str | int | None, packed_bytes: int) -> ByteSource:
    """One of a zip's files, or the zip itself if it is a workbook."""
    import lzma
    import zipfile
    import zlib

    with refusing_damage("zip or Excel", lzma.LZMAError, zipfile.BadZipFile, zlib.error):
        archive = zipfile.ZipFile(source.rewound())
        check_expansion(sum(entry.file_size for entry in archive.infolist()), packed_bytes)
        for part, workbook_format in _WORKBOOK_PARTS.items():
            if part in archive.namelist():
                return replace(source, format=workbook_format)

        name = _choose_member(archive.namelist(), member)
        return replace(_inflate(archive.open(name), source, packed_bytes), member=name)


def _inflate(stream: IO[bytes], source: ByteSource, packed_bytes: int) -> ByteSource:
    copy = source.empty_copy()
    with stream:
        while chunk := stream.read(_INFLATED_CHUNK_BYTES):
            copy.file.write(chunk)
            check_expansion(copy.file.tell(), packed_bytes)
            if source.in_memory:
                check_memory(2 * copy.file.tell())  # The bytes, and the table made from them.
    return _with_format(copy)


def _choose_member(names: list[str], member: str | int | None) -> str:
    files = [name for name in names if os.path.basename(name)[:1] not in ("", ".")]
    if member in files:
        return str(member)

    tables = [name for name in files if not os.path.basename(name).lower().startswith(("readme", "licen"))]
    if len(tables) == 1:
        return tables[0]
    if not tables:
        raise CovaryError("The zip holds no table. Check the export that made it.", code="empty_file")
    if member is None:
        raise CovaryError(
            "The zip holds {files:listed}. Choose one with {remedy}.",
            code="several_tables",
            files=tables,
            remedy=Option("sheet"),
        )
    raise CovaryError(
        "The zip holds no file {sheet!r}. {suggestion}",
        code="unknown_sheet",
        sheet=member,
        suggestion=suggestion(member, tables),
    )
