"""Every call in an action runs as it stands, in Python and at the command line."""

import shlex

import numpy as np
import polars as pl
import pytest

import covary as cv
from benchmarks import planted
from benchmarks.noise import panel_of_walks, schools, walks
from covary.cli import main
from covary.messages import Call, worded
from tests.analysis.test_structure import N, cohort


def calls_in(analysis):
    found = []
    for finding in analysis.findings:
        worded(finding.action, lambda part: found.append(part) or "")
    return [part for part in found if isinstance(part, Call)]


def run_all(path, target, **keywords):
    """The names of the functions that were called."""
    calls = calls_in(cv.analyze(path, target, **keywords))
    for call in calls:
        eval(call.python, {"cv": cv, "table": cv.read(path)})
        with pytest.raises(SystemExit, match="0"):
            main(shlex.split(call.command)[1:])
    return {call.command.split()[1] for call in calls}


def with_faults(*kinds):
    def make(rng):
        table = planted.independent(rng, 600)
        table["y"] += table["cause"]
        for kind in kinds:
            planted.PLANTERS[kind](table, rng, 600)
        return table

    return make


def with_cause(make, cause):
    def linked(rng):
        table = make(rng)
        return table | {"y": table["y"] + table[cause]}

    return linked


def capped(rng):
    x = rng.normal(size=N)
    y = rng.normal(x).clip(max=1.5)
    return {"it's, odd": x, "copy": 2 * y, "y": y}


def frail(rng):
    table = cohort(rng)
    return {"time": table["y"] * 60 / table["age"], "age": table["age"], "died": table["flag"]}


def rates(rng):
    size, x = rng.lognormal(0, 1, N), rng.normal(size=N)
    return {"exposure": size, "x": x, "y": rng.poisson(size * np.exp(x / 2))}


def counted(rng):
    cells = {"y": ["yes", "no"] * 4, "sex": ["m", "m", "f", "f"] * 2, "ward": ["A"] * 4 + ["F"] * 4}
    return cells | {"count": [512, 313, 89, 19, 22, 351, 24, 317]}


@pytest.mark.parametrize(
    ("make", "target", "keywords", "functions"),
    [
        (with_faults("confounded"), "y", {"focus": "flag"}, {"compare"}),
        (with_faults("interaction", "ill_conditioned"), "y", {}, {"additive", "regress"}),
        (with_faults("nonlinear", "outliers"), "y", {}, {"additive", "outliers", "normalize"}),
        (with_faults(), "long_tailed", {}, {"regress"}),
        (with_faults(), None, {}, {"analyze"}),
        (with_cause(schools, "x0"), "y", {"focus": "x1"}, {"compare"}),
        (with_cause(panel_of_walks, "a"), "y", {}, {"compare"}),
        (with_cause(walks, "a"), "y", {}, {"compare"}),
        (capped, "y", {}, {"regress", "analyze", "compare"}),
        (frail, "died", {}, {"analyze"}),
        (frail, "time", {"event": "died"}, {"regress"}),
        (rates, "y", {}, {"regress"}),
        (counted, "y", {}, {"analyze", "compare"}),
    ],
)
def test_every_call_runs(tmp_path, monkeypatch, make, target, keywords, functions):
    monkeypatch.chdir(tmp_path)
    pl.DataFrame(make(np.random.default_rng(0))).write_parquet("my table.parquet")
    assert run_all("my table.parquet", target, **keywords) >= functions
