"""Register one job on every shape of table."""

from functools import partial

from benchmarks.harness import case
from benchmarks.inputs import DOORS, SHAPES, as_numpy, as_pandas, names


def on_shapes(name, build, *, without=(), resized=None, adapt=lambda array: array):
    """`build` takes the table. `resized` maps a shape to another size and maker; `adapt` alters the array."""

    def race(door, make):
        return build(DOORS[door](adapt(make())))

    for shape, (size, door, make) in SHAPES.items():
        if shape not in without:
            size, make = (resized or {}).get(shape, (size, make))
            case(f"{name}, {shape}", 1 if shape == "tiny" else 2, f"{size}, {door}")(
                partial(race, door, make)
            )


def column_names(table):
    return names(as_numpy(table)) if not hasattr(table, "columns") else list(table.columns)


def is_tiny(table):
    return hasattr(table, "shape") and len(table) == 100


def complete_rows(table):
    """What gives a peer the rows as an array. It seeks missing values only in a table with some."""
    has_missing = as_pandas(table).isna().any(axis=None)
    return lambda: as_pandas(table).dropna().to_numpy() if has_missing else as_numpy(table)
