"""Turn a file's bytes into the UTF-8 that Polars parses."""

import codecs
import io
import itertools
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

import chardet

from covary._io.byte_source import CHUNK_BYTES, ByteSource
from covary.errors import CovaryError
from covary.messages import Option

_CANDIDATES = chardet.EncodingEra.MODERN_WEB
_SAMPLE_WORDS = 1000
_LEAST_NULL_SHARE = 0.01
"""With more null bytes than this, a file is UTF-16, UTF-32 or binary."""
_WORD_BREAKS = rb",;\t0-9\x00"
_NON_ASCII_WORD = re.compile(
    rb"(?<![^%(breaks)s])[^%(breaks)s\x80-\xff]*+[\x80-\xff][^%(breaks)s]*+" % {b"breaks": _WORD_BREAKS}
)

_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0e-\x1b\x7f-\x9f]")
# A file is binary if its control characters pass both of these.
_MOST_CONTROL_CHARACTERS = 2
_MOST_CONTROL_SHARE = 0.05
_MARKUP = re.compile(r"\s*<(\?xml|!doctype|html|table)\b", re.IGNORECASE)


def detect_encoding(source: ByteSource) -> str:
    """The name of the codec that chardet finds likeliest. ASCII counts as UTF-8."""
    encoding = chardet.detect(_encoding_evidence(source), encoding_era=_CANDIDATES)["encoding"]
    if encoding is None:
        raise _binary_file()
    return encoding.lower().removesuffix("-sig")


def _encoding_evidence(source: ByteSource) -> bytes:
    """The first words that are not ASCII, each once, wherever in the file they are.

    chardet's models are of prose, and score only the first 16 KB of their input, whatever `max_bytes` is.
    Given a table as it stands, in which digits drown the few accents, it takes cp1252 for Big5 or Thai.
    """
    start = source.rewound().read(2 * CHUNK_BYTES)
    if b"\0" in start and start.count(b"\0") > _LEAST_NULL_SHARE * len(start):
        return start  # Characters of several bytes each cannot be cut into words.

    chunks = (chunk for chunk in source.whole_line_chunks() if not chunk.isascii())
    lines = (line for chunk in chunks for line in chunk.splitlines() if not line.isascii())
    words = (match[0] for line in lines for match in _NON_ASCII_WORD.finditer(line))
    return b"".join(word + b"\n" for word in dict.fromkeys(itertools.islice(words, _SAMPLE_WORDS)))


def as_utf8(source: ByteSource, encoding: str) -> ByteSource:
    """The source itself if it is UTF-8, and otherwise a converted copy."""
    if encoding == "utf-8":
        return source
    copy = source.empty_copy()
    copy.file.writelines(text.encode() for text in _decode(source, encoding))
    return copy


def check_utf8(source: ByteSource) -> None:
    """Raise an error that names the first line that is not UTF-8, if there is one."""
    for _ in _decode(source, "utf-8"):
        pass


def _decode(source: ByteSource, encoding: str) -> Iterator[str]:
    decoder = codecs.getincrementaldecoder(encoding)()
    line = 1
    try:
        for chunk in source.chunks():
            yield decoder.decode(chunk)
            line += chunk.count(b"\n")
        chunk = b""
        decoder.decode(chunk, final=True)
    except UnicodeError as error:
        raise CovaryError(
            "Line {line} is not {encoding} text: the file is truncated or in another encoding. "
            "Name the right one, as in {remedy}.",
            code="wrong_encoding",
            line=line + chunk.count(b"\n", 0, getattr(error, "start", 0)),
            encoding=encoding,
            remedy=Option("encoding", "cp1252"),
        ) from error


@contextmanager
def as_text(source: ByteSource) -> Iterator[IO[str]]:
    """UTF-8 bytes as text with its own line ends. The source stays open."""
    text = io.TextIOWrapper(source.rewound(), "utf-8-sig", newline="")
    try:
        yield text
    except UnicodeDecodeError:
        check_utf8(source)
        raise
    finally:
        text.detach()


def check_is_text(start: str) -> None:
    """Refuse a file whose first characters show that it is binary or markup."""
    most_controls = max(_MOST_CONTROL_CHARACTERS, _MOST_CONTROL_SHARE * len(start))
    if start.startswith("%PDF") or len(_CONTROL_CHARACTER.findall(start)) > most_controls:
        raise _binary_file()
    if _MARKUP.match(start):
        raise CovaryError(
            "The file is a web page or XML, not a table. Save the table as CSV or Excel.", code="markup_file"
        )


def _binary_file() -> CovaryError:
    return CovaryError(
        "The file is binary, and not in a format that covary reads. "
        "Save it as CSV, Excel, Parquet, Arrow or JSON; if it is text, name its encoding with {remedy}.",
        code="binary_file",
        remedy=Option("encoding"),
    )
