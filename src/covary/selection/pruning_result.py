"""What `select` returns."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, overload

import numpy as np

from covary._data.table_types import AnyTable, PolarsTable, SameTable
from covary._display import charts
from covary._display.blocks import Block, Grid, Heading, shortened
from covary._display.result import Result, Spec
from covary._engine.new_data import open_new, require_columns, with_fitted_layout
from covary._engine.opening import Data
from covary._engine.transforming import keeping
from covary._numeric.arrays import Matrix
from covary.messages import counted, listed

_MOST_SHOWN = 100


@dataclass(frozen=True, repr=False, eq=False)
class Selection(Result):
    """The features to keep and to drop. The target, and excluded or skipped columns, are in neither.

    Attributes:
        kept: the features that stay.
        dropped: from each other feature to its reason.
        target: the column that they were chosen for, if any.
    """

    kept: list[str]
    dropped: dict[str, str]
    target: str | None
    _layout: list[str]
    _compared: list[str]
    _closeness: Matrix

    @overload
    def apply(self, data: SameTable) -> SameTable: ...
    @overload
    def apply(self, data: Data) -> PolarsTable: ...
    def apply(self, data: Data) -> AnyTable:
        """Take the dropped columns out of a table. All its other columns pass through.

        Args:
            data: a table that has the kept columns.

        Returns:
            A table of the same library.
        """
        source = with_fitted_layout(open_new(data), self._layout, self.target)
        require_columns(source, self.kept, "selection")
        return source.transform(keeping([name for name in source.names if name not in self.dropped]))

    def _blocks(self) -> Sequence[Block]:
        title = f"Kept {len(self.kept):,} of {counted(len(self.kept) + len(self.dropped), 'column')}"
        if self.target:
            title += f" for {self.target}"

        blocks: list[Block] = [Heading(title)]
        if self.kept:
            blocks.append(f"Kept {listed(self.kept, _MOST_SHOWN)}.")
        if self.dropped:
            blocks.append(Grid(["dropped", "reason"], shortened(list(self.dropped.items()), _MOST_SHOWN)))
        return blocks

    def _tidy(self) -> Mapping[str, Any]:
        columns = [*self.kept, *self.dropped]
        return {
            "column": columns,
            "kept": [name not in self.dropped for name in columns],
            "reason": [self.dropped.get(name) for name in columns],
        }

    def _charts(self) -> Mapping[str, Callable[[], Spec]]:
        return {"heatmap": self._heat_map} if self._compared else {}

    def _heat_map(self) -> Spec:
        labels = [f"{name} (dropped)" if name in self.dropped else name for name in self._compared]
        return charts.heat_map(labels, self._closeness + np.eye(len(labels)), "closeness", signed=False)
