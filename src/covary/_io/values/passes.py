"""Try each column's parser on every row, until all the columns are settled."""

from collections.abc import Sequence

import polars as pl

from covary._io.log import MOST_LINES
from covary._io.values.dates import DateParser
from covary._io.values.inference import MOST_MISFITS, ColumnInference, ParseTally, UndecidedParser
from covary._io.values.raw_table import LINE, RawTable

_MANY_ROWS = 100_000


def settle_types(columns: Sequence[ColumnInference], raw: RawTable) -> None:
    """Each pass over the rows serves all the columns that are not yet settled."""
    while pending := [column for column in columns if not column.is_settled]:
        tallies = _tally_columns(pending, raw)
        for column in pending:
            column.revise(tallies[column.key])


def _tally_columns(columns: Sequence[ColumnInference], raw: RawTable) -> dict[str, ParseTally]:
    tallies = {column.key: ParseTally() for column in columns}
    parsing = [column.parser.parse(pl.col(column.key)).alias(column.key) for column in columns]
    for batch in raw.batches(list(tallies)):
        parsed = batch.select(parsing)
        for column in columns:
            tally = tallies[column.key]
            values = parsed[column.key]
            _count_misfits(tally, lines=batch[LINE], cells=batch[column.key], values=values)
            if isinstance(column.parser, UndecidedParser) and isinstance(column.parser.default, DateParser):
                tally.days.update(values.dt.date().drop_nulls().unique())
            if isinstance(column.parser, DateParser) and column.parser.has_two_digit_years:
                tally.last_year = max([tally.last_year, *values.dt.year().drop_nulls().unique()])
            if raw.in_memory:
                tally.values = values
    return tallies


def _count_misfits(tally: ParseTally, *, lines: pl.Series, cells: pl.Series, values: pl.Series) -> None:
    tally.parsed_count += len(values) - values.null_count()
    if tally.overflowed or values.null_count() == cells.null_count():
        return

    misfits = pl.DataFrame([lines, cells]).filter(values.is_null() & cells.is_not_null())
    for part in misfits.iter_slices(_MANY_ROWS):
        groups = part.group_by(cells.name, maintain_order=True).agg(pl.len(), pl.col(LINE).head(MOST_LINES))
        for cell, count, new_lines in groups.head(MOST_MISFITS + 1).iter_rows():
            if cell not in tally.misfits and len(tally.misfits) == MOST_MISFITS:
                tally.overflowed = True
                return
            tally.misfits[cell] += count
            kept_lines = tally.misfit_lines.setdefault(cell, [])
            kept_lines += new_lines[: MOST_LINES - len(kept_lines)]
