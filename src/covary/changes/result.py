"""What `drift` returns."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from covary._display.blocks import Block, Grid, Heading, fixed, number, p_value
from covary._display.charts import ranked_bars
from covary._display.result import Result, Spec, Working, skipped_sentences
from covary.analysis.finding import Finding, kind_in_words, tidy_findings
from covary.changes.change import COLUMNS_ALPHA, LEAST_LINK_CHANGE, LEAST_SIZE, LINKS_ALPHA, Verdict
from covary.changes.ordering import MIX_AND_RATE
from covary.changes.pairing import ColumnPair
from covary.changes.tallies import CellTally
from covary.changes.target import TargetChange
from covary.errors import unknown_column
from covary.messages import counted

_MOST_PRINTED = 12


@dataclass(frozen=True, repr=False, eq=False)
class Drift(Result):
    """What changed from an old table to a new one.

    Attributes:
        changed: the names of the columns that changed, the largest change first. With a target, those
            that move it most come first, and the target itself last.
        findings: a finding for each change, in that order. Its `value` is the change's size.
        columns: the columns whose values were compared.
        old_rows: how many rows the old table has.
        new_rows: how many rows the new table has.
        target: the target's change, split into mix and rate. None without a target.
    """

    changed: list[str]
    findings: list[Finding]
    columns: list[str]
    old_rows: int
    new_rows: int
    target: TargetChange | None
    _verdicts: Mapping[str, Verdict]
    _tallies: Mapping[ColumnPair, CellTally]
    _alpha: float

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the changes, and each column before and after, as one offline HTML file."""
        from covary._io.atomic import write_text
        from covary.changes.page import drift_page

        page = drift_page(
            findings=self.findings,
            tallies=self._tallies,
            target=self.target,
            changed=self.changed,
            rows=min(self.old_rows, self.new_rows),
            headline=self._headline(),
            method=[*self._rules(), *self.notes, self.exactness.detail, *skipped_sentences(self.skipped)],
        )
        write_text(path, page)

    def explain(self, column: str | None = None) -> Working:
        """The rules, and each column's clearest test. For one `column`, all its tests."""
        if column is not None and column not in self._verdicts:
            raise unknown_column(column, list(self._verdicts))
        if column is None:
            tests = [(name, verdict.clearest(self._alpha)) for name, verdict in self._verdicts.items()]
        else:
            tests = [(column, evidence) for evidence in self._verdicts[column].evidence]

        rows = [
            [
                name,
                test.measure,
                fixed(test.size),
                p_value(test.p),
                "yes" if test.holds(self._alpha) else "no",
            ]
            for name, test in tests
        ]
        steps: list[Block] = [Heading("What counts as a change"), *self._rules()]
        steps.append(Grid(["column", "test", "size", "p", "real and large"], rows))
        return Working([*steps, *self._split_working()])

    def _rules(self) -> list[str]:
        return [
            f"A change is real if its p is below {number(self._alpha, 2)}. That shares a {COLUMNS_ALPHA:.0%} "
            "chance of any false alarm among the tests of all the columns. Rows are taken as independent.",
            f"It is large enough if its size is {LEAST_SIZE} or more: in standard deviations for a shift, as "
            "a log ratio for a spread, and as Cohen's h for a share. A share that goes from 50% to 55%, or "
            "from 1% to 2.25%, has that size.",
            f"A link has changed if a rank correlation moves by {LEAST_LINK_CHANGE} or more. All the links "
            f"share a further {LINKS_ALPHA:.1%} chance of a false alarm.",
        ]

    def _split_working(self) -> list[Block]:
        target = self.target
        if target is None:
            return []
        rows = [[f"mix of {name} alone", move] for name, move in target.moves.items()]
        rows += [["mix, jointly", target.mix], ["rate", target.rate], ["new − old", target.new - target.old]]
        return [
            Heading("Mix and rate"),
            "The target is regressed on the bins and levels of the changed columns, within the two tables. "
            "The mix is the sum of each effect times the change in its share of rows. The rate is the rest. "
            "A mix is NaN if the tables hardly overlap in it.",
            Grid(["part", target.measure], rows),
        ]

    def _changes(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.kind != MIX_AND_RATE]

    def _headline(self) -> str:
        rows = f"from {counted(self.old_rows, 'old row')} to {counted(self.new_rows, 'new row')}"
        if not self.changed:
            return f"Nothing changed in {counted(len(self.columns), 'column')}, {rows}"
        return f"{counted(len(self.changed), 'column')} changed, {rows}"

    def _blocks(self) -> Sequence[Block]:
        changes = self._changes()
        blocks: list[Block] = [Heading(self._headline())]
        if self.target:
            own = [finding for finding in changes if finding.columns[0] == self.target.name]
            blocks += [self.target.text, *(finding.text for finding in own)]
            changes = [finding for finding in changes if finding.columns[0] != self.target.name]
        if not self.changed:
            blocks.append("No difference is both beyond chance and large enough to matter.")
        for place, finding in enumerate(changes[:_MOST_PRINTED], 1):
            blocks += [Heading(f"{place}. {kind_in_words(finding)}"), finding.text]
        if rest := changes[_MOST_PRINTED:]:
            names = dict.fromkeys(finding.columns[0] for finding in rest)
            blocks += [Heading(counted(len(rest), "more change")), f"In {', '.join(names)}."]
        return blocks

    def _tidy(self) -> Mapping[str, Any]:
        return tidy_findings(self.findings)

    def _charts(self) -> Mapping[str, Callable[[], Spec]]:
        sizes = dict.fromkeys(self.columns, 0.0)
        for finding in self._changes():
            for name in filter(self.changed.__contains__, finding.columns):
                sizes[name] = max(sizes.get(name, 0.0), finding.value)
        return {"sizes": lambda: ranked_bars(list(sizes), np.array(list(sizes.values())), "size of change")}
