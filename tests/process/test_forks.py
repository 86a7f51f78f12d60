"""A forked child works, or is refused. It never hangs."""

import sys

import pytest

from tests.process.children import posix_only, python

pytestmark = posix_only

TABLES = """
    import os, signal, sys
    import pandas as pd, polars as pl, pyarrow as pa

    PATH = "examples/waiting_list.csv"
    array = np.array([[1.0, 1], [2, 3], [3, 2], [4, 4]])
    columns = {"x": [1.0, 2, 3, None], "y": [1.0, 3, 2, 4], "g": list("abab")}

    def attempt(calls):
        signal.alarm(120)
        for call in calls:
            try:
                eval(call)
                print("works", flush=True)
            except cv.CovaryError as error:
                print(error.code, flush=True)

    def in_child(calls):
        if os.fork() == 0:
            attempt(calls)
            sys.exit()
        assert os.wait()[1] == 0
"""
THROUGH_POLARS = [
    "cv.read(PATH)",
    "cv.inspect(PATH)",
    "cv.scan(PATH)",
    "cv.correlate(PATH)",
    "cv.correlate(pl.DataFrame(columns))",
    "cv.correlate(pl.LazyFrame(columns))",
    "cv.correlate(pa.table(columns)).to_frame()",
    "cv.correlate(pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype))",
    "cv.correlate({name: pl.Series(values) for name, values in columns.items()})",
]
WITHOUT_POLARS = [
    "cv.correlate(array).to_frame()",
    "cv.normalize(array)",
    "cv.correlate(pd.DataFrame(columns)).to_frame()",
    "cv.correlate(columns).to_frame()",
]


def outcomes(*scripts):
    done = python(TABLES, *scripts)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_a_child_works_if_its_parent_never_started_polars_threads():
    calls = THROUGH_POLARS + WITHOUT_POLARS
    assert outcomes(f"in_child({calls})") == ["works"] * len(calls)


def test_a_child_that_lost_polars_threads_is_refused_only_what_needs_them():
    parent = "scan = cv.scan(PATH); result = cv.correlate(pa.table(columns))"
    refused = [*THROUGH_POLARS, "cv.correlate(scan)", "result.to_frame()"]
    expected = ["forked_process"] * len(refused) + ["works"] * len(WITHOUT_POLARS)
    assert outcomes(parent, f"in_child({refused + WITHOUT_POLARS})") == expected


@pytest.mark.parametrize("parent", ["pl.read_csv(PATH)", "pl.thread_pool_size()"])
def test_a_fork_before_the_first_use_of_covary_is_seen(parent):
    script = """
        import multiprocessing
        multiprocessing.get_context("fork").Process(target=attempt, args=[["cv.read(PATH)"]]).start()
    """
    assert outcomes(parent, script) == ["forked_process"]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux records a fork")
def test_a_bare_fork_before_the_first_use_of_covary_is_seen():
    assert outcomes("pl.read_csv(PATH)", "in_child(['cv.read(PATH)'])") == ["forked_process"]
