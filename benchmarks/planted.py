"""python -m benchmarks.planted: how often `analyze` finds what was planted, and how often it cries wolf.

Each table starts as independent columns of mixed kinds, with a target that follows one of them. A
planter adds one fault, of a size drawn at random, and names the columns that its finding must list.
"""

import argparse

import numpy as np

import covary as cv

SIZES = (500, 5_000, 50_000)
CLEAN_PER_PLANTED = 5  # False alarms are rare, so they need more tables to measure.
ABOUT_RELATIONSHIPS = {
    *("driver", "leak", "confounded", "reversal", "nonlinear", "redundant"),
    *("identity", "composition", "ill_conditioned", "missingness", "coded"),
    *("dominant", "interaction", "link"),
}
PLANTERS = {}


def planter(plant):
    PLANTERS[plant.__name__] = plant
    return plant


def with_missing(values, is_missing):
    return np.where(is_missing, np.nan, values)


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
        "patchy": with_missing(rng.normal(size=n), rng.random(n) < 0.05),
        "cause": rng.normal(size=n),
        "y": rng.normal(size=n),
    }


@planter
def identifier(table, rng, n):
    choices = [np.arange(1, n + 1), rng.permutation(n) + 10_000, [f"K{k:07}" for k in rng.permutation(n)]]
    table["entry"] = choices[rng.integers(3)]
    return ["entry"]


@planter
def constant(table, rng, n):
    table["fixed"] = with_missing(np.full(n, 0.1), rng.random(n) < rng.choice([0, 0.05]))
    return ["fixed"]


@planter
def duplicate_rows(table, rng, n):
    copies = rng.integers(0, n, int(n * rng.uniform(0.01, 0.1)))
    table.update({name: np.append(values, values[copies]) for name, values in table.items()})
    return []


@planter
def sentinel(table, rng, n):
    table["normal"] = np.where(
        rng.random(n) < rng.uniform(0.01, 0.1), rng.choice([-999, 9999, -99]), table["normal"]
    )
    return ["normal"]


@planter
def skewed(table, rng, n):
    table["y"] = np.exp(rng.uniform(0.6, 1.2) * table["y"])
    return ["y"]


@planter
def outliers(table, rng, n):
    rows = rng.choice(n, rng.integers(1, 6), replace=False)
    table["cause"][rows] = rng.uniform(10, 100) * rng.uniform(1, 1.5, len(rows))
    return ["cause"]


@planter
def rare_level(table, rng, n):
    table["colour"][rng.choice(n, rng.integers(1, 6), replace=False)] = "pink"
    return ["colour"]


@planter
def coded(table, rng, n):
    codes = np.sort(rng.choice(np.arange(1, 40) * rng.choice([1, 5, 10]), rng.integers(7, 15), replace=False))
    picks = rng.integers(0, len(codes), n)
    table["ward"] = codes[picks]
    table["y"] = table["y"] + rng.normal(0, 1.2, len(codes))[picks]
    return ["ward"]


@planter
def missingness(table, rng, n):
    name, is_likely = [("normal", table["normal"] > 55), ("colour", table["colour"] == "red")][
        rng.integers(2)
    ]
    table["uniform"] = with_missing(
        table["uniform"], rng.random(n) < np.where(is_likely, rng.uniform(0.35, 0.7), 0.05)
    )
    return ["uniform", name]


@planter
def row_loss(table, rng, n):
    table["uniform"] = with_missing(table["uniform"], rng.random(n) < rng.uniform(0.2, 0.9))
    return ["uniform"]


@planter
def redundant(table, rng, n):
    table["copy"] = 1.8 * (table["normal"] + rng.normal(0, rng.uniform(0, 3.5), n)) + 32
    return ["normal", "copy"]


@planter
def identity(table, rng, n):
    parts = rng.gamma(4, 25, (3, n))
    decimals = rng.choice([0, 1, 2, 12])
    table.update(zip(["first", "second", "third"], parts.round(decimals), strict=True))
    table["whole"] = (np.array([1, 1, rng.choice([1, 2, -0.5])]) @ parts).round(decimals)
    return ["first", "second", "third", "whole"]


@planter
def composition(table, rng, n):
    shares = rng.dirichlet(rng.uniform(1, 6, rng.integers(3, 6)), n).T
    names = [f"part_{index}" for index in range(len(shares))]
    table.update(zip(names, (100 * shares).round(rng.choice([1, 2, 12])), strict=True))
    return names


