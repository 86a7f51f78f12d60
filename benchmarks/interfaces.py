"""python -m benchmarks.interfaces [PATTERN] times each job through each way in, on a small and a large table.

The table is the flights. There is no peer: this shows what a way in costs.
"""

import re
import sys
import tempfile
import timeit
import warnings
from functools import partial
from pathlib import Path

import polars as pl

import covary as cv
from benchmarks.harness import python
from benchmarks.inputs import real_table

SIZES = (3_000, 300_000)
NUMBERS = ["dep_delay", "distance", "hour", "temp", "wind_speed"]

# Each job's function and keywords.
JOBS = {
    "analyze": ("analyze", {"target": "arr_delay"}),
    "compare": ("compare", {"target": "arr_delay", "by": "origin", "given": NUMBERS}),
    "additive": ("additive", {"target": "arr_delay", "features": NUMBERS}),
    "segments": ("segments", {"target": "arr_delay"}),
    "drift": ("drift", {}),
    "rank by added": ("rank", {"target": "arr_delay", "by": "added", "columns": NUMBERS}),
    "survival": ("survival", {"time": "air_time", "event": "late", "by": "origin"}),
    "absorb": ("regress", {"target": "arr_delay", "features": NUMBERS, "absorb": ["tailnum", "dest"]}),
    "random": ("regress", {"target": "arr_delay", "features": NUMBERS, "random": "tailnum"}),
    "impute": ("regress", {"target": "arr_delay", "features": [*NUMBERS, "pressure"], "missing": "impute"}),
    "negbin": ("regress", {"target": "air_time", "features": NUMBERS, "family": "negbin"}),
    "ordinal": ("regress", {"target": "band", "features": NUMBERS, "family": "ordinal"}),
    "multinomial": ("regress", {"target": "origin", "features": NUMBERS, "family": "multinomial"}),
    "quantile": ("regress", {"target": "arr_delay", "features": NUMBERS, "quantile": 0.9}),
    "Cox": ("regress", {"target": "air_time", "features": NUMBERS, "event": "late"}),
}


def flights(rows):
    table = real_table("flights").select(
        *NUMBERS, "pressure", "air_time", "arr_delay", "origin", "dest", "tailnum"
    )
    delay = pl.col("arr_delay")
    return table.sample(rows, seed=0).with_columns(late=delay > 0, band=(delay // 20).clip(-2, 2))


def as_array(table):
    """Categories become codes, in a structured array that keeps the names."""
    codes = table.with_columns(pl.col(pl.String).rank("dense"))
    return codes.cast(pl.Float64).to_numpy(structured=True)


def call(function, keywords, data):
    tables = [data, data] if function == "drift" else [data]
    getattr(cv, function)(*tables, **keywords)


def command(function, keywords, path):
    words = [path, path] if function == "drift" else [path]
    for keyword, value in keywords.items():
        words += [f"--{keyword}", ",".join(value) if isinstance(value, list) else str(value)]
    if function == "analyze":
        words += ["-o", path.with_suffix(".html")]
    python("-m", "covary", function, *words)


def main(pattern=""):
    warnings.simplefilter("ignore")
    print("| Job | Rows | NumPy | pandas | Polars | CSV path | Command |", "| --- " * 7 + "|", sep="\n")
    with tempfile.TemporaryDirectory() as folder:
        for rows in SIZES:
            table = flights(rows)
            path = Path(folder, f"{rows}.csv")
            table.write_csv(path)
            forms = [as_array(table), table.to_pandas(), table, path]

            for name in filter(re.compile(pattern).search, JOBS):
                runs = [
                    *(partial(call, *JOBS[name], form) for form in forms),
                    partial(command, *JOBS[name], path),
                ]
                seconds = [f"{min(timeit.repeat(run, number=1, repeat=2)):.3f}" for run in runs]
                print(f"| {name} | {rows:,} | {' | '.join(seconds)} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
