"""Tell the tables of one file apart. After a blank line, new names or a new title start another."""

from collections.abc import Container, Iterable
from dataclasses import dataclass, field

from covary._io.cells.row import Row
from covary._io.layout.shape import Shape

DOMINANCE = 5
"""A table is read unasked only if it has this many times the rows of all the others."""
LABEL_AND_VALUE = 2
"""The most cells in a line such as 'Exported, 2024-01-31'."""


@dataclass
class Block:
    """One table's rows, from its names to the next table's. The first also has the file's titles."""

    rows: list[Row] = field(default_factory=list)
    data_rows: int = 0


def split_tables(rows: Iterable[Row], blank_lines: Container[int], shape: Shape) -> list[Block]:
    """The tables among rows that are not blank. Names start one only if data follows them."""
    tables = [Block()]
    headings: set[tuple[str, ...]] = set()
    between: list[Row] = []
    for row in rows:
        table = tables[-1]
        is_data = shape.has_values(row) and shape.is_wide(row) and tuple(row.texts()) not in headings
        if not is_data or (not table.data_rows and _is_fact(row, between, shape)):
            between.append(row)
            continue

        start = _new_names(between, blank_lines, headings, shape) if table.data_rows else None
        if start is not None or not table.data_rows:
            headings = {tuple(heading.texts()) for heading in between or [row]}
        if start is not None:
            table.rows += between[:start]
            between = between[start:]
            tables.append(Block())
        tables[-1].rows += [*between, row]
        tables[-1].data_rows += 1
        between = []
    tables[-1].rows += between
    return tables


def _is_fact(row: Row, above: list[Row], shape: Shape) -> bool:
    """Whether the row is a label and its value, above any names."""
    fills_table = len(row.filled) == shape.width and shape.fits(row)
    return len(row.filled) <= LABEL_AND_VALUE and not fills_table and not any(map(shape.is_names, above))


def _new_names(
    rows: list[Row], blank_lines: Container[int], headings: Container[tuple[str, ...]], shape: Shape
) -> int | None:
    """The index of another table's names, among the rows between two rows of data.

    `headings` are the titles and the header so far. With nothing but those again, the table goes on.
    """
    is_apart = False
    has_new_title = False
    for index, row in enumerate(rows):
        is_apart = is_apart or row.line - 1 in blank_lines
        is_repeat = tuple(row.texts()) in headings
        if not is_apart or row.is_comment():
            continue
        if shape.width == 1 or not shape.is_wide(row):
            has_new_title = has_new_title or not is_repeat
            continue
        has_names = is_repeat or (shape.words(row) and not shape.words_recur(row))
        if (has_new_title and has_names) or (shape.is_names(row) and not is_repeat):
            return index
    return None


def dominant_table(tables: list[Block]) -> Block:
    """The one that dwarfs all the others, or else the first."""
    total = sum(table.data_rows for table in tables)
    dominant = (table for table in tables if table.data_rows >= DOMINANCE * (total - table.data_rows))
    return next(dominant, tables[0])
