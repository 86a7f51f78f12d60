"""Progress on standard error, shown only once work has turned out to be long."""

import sys
import threading
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")

_QUIET_SECONDS = 1.5
_LOG_SECONDS = 10.0
_always = False


def show_always() -> None:
    """Show progress even where standard error is a log, as the command does."""
    global _always
    _always = True


def _is_watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


def say(message: str) -> None:
    if _always or _is_watched():
        print(message, file=sys.stderr, flush=True)


def track(steps: Iterable[T], label: str, total: int | None = None) -> Iterator[T]:
    """Yield the steps, and report how far they have come."""
    due, width = time.monotonic() + _QUIET_SECONDS, 0
    try:
        for done, step in enumerate(steps, 1):
            yield step
            if time.monotonic() < due or threading.current_thread() is not threading.main_thread():
                continue
            line = f"{label}: {done / total:.0%}" if total else f"{label}: batch {done:,}"
            if _is_watched():
                width, due = len(line), time.monotonic() + 0.2
                print(f"\r{line}", end="", file=sys.stderr, flush=True)
            else:
                due = time.monotonic() + _LOG_SECONDS
                say(line)
    finally:
        if width:
            print(f"\r{' ' * width}\r", end="", file=sys.stderr, flush=True)
