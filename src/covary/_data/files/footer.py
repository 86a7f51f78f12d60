"""Find the totals and footnotes below a table."""

import math
import re
from collections.abc import Sequence

from covary._data.files.cells import Row, kind_of
from covary._data.files.numbers import as_number, decimal_mark
from covary._data.files.record import LeftOut, Reading, excerpt
from covary._data.files.shape import Shape

_TOTAL = re.compile(
    r"(grand |overall |sub-?)?(totals?|sum|summe|(ins)?gesamt(summe|ergebnis)?|totaa?le?|totalt|summa|suma|"
    r"razem|итого|всего|合计|合計|总计|all|average|mean)( \(.*\)| général| general)?:?",
    re.IGNORECASE,
)
_NOTE = re.compile(
    r"(data )?(sources?|notes?|footnotes?|quelle|fuente|fonte|copyright|created|generated|exported|"
    r"last updated?|end of)\b|[©*†#]|\(?[0-9a-z]\) |\(?[0-9]+ (rows?|records?)\b|.*: |[-_=`\x1a]{3}|\x1a|(\S+ ){5}",
    re.IGNORECASE,
)
_ROUNDING = 0.005


def find_footer(
    tail: list[Row], body: list[Row], shape: Shape, after_blank: set[int], reading: Reading
) -> int | None:
    """The line on which the footer starts. `tail` and `body` are the last and first rows that are not blank."""
    run: list[Row] = []
    for row in reversed(tail):
        if row.line <= body[0].line or not (_is_sparse(row, shape) or _may_be_total(row, shape)):
            break
        run.insert(0, row)
    if not run:
        return None
    above = [row for row in body if row.line < run[0].line]
    is_whole = body[-1].line >= tail[max(len(tail) - len(run) - 1, 0)].line
    for place, row in enumerate(run):
        if _may_be_total(row, shape) and shape.has_numbers(row):
            if not _is_total(row, above, shape, is_whole):
                if _TOTAL.fullmatch(row.texts()[0]) and not _label_recurs(row, above):
                    reading.doubts.append(
                        f"Line {row.line} is labelled {row.texts()[0]!r} but does not sum the rows above, so "
                        f"it is kept as data. To leave it out, set last_line={row.line - 1}."
                    )
                above.append(row)
                continue
        elif not (_is_note(row, above, shape) or (row.line in after_blank and len(shape.used) > 1)):
            above.append(row)
            continue
        _record(run[place:], shape, reading, is_sure=_is_note(row, above, shape) or _may_be_total(row, shape))
        return row.line
    return None


def _is_sparse(row: Row, shape: Shape) -> bool:
    """Whether the row is too bare to be surely data."""
    filled, label = row.filled, row.texts()[0]
    if len(shape.used) == 1:
        return bool(shape.words(row) and _NOTE.match(label))
    if len(filled) == 1:
        return filled[0] in shape.used[:2] or not shape.values(row)
    if len(filled) == 2 and len(shape.used) > 2 and (_NOTE.match(label) or label.endswith(":")):
        return True
    if _NOTE.match(label) and shape.words(row):
        return True
    if shape.has_numbers(Row(row.line, ["", *row.cells[1:]])):
        return False
    return (len(filled) == 2 and len(shape.used) > 2) or bool(_NOTE.match(label) and not shape.values(row))


def _is_note(row: Row, above: Sequence[Row], shape: Shape) -> bool:
    place, label = row.filled[0], row.texts()[0]
    if place in shape.kinds and kind_of(label) == "word":
        return place == shape.used[0] or bool(_NOTE.match(label))
    return (
        place == shape.used[0]
        and bool(_NOTE.match(label) or label.endswith(":"))
        and not any(_NOTE.match(other.cell(place)) for other in above)
    )


def _may_be_total(row: Row, shape: Shape) -> bool:
    return bool(_TOTAL.fullmatch(row.texts()[0])) or (
        not row.cell(shape.used[0]) and len(shape.values(row)) == len(row.filled)
    )


def _label_recurs(row: Row, above: Sequence[Row]) -> bool:
    place = row.filled[0]
    return any(other.cell(place) == row.cell(place) for other in above)


def _is_total(row: Row, above: Sequence[Row], shape: Shape, is_whole: bool) -> bool:
    """A label alone is not enough: a firm may be called Total."""
    places = [
        place for place in row.filled if shape.kinds.get(place) == "number" and as_number(row.cell(place))
    ]
    sums = [_sums(row, place, above, is_whole) for place in places]
    if not _TOTAL.fullmatch(row.texts()[0]):
        return len(above) > 2 and all(sums) and all(other.cell(shape.used[0]) for other in above)
    if _label_recurs(row, above):
        return False
    labels = [place for place in shape.used if shape.kinds.get(place) != "number" and not row.cell(place)]
    lacks_labels = any(all(other.cell(place) for other in above) for place in labels)
    return row.filled[0] in shape.kinds or lacks_labels or (len(above) > 1 and any(sums))


def _sums(row: Row, place: int, above: Sequence[Row], is_whole: bool) -> bool:
    """Whether the cell sums its column; with only the first rows at hand, whether it is at least their sum."""
    *numbers, last = filter(None, (as_number(other.cell(place)) for other in [*above, row]))
    decimal = decimal_mark([*numbers, last]) or "."
    claimed, values = last.value(decimal), [number.value(decimal) for number in numbers]
    total = sum(values)
    if sum(map(bool, values)) < 2 or not total:
        return False
    if row.texts()[0].lower().startswith(("average", "mean")):
        total /= len(values)
    return math.isclose(claimed, total, rel_tol=_ROUNDING) if is_whole else claimed / total >= 1


def _record(rows: list[Row], shape: Shape, reading: Reading, *, is_sure: bool) -> None:
    totals = [row for row in rows if _may_be_total(row, shape) and shape.has_numbers(row)]
    notes = [row for row in rows if row not in totals]
    for found, reason, could_be_data in ((totals, "a total", True), (notes, "below the table", not is_sure)):
        if found:
            lines = [row.line for row in found]
            reading.left_out.append(
                LeftOut(reason, len(found), lines, excerpt(found[0].texts()), could_be_data)
            )