@planter
def ill_conditioned(table, rng, n):
    table["first"], table["second"] = rng.normal(size=(2, n))
    table["blend"] = table["first"] + table["second"] + rng.normal(0, rng.uniform(0.005, 0.06), n)
    return ["first", "second", "blend"]


@planter
def nonlinear(table, rng, n):
    x = table["dial"] = rng.uniform(-1, 1, n)
    curve = [x**2, np.abs(x), np.sin(2 * np.pi * x), np.exp(4 * x), -(x**2) + x / 2][rng.integers(5)]
    table["y"] = table["y"] + rng.uniform(0.9, 1.6) * curve / curve.std()
    return ["dial", "y"]


@planter
def leak(table, rng, n):
    table["afterwards"] = table["y"] + rng.normal(0, rng.uniform(0.02, 0.12), n)
    if rng.random() < 0.3:
        table["y"] = np.where(table["afterwards"] > 0.3, "yes", "no")
    return ["afterwards"]


def third_column(table, rng, n):
    """Standardised values that the table holds as a number or as a category."""
    if rng.random() < 0.5:
        table["third"] = rng.normal(size=n)
        return table["third"]
    picks = rng.integers(0, 4, n)
    table["third"] = np.array(["north", "east", "west", "south"])[picks]
    return (picks - 1.5) / 1.118  # The mean and sd of 0, 1, 2 and 3.


@planter
def confounded(table, rng, n):
    third = third_column(table, rng, n)
    table["suspect"] = third + rng.normal(0, rng.uniform(0.5, 1.1), n)
    table["y"] = table["y"] + rng.uniform(0.9, 1.6) * third
    return ["suspect", "y", "third"]


@planter
def reversal(table, rng, n):
    third = third_column(table, rng, n)
    noise = rng.normal(0, 0.7, n)
    table["suspect"] = third + noise
    table["y"] = table["y"] + rng.uniform(1.2, 1.8) * third - rng.uniform(0.6, 1) * noise
    return ["suspect", "y", "third"]


@planter
def dominant(table, rng, n):
    table["main"] = rng.normal(size=n)
    table["y"] = table["y"] + rng.uniform(1.5, 4) * table["main"]
    return ["main"]


@planter
def interaction(table, rng, n):
    table["y"] = table["y"] + rng.uniform(0.8, 1.5) * table["cause"] * table["flag"]
    return ["cause", "flag"]


@planter
def driver(table, rng, n):
    return ["cause"]


def is_found(kind, rows, seed):
    rng = np.random.default_rng([seed, rows, list(PLANTERS).index(kind)])
    table = independent(rng, rows)
    table["y"] += 0.45 * table["cause"]
    planted = set(PLANTERS[kind](table, rng, rows))
    findings = cv.analyze(table, "y").findings
    kinds = ("driver", "dominant") if kind == "driver" else (kind,)
    return any(finding.kind in kinds and planted <= set(finding.columns) for finding in findings)


def false_alarms(rows, seed):
    """The kinds of relationship found among independent columns, with each sort of target in turn."""
    table = independent(np.random.default_rng([seed, rows]), rows)
    findings = cv.analyze(table, ["y", "flag", "colour", None][seed % 4]).findings
    return {finding.kind for finding in findings} & ABOUT_RELATIONSHIPS


def print_row(title, cells):
    print("|", " | ".join([title, *cells]), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=20, help="tables for each kind and size")
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.tables)

    print_row("Kind", [f"{rows:,} rows" for rows in SIZES])
    print_row("---", ["---" for _ in SIZES])
    recall = {}
    for kind in PLANTERS:
        recall[kind] = [np.mean([is_found(kind, rows, seed) for seed in seeds]) for rows in SIZES]
        print_row(kind, [f"{share:.0%}" for share in recall[kind]])
    print_row("**all kinds**", [f"{share:.1%}" for share in np.mean(list(recall.values()), axis=0)])

    clean_seeds = range(CLEAN_PER_PLANTED * seeds.start, CLEAN_PER_PLANTED * seeds.stop)
    alarms = [np.mean([bool(false_alarms(rows, seed)) for seed in clean_seeds]) for rows in SIZES]
    print_row("**false alarms**", [f"{share:.1%}" for share in alarms])


if __name__ == "__main__":
    main()
