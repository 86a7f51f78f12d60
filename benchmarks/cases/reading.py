"""Reading files of many shapes and formats, against peers that are told what covary has to find out."""

import functools
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from polars.testing import assert_frame_equal

import covary as cv
from benchmarks.harness import Race, case
from benchmarks.inputs import levels, real_table

ROWS_IN_500_MB = 6_000_000
NEAR_POLARS = 1 / 1.5
TARGETS = {"JSON Lines": 1 / 2}


def _mixed(rows):
    random = np.random.default_rng(0)
    regions = pl.Series(["North", "South", "East", "West", "Zürich"])
    return pl.DataFrame(
        {
            "id": pl.Series(random.permutation(rows)).cast(pl.String).str.pad_start(8, "R"),
            "day": pl.Series(random.integers(18_000, 20_000, rows), dtype=pl.Int32).cast(pl.Date),
            "region": regions.gather(random.integers(0, len(regions), rows)),
            **{f"count{n}": random.integers(0, 10 ** (n + 2), rows) for n in range(3)},
            **{f"x{n}": random.normal(0, 10 ** (n % 4), rows).round(2 + n % 3) for n in range(7)},
        }
    ).with_columns(pl.when(pl.col("count0") > 4).then("x0"))


def _streets():
    return pl.DataFrame({f"to{n}": levels(500_000, 1, 10**n)[:, 0] for n in range(2, 6)}).select(
        pl.all().cast(pl.String) + " Mill Lane"
    )


def _same(ours, theirs):
    """The peers are spared the parsing of dates and the trimming of padded text, which are done here."""
    theirs = pl.DataFrame(theirs).with_columns(pl.col(pl.String).str.strip_chars())
    texts = [cells for cells in theirs if cells.dtype == pl.String]
    theirs = theirs.with_columns(
        cells.str.to_datetime() for cells in texts if ours[cells.name].dtype.is_temporal()
    )
    assert_frame_equal(ours, theirs.cast(ours.schema), check_exact=True)


def _race(make, write, peers, ours=cv.read):
    folder = tempfile.TemporaryDirectory()
    write(make(), path := Path(folder.name, "table.data"))
    calls = {name: functools.partial(peer, path) for name, peer in peers.items()}
    return Race(functools.partial(ours, path), calls, _same, cleanup=[folder.cleanup])


CSV = pl.DataFrame.write_csv, functools.partial(pl.read_csv, infer_schema_length=1000)
FILES = {
    "clean CSV": ("500 MB", lambda: _mixed(ROWS_IN_500_MB), CSV),
    "Parquet": ("6M × 13", lambda: _mixed(ROWS_IN_500_MB), (pl.DataFrame.write_parquet, pl.read_parquet)),
    "CSV of many-level text": ("500k × 4", _streets, CSV),
    "CSV of flights": ("336,776 × 28", lambda: real_table("flights"), CSV),
    "Excel": ("20k × 13", lambda: _mixed(20_000), (pl.DataFrame.write_excel, pl.read_excel)),
    "JSON Lines": ("50k × 13", lambda: _mixed(50_000), (pl.DataFrame.write_ndjson, pl.read_ndjson)),
}

for name, (size, make, (write, read)) in FILES.items():
    race = functools.partial(_race, make, write, {"Polars": read})
    case(f"read, {name}", TARGETS.get(name, NEAR_POLARS), size)(race)


@case("read, awkward CSV", target=1 / 4, shape="500 MB")
def awkward_csv():
    """Windows text with a title, semicolons, decimal commas, day-first dates, n/a and a footnote."""

    def write(table, path):
        table.write_csv(path)
        text = table.write_csv(
            separator=";",
            decimal_comma=True,
            date_format="%d/%m/%Y",
            null_value="n/a",
            line_terminator="\r\n",
        )
        whole = f"Sales by region\r\n\r\n{text}Source: a simulation\r\n"
        path.with_name("awkward").write_bytes(whole.encode("cp1252"))

    peers = {"Polars, clean copy": pl.read_csv}
    return _race(
        lambda: _mixed(ROWS_IN_500_MB), write, peers, lambda path: cv.read(path.with_name("awkward"))
    )
