"""The working of one pair's mutual information, with the user's own counts."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from covary._display.blocks import Block, Formula, Grid, Heading, number, percent, shortened
from covary._display.equations import typeset
from covary._encode.codings import Coding
from covary._numeric.arrays import Integers, Vector
from covary._summaries.counts import PairCounts
from covary.association.table_statistics import TableStatistics
from covary.errors import CovaryError

_WIDEST_TABLE = 12
_MOST_TERMS = 8


@dataclass(frozen=True)
class WorkedInformation:
    """A pair that shares some rows."""

    x: Coding
    y: Coding
    entropy_x: float
    entropy_y: float
    joint: float
    mi: float
    nmi: float
    base: float
    unit: str


def information_working(pair: WorkedInformation, counts: PairCounts) -> list[Block]:
    """The bins, the counts, each sum, and how to read the result. `counts` is the pair's sparse table."""
    recounted = TableStatistics.of(counts, with_chance=False).information[0] / math.log(pair.base)
    if not math.isclose(recounted, pair.mi, abs_tol=1e-9):
        raise CovaryError(
            "The table has changed since it was measured. Call information again.", code="table_changed"
        )

    x_name = pair.x.column.name
    y_name = pair.y.column.name
    x_labels = pair.x.labels()
    y_labels = pair.y.labels()
    codes, cell_counts = _filled_cells(counts)
    x_counts = np.bincount(codes[0], cell_counts, len(x_labels)).astype(np.float64)
    y_counts = np.bincount(codes[1], cell_counts, len(y_labels)).astype(np.float64)
    steps: list[Block] = [
        Formula("H = −Σ p · log p", r"H = -\sum p \log p"),
        f"Logarithms are to base {pair.base:g}, so the results are in {pair.unit}.",
        *_entropy_steps("X", x_name, x_labels, x_counts, base=pair.base, entropy=pair.entropy_x),
        *_entropy_steps("Y", y_name, y_labels, y_counts, base=pair.base, entropy=pair.entropy_y),
    ]

    if max(len(x_labels), len(y_labels)) <= _WIDEST_TABLE:
        table = counts.table()[1:, 1:].tolist()
        rows = [[label, *row] for label, row in zip(x_labels, table, strict=True)]
        steps += [Heading("The two together"), Grid([f"{x_name} \\ {y_name}", *y_labels], rows)]
    cell_labels = [f"{x_labels[i]} and {y_labels[j]}" for i, j in codes.T.tolist()]
    steps += _entropy_steps("X, Y", "cell", cell_labels, cell_counts, base=pair.base, entropy=pair.joint)
    return [*steps, *_identities(pair), _interpretation(pair)]


def _filled_cells(counts: PairCounts) -> tuple[Integers, Vector]:
    """The two codes, as 2 × cells, and the count of each cell that has rows and no missing value."""
    codes = np.array(np.divmod(counts.cells, counts.shapes[0, 1])) - 1
    is_filled = (codes >= 0).all(axis=0) & (counts.counts > 0)
    return codes[:, is_filled], counts.counts[is_filled]


def _entropy_steps(
    symbol: str, title: str, labels: Sequence[str], counts: Vector, *, base: float, entropy: float
) -> list[Block]:
    shares = counts / counts.sum()
    rows = [
        (label, count, share, -share * math.log(share, base))
        for label, count, share in zip(labels, counts.tolist(), shares.tolist(), strict=True)
        if count
    ]
    terms = [f"{abs(term):.3f}" for _, _, _, term in rows[:_MOST_TERMS]]
    if len(rows) > _MOST_TERMS:
        terms.append("...")
    total = f"H({symbol}) = {' + '.join(terms)} = {number(entropy)}"
    return [Grid([title, "count", "p", "−p · log p"], shortened(rows)), Formula(total, typeset(total))]


def _identities(pair: WorkedInformation) -> list[Formula]:
    x = pair.entropy_x
    y = pair.entropy_y
    x_given_y = x - pair.mi
    y_given_x = y - pair.mi
    lines = [
        f"H(X given Y) = H(X, Y) − H(Y) = {pair.joint:.3f} − {y:.3f} = {x_given_y:.3f}",
        f"H(Y given X) = H(X, Y) − H(X) = {pair.joint:.3f} − {x:.3f} = {y_given_x:.3f}",
        f"MI = H(X) − H(X given Y) = {x:.3f} − {x_given_y:.3f} = {pair.mi:.15g}",
        f"NMI = MI ÷ min(H(X), H(Y)) = {pair.mi:.3f} ÷ {min(x, y):.3f} = {pair.nmi:.15g}",
    ]
    return [
        Formula(line, typeset(line).replace(" given ", r" \mid ").replace("min", r"\min")) for line in lines
    ]


def _interpretation(pair: WorkedInformation) -> str:
    x_name = pair.x.column.name
    if not pair.entropy_x:
        return f"{x_name} is constant, so it has no information to share."
    share = percent(pair.mi / pair.entropy_x).text
    return (
        f"Knowing {pair.y.column.name} removes {share} of the uncertainty about {x_name}. "
        "This shows neither a direction nor a cause, and with few rows to a cell chance alone raises it."
    )
