"""Fit a table to a page. Widths are in characters, of which an East Asian one counts as two."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from rich.cells import cell_len

from covary.export.exhibit import Entry, Exhibit, ExhibitRow, lines_of

INDENT = 2
_PADDING = 2
LONGEST_WORD = 30
"""A longer one is broken."""
_WIDEST_LABEL = 24
_WIDEST_TEXT = 16
"""Longer text wraps, unless the page has room to spare. Numbers never do."""


class Panel(NamedTuple):
    """Those columns of an exhibit that fit across one page."""

    exhibit: Exhibit
    widths: list[float]
    """The labels' comes first."""
    is_continued: bool
    is_whole: bool


def least_widths(exhibit: Exhibit, padding: int = _PADDING) -> list[int]:
    return _widths(exhibit, _WIDEST_LABEL, _WIDEST_TEXT, padding)


def panels(exhibit: Exhibit, room: int, *, wraps: bool = True, padding: int = _PADDING) -> Iterator[Panel]:
    """Each repeats the labels. The first has the lead, and the last has the footnotes."""
    unwrapped = _widths(exhibit, room, room, padding)
    least = least_widths(exhibit, padding) if wraps else unwrapped

    for span in _runs_that_fit(least[1:], room - least[0]):
        part = replace(
            exhibit,
            lead=exhibit.lead if span.start == 0 else (),
            headers=exhibit.headers[span],
            sections=list(filter(None, (_rows_within(section, span) for section in exhibit.sections))),
            footnotes=exhibit.footnotes if span.stop == len(exhibit.headers) else (),
        )
        widths = _widened([least[0], *least[1:][span]], [unwrapped[0], *unwrapped[1:][span]], room)
        yield Panel(part, widths, is_continued=span.start > 0, is_whole=len(widths) == len(least))


def _rows_within(section: Sequence[ExhibitRow], span: slice) -> list[ExhibitRow]:
    """Less the rows that are blank in this panel, unless they head rows that are not."""
    if span == slice(0, len(section[0].entries)):
        return list(section)

    kept: list[ExhibitRow] = []
    heads_rows = False
    for row in reversed(section):
        part = replace(row, entries=row.entries[span])
        is_kept = any(entry is not None for entry in part.entries) or (heads_rows and not row.is_indented)
        if is_kept:
            kept.append(part)
        heads_rows = row.is_indented and (is_kept or heads_rows)
    return kept[::-1]


def _widths(exhibit: Exhibit, widest_label: int, widest_text: int, padding: int) -> list[int]:
    rows = [*exhibit.header_rows, *exhibit.rows]
    labels = max(_width(row.label, widest_label) + INDENT * row.is_indented for row in rows)
    columns = zip(*(row.entries for row in rows), strict=True)
    others = [max(_width(entry, widest_text) for entry in column) for column in columns]
    return [width + padding for width in (labels, *others)]


def _width(entry: Entry, widest_text: int) -> int:
    width = max(map(cell_len, lines_of(entry)))
    if not isinstance(entry, str):
        return width
    longest_word = max(map(cell_len, entry.split()), default=0)
    return min(width, max(widest_text, min(longest_word, LONGEST_WORD)))


def _runs_that_fit(widths: Sequence[int], room: int) -> Iterator[slice]:
    start = 0
    for index in range(1, len(widths)):
        if sum(widths[start : index + 1]) > room:
            yield slice(start, index)
            start = index
    yield slice(start, len(widths))


def _widened(least: Sequence[int], unwrapped: Sequence[int], room: int) -> list[float]:
    """Share any spare room among the columns whose text would wrap."""
    spare = max(room - sum(least), 0)
    wanted = sum(unwrapped) - sum(least)
    share = spare / wanted if wanted > spare else 1.0
    return [low + share * (high - low) for low, high in zip(least, unwrapped, strict=True)]
