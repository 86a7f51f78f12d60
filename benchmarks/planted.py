"""python -m benchmarks.planted: how often `analyze` finds what was planted, and how often it cries wolf.

Each table starts as independent columns of mixed kinds, with a target that follows one of them. A
planter adds one fault, of a size drawn at random, and names the columns that its finding must list.
"""

import argparse

import numpy as np

import covary as cv

SIZES = (500, 5_000, 50_000)
ABOUT_RELATIONSHIPS = {
    *("driver", "leak", "confounded", "reversal", "nonlinear", "redundant"),
    *("identity", "composition", "ill_conditioned", "missingness", "coded"),
}
PLANTERS = {}


def planter(plant):
    PLANTERS[plant.__name__] = plant
    return plant


def with_gaps(values, is_gap):
    return np.where(is_gap, np.nan, values)


def independent(rng, n):
    return {
        "normal": rng.normal(50, 10, n),
        "uniform": rng.uniform(0, 1, n),
        "long_tailed": rng.lognormal(0, 0.8, n),
        "events": rng.poisson(2, n),
        "rating": rng.integers(1, 8, n),
        "flag": rng.random(n) < 0.3,
        "seldom": rng.random(n) < 0.03,
        "colour": rng.choice(["red", "green", "blue", "grey"], n),
        "town": np.char.add("town ", rng.integers(0, 25, n).astype(str)),
        "patchy": with_gaps(rng.normal(size=n), rng.random(n) < 0.05),
        "cause": rng.normal(size=n),
        "y": rng.normal(size=n),
    }


@planter
def identifier(t, rng, n):
    choices = [np.arange(1, n + 1), rng.permutation(n) + 10_000, [f"K{k:07}" for k in rng.permutation(n)]]
    t["entry"] = choices[rng.integers(3)]
    return ["entry"]


@planter
def constant(t, rng, n):
    t["fixed"] = with_gaps(np.full(n, 0.1), rng.random(n) < rng.choice([0, 0.05]))
    return ["fixed"]


@planter
def duplicate_rows(t, rng, n):
    copies = rng.integers(0, n, int(n * rng.uniform(0.01, 0.1)))
    t.update({name: np.append(values, values[copies]) for name, values in t.items()})
    return []


@planter
def sentinel(t, rng, n):
    t["normal"] = np.where(rng.random(n) < rng.uniform(0.01, 0.1), rng.choice([-999, 9999, -99]), t["normal"])
    return ["normal"]


@planter
def skewed(t, rng, n):
    t["y"] = np.exp(rng.uniform(0.6, 1.2) * t["y"])
    return ["y"]


@planter
def outliers(t, rng, n):
    rows = rng.choice(n, rng.integers(1, 6), replace=False)
    t["cause"][rows] = rng.uniform(10, 100) * rng.uniform(1, 1.5, len(rows))
    return ["cause"]


@planter
def rare_level(t, rng, n):
    t["colour"][rng.choice(n, rng.integers(1, 6), replace=False)] = "pink"
    return ["colour"]


@planter
def coded(t, rng, n):
    codes = np.sort(rng.choice(np.arange(1, 40) * rng.choice([1, 5, 10]), rng.integers(7, 15), replace=False))
    picks = rng.integers(0, len(codes), n)
    t["ward"], t["y"] = codes[picks], t["y"] + rng.normal(0, 1.2, len(codes))[picks]
    return ["ward"]


@planter
def missingness(t, rng, n):
    name, is_likely = [("normal", t["normal"] > 55), ("colour", t["colour"] == "red")][rng.integers(2)]
    t["uniform"] = with_gaps(t["uniform"], rng.random(n) < np.where(is_likely, rng.uniform(0.35, 0.7), 0.05))
    return ["uniform", name]


@planter
def row_loss(t, rng, n):
    t["uniform"] = with_gaps(t["uniform"], rng.random(n) < rng.uniform(0.2, 0.9))
    return ["uniform"]


@planter
def redundant(t, rng, n):
    t["copy"] = 1.8 * (t["normal"] + rng.normal(0, rng.uniform(0, 3.5), n)) + 32
    return ["normal", "copy"]


