"""The whole report against skrub's, which has no target and samples rows for its associations."""

import html
import tempfile
from functools import partial
from pathlib import Path

import polars as pl

import covary as cv
from benchmarks.harness import Race, case, python
from benchmarks.inputs import as_polars, normal, real_table
from tests.reference import FOLDER

SKRUB_PROCESS = (
    "import sys, polars, skrub;"
    "skrub.TableReport(polars.read_parquet(sys.argv[1]), verbose=0).write_html(sys.argv[2])"
)


def _race(names, ours, peers, **settings):
    """Each runner writes a page to the path that it is given. Every page must cover every column."""
    folder = tempfile.TemporaryDirectory()

    def written(write, name):
        write(path := Path(folder.name, f"{name}.html"))
        return path

    def agree(*paths):
        for path in paths:
            page = html.unescape(path.read_text(encoding="utf-8"))
            assert all(name in page for name in names)

    runs = {name: partial(written, write, name) for name, write in peers.items()}
    return Race(partial(written, ours, "covary"), runs, agree, cleanup=[folder.cleanup], **settings)


def _in_process(table, target="x0", frames=None):
    """`frames` gives skrub the table, by library. It is quicker on Polars, even after converting."""
    from skrub import TableReport

    def skrub(frame, path):
        TableReport(frame(), verbose=0).write_html(path)

    frames = frames or {"Polars": partial(as_polars, table)}
    peers = {f"skrub ({library})": partial(skrub, frame) for library, frame in frames.items()}
    return _race(frames["Polars"]().columns, lambda path: cv.analyze(table, target).save(path), peers)


def _as_processes(*, is_first):
    file = FOLDER / "tables" / "ames.parquet"

    def ours(path):
        with tempfile.TemporaryDirectory() as empty:
            cache = {"NUMBA_CACHE_DIR": empty} if is_first else {}
            python("-m", "covary", "analyze", file, "--target", "price", "-o", path, **cache)

    peers = {"skrub": partial(python, "-c", SKRUB_PROCESS, file)}
    return _race(pl.read_parquet_schema(file), ours, peers, in_process=False)


@case("report, beside skrub alone", 1, "flights, 336,776 × 28")
def flights():
    table = real_table("flights")
    return _in_process(table, "arr_delay", {"Polars": table.clone, "pandas": table.to_pandas().copy})


@case("report", 2, "flights, 336,776 × 28")
def flights_with_a_model():
    """skrub's report has no model, so the peer also fits LightGBM once, on a table that is ready for it."""
    import lightgbm

    table = real_table("flights").drop_nulls("arr_delay")
    coded = table.drop("arr_delay").with_columns(pl.col(pl.String).cast(pl.Categorical))
    features = coded.with_columns(pl.selectors.temporal().to_physical()).to_pandas()

    def with_a_model(report):
        lightgbm.LGBMRegressor(verbose=-1).fit(features, table["arr_delay"].to_numpy())
        return report()

    race = flights()
    race.peers = {f"LightGBM and {name}": partial(with_a_model, run) for name, run in race.peers.items()}
    return race


case("report, wide", 2, "2,000 × 500")(lambda: _in_process(normal(2000, 500)))


@case("report, whole process", 2, "house sales, 2,930 × 82")
def warm_process():
    return _as_processes(is_first=False)


@case("report, first process ever", 1 / 3, "house sales, nothing compiled")
def first_process():
    return _as_processes(is_first=True)
