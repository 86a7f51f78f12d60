"""Calls from several threads, and from child processes, agree."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from threadpoolctl import threadpool_info

import covary as cv
from tests.process.children import posix_only, python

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
    done = python(
        JOBS,
        """
        import multiprocessing
        table = np.random.default_rng(0).normal(size=(150_000, 6))
        expected = jobs(table)
        with multiprocessing.get_context("fork").Pool(1) as pool:
            answers = pool.apply_async(jobs, [table]).get(120)
        print(all(np.array_equal(a, b, equal_nan=True) for a, b in zip(answers, expected)))
    """,
    )
    assert done.stdout == "True\n", done.stderr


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
