"""More missing values, or fewer."""

from collections.abc import Sequence

import numpy as np

from covary.analysis.wording import agreeing, joined
from covary.changes.change import Change, Evidence, Verdict, from_to, old_and_new
from covary.changes.pairing import Side, Sides
from covary.changes.tallies import CellTally


def compare_missing(name: str, missing: CellTally, alpha: float) -> Verdict:
    """`missing` has two cells: the rows that lack a value, and the rest."""
    rise = float(missing.sizes()[0])
    evidence = Evidence("missing values", abs(rise), float(missing.p_values()[0]))
    if not evidence.holds(alpha):
        return Verdict([evidence])

    shares = missing.shares[:, 0]
    change = Change(
        kind="missing",
        columns=[name],
        text=missing_text([name], shares.tolist()),
        action="Ask what changed in how it is collected, joined or filled.",
        size=evidence.size,
        picture=old_and_new("Missing values", shares, are_shares=True),
    )
    return Verdict([evidence], [change])


def missing_text(names: Sequence[str], shares: Sequence[float], is_rough: bool = False) -> str:
    old, new = shares
    subject = f"{joined(names)} {agreeing(names, 'has', 'have')}"
    direction = "more" if new > old else "fewer"
    about = "roughly " if is_rough else ""
    return f"{subject} {direction} missing values: {about}{from_to(shares)} of rows."


def count_missing(sides: Sides, name: str) -> CellTally:
    """For a column that has no cells, such as a key. Only frequencies weight its rows."""
    return CellTally.of_rows(np.array([_missing_and_present(side, name) for side in sides]))


def _missing_and_present(side: Side, name: str) -> tuple[float, float]:
    source = side.source
    (column,) = source.describe([name], roughly=True)
    if column.storage == "unsupported":
        return 0, source.rows
    if column.storage == "text" and not column.labelled:
        present = source.label_facts([name])[0].present
        return source.rows - present, present
    frequencies = side.weights.column if side.weights.are_counts else None
    (distribution,) = source.distributions([column], weights=frequencies)
    return distribution.missing, distribution.n
