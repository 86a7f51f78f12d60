"""The whole report against skrub's, which has no target and samples rows for its associations."""

import functools
import html
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import polars as pl

import covary as cv
from benchmarks.harness import Race, case
from benchmarks.inputs import real_table
from tests.reference import FOLDER

SKRUB_PROCESS = (
    "import sys, polars, skrub;"
    "skrub.TableReport(polars.read_parquet(sys.argv[1]), verbose=0).write_html(sys.argv[2])"
)


def _race(names, ours, peers):
    """Each runner writes a page to the path that it is given. Every page must cover every column."""
    folder = tempfile.TemporaryDirectory()

    def written(write, name):
        write(path := Path(folder.name, f"{name}.html"))
        return path

    def agree(*paths):
        for path in paths:
            page = html.unescape(path.read_text(encoding="utf-8"))
            assert all(name in page for name in names)

    runs = {name: functools.partial(written, write, name) for name, write in peers.items()}
    return Race(functools.partial(written, ours, "covary"), runs, agree, cleanup=[folder.cleanup])


def _in_process(table, target):
    from skrub import TableReport

    def skrub(frame, path):
        TableReport(frame, verbose=0).write_html(path)

    frames = {"skrub (Polars)": table, "skrub (pandas)": table.to_pandas()}
    peers = {name: functools.partial(skrub, frame) for name, frame in frames.items()}
    return _race(table.columns, lambda path: cv.analyze(table, target).save(path), peers)


def _as_processes(*, is_first):
    file = FOLDER / "tables" / "ames.parquet"
    # An installed package has its bytecode, so an editable one must be allowed to keep its own.
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}

    def python(*arguments, **settings):
        subprocess.run(
            [sys.executable, *arguments], env=environment | settings, check=True, capture_output=True
        )

    def ours(path):
        with tempfile.TemporaryDirectory() as empty:
            cache = {"NUMBA_CACHE_DIR": empty} if is_first else {}
            python("-m", "covary", "analyze", file, "--target", "price", "-o", path, **cache)

    return _race(
        pl.read_parquet_schema(file), ours, {"skrub": functools.partial(python, "-c", SKRUB_PROCESS, file)}
    )


@case("report", 2, "flights, 336,776 × 28")
def flights():
    return _in_process(real_table("flights"), "arr_delay")


@case("report, tiny", 1, "100 × 5")
def tiny():
    return _in_process(real_table("nmes")[:100, :5], "visits")


@case("report, whole process", 2, "house sales, 2,930 × 82")
def warm_process():
    return _as_processes(is_first=False)


@case("report, first process ever", 1 / 3, "house sales, nothing compiled")
def first_process():
    return _as_processes(is_first=True)
