"""python -m benchmarks.coverage [PATTERN] [RUNS] gives how often each kind of 95% interval holds the truth.

Each scenario draws a table in which the term `x` has a known coefficient, and fits it with default errors.
"""

import re
import sys
import warnings
from functools import partial

import numpy as np
from scipy import special

import covary as cv

SLOPE = 0.5


def fit(table, features=("x",), **options):
    return cv.regress(table, "y", features, **options)


def treated_clusters(rng, clusters, treated, size_spread=0.0):
    sizes = np.ceil(20 * rng.lognormal(0, size_spread, clusters)).astype(int)
    group = np.repeat(np.arange(clusters), sizes)
    x = 1.0 * (group < treated)
    y = SLOPE * x + rng.normal(size=clusters)[group] + rng.normal(size=len(x))
    return fit({"y": y, "x": x, "g": group}, cluster="g")


def two_way(rng):
    firm, year = np.divmod(np.arange(900), 30)
    x, noise = (
        rng.normal(size=(2, 30))[:, firm] + rng.normal(size=(2, 30))[:, year] + rng.normal(size=(2, 900))
    )
    return fit({"y": SLOPE * x + noise, "x": x, "f": firm, "t": year}, cluster=["f", "t"])


def survey(rng):
    unit = np.repeat(np.arange(60), 15)
    x, noise = rng.normal(size=(2, 60))[:, unit] / 2 + rng.normal(size=(2, 900))
    table = {"y": SLOPE * x + noise, "x": x, "s": unit // 2, "u": unit % 2, "w": rng.uniform(500, 3000, 900)}
    return fit(table, cluster="u", strata="s", weights="w")


def panel(rng, family):
    unit, period = np.divmod(np.arange(2000), 20)
    effect = rng.normal(size=100)[unit] / 2
    x = effect + rng.normal(size=2000)
    linear = SLOPE * x + effect + period / 40
    draws = {
        "linear": linear + rng.normal(size=2000),
        "logistic": linear > rng.logistic(size=2000),
        "poisson": rng.poisson(np.exp(linear)),
    }
    table = {"y": draws[family], "x": x, "u": unit, "t": period}
    return fit(table, absorb=["u", "t"], cluster="u", family=family)


def random_intercept(rng, groups, family="linear"):
    group = np.repeat(np.arange(groups), 20)
    x = rng.normal(size=groups)[group]
    linear = SLOPE * x + rng.normal(size=groups)[group] / 2
    y = linear > rng.logistic(size=len(x)) if family == "logistic" else linear + rng.normal(size=len(x))
    return fit({"y": y, "x": x, "g": group}, random="g")


def random_slope(rng, groups):
    group = np.repeat(np.arange(groups), 10)
    x, noise = rng.normal(size=(2, len(group)))
    intercept, slope = rng.normal(size=(2, groups))[:, group]
    y = intercept + (SLOPE + slope / 3) * x + noise
    return fit({"y": y, "x": x, "g": group}, random="g", random_slopes="x")


def beside_a_random_slope(rng, groups):
    """x is constant within groups, whose intercepts and slopes of another term go together."""
    group = np.repeat(np.arange(groups), 10)
    day = np.tile(np.arange(10.0), groups)
    x, intercept, own = rng.normal(size=(3, groups))[:, group]
    y = SLOPE * x + intercept + (intercept + own) / 5 * day + rng.normal(size=len(x))
    return fit({"y": y, "x": x, "day": day, "g": group}, ["x", "day"], random="g", random_slopes="day")


def imputed_confounder(rng):
    """Whether the confounder is missing depends on the target."""
    confounder, own, noise = rng.normal(size=(3, 400))
    x = confounder + own
    y = SLOPE * x + confounder + noise
    is_missing = rng.random(400) < special.expit(y / 2 - 1)
    return fit({"y": y, "x": x, "z": np.where(is_missing, np.nan, confounder)}, None)


def negative_binomial(rng):
    x = rng.normal(size=400)
    return fit({"y": rng.poisson(np.exp(1 + SLOPE * x) * rng.gamma(2, 1 / 2, 400)), "x": x}, family="negbin")


def ordinal(rng):
    x = rng.normal(size=400)
    y = np.digitize(SLOPE * x + rng.logistic(size=400), [-1.5, -0.5, 0.5, 1.5])
    return fit({"y": y, "x": x}, family="ordinal")


def multinomial(rng):
    x = rng.normal(size=400)
    y = (np.outer(x, [0, SLOPE, -SLOPE]) + rng.gumbel(size=(400, 3))).argmax(axis=1)
    return fit({"y": y, "x": x}, family="multinomial", reference={"y": 0})


def trials(rng):
    x = rng.normal(size=100)
    n = rng.integers(5, 60, 100)
    return fit({"y": rng.binomial(n, special.expit(SLOPE * x)), "x": x, "n": n}, trials="n")


def quantile(rng, share):
    """The spread grows with x, and the noise has its quantile at 0."""
    x = rng.uniform(0, 3, 800)
    noise = rng.exponential(size=800) + np.log1p(-share)
    return fit({"y": SLOPE * x + (1 + x) * noise, "x": x}, quantile=share)


def cox(rng, cluster=None):
    """Rows of a cluster share their x, and through a normal copula their luck."""
    group = np.repeat(np.arange(60), 8) if cluster else np.arange(480)
    x, shared = rng.normal(size=(2, 480))[:, group]
    ends = -special.log_ndtr((shared + rng.normal(size=480)) / np.sqrt(2)) / np.exp(SLOPE * x)
    last_seen = rng.exponential(2, 480)
    table = {"y": np.minimum(ends, last_seen), "x": x, "e": ends < last_seen, "g": group}
    return fit(table, event="e", cluster=cluster)


SCENARIOS = {
    "6 clusters, 3 treated": partial(treated_clusters, clusters=6, treated=3),
    "20 clusters, 3 treated": partial(treated_clusters, clusters=20, treated=3),
    "60 unequal clusters": partial(treated_clusters, clusters=60, treated=30, size_spread=1),
    "100 clusters": partial(treated_clusters, clusters=100, treated=50),
    "two-way clusters, 30 × 30": two_way,
    "a survey of 30 strata": survey,
    **{f"absorbed, {family}": partial(panel, family=family) for family in ("linear", "logistic", "poisson")},
    "random intercept, 10 groups": partial(random_intercept, groups=10),
    "random intercept, logistic, 50 groups": partial(random_intercept, groups=50, family="logistic"),
    "random slope, 8 groups": partial(random_slope, groups=8),
    "random slope, 40 groups": partial(random_slope, groups=40),
    "beside a random slope, 8 groups": partial(beside_a_random_slope, groups=8),
    "an imputed confounder": imputed_confounder,
    "negative binomial": negative_binomial,
    "ordinal": ordinal,
    "multinomial": multinomial,
    "successes out of trials": trials,
    "median, uneven spread": partial(quantile, share=0.5),
    "0.9 quantile, uneven spread": partial(quantile, share=0.9),
    "Cox": cox,
    "Cox, 60 clusters": partial(cox, cluster="g"),
}


def covers(model):
    term = model["1: x" if model.family == "multinomial" else "x"]
    return term.ci_low <= SLOPE <= term.ci_high


def main(pattern="", runs="1000"):
    warnings.simplefilter("ignore")
    print("| Scenario | Covered |\n| --- | --- |")
    for name in filter(re.compile(pattern).search, SCENARIOS):
        rng = np.random.default_rng(0)
        share = np.mean([covers(SCENARIOS[name](rng)) for _ in range(int(runs))])
        print(f"| {name} | {share:.1%} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
