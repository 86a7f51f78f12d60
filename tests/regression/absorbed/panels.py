"""Small panels, and the same models fitted with dummies."""

import numpy as np
import polars as pl

import covary as cv


def panel(family="linear", rows=600, units=25, years=6, seed=0):
    """Unbalanced, with a feature that goes with the units' effects."""
    rng = np.random.default_rng(seed)
    unit = rng.integers(0, units, rows)
    year = rng.integers(0, years, rows)
    effect = rng.normal(0, 0.5, units)[unit]
    x = effect + rng.normal(size=rows)
    arm = rng.choice(["a", "b", "c"], rows)
    linear = 0.3 * x + 0.25 * (arm == "b") + effect + 0.1 * year
    targets = {
        "linear": linear + rng.normal(size=rows) * (1 + np.abs(x)),
        "logistic": (linear + rng.logistic(size=rows) > 0).astype(int),
        "poisson": rng.poisson(np.exp(linear) * rng.gamma(4, 0.25, rows)),
    }
    return pl.DataFrame(
        {
            "y": targets[family],
            "x": x,
            "arm": arm,
            "unit": [f"u{code}" for code in unit],
            "year": [f"t{code}" for code in year],
            "site": rng.integers(0, 60, rows),
            "w": rng.integers(1, 4, rows),
        }
    )


def both(table, features=("x", "arm"), absorb=("unit", "year"), **options):
    """The absorbed fit, and the one with dummies."""
    absorbed = cv.regress(table, "y", list(features), absorb=list(absorb), **options)
    return absorbed, cv.regress(table, "y", [*absorb, *features], absorb=[], **options)


def of_terms(model, terms, attribute):
    return [getattr(model[term], attribute) for term in terms]
