"""Refuse work for Polars in a forked child where it would wait for ever.

Polars starts its threads once. A child that is forked after that inherits their queues, but not the threads.
"""

import os
import sys
import threading
from functools import cache
from pathlib import Path

from covary.errors import CovaryError

_IMPORTING_PROCESS = os.getpid()
_FORKED_WITHOUT_EXEC = 0x40  # Linux's PF_FORKNOEXEC.
_FLAGS_FIELD = 6  # In /proc/self/stat, counted from 0 after the program's name.

# A working Polars answers in milliseconds. Many short waits, unlike one long one, do not run out while the
# process is suspended or starved.
_WAITS = 200
_WAIT_SECONDS = 0.01


def check_polars_usable() -> None:
    """Raise if Polars' threads were lost in a fork. Call it before any work that Polars may do in threads."""
    answered = _probe_polars(os.getpid())
    if answered is not None and not answered.is_set():
        raise CovaryError(
            "This needs Polars, whose threads did not survive the fork that started this process. "
            "Start it with multiprocessing.get_context('spawn') instead, or pass a NumPy array.",
            code="forked_process",
        )


@cache
def _probe_polars(process_id: int) -> threading.Event | None:
    """Give Polars a tiny query, once in each forked process. The event is set when it has answered.

    Polars cannot be asked whether its threads are alive, and the fork may precede the import of covary.
    """
    if not _may_be_forked(process_id):
        return None
    import polars as pl

    answered = threading.Event()

    def query() -> None:
        frame = pl.LazyFrame({"key": [0, 1]}).group_by("key").len()
        try:
            frame.collect(engine="in-memory")
            frame.collect(engine="streaming")
        finally:
            answered.set()

    threading.Thread(target=query, name="covary-probe", daemon=True).start()
    for _ in range(_WAITS):
        if answered.wait(_WAIT_SECONDS):
            break
    return answered


def _may_be_forked(process_id: int) -> bool:
    if not hasattr(os, "fork"):
        return False
    if process_id != _IMPORTING_PROCESS:
        return True
    multiprocessing = sys.modules.get("multiprocessing")
    if multiprocessing is not None and multiprocessing.parent_process() is not None:
        return True

    try:
        fields = Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()
    except OSError:
        return False
    return bool(int(fields[_FLAGS_FIELD]) & _FORKED_WITHOUT_EXEC)
