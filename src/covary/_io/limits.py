"""The sizes past which a file is refused."""

from covary._numeric.memory import check_fits
from covary.errors import CovaryError
from covary.messages import Call, Message

MOST_COLUMNS = 100_000
LONGEST_CELL = 16_000_000
# A file that unpacks past both of these is taken for a decompression bomb.
FREELY_UNPACKED = 256_000_000
MOST_EXPANSION = 300

_READ_IN_BATCHES = Message(
    "Save it as CSV or Parquet and read it in batches with {scan}.",
    code="read_in_batches",
    scan=Call("scan()", "--stream"),
)


def check_columns(count: int) -> None:
    if count > MOST_COLUMNS:
        raise CovaryError(
            "The table has {count:,} columns, and the limit is {limit:,}. "
            "Check the separator and the line ends, or split the file.",
            code="too_many_columns",
            count=count,
            limit=MOST_COLUMNS,
        )


def cell_too_long(line: int) -> CovaryError:
    return CovaryError(
        "Line {line} runs past {limit:,} characters, the limit for a cell. "
        "Look for a quote that is never closed, or shorten the text.",
        code="cell_too_long",
        line=line,
        limit=LONGEST_CELL,
    )


def check_expansion(unpacked_bytes: int, packed_bytes: int) -> None:
    if unpacked_bytes > max(FREELY_UNPACKED, MOST_EXPANSION * packed_bytes):
        raise CovaryError(
            "The file unpacks to more than {megabytes} MB and {ratio} times its size, which is the limit. "
            "If it really is a table, unpack it first.",
            code="unpacks_too_large",
            megabytes=FREELY_UNPACKED // 10**6,
            ratio=MOST_EXPANSION,
        )


def check_memory(size: float) -> None:
    check_fits(size, "Reading this file", _READ_IN_BATCHES)
