"""Whether a table starts with names, and how many rows its header takes."""

import itertools
from collections.abc import Sequence

from covary._io.cells.classify import cell_type
from covary._io.cells.numbers import parse_number
from covary._io.cells.row import UNIT_LABEL, Row
from covary._io.layout.shape import SAMPLE_ROWS, Shape

_MOST_HEADER_ROWS = 12
_FEWEST_DISTINCT_NAMES = 2
"""A row with this many different words among values continues the header, whatever is above it."""

_YEARS = range(1700, 2201)
_SMALLEST_YEAR_LIKE = 1000
# How many evenly spaced numbers are too many for chance.
_FEWEST_EVEN_YEARS = 4
_FEWEST_STEPS = 3
_FEWEST_STEPS_OVER_WHOLE_NUMBERS = 5


def is_decoration(row: Row) -> bool:
    """Whether the row is a rule or a row of units, and so holds neither names nor data."""
    return row.is_rule() or row.is_units()


def starts_with_names(rows: list[Row], shape: Shape) -> bool:
    first = rows[0]
    if len(rows) == 1:
        return not all(cell_type(cell) == "number" for cell in first.texts())
    if not shape.has_values(first):
        return bool(shape.value_types) or not shape.words_recur(first)
    if shape.words(first) and not shape.words_recur(first):
        return True
    return numbers_are_names(first, rows[1:], shape)


def header_rows(rows: list[Row], shape: Shape) -> list[Row]:
    """The first row, and the rows of units, further names or details right below it."""
    count = 1
    while count < min(len(rows), _MOST_HEADER_ROWS):
        if not _continues_header(rows[count], rows[:count], rows[count + 1 :], shape):
            break
        count += 1
    return rows[:count]


def _continues_header(row: Row, header: list[Row], below: list[Row], shape: Shape) -> bool:
    """A row with values is data, unless they are years under groups. Words among values may be names."""
    if row.is_rule():
        return True
    groups = {header[0].cell(index) for index in shape.used_columns}
    splits_groups = len(set(row.texts())) > len(groups)
    if shape.has_values(row):
        has_groups = len(header) == 1 and len(groups) < shape.width
        return has_groups and _are_years_again(row, shape) and numbers_are_names(row, below, shape)
    if shape.has_foreign_key(row) and not shape.has_labels(row) and shape.width > 1:
        return True

    if _names_labels(row, header, below, shape):
        return True

    words = shape.words(row)
    if not words or shape.words_recur(row):
        return False
    is_unlabelled = not shape.key(row) and not shape.has_labels(row)
    if is_unlabelled or any(map(UNIT_LABEL.fullmatch, words)) or _has_layers(header):
        return True
    is_telling = splits_groups or len(set(words)) >= _FEWEST_DISTINCT_NAMES
    return is_telling and len(words) > len(shape.value_types) / 2


def _are_years_again(row: Row, shape: Shape) -> bool:
    """Whether the row's values are a few years, repeated for each group."""
    values = shape.values(row)
    return 1 < len(set(values)) < len(values) and all(len(value) == len("2024") for value in values)


def _has_layers(header: list[Row]) -> bool:
    return not all(map(is_decoration, header[1:]))


def _names_labels(row: Row, header: list[Row], below: list[Row], shape: Shape) -> bool:
    """Whether a row without values is names, though its text may stand where the data has text.

    It must lack what every row of data has: the first cell, or else all the others.
    """
    if not shape.value_types or not below:
        return False
    names_a_blank = any(not any(above.cell(index) for above in header) for index in row.filled)
    if not shape.key(row):
        has_keys = all(map(shape.key, filter(shape.has_values, below)))
        return has_keys and (names_a_blank or _is_no_level(row, below))

    is_cross_table = header[0].line > 1 and shape.has_values(header[0])
    is_only_bare_row = len(row.filled) == 1 and not any(
        len(above.filled) == 1 and shape.has_values(later) for above, later in itertools.pairwise(below)
    )
    return is_only_bare_row and (is_cross_table or (names_a_blank and _has_layers(header)))


def _is_no_level(row: Row, below: list[Row]) -> bool:
    """Whether most of the row's cells stand in columns of a few levels, and are none of them."""
    strangers = 0
    for index in row.filled:
        cells = [later.cell(index) for later in below]
        strangers += row.cell(index) not in cells and len(set(cells)) <= len(cells) / 2
    return strangers > max(len(row.filled) / 2, 1)


def numbers_are_names(row: Row, below: Sequence[Row], shape: Shape) -> bool:
    """Whether the row's numbers name the columns: years, or steps such as 0, 1, 2."""
    indices = [index for index in row.filled if shape.is_numeric(index)]
    labels = _numbers(row, indices)
    if not labels or not below or len(labels) < len(indices):
        return False

    cells = [row.cell(index) for index in indices]
    data = [number for later in below[:SAMPLE_ROWS] for number in _numbers(later, indices)]
    if all(len(cell) == len("2024") for cell in cells) and all(label in _YEARS for label in labels):
        return _years_are_names(list(dict.fromkeys(labels)), data)

    steps = _steps(labels)
    if len(steps) != 1 or min(steps) <= 0 or not all(map(str.isdigit, cells)):
        return False
    next_numbers = _numbers(below[0], indices)
    if len(next_numbers) >= _FEWEST_STEPS and len(_steps(next_numbers)) == 1:
        return False  # The data runs in steps too.
    if not row.cell(0):
        return True
    if _has_fractions(data):
        return labels[:2] == [0, 1] or len(labels) >= _FEWEST_STEPS
    return len(labels) >= _FEWEST_STEPS_OVER_WHOLE_NUMBERS


def _years_are_names(years: list[float], data: list[float]) -> bool:
    steps = _steps(years)
    if not (all(step > 0 for step in steps) or all(step < 0 for step in steps)):
        return False
    if len(years) >= _FEWEST_EVEN_YEARS and len(steps) == 1:
        return True
    if sum(_YEARS.start <= number < _YEARS.stop for number in data) > len(data) / 2:
        return False
    is_series = steps in ({1}, {-1}) or len(years) >= _FEWEST_EVEN_YEARS
    return is_series or _has_fractions(data) or max(data, default=0) < _SMALLEST_YEAR_LIKE


def _numbers(row: Row, indices: Sequence[int]) -> list[float]:
    numbers = (parse_number(row.cell(index)) for index in indices)
    return [number.value(".") for number in numbers if number]


def _steps(numbers: list[float]) -> set[float]:
    return {later - earlier for earlier, later in itertools.pairwise(numbers)}


def _has_fractions(numbers: list[float]) -> bool:
    return not all(number.is_integer() for number in numbers)
