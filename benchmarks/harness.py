"""Time covary beside its peers: warmed up, in turns, by the median, with the answers checked."""

import gc
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from benchmarks.memory import Children

PAUSE_SECONDS = 0.15  # A peer's BLAS threads spin for a while after it returns.
SLOW_SECONDS = 4.0  # A call this slow is timed once, as is a peer far behind another.
SHORTEST_TURN = 0.02

CASES = {}


@dataclass
class Race:
    """One job done several ways. `agree(ours, theirs)` raises unless a peer's answer matches ours."""

    ours: Callable
    peers: dict[str, Callable]
    agree: Callable
    cleanup: list[Callable] = field(default_factory=list)
    in_process: bool = True
    """False if the runners do their work through `python`."""


@dataclass
class SelfTimed:
    """What a runner returns if it keeps its own time, as one in another process does."""

    seconds: float
    answer: object


def case(name, target, shape):
    """Register a function that builds a Race. `target` is the wanted ratio of the fastest peer to us."""

    def register(build):
        CASES[name] = (build, target, shape)
        return build

    return register


def python(*arguments, **environment):
    """Run a child Python and return what it prints."""
    # An installed package has its bytecode, so an editable one must be allowed to keep its own.
    inherited = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    command = [*Children.launcher(), sys.executable, *arguments]
    done = subprocess.run(command, env=inherited | environment, check=True, capture_output=True, text=True)
    Children.record(done.stderr)
    return done.stdout


def _timed(call, repeats=1):
    start = time.perf_counter()
    for _ in range(repeats):
        answer = call()
    seconds = (time.perf_counter() - start) / repeats
    if isinstance(answer, SelfTimed):
        seconds = answer.seconds
        answer = answer.answer
    time.sleep(PAUSE_SECONDS if seconds > 1e-3 else 0)
    return seconds, answer


def run(race, turns):
    """Median seconds for each runner, by name."""
    runners = {"covary": race.ours, **race.peers}
    gc.collect()
    first, ours = {}, None
    for name, call in runners.items():
        first[name], answer = _timed(call)
        if name == "covary":
            ours = answer
        else:
            race.agree(ours, answer)
    del ours, answer
    # The second call is the first turn. It tells a slow peer from one that was only compiling.
    warm = {
        name: _timed(call)[0] if first[name] < 4 * SLOW_SECONDS else first[name]
        for name, call in runners.items()
    }
    fastest = min(warm[name] for name in race.peers)
    settled = {name for name in runners if warm[name] > SLOW_SECONDS}
    settled |= {name for name in race.peers if warm[name] > 2 * fastest}
    seconds = {name: [warm[name]] for name in runners}
    for _ in range(turns - 1):
        for name, call in runners.items():
            if name not in settled:
                seconds[name].append(_timed(call, max(1, int(SHORTEST_TURN / warm[name])))[0])
    return {name: statistics.median(times) for name, times in seconds.items()}
