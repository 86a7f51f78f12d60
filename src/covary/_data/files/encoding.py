"""Turn a file's bytes into the UTF-8 that Polars parses."""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from covary._data.files.source import CHUNK, Source
from covary.errors import CovaryError

_SAMPLE = 1 << 16
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19]")


def detected_encoding(source: Source) -> str:
    import chardet

    sample = _telling_bytes(source)
    found = chardet.detect(sample, encoding_era=chardet.EncodingEra.MODERN_WEB, max_bytes=len(sample))
    if found["encoding"] is None:
        raise _binary()
    return found["encoding"]


def _telling_bytes(source: Source) -> bytes:
    """The start and the lines that are not ASCII. A table's digits would drown its few accents."""
    file = source.rewound()
    sample = file.read(_SAMPLE)
    if b"\0" in sample:
        return sample
    file.seek(0)
    sample = b""
    while len(sample) < _SAMPLE and (chunk := file.read(CHUNK) + file.readline(CHUNK)):
        if not chunk.isascii():
            sample += b"".join(line for line in chunk.splitlines(keepends=True) if not line.isascii())
    return sample or b"\n"


def as_utf8(source: Source, encoding: str) -> Source:
    copy, decoder = source.emptied(), codecs.getincrementaldecoder(encoding)()
    file, line = source.rewound(), 1
    try:
        while chunk := file.read(CHUNK):
            copy.file.write(decoder.decode(chunk).encode())
        decoder.decode(b"", final=True)
    except UnicodeError as error:
        line += sum(part.count(b"\n") for part in iter(lambda f=copy.rewound(): f.read(CHUNK), b""))
        line += chunk[: getattr(error, "start", 0)].count(b"\n")
        raise CovaryError(
            f"Line {line} is not {encoding} text: the file is truncated or in another encoding. "
            "Name the right one with encoding=."
        ) from error
    return copy


@contextmanager
def as_text(source: Source) -> Iterator[IO[str]]:
    """UTF-8 bytes as text with its own line ends. The source stays open."""
    text = io.TextIOWrapper(source.rewound(), "utf-8-sig", newline="")
    try:
        yield text
    finally:
        text.detach()


def check_is_text(start: str) -> None:
    if start.startswith("%PDF") or len(_CONTROL.findall(start)) > max(2, len(start) / 20):
        raise _binary()
    if re.match(r"\s*<(\?xml|!doctype|html|table)\b", start, re.IGNORECASE):
        raise CovaryError("The file is a web page or XML, not a table. Save the table as CSV or Excel.")


def _binary() -> CovaryError:
    return CovaryError(
        "The file is binary, and not in a format that covary reads. "
        "Save it as CSV, Excel, Parquet, Arrow or JSON."
    )
