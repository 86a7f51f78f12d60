"""python -m benchmarks [PATTERN ...] times the cases whose names match, and prints a table."""

import argparse
import importlib
import math
import pkgutil
import re
import sys

from benchmarks import cases, harness, results
from benchmarks.memory import peak_megabytes


def measure(name, turns):
    build, target, shape = harness.CASES[name]
    race = build()
    try:
        seconds = harness.run(race, turns)
        megabytes = peak_megabytes(race.ours, race.in_process) if sys.platform == "linux" else math.nan
    finally:
        for release in race.cleanup:
            release()

    peer = min(race.peers, key=seconds.get)
    return results.Result(
        case=name,
        input=shape,
        seconds=round(seconds["covary"], 4),
        peer=peer,
        peer_seconds=round(seconds[peer], 4),
        target=round(target, 3),
        megabytes=round(megabytes, 0),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument("--list", action="store_true", help="name the cases without timing them")
    parser.add_argument(
        "--save", action="store_true", help="write the figures to the data file and the manual"
    )
    options = parser.parse_args()

    for module in pkgutil.iter_modules(cases.__path__):
        importlib.import_module(f"{cases.__name__}.{module.name}")
    names = [name for name in harness.CASES if any(re.search(word, name) for word in options.words or [""])]
    if options.list:
        print(*names, sep="\n")
        return

    print(results.HEADER)
    for name in names:
        result = measure(name, options.turns)
        print(result.as_markdown(), flush=True)
        if options.save:
            results.save(result, harness.CASES)


main()
