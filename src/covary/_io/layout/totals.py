"""Tell rows of totals from data. A label alone is not enough: a firm may be called Total."""

import itertools
import math
import re
from collections.abc import Sequence

from covary._io.layout.cells import Row
from covary._io.layout.shape import Shape
from covary._io.log import ReadLog, line_list
from covary._io.values.numbers import PLAIN, as_number, decimal_mark

_WORDS = (
    "(grand |overall |sub-?)?(totals?|sum|summe|(ins)?gesamt(summe|ergebnis)?|totaa?le?|totalt|summa|suma|"
    "razem|итого|всего|合计|合計|总计)"
)
_TOTAL = re.compile(rf"{_WORDS}( \(.*\)| général| general)?:?", re.IGNORECASE)
_AVERAGE = re.compile("(average|mean):?", re.IGNORECASE)
_LIKE_TOTAL = re.compile(rf"{_WORDS}\b.*|.* {_WORDS}|all|{_AVERAGE.pattern}", re.IGNORECASE)
_ROUNDING = 0.002
_FEWEST_AVERAGED = 4


def may_be_total(row: Row, shape: Shape) -> bool:
    is_unlabelled = not row.cell(shape.used[0]) and len(shape.values(row)) == len(row.filled)
    return shape.has_numbers(row) and (is_unlabelled or bool(_LIKE_TOTAL.fullmatch(row.texts()[0])))


def is_total(row: Row, above: Sequence[Row], shape: Shape, *, is_whole: bool) -> bool:
    """`above` is all the rows above if `is_whole`, and otherwise the first of them."""
    label = row.texts()[0]
    sums = [_sums(row, place, above, is_whole=is_whole) for place in _number_places(row, shape)]
    if _label_recurs(row, above) and not as_number(label):
        return False
    if not _TOTAL.fullmatch(label):
        is_labelled_above = all(other.cell(shape.used[0]) for other in above)
        return len(above) > 2 and all(sums) and is_labelled_above and (is_whole or not as_number(label))
    blanks = [place for place in shape.used if shape.kinds.get(place) != "number" and not row.cell(place)]
    lacks_labels = any(all(other.cell(place) for other in above) for place in blanks)
    return row.filled[0] in shape.kinds or lacks_labels or any(sums)


def doubt_total(row: Row, above: Sequence[Row], reading: ReadLog) -> None:
    if _TOTAL.fullmatch(label := row.texts()[0]) and not _label_recurs(row, above):
        reading.doubts.append(
            f"Line {row.line} is labelled {label!r} but does not sum the rows above, so it is kept as "
            f"data. To leave it out, set last_line={row.line - 1}."
        )


def doubt_inner_totals(body: Sequence[Row], shape: Shape, reading: ReadLog) -> None:
    """Name the rows within the table that sum the group above or below them."""
    cells = {cell for row in body for cell in row.cells[:3]}
    labels = set(filter(_LIKE_TOTAL.fullmatch, itertools.filterfalse(PLAIN.fullmatch, cells)))
    marked = [place for place, row in enumerate(body) if not labels.isdisjoint(row.cells[:3])]
    lines = []
    for before, place, after in zip([-1, *marked], marked, [*marked[1:], len(body)], strict=False):
        row, groups = body[place], (body[before + 1 : place], body[place + 1 : after])
        columns = _number_places(row, shape)
        if any(_sums(row, column, group, is_whole=True) for column in columns[-1:] for group in groups):
            lines.append(row.line)
    if lines:
        reading.doubts.append(
            f"Kept {line_list(lines, len(lines))}, where the table sums other rows of its own. "
            "Delete such totals, or they count as data."
        )


def _number_places(row: Row, shape: Shape) -> list[int]:
    return [
        place for place in row.filled if shape.kinds.get(place) == "number" and as_number(row.cell(place))
    ]


def _label_recurs(row: Row, above: Sequence[Row]) -> bool:
    place = row.filled[0]
    return any(other.cell(place) == row.cell(place) for other in above)


def _sums(row: Row, place: int, others: Sequence[Row], *, is_whole: bool) -> bool:
    """Whether the cell is its column's sum or, with only the first rows at hand, at least their sum."""
    parts = [other for other in others if not _LIKE_TOTAL.fullmatch(other.texts()[0])]
    *numbers, last = filter(None, (as_number(other.cell(place)) for other in [*parts, row]))
    decimal = decimal_mark([*numbers, last]) or "."
    claimed, values = last.value(decimal), [number.value(decimal) for number in numbers]
    total = sum(values)
    if sum(map(bool, values)) < 2 or not total:
        return False
    if _AVERAGE.fullmatch(row.texts()[0]):
        return len(values) >= _FEWEST_AVERAGED and math.isclose(
            claimed, total / len(values), rel_tol=_ROUNDING
        )
    return (
        math.isclose(claimed, total, rel_tol=_ROUNDING) if is_whole else min(values) >= 0 and claimed >= total
    )
