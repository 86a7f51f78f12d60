"""What a Parquet file's own bytes must show before Polars is given it."""

import base64
import re

from covary._io.byte_source import ByteSource

_MAGIC_BYTES = 4
_TAIL_BYTES = 8
"""The footer's length, and the magic again."""
_ENCODED_SCHEMA = re.compile(rb"ARROW:schema.{2,6}?(////(?:[A-Za-z0-9+/]{4})*+)", re.DOTALL)
# In Thrift's compact protocol: the page's type, its two sizes, any checksum, and its count of values.
_PAGE_HEADER = re.compile(
    rb"\x15[\x00\x04\x06]\x15%(int)s\x15(%(int)s)(?:\x15%(int)s)?[\x1c\x2c\x3c\x4c\x5c]\x15(%(int)s)\x15"
    % {b"int": rb"[\x80-\xff]{0,4}[\x00-\x7f]"}
)
_LONGEST_HEADER = 28
_WINDOW_BYTES = 4096


def check_page_lengths(source: ByteSource) -> None:
    """Polars takes a negative count of values for an enormous one, and ends the process.

    Each page's body is skipped by its size, so only the headers are read. A memory map would load far more.
    """
    end = _footer_start(source)
    position = _MAGIC_BYTES
    while position < end:
        source.file.seek(position)
        header = _PAGE_HEADER.search(source.file.read(min(_WINDOW_BYTES, end - position)))
        if header is None:
            position += _WINDOW_BYTES - _LONGEST_HEADER
            continue

        size, count = header.groups()
        if (size[0] | count[0]) & 1:  # The sign of a zigzag integer.
            raise ValueError(f"the page at byte {position + header.start():,} has a negative length")
        position += header.end() + _magnitude(size)


def stored_arrow_schema(source: ByteSource) -> bytes:
    """The schema that Arrow's writers add to the footer. Polars panics on an odd zone before showing it."""
    source.file.seek(_footer_start(source))
    encoded = _ENCODED_SCHEMA.search(source.file.read())
    return base64.b64decode(encoded[1]) if encoded else b""


def _footer_start(source: ByteSource) -> int:
    tail_start = max(source.size() - _TAIL_BYTES, 0)
    source.file.seek(tail_start)
    tail = source.file.read()
    start = tail_start - int.from_bytes(tail[:-_MAGIC_BYTES], "little")
    if start < _MAGIC_BYTES or not tail.endswith(b"PAR1"):
        raise EOFError("its footer is missing")
    return start


def _magnitude(zigzag: bytes) -> int:
    """Seven bits to a byte, the least first, above the sign."""
    number = 0
    for byte in reversed(zigzag):
        number = number << 7 | byte & 0x7F
    return number >> 1
