"""How a category changed: levels that are renamed, new or lost, and shares that moved."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from covary._display.blocks import clipped, percent
from covary._numeric.arrays import Integers, Mask
from covary.analysis.wording import joined
from covary.changes.change import LEAST_SIZE, Change, Evidence, Verdict, from_to, old_and_new
from covary.changes.pairing import ColumnPair
from covary.changes.renaming import match_renamed
from covary.changes.tallies import CellTally
from covary.messages import counted
from covary.report.picture import Picture

_MOST_NAMED = 3
_LONGEST_LABEL = 40
_RARE_ROWS = 2


def compare_levels(pair: ColumnPair, tally: CellTally, alpha: float) -> Verdict:
    """Test a category's levels. `tally` leaves out the missing values."""
    levels = _Levels(pair.name, pair.coding.labels(), tally.nameable(pair), tally)
    each, is_changed = tally.test_each_cell("one level", alpha)
    overall = tally.test_all_cells("all levels")
    arrivals = _test_unseen(tally, "new levels")
    departures = _test_unseen(CellTally(tally.sums[:, ::-1]), "lost levels")
    evidence = [each, overall, arrivals, departures]
    if not any(test.holds(alpha) for test in evidence):
        return Verdict(evidence)

    in_old, in_new = tally.rows > 0
    is_new = in_new & ~in_old & (is_changed | arrivals.holds(alpha))
    is_lost = in_old & ~in_new & (is_changed | departures.holds(alpha))

    renamings = []
    changes = []
    renamed = match_renamed(levels.labels, tally, is_new | is_lost)
    if _size_of(tally, np.isin(np.arange(len(is_new)), list(renamed))) >= LEAST_SIZE:
        renamings.append(_renamed(levels, renamed))
        is_lost[list(renamed)] = False
        is_new[list(renamed.values())] = False
    if _size_of(tally, is_new) >= LEAST_SIZE:
        changes.append(_new_levels(levels, is_new))
    if _size_of(tally, is_lost) >= LEAST_SIZE:
        changes.append(_lost_levels(levels, is_lost))

    # A new level takes its share from all the others, which is not a second change.
    remaining = np.flatnonzero(in_old & in_new if changes or renamings else in_old | in_new)
    if len(remaining) > 1:
        changes += _moved_shares(levels, remaining, alpha)
    return Verdict(evidence, [*renamings, *_as_one(pair.name, changes)])


def _as_one(name: str, changes: Sequence[Change]) -> list[Change]:
    """Levels that come, go and move are one change of mix. The largest gives it its kind."""
    if not changes:
        return []
    largest, *others = sorted(changes, key=lambda change: -change.size)
    also = [f"It also{change.text.removeprefix(name)}" for change in others]
    return [replace(largest, text=" ".join([largest.text, *also]))]


@dataclass(frozen=True, eq=False)
class _Levels:
    name: str
    labels: Sequence[str]
    is_nameable: Mask
    tally: CellTally

    def quoted(self, code: int) -> str:
        return repr(clipped(self.labels[code], _LONGEST_LABEL))

    def naming(self, is_chosen: Mask) -> str:
        """As in " ('a', 'b' and 12 more)", or nothing if no level may be named."""
        nameable = self.tally.commonest(is_chosen & self.is_nameable)
        named = [self.quoted(code) for code in nameable[:_MOST_NAMED]]
        if not named:
            return ""
        if others := is_chosen.sum() - len(named):
            named.append(f"{others:,} more")
        return f" ({joined(named)})"


def _test_unseen(tally: CellTally, measure: str) -> Evidence:
    """Whether more new rows have unseen levels than the old table's rare levels lead one to expect.

    It finds many new levels that are each too rare to test. Good and Turing expect the share of the levels
    seen once. Those seen twice are added, which allows for the error of that estimate.
    """
    old_rows = tally.rows[0]
    rare = tally.split(old_rows <= _RARE_ROWS).sums[:, 0]
    unseen = tally.split(old_rows == 0).sums[:, 1]
    both = CellTally(np.stack([rare, unseen], axis=1))
    rise = float(both.sizes()[0])
    return Evidence(measure, rise, float(both.p_values()[0])) if rise > 0 else Evidence(measure, 0.0, 1.0)


