"""Blocks as plain text for a terminal."""

import re
import shutil
import textwrap
from collections.abc import Iterable

from rich.cells import cell_len

from covary._display.blocks import Block, Formula, Grid, Heading, clipped
from covary._display.encoding import encodable

# Control and direction characters would let a column's name repaint the terminal.
# The last ranges are no characters at all, and XML refuses them.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_NARROWEST_PAGE = 40
_WIDEST_PAGE = 110
_WIDEST_CELL = 90


def printable(text: str) -> str:
    """The text with its control characters escaped."""
    return _UNPRINTABLE.sub(lambda match: match.group().encode("unicode_escape").decode(), text)


def as_text(blocks: Iterable[Block], encoding: str | None = None) -> str:
    """Lay out the blocks to the terminal's width, using only characters that `encoding` has."""
    terminal_width = shutil.get_terminal_size(fallback=(_WIDEST_PAGE, 24)).columns
    width = max(min(terminal_width, _WIDEST_PAGE), _NARROWEST_PAGE)

    parts: list[str] = []
    follows_grid = False
    for block in blocks:
        if parts and (follows_grid or isinstance(block, Grid | Heading)):
            parts.append("")
        parts.append(_block_text(block, width, encoding))
        follows_grid = isinstance(block, Grid)
    return "\n".join(parts)


def _block_text(block: Block, width: int, encoding: str | None) -> str:
    match block:
        case Heading(text):
            return encodable(printable(text), encoding)
        case Formula(text):
            return "    " + encodable(printable(text), encoding)
        case Grid():
            return _grid_text(block, encoding)
    return textwrap.fill(
        encodable(printable(block), encoding),
        width,
        subsequent_indent="  ",
        break_long_words=False,
        break_on_hyphens=False,
    )


def _grid_text(grid: Grid, encoding: str | None) -> str:
    header, *body = (
        [encodable(clipped(printable(cell), _WIDEST_CELL), encoding) for cell in row]
        for row in [grid.header, *grid.cells()]
    )
    widths = [max(map(cell_len, column)) for column in zip(header, *body, strict=True)]
    rule = ["-" * width for width in widths]
    align_right = grid.numeric_columns()
    lines = ["  ".join(map(_pad, row, widths, align_right)) for row in [header, rule, *body]]
    return "\n".join(line.rstrip() for line in lines)


def _pad(cell: str, width: int, align_right: bool) -> str:
    padding = " " * (width - cell_len(cell))
    return padding + cell if align_right else cell + padding
