"""Whether a cell is a number, a date, a word or a spelling of a missing value."""

from typing import Literal, TypeAlias

from covary._data.spellings import is_missing_marker as is_missing_marker
from covary._io.cells.dates import detect_date_format
from covary._io.cells.numbers import INFINITIES, PLAIN_NUMBER, parse_number

ValueType: TypeAlias = Literal["number", "date"]
CellType: TypeAlias = ValueType | Literal["blank", "marker", "word"]


def cell_type(cell: str) -> CellType:
    """The type of a trimmed cell."""
    if not cell:
        return "blank"
    if PLAIN_NUMBER.fullmatch(cell) or parse_number(cell) or cell.lower() in INFINITIES:
        return "number"
    if is_missing_marker(cell):
        return "marker"
    return "date" if detect_date_format(cell) else "word"
