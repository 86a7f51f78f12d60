"""python -m benchmarks.noise: how often `analyze` finds a relationship among unrelated columns."""

import argparse
import datetime

import numpy as np

import covary as cv
from benchmarks.planted import ABOUT_RELATIONSHIPS, independent, print_row


def days(count, start=datetime.date(2015, 1, 1)):
    return [start + datetime.timedelta(int(day)) for day in count]


def schools(rng, count=160, size=12):
    school = np.repeat(np.arange(count), size)
    noise = {f"x{index}": rng.normal(size=count)[school] for index in range(4)}
    return {"school": school + 1, **noise, "y": rng.normal(size=count)[school] + rng.normal(size=len(school))}


def walks(rng, count=150):
    return {"date": days(range(count)), **{name: rng.normal(size=count).cumsum() for name in "abcy"}}


def undated_walks(rng):
    return {name: values for name, values in walks(rng, 300).items() if name != "date"}


def panel_of_walks(rng, firms=40, years=12):
    series = {name: rng.normal(size=(firms, years)).cumsum(axis=1).ravel() for name in "abcy"}
    return {
        "firm": np.repeat(np.arange(firms), years),
        "year": np.tile(2000 + np.arange(years), firms),
        **series,
    }


NOISE = {
    "12 mixed columns, 60 rows": lambda rng: independent(rng, 60),
    "12 mixed columns, 1,000 rows": lambda rng: independent(rng, 1000),
    "160 schools of 12": schools,
    "25 schools of 40": lambda rng: schools(rng, 25, 40),
    "4 dated random walks": walks,
    "4 undated random walks": undated_walks,
    "a panel of random walks": panel_of_walks,
}


def alarm_share(make, tables, target="y"):
    analyses = (cv.analyze(make(np.random.default_rng(seed)), target) for seed in range(tables))
    return np.mean([any(each.kind in ABOUT_RELATIONSHIPS for each in result.findings) for result in analyses])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=200, help="tables of each sort")
    tables = parser.parse_args().tables
    print_row("Noise", ["With a target", "Without"])
    print_row("---", ["---", "---"])
    for title, make in NOISE.items():
        print_row(title, [f"{alarm_share(make, tables, target):.1%}" for target in ("y", None)])


if __name__ == "__main__":
    main()
