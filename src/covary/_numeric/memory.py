"""Refuse a result that cannot fit, before it is allocated."""

import os
import sys
from pathlib import Path

from covary.errors import CovaryError

_ALWAYS_FITS = 1 << 26
_UNKNOWN_MACHINE = 16 << 30


def memory_limit() -> int:
    """The bytes that this process may use: the least of the machine's, its container's and its own limit."""
    if sys.platform == "win32":
        return _UNKNOWN_MACHINE
    import resource

    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    limits += [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    container = Path("/sys/fs/cgroup/memory.max")
    if container.exists() and (setting := container.read_text().strip()).isdecimal():
        limits.append(int(setting))
    return min(limit for limit in limits if limit > 0)


def check_fits(size: float, what: str, remedy: str) -> None:
    """Raise unless `size` bytes take at most two thirds of the memory limit."""
    if size > _ALWAYS_FITS and size > (limit := memory_limit()) * 2 / 3:
        raise CovaryError(
            f"{what} would need {size / 1e9:,.1f} GB, "
            f"and this process may use {limit / 1e9:,.1f} GB. {remedy}"
        )
