"""A result for each level of a column."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar

import numpy as np

from covary._display.blocks import Block, Heading, cell_text
from covary._display.result import Result, Spec, Working, least_exact
from covary.errors import CovaryError, suggestion
from covary.messages import listed

if TYPE_CHECKING:
    from covary._data.column import Column
    from covary._engine.source import Source

R = TypeVar("R", bound=Result)

MOST_GROUPS = 10_000
_MOST_SHOWN = 12


@dataclass(frozen=True, repr=False, eq=False)
class Grouped(Result, Generic[R]):
    """`groups[level]` is that level's result. Rows with a gap in `by` form the group None."""

    by: str
    groups: dict[Any, R]

    _derived: ClassVar[tuple[str, ...]] = ("columns",)

    @classmethod
    def over(cls, source: Source, by: Column, work: Callable[[Source], R], skipped: dict[str, str]) -> Self:
        if len(by.levels) > MOST_GROUPS:
            raise CovaryError(
                f"by={by.name!r} would make {len(by.levels):,} groups, and the limit is {MOST_GROUPS:,}. "
                "Bin it first, with discretize."
            )
        results = source.each_group(by, work)
        exactness = least_exact(result.exactness for result in results.values())
        return cls(by.name, results, skipped=skipped, exactness=exactness, _library=source.library)

    @property
    def columns(self) -> list[str]:
        return getattr(next(iter(self.groups.values())), "columns", [])

    def __getitem__(self, level: Any) -> R:
        if level not in self.groups:
            raise CovaryError(f"{self.by!r} has no group {level!r}. {suggestion(level, self.groups)}")
        return self.groups[level]

    def explain(self) -> Working:
        """The working for the first group. Each of `groups` explains itself."""
        level, result = next(iter(self.groups.items()))
        if not hasattr(result, "explain"):
            raise CovaryError("This result has no working to show.")
        return Working([Heading(self._title(level)), *result.explain().steps])

    def _title(self, level: Any) -> str:
        return f"{self.by} is missing" if level is None else f"{self.by} = {cell_text(level, 15)}"

    def _blocks(self) -> Sequence[Block]:
        blocks: list[Block] = []
        for level, result in list(self.groups.items())[:_MOST_SHOWN]:
            blocks += [Heading(self._title(level)), *result._blocks(), *result.notes]
        if len(self.groups) > _MOST_SHOWN:
            blocks.append(f"Also in .groups: {listed(list(self.groups)[_MOST_SHOWN:])}.")
        return blocks

    def _tidy(self) -> Mapping[str, Any]:
        parts = [result._tidy() for result in self.groups.values()]
        lengths = [len(next(iter(part.values()))) for part in parts]
        levels = [level for level, length in zip(self.groups, lengths, strict=True) for _ in range(length)]
        stacked = {name: _stacked([part[name] for part in parts]) for name in parts[0]}
        return {self.by if self.by not in stacked else "group": levels, **stacked}

    def _charts(self) -> Mapping[str, Callable[[], Spec]]:
        return {kind: partial(self._panels, kind) for kind in next(iter(self.groups.values()))._charts()}

    def _panels(self, kind: str) -> Spec:
        shown = list(self.groups.items())[:_MOST_SHOWN]
        panels = [{**result._charts()[kind](), "title": self._title(level)} for level, result in shown]
        title = (
            f"The first {len(shown)} of {len(self.groups):,} groups" if len(self.groups) > len(shown) else ""
        )
        return {"vconcat": panels, "title": title}


def _stacked(pieces: list[Any]) -> Any:
    if isinstance(pieces[0], np.ndarray):
        return np.concatenate(pieces)
    return [value for piece in pieces for value in piece]
