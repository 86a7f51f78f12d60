"""Drift against Evidently's preset, which tests each column alone and compares no links.

Evidently brings many packages, so it may have an environment of its own: EVIDENTLY_PYTHON names its Python.
"""

import json
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import polars as pl

import covary as cv
from benchmarks.harness import Race, SelfTimed, case
from benchmarks.inputs import real_table

# It answers each line of input with its own time, on tables that are already loaded.
EVIDENTLY = """
import json, sys, time, pandas
from evidently import DataDefinition, Dataset, Report
from evidently.presets import DataDriftPreset

old, new = map(pandas.read_parquet, sys.argv[1:])
numbers = list(old.select_dtypes("number"))
roles = DataDefinition(numerical_columns=numbers, categorical_columns=list(old.columns.difference(numbers)))
for _ in sys.stdin:
    start = time.perf_counter()
    run = Report([DataDriftPreset()]).run(Dataset.from_pandas(new, roles), Dataset.from_pandas(old, roles))
    seconds = time.perf_counter() - start
    scores = {m["config"]["column"]: m["value"] for m in run.dict()["metrics"] if "column" in m["config"]}
    print(json.dumps([seconds, scores]), flush=True)
"""
_PLAINLY_CHANGED = 0.3
"""Three times Evidently's own threshold for a distance."""


@case("drift", 10, "flights, 336,776 × 25: January to June against July to December")
def flights():
    table = real_table("flights")
    halves = table.with_columns(pl.col("month") > 6).partition_by("month")
    tables = [half.drop("year", "month", "time_hour") for half in halves]
    folder = tempfile.TemporaryDirectory()
    paths = [Path(folder.name, name) for name in ("old.parquet", "new.parquet")]
    for half, path in zip(tables, paths, strict=True):
        half.write_parquet(path)

    peer = subprocess.Popen(
        [os.environ.get("EVIDENTLY_PYTHON", sys.executable), "-W", "ignore", "-c", EVIDENTLY, *paths],
        env=os.environ | {"DO_NOT_TRACK": "1"},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )

    def evidently():
        print(file=peer.stdin, flush=True)
        return SelfTimed(*json.loads(peer.stdout.readline()))

    def agree(ours, scores):
        """The rules differ, so the two need only agree on the plain changes."""
        assert set(scores) == set(ours.columns)
        assert set() < {name for name in scores if scores[name] > _PLAINLY_CHANGED} <= set(ours.changed)

    cleanup = [peer.communicate, folder.cleanup]
    return Race(partial(cv.drift, *tables), {"Evidently": evidently}, agree, cleanup=cleanup)