def _size_of(tally: CellTally, is_chosen: Mask) -> float:
    return abs(float(tally.split(is_chosen).sizes()[0]))


def _renamed(levels: _Levels, renamed: dict[int, int]) -> Change:
    is_renamed = np.isin(np.arange(len(levels.labels)), list(renamed))
    phrases = [
        f"from {levels.quoted(code)} to {levels.quoted(renamed[code])}"
        for code in levels.tally.commonest(is_renamed).tolist()
        if levels.is_nameable[code] and levels.is_nameable[renamed[code]]
    ]
    details = f": {joined(phrases[:_MOST_NAMED])}" if phrases else ""
    if 0 < len(phrases[:_MOST_NAMED]) < len(renamed):
        details += ", among others"
    shares = levels.tally.shares
    return Change(
        kind="renamed_level",
        columns=[levels.name],
        text=f"{levels.name} seems to have {counted(len(renamed), 'level')} renamed{details}.",
        action="Map one spelling to the other.",
        size=_size_of(levels.tally, is_renamed),
        picture=old_and_new(
            "Rows with either spelling",
            [shares[0, is_renamed].sum(), shares[1, list(renamed.values())].sum()],
            are_shares=True,
        ),
    )


def _new_levels(levels: _Levels, is_new: Mask) -> Change:
    shares = levels.tally.split(is_new).shares[:, 0]
    return Change(
        kind="new_level",
        columns=[levels.name],
        text=f"{levels.name} has {counted(is_new.sum(), 'new level')}{levels.naming(is_new)}, "
        f"in {percent(shares[1]).text} of the new rows.",
        action="A model fitted to the old rows has never seen these. Refit it, or map them to known levels.",
        size=_size_of(levels.tally, is_new),
        picture=old_and_new("Rows with a new level", shares, are_shares=True),
    )


def _lost_levels(levels: _Levels, is_lost: Mask) -> Change:
    shares = levels.tally.split(is_lost).shares[:, 0]
    return Change(
        kind="lost_level",
        columns=[levels.name],
        text=f"{levels.name} lost {counted(is_lost.sum(), 'level')}{levels.naming(is_lost)}, "
        f"which had {percent(shares[0]).text} of the old rows.",
        action="Check for a filter, or a source that no longer arrives.",
        size=_size_of(levels.tally, is_lost),
        picture=old_and_new("Rows with a lost level", shares, are_shares=True),
    )


def _moved_shares(levels: _Levels, codes: Integers, alpha: float) -> list[Change]:
    """The change among these levels, if there is one."""
    tally = levels.tally.select(codes)
    each, is_changed = tally.test_each_cell("one level", alpha)
    sizes = [test.size for test in (each, tally.test_all_cells("all levels")) if test.holds(alpha)]
    if not sizes:
        return []

    order = np.lexsort([tally.p_values(), ~is_changed])[: max(is_changed.sum(), 1)]
    if len(codes) == 2:
        order = np.array([tally.pooled_shares.argmin()])  # The other level's share says nothing more.
    named = [code for code in codes[order] if levels.is_nameable[code]][:_MOST_NAMED]

    shares = levels.tally.shares
    phrases = [f"{levels.quoted(code)} went {from_to(shares[:, code])}" for code in named]
    details = f": {joined(phrases)}" if phrases else ""
    labels = [f"{side}: {levels.labels[code]}" for code in named for side in ("old", "new")]
    change = Change(
        kind="shares",
        columns=[levels.name],
        text=f"{levels.name} changed its mix of levels{details}.",
        action="Compare totals within its levels, as the mix alone can move them.",
        size=max(sizes),
        picture=Picture(
            "bars", "Share of rows", labels, shares[:, named].T.ravel().tolist(), are_shares=True
        ),
    )
    return [change]
