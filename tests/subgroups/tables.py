"""Tables with a planted segment."""

import numpy as np
import polars as pl

NORTHERN_ELDERS = (pl.col("region") == "north") & (pl.col("age") >= 60)


def people(seed=0, rows=4000):
    rng = np.random.default_rng(seed)
    return pl.DataFrame(
        {
            "age": rng.integers(18, 90, rows),
            "region": rng.choice(["north", "south", "east", "west"], rows),
            "member": rng.random(rows) < 0.5,
            "score": rng.normal(size=rows),
            "spend": rng.lognormal(4, 1, rows),
            "y": rng.normal(size=rows),
        }
    )


def planted(rule=NORTHERN_ELDERS, effect=2.0, **options):
    return people(**options).with_columns(y=pl.col("y") + effect * rule)


def members(table, rule=NORTHERN_ELDERS):
    return table.select(rule.fill_null(False)).to_series().to_numpy()


def jaccard(first, second):
    return (first & second).sum() / (first | second).sum()
