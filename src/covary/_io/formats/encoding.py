"""Turn a file's bytes into the UTF-8 that Polars parses."""

import codecs
import io
import itertools
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

import chardet

from covary._io.byte_source import CHUNK, ByteSource
from covary.errors import CovaryError

_SAMPLE_WORDS = 1000
_PARTING = rb",;\t0-9\x00"
_WORD_BEYOND_ASCII = re.compile(rb"(?<![^%s])[^%s\x80-\xff]*+[\x80-\xff][^%s]*+" % ((_PARTING,) * 3))
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1b\x7f-\x9f]")


def detected_encoding(source: ByteSource) -> str:
    found = chardet.detect(_sample(source), encoding_era=chardet.EncodingEra.MODERN_WEB)
    if found["encoding"] is None:
        raise _binary()
    return found["encoding"].lower().removesuffix("-sig")


def _sample(source: ByteSource) -> bytes:
    """The words beyond ASCII: chardet reads only so far, and a table's digits would drown its few accents."""
    start = source.rewound().read(2 * CHUNK)
    if b"\0" in start and start.count(b"\0") > len(start) / 100:
        return start  # Characters of several bytes each cannot be cut into words.
    chunks = source.whole_line_chunks()
    lines = (line for chunk in chunks if not chunk.isascii() for line in chunk.splitlines())
    words = (word[0] for line in lines if not line.isascii() for word in _WORD_BEYOND_ASCII.finditer(line))
    return b"".join(word + b"\n" for word in dict.fromkeys(itertools.islice(words, _SAMPLE_WORDS)))


def as_utf8(source: ByteSource, encoding: str) -> ByteSource:
    if encoding == "utf-8":
        return source
    copy = source.emptied()
    copy.file.writelines(text.encode() for text in _decoded(source, encoding))
    return copy


def check_utf8(source: ByteSource) -> None:
    for _ in _decoded(source, "utf-8"):
        pass


def _decoded(source: ByteSource, encoding: str) -> Iterator[str]:
    decoder, line = codecs.getincrementaldecoder(encoding)(), 1
    try:
        for chunk in source.chunks():
            yield decoder.decode(chunk)
            line += chunk.count(b"\n")
        chunk = b""
        decoder.decode(chunk, final=True)
    except UnicodeError as error:
        line += chunk.count(b"\n", 0, getattr(error, "start", 0))
        raise CovaryError(
            f"Line {line} is not {encoding} text: the file is truncated or in another encoding. "
            "Name the right one, as in encoding='cp1252'."
        ) from error


@contextmanager
def as_text(source: ByteSource) -> Iterator[IO[str]]:
    """UTF-8 bytes as text with its own line ends. The source stays open."""
    text = io.TextIOWrapper(source.rewound(), "utf-8-sig", newline="")
    try:
        yield text
    except UnicodeDecodeError:
        check_utf8(source)  # Names the line.
        raise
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
        "Save it as CSV, Excel, Parquet, Arrow or JSON; if it is text, name its encoding with encoding=."
    )
