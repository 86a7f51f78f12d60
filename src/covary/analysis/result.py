"""What `analyze` returns."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from covary._display.blocks import Block, Heading
from covary._display.result import Result, Spec
from covary._engine.group_results import Grouped
from covary.analysis.effects import Effect
from covary.analysis.finding import FIRST_SCREEN, Finding, kind_in_words, tidy_findings
from covary.analysis.model.fit import ModelFit
from covary.analysis.model.gains import Driver
from covary.analysis.model.summary import model_blocks
from covary.analysis.study import Study
from covary.association.strength.result import Associations
from covary.comparison.result import Comparison
from covary.describe.profile_result import Profile
from covary.gam.model import Additive
from covary.messages import concatenated, counted
from covary.metrics.held_out import HeldOut
from covary.regression.model import Model
from covary.selection.ranking_result import Ranking

_MOST_PRINTED_LINKS = 8


@dataclass(frozen=True, repr=False, eq=False)
class Analysis(Result):
    """What matters in a table and what would mislead, with the results that the findings rest on.

    Attributes:
        target: the column that is explained, or None.
        rows: how many rows the table has.
        findings: the findings, most important first.
        profile: a summary of each column.
        associations: the strength of every pair of columns.
        drivers: every column by its strength with the target, with leaks marked. None without a target.
        effects: the target in each bin of the best drivers, with each one's link alone and adjusted.
        model: the regression of the target, or None if there is none. For three or more classes,
            `model.groups[level]` is that class against the rest.
        held_out: the model's score on rows that it was not fitted on, or None.
        additive: the additive model of the target, or of its rate if it has an exposure. None if none could
            be fitted, or if the target is a follow-up time.
        added: the columns that add to that model, in the order of forward selection.
        comparisons: from each `focus` column to its `compare`, where least squares suits the target.
        reading: sentences on how the file was read.
        sampling: sentences on what rests on a sample.
    """

    target: str | None
    rows: int
    findings: list[Finding]
    profile: Profile
    associations: Associations
    drivers: Ranking | None
    effects: list[Effect]
    model: Model | Grouped[Model] | None
    held_out: HeldOut | None
    additive: Additive | None
    added: list[Driver]
    comparisons: dict[str, Comparison]
    reading: list[str]
    sampling: list[str]
    _study: Study
    _fit: ModelFit

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the report as one offline HTML file."""
        from covary._io.atomic import write_text

        write_text(path, self._report_html())

    def _repr_html_(self) -> str:
        from covary.report.rendering import notebook_frame

        return notebook_frame(self._report_html())

    def _report_html(self) -> str:
        from covary.analysis.page.content import analysis_page

        return analysis_page(
            self._study,
            self._fit,
            self.findings,
            self.drivers,
            self.effects,
            skipped=self.skipped,
            sampling=[*self.sampling, self.exactness.detail],
        )

    def _blocks(self) -> Sequence[Block]:
        title = f"Analysis of {counted(self.rows, 'row')} and {counted(len(self.profile.columns), 'column')}"
        if self.target:
            title += f", for the target {self.target}"

        model = model_blocks(self._study, self.model, self.held_out, self.added, self.additive, self.skipped)
        return [Heading(title), *self._finding_blocks(), *self._link_blocks(), *model, *self.sampling]

    def _finding_blocks(self) -> list[Block]:
        if not self.findings:
            return ["Nothing stands out from chance."]

        blocks: list[Block] = []
        for number, finding in enumerate(self.findings[:FIRST_SCREEN], 1):
            heading = Heading(f"{number}. {kind_in_words(finding)}")
            blocks += [heading, finding.text, concatenated(["→", finding.action])]

        if rest := self.findings[FIRST_SCREEN:]:
            kinds = dict.fromkeys(finding.kind for finding in rest)
            blocks += [Heading(counted(len(rest), "more finding")), f"{', '.join(kinds)}."]
        return blocks

    def _link_blocks(self) -> list[Block]:
        if self.drivers and self.drivers.columns:
            return [Heading(f"What goes with {self.target}"), self.drivers._grid(_MOST_PRINTED_LINKS)]
        if strongest := self.associations._strongest_grid(_MOST_PRINTED_LINKS):
            return [Heading("The strongest pairs"), strongest]
        return []

    def _tidy(self) -> Mapping[str, Any]:
        return tidy_findings(self.findings)

    def _charts(self) -> Mapping[str, Callable[[], Spec]]:
        charts = dict(self.associations._charts())
        if self.drivers:
            charts["drivers"] = self.drivers._charts()["bars"]
        return charts
