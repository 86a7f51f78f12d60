"""Turn a file's bytes into the UTF-8 that Polars parses."""

import codecs
import io
import itertools
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from covary._io.byte_source import ByteSource
from covary._io.log import ReadLog
from covary.errors import CovaryError
from covary.messages import Message, Option

# chardet's models are of prose. In a table of numbers others outscore a true cp1252, which is by far the
# commonest, so each encoding's score is weighted by a prior.
_PRIORS = {
    **dict.fromkeys(("ascii", "utf-8", "utf-8-sig", "iso2022_jp_2", "cp1252"), 1.0),
    **dict.fromkeys(("utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"), 1.0),
    **dict.fromkeys(("mac-roman", "cp850"), 0.98),
    "cp1254": 0.7,
    **dict.fromkeys(("cp1250", "iso8859-2"), 0.5),  # Digits alone give these nearly twice the score.
    **dict.fromkeys(("cp1251", "koi8-r", "cp1253", "cp1255", "cp1256", "cp874"), 0.1),
    **dict.fromkeys(("gb18030", "big5hkscs", "cp932", "euc_jis_2004", "cp949"), 0.07),
}
_READ_AS_UTF8 = ("ascii", "utf-8", "utf-8-sig")
_LEAST_CONFIDENCE = 0.5

_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0e-\x1b\x7f-\x9f]")
# A file is binary if its control characters pass both of these.
_MOST_CONTROL_CHARACTERS = 2
_MOST_CONTROL_SHARE = 0.05
_ZERO_FILL = bytes(16)
"""No text holds this, in any encoding. A crash or a failed copy leaves it in place of the rest."""
_MARKUP = re.compile(r"\s*<(\?xml|!doctype|html|table)\b", re.IGNORECASE)


def as_utf8(source: ByteSource, encoding: str | None) -> tuple[ByteSource, ReadLog]:
    """The source itself if it is UTF-8, or else a converted copy, with a log that names the encoding."""
    chunk = next(itertools.filterfalse(_is_plain_ascii, source.whole_line_chunks()), b"")
    if chunk:
        _check_not_zeroed(source)
    warnings: list[Message] = []
    encoding = (encoding or _guess_encoding(chunk, warnings)).lower()
    if encoding in _READ_AS_UTF8:
        return source, ReadLog(encoding="utf-8", sheet=source.member, warnings=warnings)

    copy = source.empty_copy()
    copy.file.writelines(text.encode() for text in _decode(source, encoding))
    return copy, ReadLog(encoding=encoding, sheet=source.member, warnings=warnings)


def _guess_encoding(chunk: bytes, warnings: list[Message]) -> str:
    """chardet's guess from the first chunk that is more than plain ASCII. With none, that is UTF-8."""
    if not chunk:
        return "utf-8"
    import chardet

    guesses = chardet.detect_all(chunk, ignore_threshold=True, include_encodings=_PRIORS, compat_names=False)
    guess = max(guesses, key=lambda each: each["confidence"] * _PRIORS.get(each["encoding"] or "", 1.0))
    if guess["encoding"] is None:
        raise _binary_file()
    if guess["confidence"] < _LEAST_CONFIDENCE:
        warnings.append(
            Message(
                "The file is not UTF-8, and {encoding} is a weak guess at its encoding. Check its letters, "
                "and set {remedy}. Common ones are cp1252 (Western), cp1250 and iso8859-2 (Central Europe), "
                "cp1251 (Cyrillic), cp932 (Japanese), cp850 (DOS) and mac-roman.",
                code="weak_encoding",
                encoding=guess["encoding"],
                remedy=Option("encoding"),
            )
        )
    return guess["encoding"]


def _is_plain_ascii(chunk: bytes) -> bool:
    """UTF-16 and ISO 2022 can stay within seven bits, but not without null or escape bytes."""
    return chunk.isascii() and b"\0" not in chunk and b"\x1b" not in chunk


def _check_not_zeroed(source: ByteSource) -> None:
    if not any(b"\0" in chunk and _ZERO_FILL in chunk for chunk in source.chunks()):
        return
    lines_before = itertools.takewhile(lambda line: _ZERO_FILL not in line, source.rewound())
    line = sum(1 for _ in lines_before) + 1
    if line == 1:
        raise _binary_file()
    raise CovaryError(
        "Line {line} holds a run of zero bytes, so the file is damaged, or is binary. "
        "Save or download it again.",
        code="damaged_file",
        line=line,
    )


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
