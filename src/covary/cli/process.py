"""Settings for the whole process, which suit the command but never a library in the user's program."""

import atexit
import gc
import io
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

from covary._display.encoding import SPELL_OUT
from covary._io.atomic import TERMINATING_SIGNALS

_SIGNAL_STATUS_BASE = 128  # Shells report a signal as this plus its number.

_signal_status: int | None = None


@contextmanager
def dedicated_process() -> Iterator[None]:
    """Start quickly, write in any encoding, and end cleanly at a signal or an output that fails."""
    # Loading libraries makes many objects and little garbage.
    gc.set_threshold(1_000_000, 20, 20)
    # Idle BLAS threads would otherwise spin for a tenth of a second, as each library loads.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
    _exit_on_signals()
    for stream in _standard_streams():
        stream.reconfigure(errors=SPELL_OUT)

    try:
        yield
    finally:
        _discard_unwritable_output()
        gc.freeze()  # Spares a last collection over everything on the way out.


def keep_interrupts_from_polars() -> None:
    """Call it before a write. Polars hooks Ctrl-C as it is imported, and its CSV writer panics at one.

    Setting our handler again drops that hook for good, so it is done only in a dedicated process.
    """
    if signal.getsignal(signal.SIGINT) is _unwind:
        signal.signal(signal.SIGINT, _unwind)


def _exit_on_signals() -> None:
    """Turn Ctrl-C and requests to terminate into SystemExit, so that temporary files are removed."""
    atexit.register(_skip_teardown)  # The first to be registered runs last.
    for number in (signal.SIGINT, *TERMINATING_SIGNALS):
        if signal.getsignal(number) != signal.SIG_IGN:  # As under nohup.
            signal.signal(number, _unwind)


def _unwind(number: int, frame: FrameType | None) -> None:
    global _signal_status
    _signal_status = _SIGNAL_STATUS_BASE + number
    sys.exit(_signal_status)


def _skip_teardown() -> None:
    """An abandoned Polars query still calls into Python, so the interpreter must last as long as it does."""
    if _signal_status is not None:
        os._exit(_signal_status)


def _discard_unwritable_output() -> None:
    """Python would try the text again as it exits, and report the failure a second time."""
    for stream in _standard_streams():
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _standard_streams() -> list[io.TextIOWrapper]:
    """Standard output and standard error, but not one that the process was started without."""
    return [stream for stream in (sys.stdout, sys.stderr) if isinstance(stream, io.TextIOWrapper)]
