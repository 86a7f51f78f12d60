"""A table with a column for every role, and a call of each public function and each kind of model on it."""

from functools import partial

import numpy as np

import covary as cv

FEATURES = ["x", "z", "arm"]


def columns(rows=240, groups=12):
    rng = np.random.default_rng(0)
    x, z, noise = rng.normal(size=(3, rows))
    group = rng.permutation(rows) % groups
    is_treated = rng.random(rows) < 0.5
    signal = 0.5 * x + 0.4 * is_treated + 0.5 * rng.normal(size=groups)[group]
    trials = rng.integers(1, 9, rows)
    return {
        "y": signal + noise,
        "x": x,
        "z": z,
        "arm": np.where(is_treated, "treated", "control"),
        "group": np.char.add("g", group.astype(str)),
        "wave": rng.integers(6, size=rows),
        "region": group % 3,
        "patchy": np.where(rng.random(rows) < 0.2, np.nan, x + rng.normal(size=rows)),
        "weight": rng.uniform(0.5, 2, rows),
        "flag": (signal + rng.logistic(size=rows) > 0).astype(int),
        "count": rng.poisson(np.exp(signal) * rng.gamma(2, size=rows)),
        "grade": np.digitize(signal + rng.logistic(size=rows), [-0.5, 1]),
        "trials": trials,
        "successes": rng.binomial(trials, 1 / (1 + np.exp(-signal))),
        "time": rng.exponential(np.exp(-signal)),
    }


def _model(target, features=FEATURES, **options):
    return partial(cv.regress, target=target, features=features, **options)


MODELS = {
    "absorbed": _model("y", absorb=["group", "wave"]),
    "absorbed counts": _model("count", family="poisson", absorb="group"),
    "absorbed flags": _model("flag", absorb="group"),
    "clustered": _model("y", cluster="group"),
    "clustered twice": _model("flag", cluster=["group", "wave"]),
    "survey": _model("y", cluster="group", strata="region", weights="weight"),
    "random": _model("y", random="group"),
    "random slopes": _model("y", random="group", random_slopes="x"),
    "random flags": _model("flag", random="group"),
    "imputed": _model("y", [*FEATURES, "patchy"], missing="impute", imputations=3),
    "logged": _model("time", log_target=True),
    "logged random": _model("time", log_target=True, random="group"),
    "logged ridge": _model("time", log_target=True, penalty="ridge"),
    "negbin": _model("count", family="negbin"),
    "ordinal": _model("grade", family="ordinal"),
    "multinomial": _model("grade", family="multinomial"),
    "trials": _model("successes", trials="trials"),
    "quantile": _model("y", quantile=0.75),
    "cox": _model("time", event="flag"),
    "clustered cox": _model("time", event="flag", cluster="group"),
}
QUESTIONS = {
    "survival": lambda t: cv.survival(t, "time", "flag", by="arm"),
    "weighted survival": lambda t: cv.survival(t, "time", "flag", by="arm", weights="weight"),
    "additive": lambda t: cv.additive(t, "y", [*FEATURES, "group"]),
    "additive classes": lambda t: cv.additive(t, "flag", FEATURES),
    "compare": lambda t: cv.compare(t, "y", "arm", ["x", "z"]),
    "compare flags": lambda t: cv.compare(t, "flag", "arm", ["x", "z"], cluster="group"),
    "drift": lambda t: cv.drift(t[: len(t) // 2], t[len(t) // 2 :], target="y"),
    "segments": lambda t: cv.segments(t, "y", columns=[*FEATURES, "group"]),
    "rank": lambda t: cv.rank(t, "y"),
    "select": lambda t: cv.select(t, target="y"),
}
