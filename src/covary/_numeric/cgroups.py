"""The limits that Linux's control groups, version 1 or 2, put on this process.

A limit on any group binds all the groups inside it, so the least on the way up applies.
"""

import math
import os
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path, PurePosixPath

_PROCESS = Path("/proc/self")
_UNIFIED = ""  # Version 2 has one hierarchy, which names no controllers.


def memory_limit() -> int | None:
    """The limit in bytes, or None if there is none."""
    limits = [
        limit
        for folder in _group_folders("memory")
        for name in ("memory.max", "memory.limit_in_bytes")
        for limit in _read_numbers(folder / name)
    ]
    return min(limits, default=None)


@cache
def cpu_limit() -> int | None:
    """The quota of processor time in cores, rounded up, or None if there is none."""
    limits = []
    for folder in _group_folders("cpu"):
        match _read_numbers(folder / "cpu.max", folder / "cpu.cfs_quota_us", folder / "cpu.cfs_period_us"):
            case [quota, period]:
                limits.append(math.ceil(quota / period))
    return min(limits, default=None)


@cache
def _group_folders(controller: str) -> list[Path]:
    """The folders of this process's group, and of each visible group above it."""
    groups = _groups_by_controller()
    hierarchy = controller if controller in groups else _UNIFIED
    if hierarchy not in groups:
        return []

    group = groups[hierarchy]
    folders = []
    for root, mount_point in _mounts(hierarchy):
        if group.is_relative_to(root) and ".." not in group.parts:
            inner = group.relative_to(root)
            folders += [mount_point / path for path in (inner, *inner.parents)]
    return folders


def _groups_by_controller() -> dict[str, PurePosixPath]:
    groups: dict[str, PurePosixPath] = {}
    for line in _read(_PROCESS / "cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        groups |= dict.fromkeys(controllers.split(","), PurePosixPath(path))
    return groups


def _mounts(hierarchy: str) -> Iterator[tuple[str, Path]]:
    """Each mount of a hierarchy, as the group at its top and its folder. A container sees only a subtree."""
    for line in _read(_PROCESS / "mountinfo").split("\n"):
        mount, _, filesystem = line.partition(" - ")
        kind = filesystem.partition(" ")[0]
        options = filesystem.rpartition(" ")[2]
        is_unified = kind == "cgroup2" and hierarchy == _UNIFIED
        if is_unified or (kind == "cgroup" and hierarchy in options.split(",")):
            root, mount_point = map(_unescape, mount.split(" ")[3:5])
            yield root, Path(mount_point)


def _unescape(field: str) -> str:
    """The kernel writes a path's spaces and backslashes in octal."""
    return re.sub(r"\\([0-7]{3})", lambda escape: chr(int(escape[1], 8)), field)


def _read_numbers(*files: Path) -> list[int]:
    """The whole numbers in these files. "max" and "-1", which mean no limit, are passed over."""
    return [int(word) for file in files for word in _read(file).split() if word.isdecimal()]


def _read(file: Path) -> str:
    try:
        return os.fsdecode(file.read_bytes())
    except OSError:
        return ""
