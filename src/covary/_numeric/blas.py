"""Hold BLAS to one thread while covary's own threads work, and then put it back as it was.

A library's limit applies either to the whole process (OpenBLAS with its own threads) or to the thread that
sets it (MKL, and OpenMP builds). The last holder restores the first kind, and each thread the second.
"""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    from threadpoolctl import LibController, ThreadpoolController

_Limits: TypeAlias = "list[tuple[LibController, int]]"


class _ProcessHold:
    """What the calls in a process share."""

    def __init__(self) -> None:
        # Reentrant, because the garbage collector can end a generator's hold at any moment.
        self.lock = threading.RLock()
        self.holders = 0
        self.original_limits: _Limits = []


_hold = _ProcessHold()
_worker = threading.local()
_is_process_wide: dict[str, bool] = {}


@contextmanager
def serial_blas() -> Iterator[None]:
    """Hold BLAS to one thread. Its idle threads spin after a call, which would slow the pool."""
    hold = _hold
    thread_limits: _Limits = []
    with hold.lock:
        hold.holders += 1
    try:
        with hold.lock:
            thread_limits = _lower_limits(hold)
        yield
    finally:
        with hold.lock:
            hold.holders -= 1
            _restore_limits(thread_limits)
            if hold.holders == 0:
                _restore_limits(hold.original_limits)


def limit_worker() -> None:
    """Extend the hold to one of the pool's threads, and to any BLAS that was loaded since it began."""
    libraries = _libraries()
    if getattr(_worker, "limited", None) is libraries:
        return
    with _hold.lock:
        if _hold.holders:
            _lower_limits(_hold)  # The thread is ours, so its own limits are never restored.
            _worker.limited = libraries


def _lower_limits(hold: _ProcessHold) -> _Limits:
    """Set each library to one thread. Returns the original limits that belong to this thread alone."""
    thread_limits = []
    for library in _libraries().lib_controllers:
        original = library.get_num_threads()
        if original in (None, 1):
            continue

        if library.filepath in _is_process_wide:
            _set_limit(library, 1)
        else:
            _lower_and_find_scope(library)

        if library.get_num_threads() != 1:  # Another thread is inside the user's `threadpool_limits`.
            continue
        if _is_process_wide[library.filepath]:
            hold.original_limits.append((library, original))
        else:
            thread_limits.append((library, original))
    return thread_limits


def _restore_limits(limits: _Limits) -> None:
    while limits:
        library, original = limits.pop()
        if library.get_num_threads() == 1:  # Any other limit was set by the user meanwhile, and stands.
            _set_limit(library, original)


def _lower_and_find_scope(library: LibController) -> None:
    """The scope depends on the library's build and on threadpoolctl's version, so it is observed."""
    before = _limit_in_new_thread(library)
    _set_limit(library, 1)
    if library.get_num_threads() == 1:
        _is_process_wide[library.filepath] = _limit_in_new_thread(library) != before


def _limit_in_new_thread(library: LibController) -> int:
    limits = []
    thread = threading.Thread(target=lambda: limits.append(library.get_num_threads()))
    thread.start()
    thread.join()
    return limits[0]


def _set_limit(library: LibController, threads: int) -> None:
    """Set a limit, and leave any thread free to change it.

    Since threadpoolctl 3.8, a thread that sets OpenBLAS's limit owns it until that thread leaves a `with`
    of limits, and other threads' settings are ignored. A `with` over no library releases it.
    """
    with _no_libraries().limit():
        library.set_num_threads(threads)


def _libraries() -> ThreadpoolController:
    # SciPy brings a BLAS of its own. A module is listed before it has loaded, so a routine is looked for.
    return _find_libraries(has_scipy=hasattr(sys.modules.get("scipy.linalg.lapack"), "dpotrf"))


@cache
def _find_libraries(has_scipy: bool) -> ThreadpoolController:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@cache
def _no_libraries() -> ThreadpoolController:
    return _libraries().select(user_api=[])


def _release_in_child() -> None:
    """The threads that held BLAS do not exist in a forked child."""
    global _hold
    _restore_limits(_hold.original_limits)
    _hold = _ProcessHold()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_release_in_child)
