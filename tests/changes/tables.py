"""A table of every kind of column, and changes to plant in it."""

import datetime

import numpy as np
import polars as pl

START = datetime.date(2025, 1, 1)


def trips(rows=2000, seed=0, month=0):
    rng = np.random.default_rng(seed)
    miles = rng.lognormal(2, 0.6, rows)
    first = 100_000 * month
    return pl.DataFrame(
        {
            "trip_id": range(first, first + rows),
            "ticket": [f"T{first + row}" for row in range(rows)],
            "started": [
                START + datetime.timedelta(int(day)) for day in rng.integers(0, 30, rows) + 30 * month
            ],
            "miles": miles,
            "fare": 3 + 2 * miles + rng.normal(0, 5, rows),
            "age": rng.normal(45, 12, rows),
            "balance": rng.normal(0, 1, rows),
            "stops": rng.poisson(1.5, rows),
            "zone": rng.choice(["north", "south", "east", "west"], rows, p=[0.4, 0.3, 0.2, 0.1]),
            "is_shared": rng.random(rows) < 0.3,
        }
    )


def in_every(step, name, value):
    """The column, with this value in every `step`th row."""
    return pl.when(pl.int_range(pl.len()) % step == 0).then(pl.lit(value)).otherwise(name).alias(name)


AGE = pl.col("age")
BALANCE = pl.col("balance")
ZONE = pl.col("zone")

# The change, then its kind, the columns that it changes and words of its sentence.
PLANTED = {
    "up": (AGE + 4, "shift", ["age"], "age shifted up"),
    "a count down": (pl.col("stops") - 1, "shift", ["stops"], "stops shifted down"),
    "wider": ((AGE - 45) * 1.4 + 45, "spread", ["age"], "a wider spread"),
    "narrower about zero": (BALANCE / 1.609, "spread", ["balance"], "a narrower spread"),
    "kilometres": (pl.col("miles") * 1.609344, "unit", ["miles"], "from miles to kilometres"),
    "cents": ((pl.col("fare") * 100).round(), "unit", ["fare"], "multiplied by about 100"),
    "Fahrenheit": (AGE * 1.8 + 32, "unit", ["age"], "from Celsius to Fahrenheit"),
    "a code": (in_every(25, "age", -999), "pile", ["age"], "exactly −999 more often"),
    "two humps": (
        BALANCE.sign() * 0.9 + BALANCE * 0.3,
        "shape",
        ["balance"],
        "changed shape",
    ),
    "new": (in_every(20, "zone", "port"), "new_level", ["zone"], "1 new level ('port')"),
    "lost": (ZONE.replace("west", None).forward_fill().backward_fill(), "lost_level", ["zone"], "('west')"),
    "renamed": (ZONE.replace("south", "S"), "renamed_level", ["zone"], "from 'south' to 'S'"),
    "capitals": (ZONE.str.to_uppercase(), "renamed_level", ["zone"], "4 levels renamed"),
    "shares": (in_every(7, "zone", "west"), "shares", ["zone"], "'west' went from"),
    "a flag": (in_every(5, "is_shared", True), "shares", ["is_shared"], "'True' went from"),
    "missing": (in_every(20, "fare", None), "missing", ["fare"], "more missing values: from 0% to 5%"),
    "missing keys": (in_every(10, "ticket", None), "missing", ["ticket"], "more missing values"),
    "emptied": (pl.lit(None).alias("zone"), "missing", ["zone"], "from 0% to 100%"),
    "retyped": (AGE.cast(pl.String), "retyped", ["age"], "from numbers to text"),
    "added": (AGE.alias("years"), "added", ["years"], "years was added"),
    "unlinked": (pl.col("fare").shuffle(0), "link", ["miles", "fare"], "between miles and fare"),
}
