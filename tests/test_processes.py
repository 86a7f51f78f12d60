"""Threads, child processes, interrupts and read-only installs."""

import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
import textwrap
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from threadpoolctl import threadpool_info

import covary as cv

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs fork, signals or resource limits")
TABLE = np.random.default_rng(0).normal(size=(150_000, 6))
JOBS = """
def jobs(table):
    return [
        cv.correlate(table).matrix,
        cv.correlate(table, method="spearman").matrix,
        cv.associate(table).p,
        cv.regress(table, "x0").estimate,
        cv.normalize(table, "robust")[:5],
        cv.nearest(table[:3000], metric="euclidean").distances,
    ]
"""


def run_jobs(_=None):
    scope = {"cv": cv}
    exec(JOBS, scope)
    return scope["jobs"](TABLE)


def python(script, **options):
    script = f"import numpy as np, covary as cv\n{JOBS}\n{textwrap.dedent(script)}"
    return subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, timeout=600, **options
    )


def blas_threads():
    return {library["filepath"]: library["num_threads"] for library in threadpool_info()}


def test_calls_from_several_threads_agree_and_leave_blas_as_it_was():
    expected, before = run_jobs(), blas_threads()
    with ThreadPoolExecutor(4) as pool:
        for answers in pool.map(run_jobs, range(6)):
            for answer, wanted in zip(answers, expected, strict=True):
                assert_array_equal(answer, wanted)
    assert blas_threads() == before


def test_a_spawned_process_agrees():
    expected = cv.correlate(TABLE, method="kendall")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert_array_equal(pool.submit(cv.correlate, TABLE, method="kendall").result().p, expected.p)


@posix_only
def test_a_forked_process_agrees():
    done = python("""
        import multiprocessing
        table = np.random.default_rng(0).normal(size=(150_000, 6))
        expected = jobs(table)
        with multiprocessing.get_context("fork").Pool(1) as pool:
            answers = pool.apply_async(jobs, [table]).get(120)
        print(all(np.array_equal(a, b, equal_nan=True) for a, b in zip(answers, expected)))
    """)
    assert done.stdout == "True\n", done.stderr


@posix_only
@pytest.mark.parametrize(
    "call", ["cv.correlate(table, method='kendall')", "cv.nearest(table, metric='manhattan')"]
)
def test_an_interrupt_stops_work_that_would_take_many_minutes(call):
    done = python(f"""
        import os, threading, threadpoolctl
        table = np.random.default_rng(0).random((40_000, 2000), np.float32)
        whole, table = table, table[:300, :40]
        {call}
        table, before = whole, threadpoolctl.threadpool_info()
        threading.Timer(6, os.kill, [os.getpid(), {signal.SIGINT:d}]).start()
        try:
            {call}
        except KeyboardInterrupt:
            print(threadpoolctl.threadpool_info() == before, cv.correlate(table[:99, :2]).n[0, 1])
    """)
    assert done.stdout == "True 99\n", done.stderr


@posix_only
@pytest.mark.parametrize(
    "call",
    ["cv.distances(np.zeros((60_000, 2)) + np.arange(60_000)[:, None])", "cv.correlate(np.eye(3, 40_000))"],
)
def test_a_result_past_the_memory_cap_is_refused_before_it_is_allocated(call):
    done = python(f"""
        import resource
        resource.setrlimit(resource.RLIMIT_AS, (8 << 30, 8 << 30))
        try:
            {call}
        except cv.CovaryError as error:
            print(error)
    """)
    assert "this process may use 8.6 GB" in done.stdout, done.stderr


def test_it_runs_where_no_cache_can_be_written(tmp_path):
    package = tmp_path / "covary"
    shutil.copytree(Path(cv.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    # A file in each cache folder's place blocks even a user whom permissions do not.
    for folder in [package, *(path for path in package.rglob("*") if path.is_dir())]:
        (folder / "__pycache__").touch()
    blocked = str(package / "__pycache__")
    environment = os.environ | dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], blocked)
    script = "print(cv.__file__, round(cv.correlate([[1, 1], [2, 3], [3, 2], [4, 4]]).matrix[0, 1], 9))"
    assert python(script, cwd=tmp_path, env=environment).stdout == f"{package / '__init__.py'} 0.8\n"


@pytest.mark.parametrize("call", ["cv.correlate(t)['x', 'y'].r", "cv.pca(t).n", "cv.analyze(t).rows"])
@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_frame_built_column_by_column_is_answered(library, call):
    """Separate arrays that happen to be evenly spaced must never be read as one."""
    done = python(f"""
        import {library}
        x, noise = np.random.default_rng(0).normal(size=(2, 200_000))
        t = {library}.DataFrame({{"x": x.copy()}})
        if "{library}" == "pandas":
            t["y"] = t.x + noise
        else:
            t = t.with_columns(y=t["x"] + noise)
        print({call})
    """)
    assert done.returncode == 0, done.stderr
    assert float(done.stdout) == pytest.approx(0.5**0.5 if "correlate" in call else 200_000, rel=0.01)
