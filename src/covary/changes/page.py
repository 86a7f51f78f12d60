"""The offline page: the findings, and each column's old and new rows side by side."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from covary._display import notation
from covary._numeric.arrays import Matrix
from covary.analysis.finding import Finding
from covary.changes.change import from_to
from covary.changes.ordering import MIX_AND_RATE
from covary.changes.pairing import ColumnPair
from covary.changes.tallies import CellTally
from covary.changes.target import TargetChange
from covary.report.plots import Scale, picture_plot
from covary.report.privacy import FEWEST_IN_GROUP
from covary.report.rendering import render

_MOST_PICTURES = 300
_MOST_LEVELS = 6
_BINS = 20
_SHOWN_RANGE = (0.01, 0.99)


@dataclass(frozen=True)
class _Cell:
    """A level or a bin. Its old and new bars run to these positions."""

    label: str
    old: float
    new: float
    text: str


@dataclass(frozen=True)
class _Panel:
    name: str
    cells: list[_Cell]
    ends: Sequence[str]
    """The ends of a histogram's axis. Empty for levels."""
    remark: str


def drift_page(
    *,
    findings: Sequence[Finding],
    changed: Sequence[str],
    tallies: Mapping[ColumnPair, CellTally],
    target: TargetChange | None,
    rows: int,
    headline: str,
    method: Sequence[str],
) -> str:
    """`rows` is those of the smaller table."""
    places = {name: place for place, name in enumerate(changed)}
    pairs = [pair for pair, tally in tallies.items() if tally.has_values and not pair.set_aside]
    pairs.sort(key=lambda pair: places.get(pair.name, math.inf))
    if target:
        findings = sorted(
            findings, key=lambda each: (each.kind != MIX_AND_RATE, each.columns[0] != target.name)
        )
    return render(
        "drift.html",
        rows=rows,
        headline=headline,
        target=target,
        changes=[(finding, finding._tag.tone, picture_plot(finding.picture)) for finding in findings],
        changed=places,
        panels=[_panel(pair, tallies[pair]) for pair in pairs[:_MOST_PICTURES]],
        unshown=max(len(pairs) - _MOST_PICTURES, 0),
        method=list(filter(None, method)),
    )


def _panel(pair: ColumnPair, tally: CellTally) -> _Panel:
    missing = tally.shares[:, 0]
    remark = f"Missing values went {from_to(missing)}." if missing.any() else ""
    present = tally.present
    if pair.distributions and (pair.coding.is_binned or pair.coding.size > _MOST_LEVELS):
        return _histogram(pair, present, remark)

    nameable = np.flatnonzero(present.nameable(pair))
    by_change = np.argsort(-np.abs(present.shares[1] - present.shares[0])[nameable], kind="stable")
    codes = np.sort(nameable[by_change[:_MOST_LEVELS]])
    if pair.is_personal:
        remark = f"Its values point to people, so they are withheld. {remark}"
    elif len(codes) < pair.coding.size:
        remark = f"{len(codes)} of {pair.coding.size:,} levels. {remark}"
    labels = pair.coding.labels()
    return _Panel(pair.name, _cells([labels[code] for code in codes], present.shares[:, codes]), (), remark)


def _histogram(pair: ColumnPair, present: CellTally, remark: str) -> _Panel:
    """Bins of one width, of which the first and last are open. A bin of a few rows is left empty."""
    both = pair.distributions
    scale = Scale.around(end for each in both for end in each.quantiles(_SHOWN_RANGE, sample=False))
    width = scale.high / _BINS - scale.low / _BINS
    if all(each.whole for each in both):
        width = float(max(math.ceil(width), 1))
    steps = np.arange(1, _BINS + 1)
    cuts = 2 * (scale.low / 2 + steps * (width / 2))
    cuts = cuts[(cuts > scale.low) & (cuts <= scale.high)]

    shares = np.array([np.diff(each.below(cuts), prepend=0, append=each.n) / each.n for each in both])
    shares[shares * present.effective_rows[:, None] < FEWEST_IN_GROUP] = 0
    starts = pair.coding.column.notation.texts([scale.low, *cuts])
    labels = [f"from {start}" for start in starts]
    return _Panel(pair.name, _cells(labels, shares), (starts[0], starts[-1]), remark)


def _cells(labels: Sequence[str], shares: Matrix) -> list[_Cell]:
    old, new = (100 * shares / (shares.max(initial=0) or 1)).tolist()
    texts = [" → ".join(notation.shares(pair)) for pair in shares.T]
    return list(map(_Cell, labels, old, new, texts))
