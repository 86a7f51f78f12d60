"""Ctrl-C and requests to terminate end the work cleanly."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest

from covary._io.atomic import replacing, write_text
from tests.process.children import posix_only, python

pytestmark = posix_only

# The table is made very long, and the exit is slowed so that Polars' busy writer has time to panic.
LONG_WRITE = """
import atexit, itertools, signal, time
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)
from covary.cli import main
from covary.cli.process import dedicated_process

calls = itertools.count()

def announce(chunk):
    if next(calls) == 3:
        atexit.register(time.sleep, 0.5)
        print("writing", flush=True)
    return chunk

with dedicated_process():
    import polars as pl
    from covary._io import writing

    def write_at_length(frame, path, write=writing.write_table):
        rows = frame.collect().lazy().join(pl.LazyFrame({"copy": range(100_000)}), how="cross")
        write(rows.map_batches(announce, streamable=True), path)

    writing.write_table = write_at_length
    main()
"""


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


@pytest.mark.parametrize(
    ("name", "output"), [("SIGINT", "out.csv"), ("SIGTERM", "out.parquet"), ("SIGHUP", "out.csv")]
)
def test_a_signal_in_a_streamed_write_leaves_only_the_old_file(tmp_path, name, output):
    number = getattr(signal, name)
    pl.DataFrame(np.random.default_rng(0).normal(size=(1000, 2))).write_parquet(tmp_path / "in.parquet")
    (tmp_path / output).write_text("old")
    arguments = ["normalize", "in.parquet", "--method", "minmax", "--stream", "-o", output]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}

    with subprocess.Popen([sys.executable, "-c", LONG_WRITE, *arguments], cwd=tmp_path, **pipes) as command:
        assert command.stdout.readline().startswith("writing"), command.stderr.read()
        assert list(tmp_path.glob(".*.part"))
        command.send_signal(number)
        _, errors = command.communicate(timeout=30)

    assert command.returncode == 128 + number
    assert [line for line in errors.splitlines() if not line.startswith("Compiling")] == []
    assert sorted(os.listdir(tmp_path)) == ["in.parquet", output]
    assert (tmp_path / output).read_text() == "old"


def test_a_program_that_is_terminated_while_saving_dies_as_usual_and_leaves_nothing(tmp_path):
    script = """
        import signal
        from covary._io.atomic import replacing
        with replacing("model.json"):
            signal.raise_signal(signal.SIGTERM)
    """
    assert python(script, cwd=tmp_path).returncode == -signal.SIGTERM
    assert os.listdir(tmp_path) == []


@pytest.mark.parametrize("handler", [signal.SIG_DFL, signal.SIG_IGN, print])
def test_saving_leaves_the_programs_signals_as_they_were(tmp_path, handler):
    original = signal.signal(signal.SIGTERM, handler)
    try:
        with replacing(tmp_path / "model.json"):
            assert handler == signal.SIG_DFL or signal.getsignal(signal.SIGTERM) == handler
        assert signal.getsignal(signal.SIGTERM) == handler
    finally:
        signal.signal(signal.SIGTERM, original)


def test_any_thread_can_save(tmp_path):
    with ThreadPoolExecutor(1) as pool:
        pool.submit(write_text, tmp_path / "model.json", "{}").result()
    assert (tmp_path / "model.json").read_text() == "{}"
