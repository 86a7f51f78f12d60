"""The sizes past which a file is refused."""

from covary._numeric.memory import check_fits
from covary.errors import CovaryError

MOST_COLUMNS = 100_000
LONGEST_CELL = 16_000_000
FREELY_UNPACKED = 256_000_000
MOST_EXPANSION = 300


def check_columns(count: int) -> None:
    if count > MOST_COLUMNS:
        raise CovaryError(
            f"The table has {count:,} columns, and the limit is {MOST_COLUMNS:,}. "
            "Check the separator and the line ends, or split the file."
        )


def too_long_a_cell(line: int) -> CovaryError:
    return CovaryError(
        f"Line {line} runs past {LONGEST_CELL:,} characters, the limit for a cell. "
        "Look for a quote that is never closed, or shorten the text."
    )


def check_expansion(unpacked: int, packed: int) -> None:
    if unpacked > max(FREELY_UNPACKED, MOST_EXPANSION * packed):
        raise CovaryError(
            f"The file unpacks to more than {FREELY_UNPACKED // 10**6} MB and {MOST_EXPANSION} times its "
            "size, which is the limit. If it really is a table, unpack it first."
        )


def check_memory(size: float) -> None:
    check_fits(size, "Reading this file", "Save it as CSV or Parquet and read it in batches with scan().")
