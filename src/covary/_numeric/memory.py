"""Refuse a result that cannot fit, before it is allocated."""

import ctypes
import os
import sys

from covary._numeric import cgroups
from covary.errors import CovaryError

_ALWAYS_FITS_BYTES = 1 << 26
_USABLE_SHARE = 2 / 3


def memory_limit() -> int:
    """The bytes that this process may use: the least of the machine's, its container's and its own limit."""
    if sys.platform == "win32":
        status = _MemoryStatus(length=ctypes.sizeof(_MemoryStatus))
        if not ctypes.windll.kernel32.GlobalMemoryStatusEx(ctypes.byref(status)):
            raise ctypes.WinError()
        return min(status.total_physical, status.commit_limit)

    import resource

    limits = [
        os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"),
        cgroups.memory_limit(),
        resource.getrlimit(resource.RLIMIT_AS)[0],
        resource.getrlimit(resource.RLIMIT_DATA)[0],
    ]
    return min(limit for limit in limits if limit is not None and limit > 0)


def check_fits(size: float, what: str, remedy: str) -> None:
    """Raise unless `size` bytes take at most two thirds of the memory limit."""
    if size <= _ALWAYS_FITS_BYTES:
        return
    limit = memory_limit()
    if size > _USABLE_SHARE * limit:
        raise CovaryError(
            "{what} would need {needed_gb:,.1f} GB, and this process may use {limit_gb:,.1f} GB. {remedy}",
            code="not_enough_memory",
            what=what,
            needed_gb=size / 1e9,
            limit_gb=limit / 1e9,
            remedy=remedy,
        )


class _MemoryStatus(ctypes.Structure):
    """Windows' MEMORYSTATUSEX."""

    _fields_ = (
        ("length", ctypes.c_uint32),
        ("load", ctypes.c_uint32),
        ("total_physical", ctypes.c_uint64),
        ("available_physical", ctypes.c_uint64),
        ("commit_limit", ctypes.c_uint64),
        ("available_commit", ctypes.c_uint64),
        ("total_virtual", ctypes.c_uint64),
        ("available_virtual", ctypes.c_uint64),
        ("available_extended_virtual", ctypes.c_uint64),
    )
