"""Find the column names and the first row of data among a file's first rows."""

import itertools
import re
from dataclasses import dataclass

from covary._io.layout.cells import UNIT, Row, is_rule, is_units, kind_of
from covary._io.layout.names import names_row, written_names
from covary._io.layout.shape import Shape
from covary._io.limits import check_columns
from covary._io.log import ReadLog
from covary._io.options import ReadOptions
from covary.errors import CovaryError

_MOST_HEADER_ROWS = 12
_DOMINANCE = 5


@dataclass(frozen=True)
class Header:
    """`names` may be blank or repeated. `body` is the first rows below, and `end` a later table's line."""

    row: Row | None
    names: list[str]
    body: list[Row]
    shape: Shape
    end: int | None
    has_comments: bool = False


def find_header(head: list[Row], options: ReadOptions, reading: ReadLog) -> Header:
    given = options.header if type(options.header) is int else None
    head = [row for row in head if options.last_line is None or row.line <= options.last_line]
    rows = _filled_rows(head, given)
    table, end = _main_table([row for row in rows if row.line >= (given or 0)], head, options)
    shape = Shape.of(table)
    table = table if given else table[_top(table, shape) :]
    titles = [row for row in rows if row.line < table[0].line]
    reading.leave_out(
        titles, "above the table", could_be_data=not given and any(map(shape.has_numbers, titles))
    )
    block = _chosen_block(table, shape, options, reading)
    start = block[-1].line + 1 if block else table[0].line
    body = [row for row in head if row.line >= start and (end is None or row.line < end)]
    has_comments = bool(titles) and titles[0].cell(0).startswith("#")
    if not block:
        return Header(None, [""] * max(len(row.cells) for row in body), body, shape, end, has_comments)
    extras = [row for row in block if row is not names_row(block)]
    are_plain = all(is_rule(row) or is_units(row) for row in extras)
    reading.leave_out(extras, "part of the header", could_be_data=not are_plain)
    return Header(
        names_row(block), written_names(block, titles, body, reading), body, shape, end, has_comments
    )


def _filled_rows(head: list[Row], given: int | None) -> list[Row]:
    rows = [row for row in head if not row.is_blank()]
    if not rows:
        raise CovaryError(
            "The file is empty, apart from spaces and separators. Check the export that made it."
        )
    if given is not None and all(row.line != given for row in rows):
        raise CovaryError(f"header={given} names a line that is empty or past the end. Lines count from 1.")
    check_columns(max(len(row.cells) for row in rows))
    return rows


def _chosen_block(table: list[Row], shape: Shape, options: ReadOptions, reading: ReadLog) -> list[Row]:
    """The rows of the header: none if the table has no names."""
    if options.header is None and not _holds_names(table, shape):
        reading.remarks.append(
            f"Line {table[0].line} looks like data, so the columns are numbered. "
            f"If it holds the names, set header={table[0].line}."
        )
        return []
    if options.header is None:
        return _header_block(table, shape)
    if options.header is False:
        return []
    return [
        table[0],
        *itertools.takewhile(lambda row: is_units(row) or is_rule(row), _header_block(table, shape)[1:]),
    ]


def _main_table(rows: list[Row], head: list[Row], options: ReadOptions) -> tuple[list[Row], int | None]:
    """The rows of the one big table, where a blank line and new names start another."""
    after_blank = {row.line for above, row in itertools.pairwise(head) if above.is_blank()}
    if not after_blank:
        return rows, None
    shape = Shape.of(rows)
    tables: list[list[Row]] = [[]]
    sizes, names = [0], None
    for place, row in enumerate(rows):
        is_apart = any(near.line in after_blank for near in rows[max(place - 1, 0) : place + 1])
        if (is_apart or not sizes[-1]) and shape.is_names(row) and row.texts() != names:
            if sizes[-1] and is_apart and any(shape.values(later) for later in rows[place + 1 : place + 4]):
                tables.append([])
                sizes.append(0)
            names = names if sizes[-1] else row.texts()
        tables[-1].append(row)
        sizes[-1] += bool(shape.is_wide(row) and (names or len(row.filled) > 2) and shape.has_values(row))
    best = 0 if type(options.header) is int else sizes.index(max(sizes))
    if type(options.header) is not int and sizes[best] < _DOMINANCE * (sum(sizes) - sizes[best]):
        raise CovaryError(
            f"A second table starts on line {tables[1][0].line}. Choose one, with "
            f"last_line={tables[0][-1].line} or header={tables[1][0].line}."
        )
    return tables[best], tables[best + 1][0].line if best + 1 < len(tables) else None


