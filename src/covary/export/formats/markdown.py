"""Markdown, with the pipe tables of GitHub and Pandoc."""

import html
import re
from collections.abc import Iterator, Sequence

from rich.cells import cell_len

from covary._display.text import printable
from covary.export.exhibit import Exhibit, ExhibitRow, text_rows

_MARKUP = re.compile(
    r"""
    [\\`*\[\]{}|~^$#@]
    | (?<![^\W_])_ | _(?![^\W_])    # An underscore within a word is no emphasis.
    | :(?=\S) | (?<=www)\.          # These would start a link or an emoji.
    """,
    re.VERBOSE | re.IGNORECASE,
)
_LIST_MARKER = re.compile(r"^(\d*)([-+=.):])")
_INDENT = "&emsp;"
_NARROWEST = 3
_MOST_PADDED = 60


def render(exhibits: Sequence[Exhibit]) -> bytes:
    return ("\n\n".join(block for exhibit in exhibits for block in _blocks(exhibit)) + "\n").encode()


def _blocks(exhibit: Exhibit) -> Iterator[str]:
    yield f"### {_escaped(printable(exhibit.title))}"
    yield from map(_paragraph, exhibit.lead)
    yield _table(exhibit)
    yield from map(_paragraph, exhibit.footnotes)


def _table(exhibit: Exhibit) -> str:
    header, *body = (cells for row in [*exhibit.header_rows, *exhibit.rows] for cells in _cells(row))
    longest = [max(map(cell_len, column)) for column in zip(header, *body, strict=True)]
    widths = [min(max(width, _NARROWEST), _MOST_PADDED) for width in longest]
    rule = [":".ljust(widths[0], "-"), *(":".ljust(width - 1, "-") + ":" for width in widths[1:])]

    def line(cells: list[str]) -> str:
        padded = [cell + " " * (width - cell_len(cell)) for cell, width in zip(cells, widths, strict=True)]
        return f"| {' | '.join(padded)} |"

    return "\n".join(map(line, [header, rule, *body]))


def _cells(row: ExhibitRow) -> list[list[str]]:
    lines = [list(map(_escaped, texts)) for texts in text_rows(row, minus="-")]
    if row.is_indented:
        lines[0][0] = _INDENT + lines[0][0]
    return lines


def _paragraph(text: str) -> str:
    return _LIST_MARKER.sub(r"\1\\\2", _escaped(printable(text).strip()))


def _escaped(text: str) -> str:
    """Entities stand for <, > and &, as not every dialect honours a backslash before those."""
    return html.escape(_MARKUP.sub(r"\\\g<0>", text), quote=False)
