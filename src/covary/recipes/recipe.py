"""Recipe: steps that were fitted once, to apply to new rows, invert and save."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, ClassVar, overload

import numpy as np

from covary._data.column import Column
from covary._data.table_types import AnyTable, PolarsTable, SameTable
from covary._display.blocks import Block, Grid, Heading, shortened
from covary._display.plain import plain
from covary._display.result import Result, Spec, Working
from covary._engine.choosing import Names, checked_names
from covary._engine.new_data import check_types, open_new, require_columns, with_fitted_layout
from covary._engine.opening import Data
from covary._engine.source import Source
from covary._numeric.arrays import Vector
from covary.errors import public, unknown_column
from covary.messages import Message, counted
from covary.recipes import forward, inverse
from covary.recipes.display import charts, working
from covary.recipes.steps import Bins, FittedSteps, Step

_EXAMPLE_ROWS = 20
_MOST_STEPS_SHOWN = 60
_MOST_STEPS_EXPLAINED = 8


@dataclass(frozen=True, repr=False, eq=False)
class Recipe(Result):
    """Fitted steps, each with its reason. Applying them learns nothing from the new rows.

    Attributes:
        steps: each `Step`, in order.
        columns: the columns of the table that it was fitted to.
        target: the column that new rows may lack, or None.
        reasons: from each column to the reasons for its steps.
        edges: for each binned column, the edges of its bins with both ends. Dates are in days since 1970.
        information: for each binned column, the bits that its bins tell about the target.
        information_kept: the same as a share of what much finer bins tell, with chance taken off both.

    Example:
        >>> import covary as cv
        >>> recipe = cv.normalize({"x": [0, 5, 10]}, "minmax", recipe=True)
        >>> recipe.apply({"x": [2, 20]})["x"].to_list()
        [0.2, 2.0]
    """

    steps: list[Step]
    columns: list[str]
    target: str | None
    _inputs: Mapping[str, Column]
    _outlines: Mapping[str, Vector]
    """The five-number summary of each input, for the chart."""
    _examples: Mapping[str, Vector] = field(default_factory=dict)
    """The first few values of each input, for the working. They are not saved."""

    _derived: ClassVar[tuple[str, ...]] = ("reasons", "edges", "information", "information_kept")

    @overload
    def apply(self, data: SameTable) -> SameTable: ...
    @overload
    def apply(self, data: Data) -> PolarsTable: ...
    def apply(self, data: Data) -> AnyTable:
        """The table after every step, in the library that it came from. It may lack the target."""
        source = with_fitted_layout(open_new(data, self._inputs.values()), self.columns, self.target)
        absent_target = None if self.target in source.names else self.target
        steps = [step for step in self.steps if step.columns != (absent_target,)]

        added = {name for step in steps for name in step.added}
        used = [name for step in steps if step.method != "drop" for name in step.columns]
        require_columns(source, [name for name in used if name not in added], "recipe")

        inputs = [column for name, column in self._inputs.items() if name != absent_target]
        check_types(source, inputs, "recipe")
        return source.transform(forward.transformation(source, steps, inputs))

    @overload
    def invert(self, data: SameTable, *, columns: Names | None = ...) -> SameTable: ...
    @overload
    def invert(self, data: Data, *, columns: Names | None = ...) -> PolarsTable: ...
    @public
    def invert(self, data: Data, *, columns: Names | None = None) -> AnyTable:
        """Undo the steps that can be undone, and warn of the columns that cannot be restored.

        Args:
            columns: invert only these, such as the target of a table of predictions.

        Returns:
            The table on its original scales, in the library that it came from.
        """
        source = open_new(data)
        steps, lost = inverse.invertible_steps(self.steps)
        if columns is None:
            source = with_fitted_layout(source, forward.names_after(self.columns, self.steps), self.target)
            if self.target not in source.names:
                steps = [step for step in steps if step.columns != (self.target,)]
        else:
            requested = set(checked_names(source, columns))
            steps = [step for step in steps if requested.intersection(step.columns)]
            lost = [name for name in lost if name in requested]

        require_columns(source, [name for step in steps for name in (*step.columns, *step.added)], "recipe")
        if lost:
            inverse.report_lost(lost, restores_others=bool(steps))
        originals = {name: column for name, column in self._inputs.items() if name not in lost}
        return source.transform(inverse.transformation(source, steps, originals))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the recipe as versioned JSON, whole or not at all."""
        from covary.recipes import schema, storing

        inputs = {
            name: storing.input_to_schema(column, self._outlines[name])
            for name, column in self._inputs.items()
        }
        saved = schema.Recipe(
            target=self.target,
            columns=self.columns,
            steps=[storing.step_to_schema(step) for step in self.steps],
            skipped=self.skipped,
            notes=self.notes,
            exactness=storing.exactness_to_schema(self.exactness),
            inputs=inputs,
        )
        schema.FORMAT.save(path, saved)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Recipe:
        """Read a recipe that `save` wrote. The file is data only, and is checked before use."""
        from covary.recipes import schema, storing

        def from_schema(saved: schema.Recipe) -> Recipe:
            steps = [storing.step_from_schema(step) for step in saved.steps]
            storing.check_inputs(saved, steps)
            inputs = saved.inputs.items()
            return cls(
                steps=steps,
                columns=saved.columns,
                target=saved.target,
                _inputs={name: storing.input_from_schema(name, record) for name, record in inputs},
                _outlines={name: np.array(record.outline, np.float64) for name, record in inputs},
                skipped=saved.skipped,
                notes=saved.notes,
                exactness=storing.exactness_from_schema(saved.exactness),
            )

        return schema.FORMAT.load(path, from_schema)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Recipe) and self._comparable() == other._comparable()

    def _comparable(self) -> list[object]:
        """What a file would keep, as values that `==` can compare."""
        types = {name: (column.storage, column.kind) for name, column in self._inputs.items()}
        levels = {name: column.levels for name, column in self._inputs.items() if column.labelled}
        return [self.to_dict(), plain(self._outlines), types, levels]

    @property
    def reasons(self) -> dict[str, str]:
        by_column: dict[str, list[str]] = {}
        for step in self.steps:
            for name in step.columns:
                by_column.setdefault(name, []).append(step.reason)
        return {name: "; then ".join(reasons) for name, reasons in by_column.items()}

    @property
    def edges(self) -> dict[str, Vector]:
        return {
            step.column: step.parameters.edges for step in self.steps if isinstance(step.parameters, Bins)
        }

    @property
    def information(self) -> dict[str, float]:
        return self._fact_by_column("information")

    @property
    def information_kept(self) -> dict[str, float]:
        kept = self._fact_by_column("information_kept")
        return {name: kept.get(name, math.nan) for name in self.information}

    def _fact_by_column(self, fact: str) -> dict[str, float]:
        return {step.column: step.facts[fact] for step in self.steps if fact in step.facts}

    def explain(self, column: str | None = None) -> Working:
        """The working for one column, or for the first few."""
        if column is not None:
            return self._explain_column(str(column))
        if not self.steps:
            return Working(["This recipe has no steps, so it leaves a table as it is."])

        blocks = self._explain_steps(self.steps[:_MOST_STEPS_EXPLAINED])
        if len(self.steps) > _MOST_STEPS_EXPLAINED:
            blocks.append(
                f"These are the first {_MOST_STEPS_EXPLAINED} of {len(self.steps):,} steps. "
                "Name a column for its own."
            )
        return Working(blocks)

    def _explain_column(self, name: str) -> Working:
        if steps := [step for step in self.steps if name in step.columns]:
            return Working(self._explain_steps(steps))
        if name not in self.skipped:
            raise unknown_column(name, self.reasons, "this recipe's steps")
        reason = self.skipped[name]
        return Working(
            [Message("{column} is left as it is: {reason}.", code="skipped", column=name, reason=reason)]
        )

    def _explain_steps(self, shown: Sequence[Step]) -> list[Block]:
        return working.explain_steps(
            self.steps, shown, inputs=self._inputs, examples=self._examples, target=self.target
        )

    def _blocks(self) -> Sequence[Block]:
        heading = Heading(f"A recipe of {counted(len(self.steps), 'step')}")
        if not self.steps:
            return [heading]
        rows = [[step.column, step.method, working.summarize(step), step.reason] for step in self.steps]
        return [heading, Grid(["column", "step", "learnt", "reason"], shortened(rows, _MOST_STEPS_SHOWN))]

    def _tidy(self) -> Mapping[str, Any]:
        return {name: [getattr(step, name) for step in self.steps] for name in ("column", "method", "reason")}

    def _charts(self) -> Mapping[str, Callable[[], Spec]]:
        offered = {}
        if scaled := charts.before_and_after(self.steps, self._outlines):
            offered["scales"] = partial(charts.box_plots, scaled)
        if self.edges:
            offered["bins"] = partial(charts.bin_counts, self.steps, self._inputs)
        return offered


def make_recipe(source: Source, fitted: FittedSteps, target: str | None) -> Recipe:
    """The steps that were fitted to a source, with the little of its values that charts and working need."""
    inputs = list(fitted.inputs.values())
    head = source.head()
    examples = head.table.batch(head.start, head.start + _EXAMPLE_ROWS).block(inputs)
    return Recipe(
        steps=fitted.steps,
        columns=list(source.names),
        target=None if target is None else source.name(target),
        _inputs=fitted.inputs,
        _outlines=dict(zip(fitted.inputs, charts.five_number_summaries(source, inputs), strict=True)),
        _examples=dict(zip(fitted.inputs, examples, strict=True)),
        skipped=fitted.skipped,
        notes=fitted.notes,
        exactness=fitted.exactness,
        _library=source.library,
    )
