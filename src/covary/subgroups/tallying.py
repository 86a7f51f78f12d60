"""The one pass over all the rows: each proposal's sums, in all and among the held-out rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from covary._data.table import Batch
from covary._engine.source import Source
from covary._numeric.arrays import Mask, Matrix, Vector
from covary._summaries.level_totals import LevelTotals
from covary._summaries.summary import SummaryTuple, Total
from covary.subgroups.conditions import Values, columns_in, read_values
from covary.subgroups.covering import Proposal
from covary.subgroups.means import Group, Sums
from covary.subgroups.rows import TargetReader, TargetRows
from covary.subgroups.splitting import search_clusters

_ROUNDING = 1e-14


class ProposalTally(NamedTuple):
    """One proposal. Its four groups are of held-out rows."""

    n: float
    size: float
    inside: Group
    outside: Group
    inside_open: Group
    """Without the rows of earlier proposals, as is `outside_open`."""
    outside_open: Group


@dataclass(frozen=True, eq=False)
class RowCensus:
    """All the usable rows."""

    rows: int
    n: float
    size: float
    means: Vector
    """Of each outcome."""
    tallies: list[ProposalTally]
    """Of each new proposal."""


def take_census(
    source: Source, reader: TargetReader, proposals: Sequence[Proposal], seen: TargetRows, seen_values: Values
) -> RowCensus:
    """The search's rows are subtracted afterwards, so no engine has to recognise them."""
    is_held_out = ~search_clusters(reader.cluster) if reader.cluster else None
    summarise = partial(_summarise_batch, reader, proposals, is_held_out)
    columns = [*reader.columns, *columns_in(proposal.rule for proposal in proposals)]
    overall, *parts = source.fold(summarise, columns, label="Estimating segments").parts
    _, *seen_parts = _summarise(reader, proposals, is_held_out, seen, seen_values).parts

    rows, n, size, weight, *totals = overall.value
    tallies = [_tally(reader, part, seen_part) for part, seen_part in zip(parts, seen_parts, strict=True)]
    return RowCensus(int(rows), float(n), float(size), np.array(totals) / weight, tallies)


def _summarise_batch(
    reader: TargetReader, proposals: Sequence[Proposal], is_held_out: Mask | None, batch: Batch
) -> SummaryTuple:
    values = read_values(batch, columns_in(proposal.rule for proposal in proposals))
    return _summarise(reader, proposals, is_held_out, reader.read(batch), values)


def _summarise(
    reader: TargetReader,
    proposals: Sequence[Proposal],
    is_held_out: Mask | None,
    rows: TargetRows,
    values: Values,
) -> SummaryTuple:
    sizes = reader.sizes(rows)
    weight = rows.count * rows.weight
    overall = [np.count_nonzero(rows.count), rows.count.sum(), sizes.sum(), weight.sum()]
    parts: list[Total | SummaryTuple] = [Total(np.append(overall, rows.outcomes @ weight))]

    count = rows.count if is_held_out is None else rows.count * is_held_out[rows.cluster]
    outcomes = {proposal.outcome for proposal in proposals}
    addends = {outcome: Sums.addends(rows.outcomes[outcome], count, rows.weight) for outcome in outcomes}
    is_open = np.ones(len(count), bool)
    for proposal in proposals:
        inside = proposal.rule.holds(values)
        if proposal.is_new:
            groups = np.array([inside, ~inside, inside & is_open, ~inside & is_open], np.float64)
            extent = np.array([rows.count @ groups[0], sizes @ groups[0]])
            sums: list[Total | LevelTotals] = [Total(extent), Total(groups @ addends[proposal.outcome].T)]
            if is_held_out is not None and rows.cluster is not None:
                by_group = (groups[:, None] * addends[proposal.outcome][:2]).reshape(-1, len(count))
                sums.append(LevelTotals.of(len(is_held_out), rows.cluster[None], by_group))
            parts.append(SummaryTuple(tuple(sums)))
        is_open &= ~inside
    return SummaryTuple(tuple(parts))


def _tally(reader: TargetReader, everything: SummaryTuple, seen: SummaryTuple) -> ProposalTally:
    extent, sums, *clustered = everything.parts
    # A little of what is subtracted stays, so that rounding can never make a variance too small.
    held_out = sums.value - seen.parts[1].value * (1 - _ROUNDING * np.array(Sums.ARE_SQUARES))
    by_cluster: Sequence[Matrix | None] = [None] * len(held_out)
    if clustered:
        by_cluster = np.split(clustered[0].sums(), len(held_out))

    groups = (
        Group(Sums(*group), clusters, reader.has_precisions)
        for group, clusters in zip(held_out, by_cluster, strict=True)
    )
    return ProposalTally(*extent.value.tolist(), *groups)
