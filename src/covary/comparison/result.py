"""What `compare` returns."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

from covary._data.column import Column, Level
from covary._display.blocks import Block
from covary._display.notation import level_text
from covary._display.result import Result, Spec, Working
from covary._io.atomic import write_text
from covary._numeric.arrays import Vector
from covary.comparison.balance import Balance
from covary.comparison.display import charts, exhibits
from covary.comparison.display.answer import Answer
from covary.comparison.display.sentences import paragraphs
from covary.comparison.display.working import working
from covary.comparison.records import Difference, GroupMean
from covary.errors import CovaryError, check_is_path, suggestion
from covary.export.formats.terminal import as_blocks
from covary.export.saving import save_exhibits
from covary.messages import concatenated

_MOST_PRINTED_GROUPS = 4
_FIGURES = ("estimate", "se", "ci_low", "ci_high", "p")


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Comparison(Result):
    """Whether a target differs between groups, and why. `result[level]` gives one group's Difference.

    With several groups, the intervals and p-values of `crude` and `adjusted` hold for all of them together.

    Attributes:
        target: the column that is compared.
        by: the column of groups, or the number whose slope is `result[by]`.
        reference: the group that the others are compared with; None for a slope.
        given: the columns that are held fixed, apart from those absorbed.
        absorbed: the columns whose levels are absorbed.
        n: the rows behind every figure, or their total weight if weights are counts.
        confidence: the level of the intervals.
        se_kind: "welch", "hc1", "hc3", "classical", "cluster" or "jackknife".
        differences: from each group but the reference to its Difference.
        means: from each group to its crude and adjusted mean.
        balance: the given columns by group, with standardised differences.
        candidates: other columns that would move a difference if held fixed, the most first.
        shifts: from each candidate to about how far it would move each group's adjusted difference.
        text: the answer, in a few plain sentences.
    """

    target: str
    by: str
    reference: Level | None
    given: list[str]
    absorbed: list[str]
    n: float
    confidence: float
    se_kind: str
    differences: dict[Level, Difference]
    means: dict[Level, GroupMean]
    balance: Balance
    candidates: list[str]
    shifts: dict[str, dict[Level, float]]
    _answer: Answer
    _level_sizes: dict[Column, Vector]

    _derived: ClassVar = ("text",)

    @property
    def text(self) -> str:
        """The answer, in a few plain sentences."""
        return concatenated(paragraphs(self._answer))

    def __iter__(self) -> Iterator[Level]:
        return iter(self.differences)

    def __len__(self) -> int:
        return len(self.differences)

    def __getitem__(self, level: Level) -> Difference:
        for known, difference in self.differences.items():
            if known == level or level_text(known) == level:
                return difference
        if level == self.reference:
            raise CovaryError(
                "{level!r} is the reference, so it has no difference. Its means are in .means.",
                code="unknown_level",
                level=level,
            )
        raise CovaryError(
            "There is no group {level!r}. {suggestion}",
            code="unknown_level",
            level=level,
            suggestion=suggestion(level, self.differences),
        )

    def explain(self, level: Level | None = None) -> Working:
        """How one group's figures were reached: by default, those of the group that the text tells of."""
        difference = self._answer.most_prominent(1)[0] if level is None else self[level]
        return Working(list(working(self._answer, difference)))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write an offline page (.html), or the sentences and tables as .docx, .xlsx, .md or .tex."""
        answer = self._answer
        if is_page_name(path):
            from covary.comparison.display.page import comparison_page

            write_text(path, comparison_page(answer, self.balance, self.notes, self._level_sizes))
            return

        tables = [exhibits.differences_table(answer, paragraphs(answer), self.notes)]
        if answer.held:
            tables.append(exhibits.parts_table(answer))
        if answer.held and answer.means:
            tables.append(exhibits.means_table(answer))
        if self.balance.rows:
            tables.append(self.balance._exhibit())
        save_exhibits(tables, path)

    def _blocks(self) -> Sequence[Block]:
        answer = self._answer
        blocks = as_blocks(exhibits.differences_table(answer, paragraphs(answer)))
        if answer.held:
            blocks += as_blocks(exhibits.parts_table(answer, _MOST_PRINTED_GROUPS))
        return blocks

    def _tidy(self) -> Mapping[str, Any]:
        """A row for each group's crude difference, each part, and its adjusted difference."""
        rows = [
            (level, figure, column, estimate)
            for level, each in self.differences.items()
            for figure, column, estimate in [
                ("crude", None, each.crude),
                *(("explained", name, part) for name, part in each.explained.items()),
                ("adjusted", None, each.adjusted),
            ]
        ]
        levels, figures, columns, estimates = map(list, zip(*rows, strict=True))
        numbers = {name: [getattr(each, name) for each in estimates] for name in _FIGURES}
        return {"level": levels, "figure": figures, "column": columns, **numbers}

    def _charts(self) -> Mapping[str, Callable[[], Spec]]:
        offered = {"differences": charts.differences_chart, "waterfall": charts.waterfall_chart}
        if self.means:
            offered["means"] = charts.means_chart
        return {name: partial(chart, self._answer) for name, chart in offered.items()}


def is_page_name(path: str | os.PathLike[str]) -> bool:
    check_is_path(path)
    return Path(path).suffix.lower() in ("", ".htm", ".html")
