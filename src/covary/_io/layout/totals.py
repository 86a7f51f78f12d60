"""Tell rows of totals from data. A label alone is not enough: a firm may be called Total."""

import itertools
import math
import re
from collections import Counter
from collections.abc import Sequence

from covary._io.cells.numbers import PLAIN_NUMBER, parse_number, vote_on_decimal
from covary._io.cells.row import Row
from covary._io.layout.shape import Shape
from covary._io.log import ReadLog, line_list
from covary.messages import Cell, Message, Option

_TOTAL_WORDS = (
    "(grand |overall |sub-?)?(totals?|sum|summe|(ins)?gesamt(summe|ergebnis)?|totaa?le?|totalt|summa|suma|"
    "razem|итого|всего|合计|合計|总计)"
)
_TOTAL = re.compile(rf"(.* )?{_TOTAL_WORDS}( \(.*\)| général| general)?:?", re.IGNORECASE)
_AVERAGE = re.compile("(average|mean):?", re.IGNORECASE)
_LIKE_TOTAL = re.compile(rf"{_TOTAL_WORDS}\b.*|{_TOTAL.pattern}|all|{_AVERAGE.pattern}", re.IGNORECASE)
_LABEL_COLUMNS = 3
"""A subtotal's label is looked for in this many columns."""
_LEAST_SUMMING_SHARE = 0.25
"""A label on many rows that sum nothing is a level, such as "average", and its few matches are chance."""
_ROUNDING_TOLERANCE = 0.002
_FLOAT_NOISE = 1e-9
# With fewer rows than these, a match may be chance.
_FEWEST_SUMMED = 2
_FEWEST_SUMMED_WITHOUT_LABEL = 3
_FEWEST_AVERAGED = 4


def may_be_total(row: Row, shape: Shape) -> bool:
    """Whether the row has numbers, under a label like a total's or under none."""
    is_unlabelled = not shape.key(row) and len(shape.values(row)) == len(row.filled)
    return shape.has_numbers(row) and (is_unlabelled or bool(_LIKE_TOTAL.fullmatch(row.label())))


def is_total(row: Row, above: Sequence[Row], shape: Shape, *, has_all_rows: bool) -> bool:
    """Whether a row that may be a total is one. Unless `has_all_rows`, `above` is only the first rows."""
    label = row.label()
    if _label_recurs(row, above) and not parse_number(label):
        return False
    matches = [
        _is_column_total(row, index, above, has_all_rows=has_all_rows)
        for index in _number_indices(row, shape)
    ]

    if _TOTAL.fullmatch(label):
        is_label_among_values = row.filled[0] in shape.value_types
        return is_label_among_values or _lacks_usual_cell(row, above, shape) or any(matches)

    others_are_labelled = all(map(shape.key, above))
    if len(above) < _FEWEST_SUMMED_WITHOUT_LABEL or not others_are_labelled:
        return False
    return all(matches) and (has_all_rows or not parse_number(label))


def warn_of_kept_total(row: Row, above: Sequence[Row], log: ReadLog) -> None:
    """Name a row that is labelled as a total, but is kept."""
    if _TOTAL.fullmatch(row.label()) and not _label_recurs(row, above):
        log.warnings.append(
            Message(
                "Line {line} is labelled {label} but does not sum the rows above, so it is kept as data. "
                "To leave it out, set {remedy}.",
                code="total_kept",
                line=row.line,
                label=Cell(row.label()),
                remedy=Option("last_line", row.line - 1),
            )
        )


def warn_of_subtotals(rows: Sequence[Row], shape: Shape, log: ReadLog) -> None:
    """Name the rows within the table that sum the group above or below them."""
    cells = {cell for row in rows for cell in row.cells[:_LABEL_COLUMNS]}
    labels = set(filter(_LIKE_TOTAL.fullmatch, itertools.filterfalse(PLAIN_NUMBER.fullmatch, cells)))

    def labels_of(row: Row) -> set[str]:
        return labels.intersection(row.cells[:_LABEL_COLUMNS])

    labelled = [index for index, row in enumerate(rows) if labels_of(row)]
    bounds = [-1, *labelled, len(rows)]

    sums = []
    for previous, index, following in zip(bounds, bounds[1:], bounds[2:], strict=False):
        row = rows[index]
        columns = _number_indices(row, shape)
        groups = (rows[previous + 1 : index], rows[index + 1 : following])
        if columns and any(_is_column_total(row, columns[-1], group, has_all_rows=True) for group in groups):
            sums.append(row)

    n_labelled = Counter(label for index in labelled for label in labels_of(rows[index]))
    n_sums = Counter(label for row in sums for label in labels_of(row))
    levels = {label for label in n_sums if n_sums[label] < _LEAST_SUMMING_SHARE * n_labelled[label]}
    if lines := [row.line for row in sums if labels_of(row) - levels]:
        log.warnings.append(
            Message(
                "Kept {lines}, where the table sums other rows of its own. "
                "Delete such totals, or they count as data.",
                code="subtotals_kept",
                lines=line_list(lines, len(lines)),
            )
        )


def _number_indices(row: Row, shape: Shape) -> list[int]:
    return [index for index in row.filled if shape.is_numeric(index) and parse_number(row.cell(index))]


def _label_recurs(row: Row, above: Sequence[Row]) -> bool:
    index = row.filled[0]
    return any(other.cell(index) == row.cell(index) for other in above)


def _lacks_usual_cell(row: Row, above: Sequence[Row], shape: Shape) -> bool:
    """Whether the row is blank in a column that every row above fills."""
    blanks = [index for index in shape.used_columns if not row.cell(index)]
    return any(all(other.cell(index) for other in above) for index in blanks)


def _is_column_total(row: Row, index: int, others: Sequence[Row], *, has_all_rows: bool) -> bool:
    """Whether the cell is its column's sum or mean. Of only the first rows, any larger sum will do."""
    data_rows = [other for other in others if not _LIKE_TOTAL.fullmatch(other.label())]
    numbers = list(filter(None, (parse_number(other.cell(index)) for other in [*data_rows, row])))
    decimal = vote_on_decimal(numbers) or "."
    *values, claimed = (number.value(decimal) for number in numbers)
    total = sum(values)
    if sum(map(bool, values)) < _FEWEST_SUMMED:
        return False

    if _AVERAGE.fullmatch(row.label()):
        mean = total / len(values)
        return len(values) >= _FEWEST_AVERAGED and math.isclose(claimed, mean, rel_tol=_ROUNDING_TOLERANCE)
    if has_all_rows:
        return math.isclose(claimed, total, rel_tol=_ROUNDING_TOLERANCE, abs_tol=_FLOAT_NOISE)
    return min(values) >= 0 and claimed >= total
