"""Seeded tables for the tests of models."""

import numpy as np
import pandas as pd


def clinic(rows=400, seed=0):
    """Numbers, two categories, and a target for each family."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "age": rng.normal(50, 10, rows),
            "dose": rng.exponential(2, rows),
            "site": rng.choice(["north", "south", "west"], rows, p=[0.25, 0.5, 0.25]),
            "ward": rng.choice(list("abcde"), rows, p=[0.4, 0.15, 0.15, 0.15, 0.15]),
            "team": rng.integers(40, size=rows),
            "count": rng.integers(1, 4, rows),
            "years": rng.uniform(0.5, 3, rows),
        }
    )
    signal = 0.04 * (table.age - 50) - 0.2 * table.dose + 0.6 * (table.site == "west")
    return table.assign(
        linear=signal + rng.normal(size=rows) * (1 + table.dose / 2),
        logistic=(signal + rng.logistic(size=rows) > 0).astype(int),
        poisson=rng.poisson(table.years * np.exp(signal)),
    )


FEATURES = ["age", "dose", "site", "ward"]
FAMILIES = ["linear", "logistic", "poisson"]
VARIED = clinic().assign(
    patchy=lambda rows: rows.dose.where(rows.team > 5),
    twice=lambda rows: 2 * rows.age,
    month=lambda rows: pd.Timestamp("2024-01-01") + pd.to_timedelta(31 * rows["count"], "D"),
)
MODELS = [
    {"target": "linear", "features": [*FEATURES, "twice", "month"], "kinds": {"month": "nominal"}},
    {"target": "logistic", "features": ["patchy", "site"], "missing": "indicator", "cluster": "team"},
    {"target": "poisson", "features": FEATURES, "exposure": "years"},
    {"formula": "log(years) ~ poly(age, 6, raw=True) + bs(dose, df=4) * site + poly(team, 2)"},
    {"target": "linear", "features": FEATURES, "penalty": "ridge"},
    {"target": "logistic", "features": FEATURES, "penalty": "lasso", "resamples": 3},
    {"target": "linear", "features": []},
]


def dummies(table, terms):
    """The dense design that these terms name."""

    def column(term):
        name, equals, level = term.partition("=")
        return np.ones(len(table)) if term == "intercept" else table[name] == level if equals else table[name]

    return np.column_stack([np.asarray(column(term), float) for term in terms])
