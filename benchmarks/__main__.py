"""python -m benchmarks [PATTERN ...] times the cases whose names match, and prints a table."""

import argparse
import importlib
import pkgutil
import re

from benchmarks import cases, harness


def row(name, turns):
    build, target, shape = harness.CASES[name]
    race = build()
    try:
        seconds = harness.run(race, turns)
        memory = harness.peak_megabytes(race.ours)
    finally:
        for release in race.cleanup:
            release()
    peer = min(race.peers, key=seconds.get)
    ratio = seconds[peer] / seconds["covary"]
    floor = f"{seconds['covary'] / seconds['floor']:.2f}×" if race.floor else ""
    verdict = "" if ratio >= target else " (missed)"
    times = [f"{seconds['covary']:.3g}", f"{peer} {seconds[peer]:.3g}"]
    return [name, shape, *times, f"{ratio:.2f}×", f"{target:.3g}×{verdict}", floor, f"{memory:.0f}"]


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
    print("| Case | Input | covary (s) | Fastest peer (s) | Ratio | Target | Over floor | Peak MB |")
    print("| --- " * 8 + "|")
    for name in names:
        print("|", " | ".join(row(name, options.turns)), "|", flush=True)


main()
