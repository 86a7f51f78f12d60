"""For each link, the third column that best explains it away or reverses it."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from covary._data.column import Column
from covary._numeric.inference import normal_quantile
from covary.analysis.detector import Context
from covary.analysis.finding import Flag
from covary.analysis.searches.equations import Equation, find_equations
from covary.analysis.searches.third_column.adjustment import (
    AdjustedAssociation,
    on_complete_rows,
    on_ranks,
    screen,
)
from covary.analysis.searches.third_column.candidates import (
    columns_between,
    is_near_copy,
    links_to_try,
    third_columns,
)
from covary.analysis.searches.third_column.link_terms import Link
from covary.analysis.study import Study
from covary.analysis.thresholds.study import ALPHA
from covary.analysis.thresholds.target import REVERSAL, THIRD_COLUMN


class ChangedLinks(NamedTuple):
    reversed: list[AdjustedAssociation]
    vanished: list[AdjustedAssociation]


def find_changed_links(context: Context) -> ChangedLinks:
    """Screen every link against every candidate on the sample, and confirm the best. It needs Flag.LEAK."""
    study = context.study
    leaks = context.flagged(Flag.LEAK)
    links = links_to_try(study, leaks)
    candidates = third_columns(study, links)
    if not candidates:
        return ChangedLinks([], [])

    critical = float(-normal_quantile(ALPHA / 2 / (len(links) * len(candidates))))  # Bonferroni's.
    judge = _Judge(study, critical, leaks, context.shared(find_equations))
    changes = []
    for index, screened in enumerate(screen(study, links, candidates)):
        on_ranks_too = candidates if index < THIRD_COLUMN.most_ranked_links else []
        attempts = judge.attempts(links[index], screened, on_ranks_too)
        if change := next(filter(judge.is_finding, attempts), None):
            changes.append(change)

    # Two columns that each explain the other away are copies, and neither is behind the other.
    triples = {(change.x, change.y, change.z) for change in changes}
    one_way = [change for change in changes if (change.z, change.y, change.x) not in triples]
    return ChangedLinks(
        reversed=[change for change in changes if change.reverses(critical)],
        vanished=[change for change in one_way if not change.reverses(critical)],
    )


@dataclass(frozen=True)
class _Judge:
    study: Study
    critical: float
    """How many standard errors from 0 a reversed link must lie."""
    leaks: Collection[str]
    equations: Sequence[Equation]

    def attempts(
        self, link: Link, screened: list[AdjustedAssociation], rank_candidates: Sequence[Column]
    ) -> Iterator[AdjustedAssociation]:
        """Closer measurements of the link, the likeliest first. Each is made only if it is asked for."""
        promising = sorted(filter(self.is_finding, screened), key=self._what_is_left)
        for change in promising[: THIRD_COLUMN.most_confirmed]:
            yield self._confirm(change)

        between = columns_between(self.study, *link, rank_candidates)
        if z := next((z for z in between if self._may_explain(link, z, reverses=False)), None):
            yield on_ranks(self.study, *link, z)

    def is_finding(self, change: AdjustedAssociation) -> bool:
        reverses = change.reverses(self.critical)
        if not reverses and not change.vanishes():
            return False
        return self._may_explain((change.x, change.y), change.z, reverses=reverses)

    def _may_explain(self, link: Link, z: Column, *, reverses: bool) -> bool:
        # Groups may differ widely in x and still be no copy of it: that is Simpson's paradox at its plainest.
        is_grouping = reverses and z.kind in ("binary", "nominal")
        if not is_grouping and is_near_copy(self.study, z, link, is_leak=z.name in self.leaks):
            return False
        # Within an equation, such a change is only arithmetic.
        x, y = link
        tied = (equation.columns for equation in self.equations if z in equation.columns)
        return not any(x in columns or y in columns for columns in tied)

    def _what_is_left(self, change: AdjustedAssociation) -> float:
        """Lower is a better explanation: a reversal that goes further, or a link that is nearer to 0."""
        if change.reverses(self.critical):
            return change.remainder
        return abs(change.after) + THIRD_COLUMN.cost_per_df * change.df_used

    def _confirm(self, screened: AdjustedAssociation) -> AdjustedAssociation:
        change = on_complete_rows(self.study, screened)
        if not change.reverses(self.critical):
            return change
        # A straight line through a curve, or through a few wild rows, can turn a sign that the ranks keep.
        ranked = on_ranks(self.study, change.x, change.y, change.z)
        return change if ranked.after / change.after >= REVERSAL.least_rank_share else ranked
