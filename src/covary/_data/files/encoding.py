"""Turn a file's bytes into the UTF-8 that Polars parses."""

import codecs
import io
import itertools
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from covary._data.files.source import CHUNK, Source
from covary.errors import CovaryError

_SAMPLE_LINES = 1000


def detected_encoding(source: Source) -> str:
    import chardet

    encoding = chardet.detect(_telling_bytes(source), encoding_era=chardet.EncodingEra.MODERN_WEB)["encoding"]
    if encoding is None:
        raise _binary()
    return encoding


def _telling_bytes(source: Source) -> bytes:
    """The words that are not ASCII. A table's digits would drown its few accents."""
    # Each chunk runs on to the end of its line, so that no character is cut in two.
    chunks = (chunk + source.file.readline(CHUNK) for chunk in source.chunks())
    lines = (line for chunk in chunks if not chunk.isascii() for line in chunk.splitlines())
    accented = b",".join(itertools.islice((line for line in lines if not line.isascii()), _SAMPLE_LINES))
    words = dict.fromkeys(word for word in re.split(rb"[,;\t0-9]", accented) if not word.isascii())
    return b" ".join(words) + b"\n"


def as_utf8(source: Source, encoding: str) -> Source:
    copy, decoder = source.emptied(), codecs.getincrementaldecoder(encoding)()
    try:
        for chunk in source.chunks():
            copy.file.write(decoder.decode(chunk).encode())
        decoder.decode(b"", final=True)
    except UnicodeError as error:
        before = chunk[: getattr(error, "start", 0)]
        line = 1 + sum(part.count(b"\n") for part in itertools.chain(copy.chunks(), [before]))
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
    unprintable = sum(not (letter.isprintable() or letter.isspace()) for letter in start)
    if start.startswith("%PDF") or unprintable > max(2, len(start) / 20):
        raise _binary()
    if re.match(r"\s*<(\?xml|!doctype|html|table)\b", start, re.IGNORECASE):
        raise CovaryError("The file is a web page or XML, not a table. Save the table as CSV or Excel.")


def _binary() -> CovaryError:
    return CovaryError(
        "The file is binary, and not in a format that covary reads. "
        "Save it as CSV, Excel, Parquet, Arrow or JSON; if it is text, name its encoding with encoding=."
    )