def _top(rows: list[Row], shape: Shape) -> int:
    """The place of the first row that is no title."""
    top = next((place for place in range(len(rows)) if not _is_title(rows, place, shape)), 0)
    if top and not _holds_names(rows[top:], shape):
        # Sparse rows, or a header with blanks, may stand right above the first full row.
        while top and _adjoins(rows[top - 1], rows[top]):
            top -= 1
            if not shape.values(rows[top]) and (shape.words(rows[top]) or 0 not in shape.kinds):
                break
    return top


def _adjoins(above: Row, row: Row) -> bool:
    return len(above.cells) == len(row.cells) and above.line + 1 == row.line


def _is_title(rows: list[Row], place: int, shape: Shape) -> bool:
    row, below = rows[place], rows[place + 1 : place + 12]
    filled = row.filled
    if re.match(r"sep=.?$|```", row.cell(0), re.IGNORECASE) or is_rule(row):
        return True
    if len(shape.used) == 1:
        # With one column of values, the name is the last of the words above them.
        return bool(below and shape.words(row) and shape.words(below[0])) and row.line + 1 < below[0].line
    if row.cell(0).startswith("#") and below and not rows[-1].cell(0).startswith("#"):
        # The last comment may be the header itself, as NumPy and genome files write it.
        fits = len(filled) - (row.cell(0) == "#") in (len(shape.used), len(shape.used) - 1)
        return not fits or below[0].cell(0).startswith("#") or shape.is_names(below[0])
    if not shape.is_wide(row):
        return not (filled == shape.used[1:] and (shape.words(row) or not shape.kinds))
    return len(filled) <= 2 and _is_label_and_value(row, below, shape)


def _is_label_and_value(row: Row, below: list[Row], shape: Shape) -> bool:
    """Such as 'Exported, 2024-01-31', known by the fuller names or the blank line that follow."""
    for above, later in itertools.pairwise([row, *below]):
        is_fuller = len(later.filled) > 2
        is_names = (
            shape.words(later) and not shape.values(later)
            if shape.kinds
            else len(later.cells) > len(row.cells)
        )
        if is_names and not is_units(later) and not shape.recurs(later):
            return (is_fuller or later.line > above.line + 1) and shape.is_wide(later)
        if is_fuller:
            break
    return False


def _holds_names(rows: list[Row], shape: Shape) -> bool:
    first, rest = rows[0], rows[1:]
    if not rest:
        return not all(kind_of(cell) == "number" for cell in first.texts())
    if shape.values(first):
        return bool(shape.words(first) and not shape.recurs(first)) or shape.is_axis(first, rest)
    return bool(shape.kinds) or not shape.recurs(first)


def _header_block(rows: list[Row], shape: Shape) -> list[Row]:
    """The first row, and the rows of units, further names or details right below it."""
    below = list(itertools.takewhile(lambda row: not shape.has_values(row), rows[1:_MOST_HEADER_ROWS]))
    if _are_details(below, rows[1 + len(below) :], shape):
        return [rows[0], *below]
    further = itertools.takewhile(lambda row: is_rule(row) or _continues_header(row, rows[0], shape), below)
    return [rows[0], *further]


def _are_details(rows: list[Row], data: list[Row], shape: Shape) -> bool:
    """Labelled facts about a series, such as its source and its unit, above rows that start with a period."""
    if not data or not data[0].cell(0)[:1].isdigit() or any(row.cell(0)[:1].isdigit() for row in rows):
        return False
    facts = {word for row in rows for word in shape.words(row) if word != row.cell(0)}
    return len(rows) > 2 and len(facts) > 2


def _continues_header(row: Row, first: Row, shape: Shape) -> bool:
    words = shape.words(row)
    if not words or shape.recurs(row):
        return False
    labels = [place for place in shape.used if place not in shape.kinds]
    unlabelled = all(kind_of(row.cell(place)) in ("blank", "marker") for place in labels)
    if any(map(UNIT.fullmatch, words)) or (unlabelled and labels and not row.cell(shape.used[0])):
        return True
    if shape.kinds.get(0) == "date" and row.cell(0) in words and unlabelled and len(shape.used) > 1:
        return True
    if 2 * len(words) <= len(shape.kinds):
        return False
    group_count = max(len(set(first.texts())), 1) + (not first.cell(0) and bool(labels))
    under_groups = len(set(row.texts())) > group_count
    return under_groups or (unlabelled and bool(labels) and len(words) > 1) or len(set(words)) > 2
