"""Numbers and dates that are held as text. They are read as the reader of files would read them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from covary._data.column import MILLISECONDS_A_DAY, Column, names_of
from covary._data.kinds.identifiers import is_named_as_measure
from covary._data.outputs import OutputColumn
from covary._data.spellings import is_missing_marker
from covary._data.table import Batch
from covary._data.transformation import Transformation
from covary._engine.choosing import checked_names
from covary._numeric.arrays import Matrix
from covary._numeric.forks import check_polars_usable
from covary.analysis.structure import names
from covary.analysis.structure.preview import Preview
from covary.analysis.structure.record import Decision, Structure
from covary.analysis.thresholds.structure import MISTYPED
from covary.analysis.wording import agreeing, joined
from covary.messages import Message, Option
from covary.report.picture import Picture

if TYPE_CHECKING:
    from covary._io.values.dates import DateParser
    from covary._io.values.numbers import NumberParser

_Parser: TypeAlias = "NumberParser | DateParser"

_QUARTER = re.compile(r"([12][0-9]{3})[ :/-]?Q([1-4])", re.IGNORECASE)
_DIGIT = re.compile("[0-9]")


def read_mistyped(preview: Preview, structure: Structure) -> tuple[Preview, Structure]:
    """Convert the columns of text whose cells are numbers or dates."""
    source = preview.source
    read_as_text = source.origin[1].text if source.origin else None
    stated = {*source.declared, *checked_names(source, read_as_text)}
    columns = source.describe(name for name in preview.names if source.storage(name) == "text")
    columns = tuple(column for column in columns if column.name not in stated)
    parsers = {column: parser for column in columns if (parser := _parser_of(preview, column))}
    if parsers:
        preview = preview.transformed(_conversion(parsers, source.names))

    # Plain numbers beside a mark such as '?' already count as numbers.
    converted = [column.name for column in columns if column in parsers or column.storage != "text"]
    return preview, structure.telling(_decision(preview, converted)) if converted else structure


def _parser_of(preview: Preview, column: Column) -> _Parser | None:
    if column.storage != "text" or column.kind in ("constant", "binary", "ordinal"):
        return None
    store = preview.sample.table.store(column.name)
    step = max(preview.sample.rows // MISTYPED.most_cells, 1)
    cells = map(_spelling, store.take(np.arange(0, preview.sample.rows, step)).levels())
    filled = [cell for cell in cells if not is_missing_marker(cell)]
    least_read = MISTYPED.least_share * len(filled)
    if len(filled) < MISTYPED.fewest_values or sum(map(bool, map(_DIGIT.search, filled))) < least_read:
        return None

    from covary._io.cells.classify import cell_type

    value_type, count = Counter(map(cell_type, filled)).most_common(1)[0]
    values = [cell for cell in filled if cell_type(cell) == value_type]
    if count < least_read or value_type == "word":
        return None
    if value_type == "date":
        return _date_parser(values)
    return None if store.is_category or names.is_category(column.name) else _number_parser(column, values)


def _spelling(label: object) -> str:
    """A quarter becomes its first day."""
    text = str(label).strip()
    quarter = _QUARTER.fullmatch(text)
    return f"{quarter[1]}-{3 * int(quarter[2]) - 2:02}-01" if quarter else text


def _date_parser(cells: list[str]) -> DateParser | None:
    from covary._io.cells.dates import detect_date_format, vote_on_day_first
    from covary._io.values.dates import DateParser, why_not_dates

    formats = list(filter(None, map(detect_date_format, cells)))
    day_first = vote_on_day_first(formats)
    is_ambiguous = day_first is None and any(spelling.needs_day_order for spelling in formats)
    if is_ambiguous or why_not_dates(cells, None):
        return None
    parser = DateParser.infer(cells, day_first=bool(day_first))
    return None if parser.time_type == "time of day" else parser


def _number_parser(column: Column, cells: list[str]) -> NumberParser | None:
    from covary._io.cells.numbers import parse_number, vote_on_decimal
    from covary._io.values.numbers import NumberParser, why_not_numbers

    numbers = list(filter(None, map(parse_number, cells)))
    are_digits = all(cell.isdigit() for cell in cells)  # Those may have been made text on purpose.
    if len(numbers) < len(cells) or why_not_numbers(numbers):
        return None
    if are_digits and not is_named_as_measure(column.name):
        return None
    return NumberParser.infer(cells, vote_on_decimal(numbers) or ".")


def _conversion(parsers: Mapping[Column, _Parser], all_names: list[str]) -> Transformation:
    from covary._io.values.dates import DateParser

    check_polars_usable()
    outputs = [
        OutputColumn(column.name, "datetime" if isinstance(parser, DateParser) else "number")
        for column, parser in parsers.items()
    ]
    return Transformation(list(parsers), partial(_parse, parsers), outputs, all_names)


def _parse(parsers: Mapping[Column, _Parser], batch: Batch, out: Matrix) -> None:
    """Each distinct cell of the batch is parsed once."""
    import polars as pl

    for values, (column, parser) in zip(out, parsers.items(), strict=True):
        codes, levels = batch.table.store(column.name).labels
        used, inverse = np.unique(codes[batch.start : batch.stop], return_inverse=True)
        cells = pl.Series(
            "cell", [_spelling(levels[code]) if code >= 0 else None for code in used], pl.String
        )
        parsed = cells.to_frame().select(parser.parse(pl.col("cell"))).to_series()
        if parsed.dtype.is_temporal():
            parsed = parsed.dt.epoch("ms") / MILLISECONDS_A_DAY
        numbers = parsed.cast(pl.Float64).to_numpy()
        values[:] = np.where(np.isfinite(numbers), numbers, np.nan)[inverse]


def _decision(preview: Preview, converted: list[str]) -> Decision:
    columns = [preview.source.named(name) for name in converted]
    missing = [preview.distribution(column).missing for column in columns]
    types = dict.fromkeys("dates" if column.storage == "datetime" else "numbers" for column in columns)
    return Decision(
        kind="mistyped",
        columns=names_of(columns),
        text=Message(
            "{columns} {hold} {types} as text{blanks}.",
            code="mistyped",
            columns=joined(converted),
            hold=agreeing(converted, "holds", "hold"),
            types=joined(list(types)),
            blanks=_blanks_clause(sum(missing)),
        ),
        action=Message(
            "They were read as {types} here. Convert them in your table too, or pass {remedy} for labels.",
            code="mistyped_read",
            types=joined(list(types)),
            remedy=Option("kinds", {converted[0]: "nominal"}),
        ),
        value=len(converted),
        importance=MISTYPED.importance(float("numbers" in types)),
        picture=Picture("bars", "cells that hold no value", converted, missing),
    )


def _blanks_clause(count: float) -> str:
    if not count:
        return ""
    return Message(", with no value in {count:counted cell}", code="mistyped_blanks", count=count)
