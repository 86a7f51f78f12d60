"""The one thread pool. BLAS runs on a single thread while the pool works."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

from covary._numeric import progress
from covary.errors import CovaryError

T = TypeVar("T")
R = TypeVar("R")

# Below this many elementary steps, waking a thread costs more than it saves.
WORTH_THREADS = 200_000


def thread_count() -> int:
    """COVARY_THREADS, or else the cores that this process may use."""
    if setting := os.environ.get("COVARY_THREADS"):
        if not setting.isdecimal() or int(setting) < 1:
            raise CovaryError(f"COVARY_THREADS must be a whole number, 1 or more, not {setting!r}.")
        return int(setting)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _Shared:
    """What all callers in a process share. The BLAS limit is process-wide, so its holders are counted."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.pools: dict[int, ThreadPoolExecutor] = {}
        self.holders = 0
        self.limit: Any = None


_shared = _Shared()
_this_thread = threading.local()


def _start_afresh() -> None:
    global _shared
    if _shared.holders:
        _shared.limit.restore_original_limits()
    _shared = _Shared()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_afresh)


@cache
def _blas_libraries(with_scipy: bool) -> Any:
    """SciPy loads a BLAS of its own, so the search is repeated once that is in."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def serial_blas() -> Iterator[None]:
    """Hold BLAS to one thread. Its idle threads spin after a call, which would slow the pool."""
    shared = _shared
    with shared.lock:
        if shared.holders == 0:
            shared.limit = _blas_libraries("scipy.linalg" in sys.modules).limit(limits=1)
        shared.holders += 1
    try:
        yield
    finally:
        with shared.lock:
            shared.holders -= 1
            if shared.holders == 0:
                shared.limit.restore_original_limits()


def _pool(threads: int) -> ThreadPoolExecutor:
    with _shared.lock:
        if threads not in _shared.pools:
            _shared.pools[threads] = ThreadPoolExecutor(
                threads, "covary", initializer=lambda: setattr(_this_thread, "in_pool", True)
            )
        return _shared.pools[threads]


def each(function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Yield function(item) in order, working only a little ahead so that memory stays bounded."""
    threads = thread_count()
    if threads == 1 or getattr(_this_thread, "in_pool", False):
        yield from map(function, items)
        return
    pool = _pool(threads)
    running: deque[Future[R]] = deque()
    with serial_blas():
        try:
            for item in items:
                running.append(pool.submit(function, item))
                if len(running) > 2 * threads:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        finally:
            wait([future for future in running if not future.cancel()])


def in_threads(
    function: Callable[[T], R], items: Sequence[T], *, work: float = WORTH_THREADS, label: str = "Working"
) -> list[R]:
    """Apply a function to each item. `work` is about how many elementary steps all of them take."""
    if len(items) < 2 or work < WORTH_THREADS:
        return [function(item) for item in items]
    return list(progress.track(each(function, items), label, len(items)))


def spans(length: int, size: int) -> list[tuple[int, int]]:
    """Cut range(length) into (start, stop) pieces of the given size."""
    return [(start, min(start + size, length)) for start in range(0, length, size)]
