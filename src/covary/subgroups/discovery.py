"""The steps of subgroup discovery on an open source: split, search, tally and test."""

from __future__ import annotations

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from covary._data.column import Column, Columns, names_of, positive_notes
from covary._display.result import EXACT, Exactness
from covary._engine.memory import MemorySource, sample_of
from covary._engine.source import Source
from covary._engine.weights import Weights
from covary._numeric.inference import adjusted
from covary._numeric.monotone import is_monotone_copy
from covary.errors import CovaryError
from covary.messages import Cell, Message, Option
from covary.subgroups.beam import FEWEST_ROWS
from covary.subgroups.conditions import Values, columns_in, values_of
from covary.subgroups.covering import Proposal, propose
from covary.subgroups.means import difference_p
from covary.subgroups.result import ALPHA, Segment, Segments, Trial
from covary.subgroups.rows import TargetReader, TargetRows
from covary.subgroups.splitting import draw_search_rows, hashed_columns, row_keys
from covary.subgroups.tallying import ProposalTally, RowCensus, take_census
from covary.subgroups.vocabulary import Vocabulary

MOST_CLASSES = 20
FEWEST_USABLE_ROWS = 4 * FEWEST_ROWS
FEWEST_CLUSTERS = 8
_MOST_SORTED_ROWS = 2_000_000
_MOST_POOL_ROWS = 500_000
_MOST_POOL_CELLS = 10_000_000
_UNWEIGHTED = Weights()


class _SearchRows(NamedTuple):
    rows: TargetRows
    values: Values


def find_segments(
    source: Source,
    target: Column,
    features: Columns,
    *,
    weights: Weights = _UNWEIGHTED,
    cluster: Column | None = None,
    depth: int = 3,
    k: int = 5,
    min_share: float = 0.01,
) -> Segments:
    """`segments`, for columns that are already chosen. There must be at least one feature."""
    _check_levels(target, cluster)
    features = sorted(features, key=lambda column: column.name)  # So that their order cannot break a tie.
    pool = _pool(source)
    reader = TargetReader(target, weights, cluster).scaled_to(pool.whole())
    search = _draw(pool, reader, features)

    copies = _copies_of_target(features, search)
    vocabulary = Vocabulary.of(
        [each for each in features if each.name not in copies] or features, search.values
    )
    proposals = []
    if vocabulary.conditions:
        sizes = reader.sizes(search.rows)
        proposals = propose(vocabulary, search.rows, sizes, depth=depth, k=k, min_share=min_share)

    census = take_census(source, reader, proposals, search.rows, search.values)
    new = [proposal for proposal in proposals if proposal.is_new]
    tested = [
        pair for pair in zip(new, census.tallies, strict=True) if pair[1].size >= min_share * census.size
    ]
    trials = _trials(reader, tested, search)
    overall = [reader.unscaled(mean) for mean in census.means.tolist()]
    searched = dict.fromkeys(condition.column.name for condition in vocabulary.conditions)
    return Segments(
        target=target.name,
        segments=[
            _segment(reader, census, proposal, tally, trial.p)
            for (proposal, tally), trial in zip(tested, trials, strict=True)
            if trial.p < ALPHA
        ],
        columns=list(searched),
        n=_as_count(census.n),
        n_search=_as_count(search.rows.count.sum()),
        overall=dict(zip(target.levels, overall, strict=True)) if len(overall) > 1 else overall[0],
        skipped={
            column.name: _why_idle(column, copies) for column in features if column.name not in searched
        },
        notes=[*source.notes, *_notes(reader, left_out=source.rows - census.rows)],
        exactness=EXACT if pool.rows == source.rows else _sampled(pool.rows),
        _conditions=len(vocabulary.conditions),
        _trials=trials,
        _library=source.library,
    )