@planter
def identity(t, rng, n):
    parts = rng.gamma(4, 25, (3, n))
    decimals = rng.choice([0, 1, 2, 12])
    t.update(zip(["first", "second", "third"], parts.round(decimals), strict=True))
    t["whole"] = (np.array([1, 1, rng.choice([1, 2, -0.5])]) @ parts).round(decimals)
    return ["first", "second", "third", "whole"]


@planter
def composition(t, rng, n):
    shares = rng.dirichlet(rng.uniform(1, 6, rng.integers(3, 6)), n).T
    names = [f"part_{place}" for place in range(len(shares))]
    t.update(zip(names, (100 * shares).round(rng.choice([1, 2, 12])), strict=True))
    return names


@planter
def ill_conditioned(t, rng, n):
    t["first"], t["second"] = rng.normal(size=(2, n))
    t["blend"] = t["first"] + t["second"] + rng.normal(0, rng.uniform(0.005, 0.06), n)
    return ["first", "second", "blend"]


@planter
def nonlinear(t, rng, n):
    x = t["dial"] = rng.uniform(-1, 1, n)
    curve = [x**2, np.abs(x), np.sin(2 * np.pi * x), np.exp(4 * x), -(x**2) + x / 2][rng.integers(5)]
    t["y"] = t["y"] + rng.uniform(0.9, 1.6) * curve / curve.std()
    return ["dial", "y"]


@planter
def leak(t, rng, n):
    t["afterwards"] = t["y"] + rng.normal(0, rng.uniform(0.02, 0.35), n)
    if rng.random() < 0.3:
        t["y"] = np.where(t["afterwards"] > 0.3, "yes", "no")
    return ["afterwards"]


def third_column(t, rng, n):
    """Standardised values that the table holds as a number or as a category."""
    if rng.random() < 0.5:
        t["third"] = rng.normal(size=n)
        return t["third"]
    picks = rng.integers(0, 4, n)
    t["third"] = np.array(["north", "east", "west", "south"])[picks]
    return (picks - 1.5) / 1.118


@planter
def confounded(t, rng, n):
    third = third_column(t, rng, n)
    t["suspect"] = third + rng.normal(0, rng.uniform(0.5, 1.1), n)
    t["y"] = t["y"] + rng.uniform(0.9, 1.6) * third
    return ["suspect", "y", "third"]


@planter
def reversal(t, rng, n):
    third, own = third_column(t, rng, n), rng.normal(0, 0.7, n)
    t["suspect"] = third + own
    t["y"] = t["y"] + rng.uniform(1.2, 1.8) * third - rng.uniform(0.6, 1) * own
    return ["suspect", "y", "third"]


@planter
def driver(t, rng, n):
    return ["cause"]


def is_found(kind, rows, seed):
    rng = np.random.default_rng([seed, rows, list(PLANTERS).index(kind)])
    table = independent(rng, rows)
    table["y"] += 0.45 * table["cause"]
    wanted = set(PLANTERS[kind](table, rng, rows))
    return any(one.kind == kind and wanted <= set(one.columns) for one in cv.analyze(table, "y").findings)


def false_alarms(rows, seed):
    """The kinds of relationship found among independent columns, with each sort of target in turn."""
    table = independent(np.random.default_rng([seed, rows]), rows)
    findings = cv.analyze(table, ["y", "flag", "colour", None][seed % 4]).findings
    return {one.kind for one in findings} & ABOUT_RELATIONSHIPS


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=20, help="tables for each kind and size")
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.tables)
    print(
        "| Kind |", " | ".join(f"{rows:,} rows" for rows in SIZES), "|\n| --- " + "| --- " * len(SIZES) + "|"
    )
    found = []
    for kind in PLANTERS:
        found.append([np.mean([is_found(kind, rows, seed) for seed in seeds]) for rows in SIZES])
        print(f"| {kind} |", " | ".join(f"{share:.0%}" for share in found[-1]), "|", flush=True)
    print("| **all kinds** |", " | ".join(f"{share:.1%}" for share in np.mean(found, axis=0)), "|")
    clean = range(5 * seeds.start, 5 * seeds.stop)
    alarms = [np.mean([bool(false_alarms(rows, seed)) for seed in clean]) for rows in SIZES]
    print("| **false alarms** |", " | ".join(f"{share:.1%}" for share in alarms), "|")


if __name__ == "__main__":
    main()
