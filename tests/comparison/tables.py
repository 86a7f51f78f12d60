import numpy as np
import pandas as pd


def clinic(rows=600, seed=0):
    """Three arms that differ in age, sex and site, whose wards lie within the sites."""
    rng = np.random.default_rng(seed)
    ward = rng.integers(0, 24, rows)
    site = ward % 6
    age = rng.normal(50, 10, rows)
    sex = rng.choice(["f", "m"], rows)
    leaning = (age - 50) / 20 + (sex == "m") / 2 + site / 5 + rng.normal(size=rows)
    arm = np.array(["a", "b", "c"])[np.digitize(leaning, [0.7, 1.5])]
    noise = rng.normal(size=rows) * (1 + (arm == "c")) + rng.normal(size=24)[ward] / 2
    return pd.DataFrame(
        {
            "y": age / 10 + (sex == "m") + site / 2 + (arm == "b") + noise,
            "arm": arm,
            "age": age,
            "sex": sex,
            "site": [f"s{index}" for index in site],
            "ward": [f"w{index}" for index in ward],
            "day": rng.choice(list("mtwrf"), rows),
            "w": rng.integers(1, 5, rows),
        }
    )


def figures(result):
    """Every estimate and error, as an array."""
    rows = [
        [each.estimate, each.se]
        for group in result.differences.values()
        for each in (
            group.crude,
            group.adjusted,
            *(group.explained[name] for name in sorted(group.explained)),
        )
    ]
    rows += [
        [each.estimate, each.se] for mean in result.means.values() for each in (mean.crude, mean.adjusted)
    ]
    return np.array(rows)


def codes(result):
    return {note.code for note in result.notes}