def _pool(source: Source) -> MemorySource:
    """The rows that the search's are drawn from: all of them, unless they are too many to fetch or sort."""
    if isinstance(source, MemorySource) and source.rows <= _MOST_SORTED_ROWS:
        return source
    return sample_of(source, min(_MOST_POOL_ROWS, _MOST_POOL_CELLS // len(source.names)))


def _draw(pool: MemorySource, reader: TargetReader, features: Columns) -> _SearchRows:
    columns = hashed_columns(reader, features)
    keys = np.concatenate(pool.fold(partial(row_keys, columns), columns, width=1).value)
    whole = pool.whole()
    rows = reader.read(whole)
    indices, count = draw_search_rows(reader, rows, keys)
    if rows.count.sum() < FEWEST_USABLE_ROWS or not len(indices):
        raise CovaryError(
            "Too few rows to find segments of {column!r}: {count:,.0f} can be used, and it takes {least}, "
            "as half choose the segments and half test them. Use associate, or gather more rows.",
            code="too_few_rows",
            column=reader.target.name,
            count=rows.count.sum(),
            least=FEWEST_USABLE_ROWS,
        )
    values = {column.name: values_of(whole, column)[indices] for column in features}
    return _SearchRows(rows.take(indices, count), values)


def _copies_of_target(features: Columns, search: _SearchRows) -> list[str]:
    target = search.rows.outcomes[0]
    measures = (column.name for column in features if column.is_measure)
    return [name for name in measures if is_monotone_copy(search.values[name], target)]


def _trials(
    reader: TargetReader, tested: list[tuple[Proposal, ProposalTally]], search: _SearchRows
) -> list[Trial]:
    """Each rule takes an intersection-union test: it must stand out, and not only through earlier rules."""
    trials = []
    for proposal, tally in tested:
        weight = search.rows.count * search.rows.weight * proposal.rule.holds(search.values)
        search_mean = np.average(search.rows.outcomes[proposal.outcome], weights=weight)
        against_all = difference_p(tally.inside, tally.outside, proposal.sign)
        against_rest = difference_p(tally.inside_open, tally.outside_open, proposal.sign)
        trial = Trial(
            text=proposal.rule.text,
            search_mean=reader.unscaled(float(search_mean)),
            held_out_mean=reader.unscaled(tally.inside.mean) if tally.inside.is_estimable else math.nan,
            p_against_all=against_all,
            p_against_rest=against_rest,
            p=max(against_all, against_rest),
        )
        trials.append(trial)
    holm = adjusted(np.array([trial.p for trial in trials])).tolist()
    return [trial._replace(p=p) for trial, p in zip(trials, holm, strict=True)]


def _segment(
    reader: TargetReader, census: RowCensus, proposal: Proposal, tally: ProposalTally, p: float
) -> Segment:
    group = tally.inside
    low, high = group.wilson_interval() if reader.classes else group.t_interval()
    return Segment(
        text=proposal.rule.text,
        columns=names_of(columns_in([proposal.rule])),
        level=reader.target.levels[reader.classes[proposal.outcome]] if reader.classes else None,
        n=_as_count(tally.n),
        share=tally.size / census.size,
        mean=reader.unscaled(group.mean),
        se=group.se * reader.unit,
        ci_low=reader.unscaled(low),
        ci_high=reader.unscaled(high),
        overall=reader.unscaled(float(census.means[proposal.outcome])),
        p=p,
        n_held_out=_as_count(group.sums.n),
        _rule=proposal.rule,
        _notation=reader.target.notation,
    )


def _why_idle(column: Column, copies: list[str]) -> str:
    if column.name in copies:
        return "the target on another scale"
    if column.kind != "constant":
        return "constant in the rows that were searched"
    return "constant" if column.levels else "without values"


def _as_count(n: float) -> float:
    """An int, unless frequencies were fractional."""
    return int(n) if float(n).is_integer() else float(n)


def _check_levels(target: Column, cluster: Column | None) -> None:
    if target.kind == "nominal" and len(target.levels) > MOST_CLASSES:
        raise CovaryError(
            "The target {column!r} has {count:,} classes, and segments takes at most {most}. "
            "Group the rarer ones.",
            code="too_many_classes",
            column=target.name,
            count=len(target.levels),
            most=MOST_CLASSES,
        )
    if cluster and len(cluster.levels) < FEWEST_CLUSTERS:
        raise CovaryError(
            "Column {column!r} has {count:counted cluster}, and it takes {least}, as half choose the "
            "segments and half test them. Leave out {option} to describe these clusters alone.",
            code="too_few_clusters",
            column=cluster.name,
            count=len(cluster.levels),
            least=FEWEST_CLUSTERS,
            option=Option("cluster", bare=True),
        )


def _notes(reader: TargetReader, left_out: int) -> list[str]:
    target = reader.target
    notes = [*positive_notes([target]), *reader.weights.notes()]
    if target.kind == "binary" and not target.labelled and not target.is_flag:
        template = "A mean is the share of rows in which {column!r} is {level}."
        notes.append(
            Message(template, code="positive_level", column=target.name, level=Cell(target.levels[1]))
        )
    if target.kind == "ordinal":
        template = "Means of {column!r} count its levels by their position, from 1."
        notes.append(Message(template, code="target_scale", column=target.name))
    if reader.cluster:
        template = "Whole clusters of {column!r} were held out, and the intervals allow for them."
        notes.append(Message(template, code="clustered", column=reader.cluster.name))
    if left_out:
        notes.append(
            Message(
                "Left out {count:counted row} with a missing value{or_zero} in {columns:listed}.",
                code="rows_left_out",
                count=left_out,
                or_zero=" or a weight of 0" if reader.weights.column else "",
                columns=names_of(reader.columns),
            )
        )
    return notes


def _sampled(rows: int) -> Exactness:
    detail = (
        f"The search drew its rows from a seeded sample of {rows:,}, so another order of the rows may give "
        "other segments. Their sizes and means are exact."
    )
    return Exactness("sampled", 1 / math.sqrt(rows), detail)
