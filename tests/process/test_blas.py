"""BLAS is held to one thread while covary works, and is then as the user left it."""

import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from threadpoolctl import ThreadpoolController, threadpool_limits

from covary._numeric import blas, threads
from tests.process.children import posix_only, python


class ProcessWideLibrary:
    """Like OpenBLAS with its own threads."""

    def __init__(self):
        self.filepath = type(self).__name__
        self.setting = SimpleNamespace()

    def get_num_threads(self):
        return getattr(self.setting, "threads", 8)

    def set_num_threads(self, threads):
        self.setting.threads = threads


class PerThreadLibrary(ProcessWideLibrary):
    """Like MKL, or OpenBLAS on OpenMP."""

    def __init__(self):
        super().__init__()
        self.setting = threading.local()


@pytest.fixture(params=[ProcessWideLibrary, PerThreadLibrary])
def library(request, monkeypatch):
    fake = request.param()
    controller = SimpleNamespace(lib_controllers=[fake])
    blas._no_libraries()
    monkeypatch.setattr(blas, "_libraries", lambda: controller)
    monkeypatch.setattr(blas, "_is_process_wide", {})
    monkeypatch.setenv("COVARY_THREADS", "2")
    return fake


@pytest.fixture
def in_other_thread():
    with ThreadPoolExecutor(1) as pool:
        yield lambda function, *arguments: pool.submit(function, *arguments).result()


def real_limits():
    return {info["num_threads"] for info in ThreadpoolController().select(user_api="blas").info()}


def real_limits_under(limit):
    with threadpool_limits(limit, "blas"):
        return real_limits()


needs_threaded_blas = pytest.mark.skipif(not real_limits() - {1}, reason="needs a BLAS with several threads")


def test_the_pools_threads_are_limited(library):
    assert threads.in_threads(lambda _: library.get_num_threads(), range(20)) == [1] * 20
    assert library.get_num_threads() == 8


def test_a_hold_outlasts_an_earlier_one_in_another_thread(library, in_other_thread):
    first = blas.serial_blas()
    in_other_thread(first.__enter__)
    with blas.serial_blas():
        in_other_thread(first.__exit__, None, None, None)
        assert library.get_num_threads() == 1
    assert library.get_num_threads() == in_other_thread(library.get_num_threads) == 8


def test_a_nested_hold_does_not_end_the_outer_one(library):
    with blas.serial_blas():
        with blas.serial_blas():
            pass
        assert library.get_num_threads() == 1
    assert library.get_num_threads() == 8


def test_a_limit_that_the_user_sets_meanwhile_stands(library):
    with blas.serial_blas():
        library.set_num_threads(3)
    assert library.get_num_threads() == 3


@needs_threaded_blas
def test_overlapping_holds_put_the_real_blas_back(in_other_thread):
    before = real_limits()
    first = blas.serial_blas()
    in_other_thread(first.__enter__)
    with blas.serial_blas():
        in_other_thread(first.__exit__, None, None, None)
        assert real_limits() == {1}
    assert real_limits() == before


@needs_threaded_blas
def test_the_users_limits_work_in_any_thread_afterwards(in_other_thread):
    with blas.serial_blas():
        pass
    assert in_other_thread(real_limits_under, 1) == real_limits_under(1) == {1}


@needs_threaded_blas
def test_a_hold_inside_the_users_limit_goes_back_to_that_limit():
    with threadpool_limits(3, "blas"):
        before = real_limits()
        with blas.serial_blas():
            assert real_limits() == {1}
        assert real_limits() == before


LIMITS = """
    import os, threadpoolctl
    from covary._numeric import blas, threads
    os.environ["COVARY_THREADS"] = "2"

    def limits(_=None):
        return {info["num_threads"] for info in threadpoolctl.threadpool_info() if info["user_api"] == "blas"}

    before = limits()
"""


@needs_threaded_blas
def test_a_blas_that_scipy_loads_during_a_hold_is_held_too():
    script = """
        with blas.serial_blas():
            import scipy.linalg
            print(threads.in_threads(limits, range(2)))
        print(limits() == before)
    """
    done = python(LIMITS, script)
    assert done.stdout == "[{1}, {1}]\nTrue\n", done.stderr


@posix_only
@needs_threaded_blas
def test_a_child_that_is_forked_during_another_threads_hold_is_not_held():
    script = """
        from concurrent.futures import ThreadPoolExecutor
        hold = blas.serial_blas()
        pool = ThreadPoolExecutor(1)
        pool.submit(hold.__enter__).result()
        if os.fork() == 0:
            print(limits() == before, flush=True)
            os._exit(0)
        os.wait()
    """
    done = python(LIMITS, script)
    assert done.stdout == "True\n", done.stderr
