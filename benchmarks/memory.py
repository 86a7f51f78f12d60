"""The most memory that a call needs, whichever library allocates it. Linux only."""

import ctypes
import gc
import re
import sys
import time
from pathlib import Path

# A child starts with its parent's peak, so a small parent of its own runs it.
_LAUNCHER = (
    "import resource, subprocess, sys;"
    "subprocess.run(sys.argv[1:], check=True);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)"
)


class Children:
    """While `peaks` is a list, each child process is measured."""

    peaks = None

    @classmethod
    def launcher(cls):
        return [] if cls.peaks is None else [sys.executable, "-S", "-c", _LAUNCHER]

    @classmethod
    def record(cls, stderr):
        if cls.peaks is not None:
            cls.peaks.append(int(stderr.split()[-1]) * 1024)


def peak_megabytes(call, in_process):
    """How far the call raises this process's resident memory, or else the peak of its largest child."""
    if not in_process:
        Children.peaks = peaks = []
        try:
            call()
        finally:
            Children.peaks = None
        return max(peaks) / 1e6
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    _wait_for_polars()
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before = _status("VmRSS")
    call()
    return (_status("VmHWM") - before) / 1e6


def _wait_for_polars():
    """Polars gives freed memory back over about a second. Until then it would reuse it unseen."""
    while True:
        before = _status("VmRSS")
        time.sleep(0.15)
        if _status("VmRSS") > before - 500_000:
            return


def _status(field):
    return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) * 1024
