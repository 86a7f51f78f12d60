"""How a table in memory is cut into batches for threads."""

from covary._data.column import Columns
from covary._data.table import Batch, Table
from covary._numeric import threads

_BATCH_CELLS = 1 << 19
_FEWEST_ROWS = 2048
_MOST_ROWS = 1 << 16


def batch_rows(width: int) -> int:
    """Few enough rows to stay in the cache, and enough to outweigh Python and a width × width merge."""
    rows = min(max(_BATCH_CELLS // max(width, 1), _FEWEST_ROWS), _MOST_ROWS)
    return rows // 16 * 16 + 8  # Columns a power of two apart would evict each other from the cache.


def batches_of(table: Table, size: int) -> list[Batch]:
    return [table.batch(start, stop) for start, stop in threads.spans(max(table.rows, 1), size)]


def encode_labels(table: Table, columns: Columns) -> None:
    """Labels are encoded for a whole column, so do it before two batches can both start on it."""
    threads.in_threads(table.recoding, [column for column in columns if column.labelled])
