"""Whether a table starts with names, and how many rows its header takes."""

import itertools
from collections.abc import Sequence

from covary._io.cells.classify import cell_type
from covary._io.cells.numbers import parse_number
from covary._io.cells.row import UNIT_LABEL, Row
from covary._io.layout.shape import SAMPLE_ROWS, Shape

_MOST_HEADER_ROWS = 12
_FEWEST_DETAILS = 3
_FEWEST_DISTINCT_NAMES = 3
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
    return _numbers_are_names(first, rows[1:], shape)


def header_rows(rows: list[Row], shape: Shape) -> list[Row]:
    """The first row, and the rows of units, further names or details right below it."""
    first = rows[0]
    below = list(itertools.takewhile(lambda row: not shape.has_values(row), rows[1:_MOST_HEADER_ROWS]))
    if _are_details(below, rows[1 + len(below) :], shape):
        return [first, *below]
    further = itertools.takewhile(lambda row: row.is_rule() or _continues_header(row, first, shape), below)
    return [first, *further]


def _are_details(rows: list[Row], data: list[Row], shape: Shape) -> bool:
    """Labelled facts about a series, such as its source and its unit, above rows that start with a period."""
    if not data or not _starts_with_digit(data[0]) or any(map(_starts_with_digit, rows)):
        return False
    facts = {word for row in rows for word in shape.words(row) if word != row.cell(0)}
    return min(len(rows), len(facts)) >= _FEWEST_DETAILS


def _starts_with_digit(row: Row) -> bool:
    return row.cell(0)[:1].isdigit()


def _continues_header(row: Row, first: Row, shape: Shape) -> bool:
    words = shape.words(row)
    if not words or shape.words_recur(row):
        return False
    if any(map(UNIT_LABEL.fullmatch, words)):
        return True

    label_columns = [index for index in shape.used_columns if index not in shape.value_types]
    has_no_label = all(cell_type(row.cell(index)) in ("blank", "marker") for index in label_columns)
    leaves_labels_blank = has_no_label and bool(label_columns)
    if leaves_labels_blank and not row.cell(shape.used_columns[0]):
        return True
    has_word_above_dates = shape.value_types.get(0) == "date" and row.cell(0) in words
    if has_word_above_dates and has_no_label and shape.width > 1:
        return True
    if len(words) <= len(shape.value_types) / 2:
        return False

    group_count = max(len(set(first.texts())), 1)
    if label_columns and not first.cell(0):
        group_count += 1
    splits_groups = len(set(row.texts())) > group_count
    return (
        splits_groups or (leaves_labels_blank and len(words) > 1) or len(set(words)) >= _FEWEST_DISTINCT_NAMES
    )


def _numbers_are_names(row: Row, below: Sequence[Row], shape: Shape) -> bool:
    """Whether the row's numbers name the columns: years, or steps such as 0, 1, 2."""
    indices = [index for index in row.filled if shape.is_numeric(index)]
    labels = _numbers(row, indices)
    if not labels or len(labels) < len(indices):
        return False

    cells = [row.cell(index) for index in indices]
    data = [number for later in below[:SAMPLE_ROWS] for number in _numbers(later, indices)]
    if all(len(cell) == len("2024") for cell in cells) and all(label in _YEARS for label in labels):
        return _years_are_names(labels, data)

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
    return steps in ({1}, {-1}) or _has_fractions(data) or max(data, default=0) < _SMALLEST_YEAR_LIKE


def _numbers(row: Row, indices: Sequence[int]) -> list[float]:
    numbers = (parse_number(row.cell(index)) for index in indices)
    return [number.value(".") for number in numbers if number]


def _steps(numbers: list[float]) -> set[float]:
    return {later - earlier for earlier, later in itertools.pairwise(numbers)}


def _has_fractions(numbers: list[float]) -> bool:
    return not all(number.is_integer() for number in numbers)
