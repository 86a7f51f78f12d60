"""select: drop the columns that add nothing, each with its reason."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from covary._data.column import names_of
from covary._data.kinds.rules import Kinds
from covary._display import charts
from covary._display.blocks import Block, Grid, Heading, shortened
from covary._display.result import Result, Spec
from covary._engine.choosing import Names, checked_names, choose
from covary._engine.new_data import require_columns, with_fitted_layout
from covary._engine.opening import Data, open_source
from covary._engine.transforming import keeping, transform
from covary._numeric.arrays import Matrix
from covary.errors import CovaryError, check_between, check_whole, public
from covary.messages import counted, listed
from covary.selection import flatness, overlap
from covary.selection.closeness import PERFECT, Closeness, Relevance, best_first
from covary.selection.ranking import target_named

_FEWEST_SHARED = 3


@public
def select(
    data: Data,
    *,
    target: str | None = None,
    max_correlation: float | None = 0.9,
    min_variance: float | None = None,
    max_vif: float | None = None,
    k: int | None = None,
    columns: Names | None = None,
    exclude: Names | None = None,
    kinds: Kinds | None = None,
) -> Selection:
    """Drop constants, copies, identities and all but one of each highly correlated group.

    Args:
        target: of columns that are alike, keep the one that tells most about this.
        max_correlation: the most that two kept columns may share: |Pearson| for two numeric columns, and
            otherwise the strength of `associate`. None drops only exact copies.
        min_variance: drop columns whose variance after min-max scaling is below this. By default, drop
            those where one value has 99% of the rows, unless they tell about the target.
        max_vif: drop columns until no variance inflation factor is above this.
        k: keep at most this many, chosen in turn by strength with the target less mean redundancy.
        columns: the candidates. By default, all but identifiers and free text.
        exclude: columns to leave as they are.
        kinds: kinds that override the inferred ones.

    Example:
        >>> import covary as cv
        >>> table = {"cm": [1, 2, 4, 3], "mm": [10, 20, 40, 30], "age": [5, 9, 6, 1], "site": [7] * 4}
        >>> chosen = cv.select(table)
        >>> chosen.kept, chosen.dropped["site"]
        (['cm', 'age'], 'constant')
    """
    _check(target, max_correlation, min_variance, max_vif, k)
    source = open_source(data, kinds)
    goal = None if target is None else target_named(source, target)
    left_out = [*checked_names(source, target), *checked_names(source, exclude)]
    choice = choose(source, columns, besides=left_out, sorts=True)
    candidates = [column for column in choice.columns if column.name not in left_out]
    relevance = Relevance(source, goal)
    dropped = flatness.flat(source, candidates, min_variance, relevance)
    closeness = Closeness.of(source, [column for column in candidates if column.name not in dropped])
    order = partial(best_first, closeness=closeness, relevance=relevance)

    def ordered_left() -> list[int]:
        return [at for at, column in enumerate(closeness.columns) if at not in gone and column.has_numbers]

    gone = _redundant(closeness, max_correlation, order)
    determined, notes = overlap.identities(source, closeness, ordered_left(), order)
    gone |= determined
    if max_vif is not None:
        gone |= overlap.inflated(source, closeness, ordered_left(), max_vif, order, goal is not None)
    if k is not None:
        gone |= _outside_best(closeness, relevance, order(set(range(len(closeness.columns))) - set(gone)), k)
    dropped |= {closeness.columns[place].name: reason for place, reason in gone.items()}
    kept = [name for name in names_of(candidates) if name not in dropped]
    if k is not None and len(kept) < k:
        notes.append(f"k is {k:,}, and the other rules leave {counted(len(kept), 'column')}.")
    return Selection(
        kept,
        {name: dropped[name] for name in names_of(candidates) if name in dropped},
        goal.name if goal else None,
        list(source.names),
        names_of(closeness.columns),
        closeness.size,
        skipped=choice.skipped,
        notes=notes,
        exactness=max(closeness.exactness, relevance.exactness, key=lambda each: each.bound),
        _library=source.library,
    )


def _check(target: str | None, max_correlation: Any, min_variance: Any, max_vif: Any, k: Any) -> None:
    limits = [("max_correlation", max_correlation, 0, 1), ("min_variance", min_variance, 0, 0.25)]
    for option, value, low, high in [*limits, ("max_vif", max_vif, 1, math.inf)]:
        if value is not None:
            check_between(option, value, low, high)
    if k is not None:
        check_whole("k", k, 1)
        if target is None:
            raise CovaryError("k keeps the columns that tell most about a target. Name one in target=.")


def _redundant(closeness: Closeness, limit: float | None, order: overlap.Order) -> dict[int, str]:
    """Keep each column, best first, unless it is too like one that is already kept."""
    alike = closeness.size >= (PERFECT if limit is None else min(limit + 1e-12, PERFECT))
    if not (involved := np.flatnonzero(alike.any(axis=1)).tolist()):
        return {}
    places, present = order(involved), closeness.present
    dropped: dict[int, str] = {}
    turn = np.zeros(len(alike), int)  # From 1, for the kept alone.
    for number, place in enumerate(places, 1):
        kept = np.flatnonzero(alike[place] & (turn > 0)).tolist()
        # A column stands in for another only if it covers half of that one's rows.
        enough = min(max(present[place] / 2, _FEWEST_SHARED), present.max())
        if others := [other for other in kept if closeness.shared[place, other] >= enough]:
            closest = min(
                others, key=lambda other: (-round(float(closeness.size[place, other]), 12), turn[other])
            )
            dropped[place] = closeness.words(place, closest)
        else:
            turn[place] = number
    return dropped


def _outside_best(closeness: Closeness, relevance: Relevance, places: list[int], k: int) -> dict[int, str]:
    """Choose in turn by relevance less mean closeness to the chosen. The order of `places` breaks ties."""
    if len(places) <= k:
        return {}
    strength = relevance.of([closeness.columns[place] for place in places])
    merit = strength * np.sqrt(closeness.present[places] / closeness.present.max())
    total, is_left = np.zeros(len(places)), np.ones(len(places), dtype=bool)
    for chosen in range(k):
        best = int(np.where(is_left, merit - total / max(chosen, 1), -np.inf).round(9).argmax())
        is_left[best] = False
        total += closeness.size[places[best], places]
    return {
        places[at]: f"not among the best {k:,}: relevance {strength[at]:.2f}, redundancy {total[at] / k:.2f}"
        for at in np.flatnonzero(is_left)
    }


@dataclass(frozen=True, repr=False, eq=False)
class Selection(Result):
    """`kept` and `dropped` hold features only. The target and skipped columns pass through `apply`."""

    kept: list[str]
    dropped: dict[str, str]
    """From a column to its reason."""
    target: str | None
    _layout: list[str]
    _compared: list[str]
    _closeness: Matrix

    def apply(self, data: Data) -> Any:
        """The table without the dropped columns, as it came in."""
        source = with_fitted_layout(open_source(data), self._layout, self.target)
        require_columns(source, self.kept, "selection")
        return transform(source, keeping([name for name in source.names if name not in self.dropped]))

    def _blocks(self) -> Sequence[Block]:
        aim = f" for {self.target}" if self.target else ""
        candidates = counted(len(self.kept) + len(self.dropped), "column")
        blocks: list[Block] = [Heading(f"Kept {len(self.kept):,} of {candidates}{aim}")]
        if self.kept:
            blocks.append(f"Kept {listed(self.kept, 100)}.")
        if self.dropped:
            blocks.append(Grid(["dropped", "reason"], shortened(list(self.dropped.items()), 100)))
        return blocks

    def _tidy(self) -> Mapping[str, Any]:
        return {
            "column": [*self.kept, *self.dropped],
            "kept": [True] * len(self.kept) + [False] * len(self.dropped),
            "reason": [None] * len(self.kept) + list(self.dropped.values()),
        }

    def _charts(self) -> Mapping[str, Callable[[], Spec]]:
        names = [f"{name} (dropped)" if name in self.dropped else name for name in self._compared]
        square = self._closeness + np.eye(len(names))
        return (
            {"heatmap": partial(charts.heat_map, names, square, "closeness", signed=False)} if names else {}
        )
