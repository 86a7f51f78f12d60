"""A result for each level of a column."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar

import numpy as np

from covary._display.blocks import Block, Heading, cell_text
from covary._display.result import Result, Spec, Working, least_exact
from covary._numeric.arrays import Array
from covary.errors import CovaryError, suggestion
from covary.messages import Call, Cell, Message, Option

if TYPE_CHECKING:
    from covary._data.column import Column
    from covary._engine.source import Source

R = TypeVar("R", bound=Result)

MOST_GROUPS = 10_000
_MOST_SHOWN = 12


@dataclass(frozen=True, repr=False, eq=False)
class Grouped(Result, Generic[R]):
    """A result for each level of a column. `result[level]` is that level's.

    Attributes:
        by: the column whose levels form the groups.
        groups: each level's result. Rows in which `by` is missing form the group None.
        columns: the columns that each group's result describes.
    """

    by: str
    groups: dict[Any, R]

    _derived: ClassVar[tuple[str, ...]] = ("columns",)

    @classmethod
    def _over(cls, source: Source, by: Column, work: Callable[[Source], R], skipped: dict[str, str]) -> Self:
        """Do the work on each group of the source's rows."""
        if len(by.levels) > MOST_GROUPS:
            raise CovaryError(
                "{option} would make {groups:,} groups, and the limit is {limit:,}. "
                "Bin it first, with {remedy}.",
                code="too_many_groups",
                option=Option("by", by.name),
                groups=len(by.levels),
                limit=MOST_GROUPS,
                remedy=Call("discretize", "covary discretize"),
            )

        results = source.each_group(by, work)
        exactness = least_exact(result.exactness for result in results.values())
        return cls(by.name, results, skipped=skipped, exactness=exactness, _library=source.library)

    @property
    def columns(self) -> list[str]:
        return getattr(self._first_result(), "columns", [])

    def __getitem__(self, level: Any) -> R:
        if level not in self.groups:
            raise CovaryError(
                "{column!r} has no group {level!r}. {suggestion}",
                code="unknown_group",
                column=self.by,
                level=level,
                suggestion=suggestion(level, self.groups),
            )
        return self.groups[level]

    def explain(self) -> Working:
        """The working for the first group. Each of `groups` explains itself."""
        level, result = next(iter(self.groups.items()))
        if not hasattr(result, "explain"):
            raise CovaryError("This result has no working to show.", code="no_working")
        return Working([Heading(self._title(level)), *result.explain().steps])

    def _first_result(self) -> R:
        return next(iter(self.groups.values()))

    def _title(self, level: object) -> str:
        return f"{self.by} is missing" if level is None else f"{self.by} = {cell_text(level, 15)}"

    def _blocks(self) -> Sequence[Block]:
        blocks: list[Block] = []
        for level, result in list(self.groups.items())[:_MOST_SHOWN]:
            blocks += [Heading(self._title(level)), *result._blocks(), *result.notes]
        if len(self.groups) > _MOST_SHOWN:
            hidden = [Cell(level) for level in list(self.groups)[_MOST_SHOWN:]]
            blocks.append(Message("Also in .groups: {levels:listed}.", code="more_groups", levels=hidden))
        return blocks

    def _tidy(self) -> Mapping[str, Any]:
        parts = [result._tidy() for result in self.groups.values()]
        lengths = [len(next(iter(part.values()))) for part in parts]
        levels = [level for level, length in zip(self.groups, lengths, strict=True) for _ in range(length)]
        stacked = {name: _concatenate([part[name] for part in parts]) for name in parts[0]}
        level_column = "group" if self.by in stacked else self.by
        return {level_column: levels, **stacked}

    def _charts(self) -> Mapping[str, Callable[[], Spec]]:
        return {kind: partial(self._panels, kind) for kind in self._first_result()._charts()}

    def _panels(self, kind: str) -> Spec:
        shown = list(self.groups.items())[:_MOST_SHOWN]
        panels = [{**result._charts()[kind](), "title": self._title(level)} for level, result in shown]
        title = ""
        if len(shown) < len(self.groups):
            title = f"The first {len(shown)} of {len(self.groups):,} groups"
        return {"vconcat": panels, "title": title}


def _concatenate(pieces: list[Any]) -> Array | list[object]:
    if isinstance(pieces[0], np.ndarray):
        return np.concatenate(pieces)
    return [value for piece in pieces for value in piece]
