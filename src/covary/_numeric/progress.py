"""Progress on standard error, shown only once work has turned out to be long."""

import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import TypeVar

T = TypeVar("T")

_QUIET_SECONDS = 1.5
_REDRAW_SECONDS = 0.2
_LOG_SECONDS = 10.0

_shown_in_logs = False


def show_always() -> None:
    """Show progress even where standard error is a log, as the command does."""
    global _shown_in_logs
    _shown_in_logs = True


def say(message: str) -> None:
    """Show one line, wherever progress is shown."""
    if _shown_in_logs or _is_interactive():
        _write(f"{message}\n")


def track(steps: Iterable[T], label: str, total: int | None = None) -> Iterator[T]:
    """Yield the steps, and report how far they have come. Only the main thread reports."""
    next_report = time.monotonic() + _QUIET_SECONDS
    drawn_width = 0
    try:
        for done, step in enumerate(steps, 1):
            yield step
            if time.monotonic() < next_report or threading.current_thread() is not threading.main_thread():
                continue

            line = f"{label}: {done / total:.0%}" if total else f"{label}: batch {done:,}"
            if _is_interactive():
                _write(f"\r{line}")
                drawn_width = len(line)
                next_report = time.monotonic() + _REDRAW_SECONDS
            else:
                say(line)
                next_report = time.monotonic() + _LOG_SECONDS
    finally:
        if drawn_width:
            _write(f"\r{' ' * drawn_width}\r")


def _is_interactive() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


def _write(text: str) -> None:
    """A closed or full standard error must not stop the work."""
    if sys.stderr is not None:
        with suppress(OSError):
            print(text, end="", file=sys.stderr, flush=True)
