"""The limits on memory and processors that a container, the system or the user sets."""

import ctypes
import os
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import covary as cv
from covary._numeric import cgroups, memory, threads
from tests.process.children import posix_only, python

GB = 10**9
V1_UNLIMITED = 9223372036854771712


def forget_groups():
    cgroups._group_folders.cache_clear()
    cgroups.cpu_limit.cache_clear()


@pytest.fixture
def container(tmp_path, monkeypatch):
    """Fakes /proc/self and the groups' files. A mount is (its top group, folder, type, options)."""

    def make(groups, mounts, files):
        top = tmp_path / "control groups"
        escaped = str(top).replace(" ", r"\040")
        lines = [
            f"37 36 0:33 {root} {escaped}/{folder} rw,relatime shared:9 - {kind} cgroup {options}\n"
            for root, folder, kind, options in mounts
        ]
        (tmp_path / "mountinfo").write_text("".join(["25 1 8:1 / / rw - ext4 /dev/sda1 rw\n", *lines]))
        (tmp_path / "cgroup").write_text("\n".join(groups))
        for name, setting in files.items():
            (top / name).parent.mkdir(parents=True, exist_ok=True)
            (top / name).write_text(f"{setting}\n")

    monkeypatch.setattr(cgroups, "_PROCESS", tmp_path)
    forget_groups()
    yield make
    forget_groups()


@posix_only
def test_the_least_limit_on_the_way_up_binds_a_nested_group(container):
    files = {
        "v2/memory.max": 3 * GB,
        "v2/jobs/memory.max": GB,
        "v2/jobs/cpu.max": "250000 100000",
        "v2/jobs/ours/memory.max": "max",
        "v2/jobs/ours/cpu.max": "max 100000",
        "v2/jobs/theirs/memory.max": 1,
    }
    container(["0::/jobs/ours"], [("/", "v2", "cgroup2", "rw")], files)
    assert memory.memory_limit() == GB
    assert cgroups.cpu_limit() == 3


@posix_only
@pytest.mark.parametrize(("root", "folder"), [("/", "docker/ab/"), ("/docker/ab", "")])
def test_version_one_is_read_from_the_host_and_from_inside_a_container(container, root, folder):
    mounts = [
        (root, "memory", "cgroup", "rw,memory"),
        (root, "cpu", "cgroup", "rw,cpu,cpuacct"),
        ("/", "unified", "cgroup2", "rw"),
    ]
    files = {
        "memory/memory.limit_in_bytes": V1_UNLIMITED,
        f"memory/{folder}memory.limit_in_bytes": GB,
        f"cpu/{folder}cpu.cfs_quota_us": 50_000,
        f"cpu/{folder}cpu.cfs_period_us": 100_000,
    }
    container(["4:memory:/docker/ab", "3:cpuset:/", "2:cpu,cpuacct:/docker/ab", "0::/"], mounts, files)
    assert memory.memory_limit() == GB
    assert cgroups.cpu_limit() == 1


@posix_only
def test_a_group_without_a_quota_sets_no_limit(container):
    files = {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100_000}
    container(["1:cpu:/"], [("/", "cpu", "cgroup", "rw,cpu")], files)
    assert (cgroups.cpu_limit(), cgroups.memory_limit()) == (None, None)


def test_a_system_without_groups_sets_no_limit(container):
    assert (cgroups.cpu_limit(), cgroups.memory_limit()) == (None, None)


@posix_only
@pytest.mark.parametrize(("cores", "setting", "expected"), [(64, "", 4), (2, "", 2), (64, "9", 9)])
def test_a_quota_limits_the_threads_unless_the_user_sets_them(
    container, monkeypatch, cores, setting, expected
):
    container(["0::/"], [("/", "v2", "cgroup2", "rw")], {"v2/cpu.max": "400000 100000"})
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: range(cores), raising=False)
    monkeypatch.setenv("COVARY_THREADS", setting)
    assert threads.thread_count() == expected


@pytest.mark.parametrize(("physical", "commit"), [(5 * GB, 7 * GB), (64 * GB, 5 * GB)])
def test_windows_is_asked_for_its_memory(monkeypatch, physical, commit):
    def global_memory_status(pointer):
        words = ctypes.cast(pointer, ctypes.POINTER(ctypes.c_uint64))
        words[1] = physical
        words[3] = commit
        return words[0] == 64  # The call fails unless it is told the structure's size.

    kernel32 = SimpleNamespace(GlobalMemoryStatusEx=global_memory_status)
    with monkeypatch.context() as windows:
        windows.setattr(ctypes, "windll", SimpleNamespace(kernel32=kernel32), raising=False)
        windows.setattr(sys, "platform", "win32")
        limit = memory.memory_limit()
    assert limit == 5 * GB


@posix_only
@pytest.mark.parametrize(
    "call",
    ["cv.distances(np.zeros((60_000, 2)) + np.arange(60_000)[:, None])", "cv.correlate(np.eye(3, 40_000))"],
)
def test_a_result_past_the_memory_cap_is_refused_before_it_is_allocated(call):
    done = python(f"""
        import resource
        resource.setrlimit(resource.RLIMIT_AS, (8 << 30, 8 << 30))
        try:
            {call}
        except cv.CovaryError as error:
            print(error)
    """)
    assert "this process may use 8.6 GB" in done.stdout, done.stderr


def test_running_out_of_memory_midway_is_a_plain_error(monkeypatch):
    monkeypatch.setattr("covary.lifetimes.survival.kaplan_meier", lambda *_: np.empty(1 << 58))
    with pytest.raises(cv.CovaryError, match="ran out of memory"):
        cv.survival({"weeks": [1, 2], "ended": [1, 0]}, "weeks", "ended")
