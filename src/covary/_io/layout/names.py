"""The names of the columns: as the header's rows give them, and then made unique."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from covary._io.cells.formulas import FORMULA
from covary._io.cells.row import Row
from covary._io.layout.header_rows import is_decoration
from covary._io.log import ReadLog
from covary.messages import Message

_GUARDED_FORMULA = re.compile(f"^'({FORMULA})")


def main_names_row(header_rows: Sequence[Row]) -> Row:
    """The row that tells most columns apart: not the groups above it, nor the units below."""
    lower = [row for row in header_rows[1:] if not is_decoration(row) and ":" not in row.cell(0)]
    return max([header_rows[0], *lower], key=_count_names)


def _count_names(row: Row) -> int:
    """The distinct names. Years that come again under each group count each time."""
    names = row.texts()
    return len(names) if all(map(str.isdigit, names)) else len(set(names))


def written_names(
    header_rows: list[Row], titles: list[Row], first_rows: list[Row], log: ReadLog
) -> list[str]:
    """One name for each cell of a row. Blanks are filled from the header's other rows where they can be."""
    main_row = main_names_row(header_rows)
    other_rows = [row for row in header_rows if row is not main_row and not row.is_rule()]
    width = max(len(row.cells) for row in header_rows)
    group_rows = [row for row in [*titles[-1:], *other_rows] if len(row.filled) > 1 or not row.cell(0)]
    upper_rows = [row for row in group_rows if _is_upper_row(row, header_rows[0])]
    names = [_first_name([main_row, *other_rows, *upper_rows], index) for index in range(width)]

    if group_rows:
        names = _with_groups(names, group_rows[-1])
    if titles and titles[-1].is_comment() and names[0] != "#":
        names[0] = names[0].removeprefix("#").strip()
    return _matched_to_width(names, [row for row in first_rows if not row.is_blank()], log)


def _is_upper_row(title: Row, names: Row) -> bool:
    """Whether a sparse row right above the names is laid out as they are, and so may hold some of them."""
    return title.adjoins(names) and not title.is_comment() and not title.label().endswith(":")


def _first_name(rows: Sequence[Row], index: int) -> str:
    name = next(filter(None, (row.cell(index) for row in rows)), "")
    return _GUARDED_FORMULA.sub(r"\1", name)


def _with_groups(names: list[str], groups: Row) -> list[str]:
    """Put before each repeated name the label of its group, which a merged cell writes only once."""
    counts = Counter(filter(None, names))
    group = ""
    qualified = []
    for index, name in enumerate(names):
        group = groups.cell(index) or group
        qualified.append(f"{group} {name}".strip() if counts[name] > 1 else name)
    return qualified


def _matched_to_width(names: list[str], rows: list[Row], log: ReadLog) -> list[str]:
    """Allow for the # before NumPy's names, and for the name that R leaves out above its row names."""
    widths = {len(row.cells) for row in rows}
    if widths == {len(names) - 1} and names[0] == "#":
        return names[1:]
    has_unnamed_column = widths == {len(names) + 1} and any(row.cell(len(names)) for row in rows)
    if not has_unnamed_column or len({row.cell(0) for row in rows}) < len(rows):
        return names

    note = Message(
        "The header is one name short, so the first column is read as row names.", code="row_names"
    )
    # Unquoted decimal commas would look the same.
    if log.separator == "," and all((row.cell(0) + row.cells[-1]).isdigit() for row in rows):
        log.warnings.append(note)
    else:
        log.remarks.append(note)
    return ["", *names]


def unique_names(written: Sequence[str]) -> list[str]:
    """A blank becomes column_3, and a repeat of x becomes x_2. No new name takes one that is written."""
    reserved = set(written)
    names: dict[str, None] = {}
    suffixes: dict[str, Iterator[int]] = {}
    for number, name in enumerate(written, 1):
        stem = name or f"column_{number}"
        unique = stem
        while unique in names or (unique != name and unique in reserved):
            suffix = next(suffixes.setdefault(stem, itertools.count(2)))
            unique = f"{stem}_{suffix}"
        names[unique] = None
    return list(names)
