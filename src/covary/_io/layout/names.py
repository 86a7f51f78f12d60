"""The names of the columns: as the header's rows give them, and then made unique."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence

from covary._io.layout.cells import Row, is_rule, is_units
from covary._io.log import ReadLog
from covary._io.values.levels import FORMULA


def names_row(block: Sequence[Row]) -> Row:
    """The row that tells most columns apart: not the groups above it, nor the units below."""
    lower = [row for row in block[1:] if not (is_units(row) or is_rule(row) or ":" in row.cell(0))]
    return max([block[0], *lower], key=lambda row: len(set(row.texts())))


def written_names(block: list[Row], titles: list[Row], body: list[Row], reading: ReadLog) -> list[str]:
    """One name for each cell of a row. Blanks are filled from the header's other rows where they can be."""
    row = names_row(block)
    others = [other for other in block if other is not row and not is_rule(other)]
    names = [
        re.sub(f"^'({FORMULA})", r"\1", next(filter(None, (each.cell(place) for each in [row, *others])), ""))
        for place in range(max(len(each.cells) for each in block))
    ]
    if groups := [other for other in [*titles[-1:], *others] if len(other.filled) > 1 or not other.cell(0)]:
        names = _with_groups(names, groups[-1])
    if titles and titles[-1].cell(0).startswith("#") and names[0] != "#":
        names[0] = names[0].removeprefix("#").strip()
    return _fitted(names, [later for later in body if not later.is_blank()], reading)


def _with_groups(names: list[str], groups: Row) -> list[str]:
    """Put before each repeated name the label of its group, which a merged cell writes only once."""
    repeats, label, joined = Counter(filter(None, names)), "", []
    for place, name in enumerate(names):
        label = groups.cell(place) or label
        joined.append(f"{label} {name}".strip() if repeats[name] > 1 else name)
    return joined


def _fitted(names: list[str], body: list[Row], reading: ReadLog) -> list[str]:
    """Allow for the # before NumPy's names, and for the name that R leaves out above its row names."""
    widths = {len(row.cells) for row in body}
    if widths == {len(names) - 1} and names[0] == "#":
        return names[1:]
    if widths != {len(names) + 1} or not any(row.cell(len(names)) for row in body):
        return names
    if len({row.cell(0) for row in body}) < len(body):
        return names
    # Unquoted decimal commas would look the same.
    is_doubtful = reading.separator == "," and all((row.cell(0) + row.cells[-1]).isdigit() for row in body)
    sentences = reading.doubts if is_doubtful else reading.remarks
    sentences.append("The header is one name short, so the first column is read as row names.")
    return ["", *names]


def unique_names(written: Sequence[str]) -> list[str]:
    """A blank becomes column_3, and a repeat of x becomes x_2. Written names keep their owners."""
    reserved, names = set(written), dict[str, None]()
    suffixes: dict[str, itertools.count[int]] = {}
    for place, name in enumerate(written, 1):
        wanted = unique = name or f"column_{place}"
        while unique in names or (unique != name and unique in reserved):
            unique = f"{wanted}_{next(suffixes.setdefault(wanted, itertools.count(2)))}"
        names[unique] = None
    return list(names)
