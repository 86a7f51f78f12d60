"""The one thread pool. BLAS runs on a single thread while the pool works."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import TypeVar

from covary._numeric import cgroups, progress
from covary._numeric.blas import limit_worker, serial_blas
from covary.errors import CovaryError

T = TypeVar("T")
R = TypeVar("R")

WORTH_THREADS = 200_000
"""Below this many elementary steps, waking a thread costs more than it saves."""

_QUEUED_PER_THREAD = 2

_pools: dict[int, ThreadPoolExecutor] = {}
_this_thread = threading.local()

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pools.clear)


def thread_count() -> int:
    """COVARY_THREADS, or else the cores that this process may use, within its container's quota."""
    setting = os.environ.get("COVARY_THREADS")
    if not setting:
        return _usable_cores()
    if not setting.isdecimal() or int(setting) < 1:
        raise CovaryError(
            "COVARY_THREADS must be a whole number, 1 or more, not {value!r}.",
            code="not_whole",
            value=setting,
        )
    return int(setting)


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
                running.append(pool.submit(_run_in_worker, function, item))
                if len(running) > _QUEUED_PER_THREAD * threads:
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


def _usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, cgroups.cpu_limit() or cores)


def _pool(threads: int) -> ThreadPoolExecutor:
    if threads not in _pools:
        # A pool starts no thread until it has work, so the loser of a race here costs nothing.
        _pools.setdefault(threads, ThreadPoolExecutor(threads, thread_name_prefix="covary"))
    return _pools[threads]


def _run_in_worker(function: Callable[[T], R], item: T) -> R:
    _this_thread.in_pool = True
    limit_worker()
    return function(item)
