"""python -m benchmarks [PATTERN ...] times the cases whose names match, and prints a table."""

import argparse
import importlib
import pkgutil
import re
import sys

from benchmarks import cases, harness
from benchmarks.memory import peak_megabytes


def _memory(race, call):
    return f"{peak_megabytes(call, race.in_process):.0f}" if sys.platform == "linux" else ""


def row(name, turns):
    build, target, shape = harness.CASES[name]
    race = build()
    try:
        seconds = harness.run(race, turns)
        peer = min(race.peers, key=seconds.get)
        memory = _memory(race, race.ours), _memory(race, race.peers[peer])
    finally:
        for release in race.cleanup:
            release()
    ratio = seconds[peer] / seconds["covary"]
    floor = f"{seconds['covary'] / seconds['floor']:.2f}×" if race.floor else ""
    verdict = "" if ratio >= target else " (missed)"
    times = [f"{seconds['covary']:.3g}", f"{peer} {seconds[peer]:.3g}"]
    return [name, shape, *times, f"{ratio:.2f}×", f"{target:.3g}×{verdict}", floor, *memory]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--turns", type=int, default=5)
    parser.add_argument("--list", action="store_true", help="name the cases without timing them")
    options = parser.parse_args()
    for module in pkgutil.iter_modules(cases.__path__):
        importlib.import_module(f"{cases.__name__}.{module.name}")
    names = [name for name in harness.CASES if any(re.search(word, name) for word in options.words or [""])]
    if options.list:
        print(*names, sep="\n")
        return
    print("| Case | Input | covary (s) | Fastest peer (s) | Ratio | Target | Over floor | MB | Peer MB |")
    print("| --- " * 9 + "|")
    for name in names:
        print("|", " | ".join(row(name, options.turns)), "|", flush=True)


main()
