"""More missing values, or fewer."""

import numpy as np

from covary._data.column import Column
from covary._engine.source import Source
from covary.changes.change import Change, Evidence, Verdict, from_to, old_and_new
from covary.changes.pairing import Sides
from covary.changes.tallies import Tally


def compare_missing(name: str, missing: Tally, alpha: float) -> Verdict:
    """`missing` has two cells: the rows that lack a value, and the rest."""
    rise = float(missing.sizes()[0])
    evidence = Evidence("missing values", abs(rise), float(missing.p_values()[0]))
    if not evidence.holds(alpha):
        return Verdict([evidence])

    shares = missing.shares[:, 0]
    change = Change(
        kind="missing",
        columns=[name],
        text=f"{name} has {'more' if rise > 0 else 'fewer'} missing values: {from_to(shares)} of rows.",
        action="Ask what changed in how it is collected, joined or filled.",
        size=evidence.size,
        picture=old_and_new("Missing values", shares, are_shares=True),
    )
    return Verdict([evidence], [change])


def count_missing(sides: Sides, name: str) -> Tally:
    """For a column that has no cells, such as a key. Each row counts once."""
    present = np.array([_count_present(side.source, name) for side in sides])
    rows = np.array([side.source.rows for side in sides])
    return Tally.of_rows(np.column_stack([rows - present, present]))


def _count_present(source: Source, name: str) -> float:
    storage = source.storage(name)
    if storage == "unsupported":
        return source.rows
    if storage == "text":
        return source.label_facts([name])[0].present
    return source.distributions([Column(name, "continuous", storage)])[0].n
