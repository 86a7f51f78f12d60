"""Try each column's parser on every row, until all the columns are settled."""

from collections.abc import Sequence

import polars as pl

from covary._io.log import MOST_LINES
from covary._io.values.column import MOST_MISFITS, Column, Either, Tally
from covary._io.values.dates import Dates
from covary._io.values.rows import LINE, Rows

_SLICE = 100_000


def settle(columns: Sequence[Column], rows: Rows) -> None:
    while pending := [column for column in columns if not column.settled]:
        tallies = {c.key: Tally(overflowed=c.parser is None and c.has_many_levels()) for c in pending}
        parsers = [
            column.parser.parse(pl.col(column.key)).alias(column.key) for column in pending if column.parser
        ]
        for batch in rows.batches(list(tallies)):
            parsed = batch.select(parsers)
            for column in pending:
                tally = tallies[column.key]
                if column.parser is None:
                    _count_levels(tally, batch[column.key])
                else:
                    _count_misfits(tally, batch[LINE], batch[column.key], parsed[column.key])
                    if isinstance(column.parser, Either) and isinstance(column.parser.one, Dates):
                        tally.days.update(parsed[column.key].dt.date().drop_nulls().unique())
                    if isinstance(rows.table, pl.DataFrame):
                        tally.values = parsed[column.key]
        for column in pending:
            column.revise(tallies[column.key])


def _count_levels(tally: Tally, cells: pl.Series) -> None:
    if not tally.overflowed:
        if len(cells) > _SLICE:  # A query uses every core, but is slow to start.
            counts = cells.to_frame().lazy().group_by(cells.name).len().collect(engine="streaming")
        else:
            counts = cells.value_counts()
        cells = counts[cells.name]
        if len(counts) > MOST_MISFITS + 2:
            counts = counts.bottom_k(MOST_MISFITS + 2, by=cells.name)
        found = sorted(pair for pair in counts.rows() if pair[0] is not None)
        tally.misfits.update(dict(found[: MOST_MISFITS + 1]))
        tally.overflowed = len(tally.misfits) > MOST_MISFITS
    if (least := cells.min()) is not None:
        tally.least = min(tally.least, str(least))


def _count_misfits(tally: Tally, lines: pl.Series, cells: pl.Series, values: pl.Series) -> None:
    tally.parsed += len(values) - values.null_count()
    if tally.overflowed or values.null_count() == cells.null_count():
        return
    misfits = pl.DataFrame([lines, cells]).filter(values.is_null() & cells.is_not_null())
    for part in misfits.iter_slices(_SLICE):
        groups = part.group_by(cells.name, maintain_order=True).agg(pl.len(), pl.col(LINE).head(MOST_LINES))
        for cell, count, found in groups.head(MOST_MISFITS + 1).iter_rows():
            if cell not in tally.misfits and len(tally.misfits) == MOST_MISFITS:
                tally.overflowed = True
                return
            tally.misfits[cell] += count
            kept = tally.lines.setdefault(cell, [])
            kept += found[: MOST_LINES - len(kept)]
