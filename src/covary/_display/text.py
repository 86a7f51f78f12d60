"""Blocks as plain text for a terminal."""

import re
import shutil
import textwrap
from collections.abc import Iterable

from rich.cells import cell_len

from covary._display.blocks import Block, Formula, Grid, Heading

# Control and direction characters would let a column's name repaint the terminal.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_WIDEST_CELL = 90


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda found: found.group().encode("unicode_escape").decode(), text)


def as_text(blocks: Iterable[Block]) -> str:
    width = min(shutil.get_terminal_size((110, 24)).columns, 110)
    parts: list[str] = []
    follows_table = False
    for block in blocks:
        is_table = isinstance(block, Grid)
        if parts and (follows_table or is_table or isinstance(block, Heading)):
            parts.append("")
        parts.append(_block_text(block, width))
        follows_table = is_table
    return "\n".join(parts)


def _block_text(block: Block, width: int) -> str:
    match block:
        case Heading(text):
            return printable(text)
        case Formula(text):
            return "    " + printable(text)
        case Grid():
            return _grid_text(block)
    return textwrap.fill(
        printable(block),
        max(width, 40),
        subsequent_indent="  ",
        break_long_words=False,
        break_on_hyphens=False,
    )


def _grid_text(grid: Grid) -> str:
    rows = [
        [clipped(printable(cell), _WIDEST_CELL) for cell in row] for row in [list(grid.header), *grid.cells()]
    ]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    to_right = grid.numeric_columns()
    return "\n".join("  ".join(map(_padded, row, widths, to_right)).rstrip() for row in rows)


def clipped(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"


def _padded(cell: str, width: int, to_right: bool) -> str:
    space = " " * (width - cell_len(cell))
    return space + cell if to_right else cell + space
