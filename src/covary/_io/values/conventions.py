"""Settle from the whole file what a column leaves open: the decimal mark, and day or month first."""

import re
from collections.abc import Sequence

from covary._io.log import ReadLog
from covary._io.values.column import Column, Either
from covary._io.values.dates import are_month_starts, as_stamp, day_order
from covary._io.values.numbers import as_number, decimal_mark
from covary.errors import CovaryError
from covary.messages import listed


def agree_on_decimal(columns: Sequence[Column], reading: ReadLog) -> str | None:
    """The file's decimal mark, if it has one. `reading` has that of numbers which are already parsed."""
    numeric = [column for column in columns if column.family == "number"]
    own = {column.key: column.decimal or decimal_mark(column.numbers()) for column in numeric}
    marks = {mark for mark in [*own.values(), reading.decimal] if mark}
    shared = next(iter(marks)) if len(marks) == 1 else None
    if len(marks) > 1 and (commas := [column.name for column in numeric if own[column.key] == ","]):
        reading.doubts.append(
            f"Read decimal commas in {listed(commas)}, though other columns have decimal points. "
            "If these are lists or codes, name them in text=."
        )
    for column in numeric:
        if isinstance(column.parser, Either):
            column.decimal = shared or _customary_decimal(column, reading, is_contested=bool(marks))
            column.propose()
            own[column.key] = column.decimal
    return next((mark for mark in ",." if mark in [*own.values(), reading.decimal]), None)


def _customary_decimal(column: Column, reading: ReadLog, *, is_contested: bool) -> str:
    """A point, unless the file is of a kind that writes 1.250 for a thousand and more."""
    cells = [cell.strip() for cell in column.seen if as_number(cell.strip())]
    comma = next((cell for cell in cells if "," in cell), None)
    symbols = {number.symbol for number in column.numbers()}
    if comma is None and reading.separator != ";" and not is_contested and "€" not in symbols:
        return "."
    if comma and not is_contested and (reading.separator == "," or symbols & {"$", "£"}):
        reading.remarks.append(
            f"In {column.name!r}, read the comma of {comma!r} as a thousands mark. "
            "If it is not, set decimal=','."
        )
        return "."
    example = comma or next(cell for cell in cells if "." in cell)
    raise CovaryError(
        f"In column {column.name!r}, {example!r} may hold a decimal mark or a thousands mark, and nothing "
        "else in the file says which. Set decimal='.' or decimal=','."
    )


def agree_on_day_first(columns: Sequence[Column]) -> bool | None:
    """Whether the file's dates put the day first, if any leave it open."""
    dated = [c for c in columns if c.family == "date" and any("%1" in stamp.format for stamp in c.stamps())]
    own = {column.key: _own_order(column) for column in dated}
    orders = set(own.values()) - {None}
    for column in dated:
        if isinstance(column.parser, Either):
            if own[column.key] is None:
                own[column.key] = next(iter(orders)) if len(orders) == 1 else _customary_order(column)
            column.day_first = own[column.key]
            column.propose()
    return next(iter(own.values()), None)


def _own_order(column: Column) -> bool | None:
    if not isinstance(column.parser, Either):
        return day_order(column.stamps()) if column.day_first is None else column.day_first
    days = column.tally.days
    if are_month_starts(days):
        return True
    swapped = [day.replace(month=day.day, day=day.month) for day in days if day.day <= 12]
    return False if len(swapped) == len(days) and are_month_starts(swapped) else None


def _customary_order(column: Column) -> bool:
    """Nobody writes the month first with dots, and on 3/3 the order changes nothing."""
    if all(day.day == day.month for day in column.tally.days):
        return True
    open_cells = [c.strip() for c in column.seen if (stamp := as_stamp(c.strip())) and "%1" in stamp.format]
    if all(stamp.format.startswith("%1.") for stamp in column.stamps() if "%1" in stamp.format):
        return True
    example = max(open_cells, key=lambda cell: len(set(map(int, re.findall("[0-9]+", cell)[:2]))))
    raise CovaryError(
        f"In column {column.name!r}, dates such as {example!r} may put the day or the month first, "
        "and nothing in the file says which. Set day_first=True or day_first=False."
    )
