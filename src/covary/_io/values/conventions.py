"""Settle from the whole file what a column leaves open: the decimal mark, and day or month first."""

import itertools
import re
from collections.abc import Collection, Sequence
from datetime import date

from covary._io.cells.dates import LAST_MONTH, detect_date_format, vote_on_day_first
from covary._io.cells.numbers import parse_number, vote_on_decimal
from covary._io.log import ReadLog
from covary._io.values.inference import ColumnInference, UndecidedParser
from covary.errors import CovaryError
from covary.messages import Cell, Message, Option

_MONTHS_IN_QUARTER = 3


def settle_decimal(columns: Sequence[ColumnInference], log: ReadLog) -> str | None:
    """Give each undecided column a decimal mark, and return the file's, if it has one.

    `log.decimal` is the mark of the numbers that are already parsed.
    """
    numeric = [column for column in columns if column.value_type == "number"]
    marks = {column.key: column.decimal or vote_on_decimal(column.numbers()) for column in numeric}
    proven = {mark for mark in [*marks.values(), log.decimal] if mark}
    is_contested = len(proven) > 1

    comma_columns = [column.name for column in numeric if marks[column.key] == ","]
    if is_contested and comma_columns:
        log.warnings.append(
            Message(
                "Read decimal commas in {columns:listed}, though other columns have decimal points. "
                "If these are lists or codes, name them in {remedy}.",
                code="mixed_decimals",
                columns=comma_columns,
                remedy=Option("text"),
            )
        )

    for column in numeric:
        if isinstance(column.parser, UndecidedParser):
            with column.deciding():
                if len(proven) == 1:
                    (column.decimal,) = proven
                else:
                    column.decimal = _customary_decimal(column, log, is_contested=is_contested)
            marks[column.key] = column.decimal

    used = {*marks.values(), log.decimal}
    return next((mark for mark in ",." if mark in used), None)


def _customary_decimal(column: ColumnInference, log: ReadLog, *, is_contested: bool) -> str:
    """A point, where the file's separator or the column's currency makes that safe. Otherwise stop."""
    cells = list(filter(parse_number, map(str.strip, column.evidence)))
    with_comma = next((cell for cell in cells if "," in cell), None)
    symbols = {number.symbol for number in column.numbers()}

    if not is_contested:
        if with_comma is None and log.separator != ";" and "€" not in symbols:
            return "."
        if with_comma and (log.separator == "," or symbols & {"$", "£"}):
            log.remarks.append(
                Message(
                    "In {column!r}, read the comma of {value} as a thousands mark. "
                    "If it is not, set {remedy}.",
                    code="thousands_comma",
                    column=column.name,
                    value=Cell(with_comma),
                    remedy=Option("decimal", ","),
                )
            )
            return "."

    raise CovaryError(
        "In column {column!r}, {value} may hold a decimal mark or a thousands mark, and nothing else in the "
        "file says which. Set {point} or {comma}.",
        code="ambiguous_decimal",
        column=column.name,
        value=Cell(with_comma or next(cell for cell in cells if "." in cell)),
        point=Option("decimal", "."),
        comma=Option("decimal", ","),
    )


def settle_day_first(columns: Sequence[ColumnInference]) -> bool | None:
    """Give each undecided column an order of day and month. Return the first order that any column needs."""
    dated = [column for column in columns if _needs_day_order(column)]
    orders = {column.key: _proven_day_first(column) for column in dated}
    proven = {order for order in orders.values() if order is not None}

    for column in dated:
        if isinstance(column.parser, UndecidedParser):
            with column.deciding():
                if orders[column.key] is None:
                    orders[column.key] = min(proven) if len(proven) == 1 else _customary_day_first(column)
                column.day_first = orders[column.key]
    return next(iter(orders.values()), None)


def _needs_day_order(column: ColumnInference) -> bool:
    return column.value_type == "date" and any(spelling.needs_day_order for spelling in column.date_formats())


def _proven_day_first(column: ColumnInference) -> bool | None:
    """The order that the option gives, or that the column shows by itself."""
    if not isinstance(column.parser, UndecidedParser):
        return vote_on_day_first(column.date_formats()) if column.day_first is None else column.day_first

    days = column.tally.days
    if _are_month_starts(days):
        return True
    swapped = [day.replace(month=day.day, day=day.month) for day in days if day.day <= LAST_MONTH]
    if len(swapped) == len(days) and _are_month_starts(swapped):
        return False
    return None


def _are_month_starts(days: Collection[date]) -> bool:
    """A monthly or quarterly series over several years, which the other order would bunch into January."""
    if len({day.year for day in days}) < 2 or any(day.day != 1 for day in days):
        return False
    months = sorted({day.year * LAST_MONTH + day.month for day in days})
    return all(later - earlier <= _MONTHS_IN_QUARTER for earlier, later in itertools.pairwise(months))


def _customary_day_first(column: ColumnInference) -> bool:
    """Nobody writes the month first with dots, and on 3/3 the order changes nothing. Otherwise stop."""
    if all(day.day == day.month for day in column.tally.days):
        return True
    formats = {cell: detect_date_format(cell) for cell in map(str.strip, column.evidence)}
    undecided = {
        cell: spelling for cell, spelling in formats.items() if spelling and spelling.needs_day_order
    }
    if all(spelling.general.startswith("%1.") for spelling in undecided.values()):
        return True

    raise CovaryError(
        "In column {column!r}, dates such as {value} may put the day or the month first, "
        "and nothing in the file says which. Set {day_first} or {month_first}.",
        code="ambiguous_day_order",
        column=column.name,
        value=Cell(max(undecided, key=_day_differs_from_month)),
        day_first=Option("day_first", True),
        month_first=Option("day_first", False),
    )


def _day_differs_from_month(cell: str) -> bool:
    first, second = re.findall("[0-9]+", cell)[:2]
    return int(first) != int(second)
