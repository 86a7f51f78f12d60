"""An exhibit as the blocks that a result prints."""

import shutil

from covary._display.blocks import Block, Figure, Grid, Heading
from covary.export.exhibit import Exhibit, ExhibitRow, text_rows
from covary.export.layout import INDENT, panels

_USUAL_SIZE = (110, 24)


def as_blocks(exhibit: Exhibit) -> list[Block]:
    """Columns that do not fit across the terminal go in further grids."""
    room = shutil.get_terminal_size(fallback=_USUAL_SIZE).columns
    grids = [_grid(panel.exhibit) for panel in panels(exhibit, room, wraps=False)]
    return [Heading(exhibit.title), *exhibit.lead, *grids, *exhibit.footnotes]


def _grid(exhibit: Exhibit) -> Grid:
    header, *subheaders = exhibit.header_rows
    rows: list[list[object]] = []
    for section in filter(None, [subheaders, *exhibit.sections]):
        if rows:
            rows.append([None] * len(rows[0]))
        rows += [line for row in section for line in _lines(row)]
    return Grid(text_rows(header)[0], rows)


def _lines(row: ExhibitRow) -> list[list[object]]:
    indent = " " * INDENT if row.is_indented else ""
    return [[indent + label, *map(Figure, texts)] for label, *texts in text_rows(row, minus="-")]
