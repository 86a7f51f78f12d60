"""The rows below the header, held in memory or streamed, and the line of the file that each starts on."""

import functools
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import polars as pl

from covary._data.files.cells import Row
from covary._data.files.record import MOST_LINES, LeftOut

LINE = "line"
_TAIL_ROWS = 200
_TAIL_CELLS = 20_000
_BATCH_CELLS = 1_000_000


def key(place: int) -> str:
    """A column's name until it gets its own."""
    return str(place)


@dataclass(frozen=True)
class Rows:
    """Columns of text, and of numbers where the parser could be trusted with them, beside their `LINE`."""

    table: pl.DataFrame | pl.LazyFrame

    @functools.cached_property
    def schema(self) -> dict[str, pl.DataType]:
        return {name: dtype for name, dtype in self.table.collect_schema().items() if name != LINE}

    def batches(self, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        if isinstance(self.table, pl.DataFrame):
            yield self.table[[LINE, *columns]]
        else:
            size = max(_BATCH_CELLS // len(columns), 100)
            yield from self.table.select(LINE, *columns).collect_batches(chunk_size=size)

    def where(self, keep: pl.Expr) -> "Rows":
        return replace(self, table=self.table.filter(keep))

    def before(self, line: int) -> "Rows":
        if isinstance(self.table, pl.DataFrame):
            return replace(self, table=self.table.head((self.table[LINE] < line).sum()))  # type: ignore[arg-type]
        return self.where(pl.col(LINE) < line)


@dataclass(frozen=True)
class Sweep:
    """The rows that remain, the last of them, and what was dropped."""

    rows: Rows
    tail: list[Row]
    after_blank: set[int]
    left_out: list[LeftOut]


def swept(rows: Rows, header: Row | None, *, has_comments: bool) -> Sweep:
    """Drop empty rows, comments, and the copies of the header that joining files leaves."""
    columns = list(rows.schema)
    tests = {"empty": {name: _is_blank(name, dtype) for name, dtype in rows.schema.items()}}
    named = [place for place in (header.filled if header else []) if key(place) in rows.schema]
    if header and len(named) > 1 and all(rows.schema[key(place)] == pl.String for place in named):
        tests["the header again"] = {
            key(place): pl.col(key(place)).str.strip_chars("\ufeff ").eq_missing(header.cell(place))
            for place in named
        }
    if has_comments and rows.schema[columns[0]] == pl.String:
        starts = pl.col(columns[0]).str.starts_with("#").fill_null(False)
        tests["comments"] = {columns[-1]: tests["empty"][columns[-1]], columns[0]: starts}
    counts = dict.fromkeys(tests, 0)
    lines: dict[str, list[int]] = {reason: [] for reason in tests}
    length = max(3, min(_TAIL_ROWS, _TAIL_CELLS // len(columns)))
    tail = pl.DataFrame()
    for batch in rows.batches(columns):
        for reason, test in tests.items():
            found = _passing(batch, test)
            if len(found):
                counts[reason] += len(found)
                lines[reason] += found.head(MOST_LINES - len(lines[reason])).to_list()
                batch = batch.filter(~pl.col(LINE).is_in(found.implode()))
        tail = pl.concat([tail, batch.tail(length)]).tail(length) if tail.width else batch.tail(length)
    last = [Row(line, [cell or "" for cell in cells]) for line, *cells in _as_text(tail).iter_rows()]
    blanks = {row.line for above, row in itertools.pairwise(last) if row.line > _last_line(above) + 1}
    if len(columns) == 1:  # An empty line is a gap.
        return Sweep(rows.before(last[-1].line + 1 if last else 0), last, set(), [])
    if isinstance(rows.table, pl.DataFrame):
        rows = Rows(batch)
    else:
        for reason in filter(counts.get, tests):
            rows = rows.where(~pl.all_horizontal(*tests[reason].values()))
    return Sweep(rows, last, blanks, [LeftOut(why, counts[why], lines[why]) for why in tests if counts[why]])


def _as_text(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.with_columns(pl.exclude(LINE).cast(pl.String))


def _last_line(row: Row) -> int:
    return row.line + sum(cell.count("\n") for cell in row.cells)


def _is_blank(name: str, dtype: pl.DataType) -> pl.Expr:
    cells = pl.col(name)
    return (cells.str.strip_chars() == "").fill_null(True) if dtype == pl.String else cells.is_null()


def _passing(batch: pl.DataFrame, tests: dict[str, pl.Expr]) -> pl.Series:
    """The lines that pass every test. The fullest column goes first, and usually leaves none."""
    fullest = min(tests, key=lambda name: (batch[name].null_count(), batch[name].dtype == pl.String))
    candidates = batch.select(tests[fullest]).to_series()
    if not candidates.any():
        return batch[LINE].clear()
    return batch.filter(candidates).filter(pl.all_horizontal(*tests.values()))[LINE]
