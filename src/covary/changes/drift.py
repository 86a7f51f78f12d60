"""drift: what changed between an old table and a new one."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from covary._data.kinds.declared import Kinds
from covary._display.result import EXACT, Exactness
from covary._engine.choosing import Names, role_name
from covary._engine.opening import Data
from covary.changes import links
from covary.changes.change import COLUMNS_ALPHA, TESTS_A_COLUMN, Verdict
from covary.changes.expected import is_calendar
from covary.changes.inputs import chosen_names, open_both, weighted
from covary.changes.levels import compare_levels
from covary.changes.missing import compare_missing, count_missing
from covary.changes.numbers import compare_numbers
from covary.changes.ordering import as_findings, changed_names, rank_changes
from covary.changes.pairing import ColumnPair, Pairing, Sides, pair_columns
from covary.changes.result import Drift
from covary.changes.tallies import CellTally, tally_columns
from covary.changes.target import study_target
from covary.errors import public
from covary.messages import Message, Option


@public
def drift(
    old: Data,
    new: Data,
    *,
    target: str | None = None,
    columns: Names | None = None,
    exclude: Names | None = None,
    weights: str | None = None,
    weight_kind: str | None = None,
    kinds: Kinds | None = None,
) -> Drift:
    """Find what changed from an old table to a new one, and say what kind of change each is.

    A change is reported only if it is both real, over all the columns tested, and large enough to matter.
    Identifiers, and dates that merely advance, are not changes.

    Args:
        old: the table to compare against.
        new: the later table. The two may be of different sizes and libraries.
        target: order the changes by how far they move this column, and split its change into mix and rate.
        columns: the columns to compare. By default, all.
        exclude: columns to leave out.
        weights: a column of weights, which both tables have.
        weight_kind: what the weights are: "frequency", "precision" or "sampling".
        kinds: kinds that override the inferred ones.

    Returns:
        The Drift: the names of the columns that changed, and a finding for each change.

    Example:
        >>> import covary as cv
        >>> miles = [1 + step / 10 for step in range(200)]
        >>> found = cv.drift({"trip": miles}, {"trip": [1.609 * value for value in miles]})
        >>> found.changed, found.findings[0].kind
        (['trip'], 'unit')
    """
    sources = open_both(old, new, kinds)
    target = role_name(sources[0], "target", target)
    names = chosen_names(sources, columns=columns, exclude=exclude, target=target, weights=weights)
    sides = (
        weighted("old", sources[0], weights, weight_kind),
        weighted("new", sources[1], weights, weight_kind),
    )

    pairing = pair_columns(sides, names)
    tallies = dict(
        zip(pairing.pairs, tally_columns(sides, [pair.coding for pair in pairing.pairs]), strict=True)
    )
    alpha = COLUMNS_ALPHA / TESTS_A_COLUMN / max(len(tallies) + len(pairing.uncoded), 1)
    verdicts = {pair.name: _compare(pair, tally, alpha) for pair, tally in tallies.items()}
    verdicts |= {name: compare_missing(name, count_missing(sides, name), alpha) for name in pairing.uncoded}
    changes = [*pairing.changes, *(change for verdict in verdicts.values() for change in verdict.changes)]

    linkable = _linkable(tallies, target)
    changes += links.link_changes(sides, dict(linkable[: links.MOST_COLUMNS]), changes)
    moves = None if target is None else study_target(sides, target, tallies, changes)
    ranked = rank_changes(changes, moves)

    return Drift(
        changed=changed_names(ranked),
        findings=as_findings(ranked, moves),
        columns=[name for name in names if name in verdicts and name not in pairing.skipped],
        old_rows=sources[0].rows,
        new_rows=sources[1].rows,
        target=moves.summary if moves else None,
        skipped=pairing.skipped,
        notes=[*sides[0].weights.notes(), *_notes(len(linkable))],
        exactness=_exactness(sides, pairing, has_links=len(linkable) > 1),
        _verdicts=verdicts,
        _tallies=tallies,
        _alpha=alpha,
        _library=sources[0].library,
    )


def _compare(pair: ColumnPair, tally: CellTally, alpha: float) -> Verdict:
    verdict = compare_missing(pair.name, tally.split(np.arange(pair.coding.size + 1) == 0), alpha)
    if pair.set_aside or not tally.has_values:
        return verdict
    if pair.distributions:
        return verdict + compare_numbers(pair, tally.present, alpha)
    return verdict + compare_levels(pair, tally.present, alpha)


def _linkable(
    tallies: Mapping[ColumnPair, CellTally], target: str | None
) -> list[tuple[ColumnPair, CellTally]]:
    """The columns whose links can be compared, the target first. A link with the calendar is one of time."""
    linkable = [
        (pair, tally.present)
        for pair, tally in tallies.items()
        if tally.has_values and not pair.set_aside and not is_calendar(pair.coding.column)
    ]
    return sorted(linkable, key=lambda item: item[0].name != target)


def _notes(n_linkable: int) -> list[str]:
    if n_linkable <= links.MOST_COLUMNS:
        return []
    note = Message(
        "Links were compared among the first {most} columns only. Choose others with {option}.",
        code="links_limited",
        most=links.MOST_COLUMNS,
        option=Option("columns"),
    )
    return [note]


def _exactness(sides: Sides, pairing: Pairing, *, has_links: bool) -> Exactness:
    rank_error = max((each.rank_error for pair in pairing.pairs for each in pair.distributions), default=0.0)
    sketching = f"Quantiles are within {rank_error:.2g} in rank." if rank_error else ""
    if has_links and max(side.source.rows for side in sides) > links.SAMPLED_ROWS:
        sampling = f"Links rest on at most {links.SAMPLED_ROWS:,} rows of each table, and the rest on all."
        return Exactness("sampled", links.SAMPLING_ERROR, f"{sampling} {sketching}".strip())
    return Exactness("sketched", rank_error, sketching) if rank_error else EXACT
