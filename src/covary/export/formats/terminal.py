"""An exhibit as the blocks that a result prints."""

from covary._display.blocks import Block, Figure, Grid, Heading
from covary.export.exhibit import Exhibit, Row, text_rows
from covary.export.layout import INDENT


def as_blocks(exhibit: Exhibit) -> list[Block]:
    header, *subheaders = exhibit.header_rows
    rows: list[list[object]] = []
    for section in filter(None, [subheaders, *exhibit.sections]):
        if rows:
            rows.append([None] * len(rows[0]))
        rows += [line for row in section for line in _lines(row)]

    grid = Grid(text_rows(header)[0], rows)
    return [Heading(exhibit.title), *exhibit.lead, grid, *exhibit.footnotes]


def _lines(row: Row) -> list[list[object]]:
    indent = " " * INDENT if row.is_indented else ""
    return [[indent + label, *map(Figure, texts)] for label, *texts in text_rows(row, minus="-")]
