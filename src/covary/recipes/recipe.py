"""Recipe: steps that were learnt once, to apply to new rows, invert and save."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, ClassVar

import numpy as np

from covary._data.column import Column
from covary._display.blocks import Block, Grid, Heading, shortened
from covary._display.plain import plain
from covary._display.result import Result, Spec, Working
from covary._engine.choosing import Names, checked_names
from covary._engine.new_data import require_columns, with_fitted_layout
from covary._engine.opening import Data, open_source
from covary._engine.source import Source
from covary._engine.transforming import transform
from covary._numeric.arrays import Vector
from covary.errors import CovaryError, public, unknown_column, warn
from covary.messages import counted, listed
from covary.recipes import pictures, replay, undoing, working
from covary.recipes.steps import Bins, FittedSteps, Step

_EXAMPLE_ROWS = 20
_MOST_STEPS_SHOWN = 60
_MOST_EXPLAINED = 8
_LOSES = "bins, drops and most methods by row lose the values"


@dataclass(frozen=True, repr=False, eq=False)
class Recipe(Result):
    """Learnt steps, each with its reason. Applying them learns nothing from the new rows.

    Example:
        >>> import covary as cv
        >>> recipe = cv.normalize({"x": [0, 5, 10]}, "minmax", recipe=True)
        >>> recipe.apply({"x": [2, 20]})["x"].to_list()
        [0.2, 2.0]
    """

    steps: list[Step]
    columns: list[str]
    """The columns of the table that it was learnt from."""
    target: str | None
    _inputs: Mapping[str, Column]
    _outlines: Mapping[str, Vector]
    _examples: Mapping[str, Vector] = field(default_factory=dict)
    """The first few values of each input, for the working. They are not saved."""

    _derived: ClassVar[tuple[str, ...]] = ("reasons", "edges", "information", "information_kept")

    @classmethod
    def of(cls, source: Source, lesson: FittedSteps, target: str | None) -> Recipe:
        head, inputs = source.head(), list(lesson.inputs.values())
        rows = head.table.batch(head.start, head.start + _EXAMPLE_ROWS).block(inputs)
        return cls(
            lesson.steps,
            list(source.names),
            None if target is None else source.name(target),
            lesson.inputs,
            dict(zip(lesson.inputs, pictures.outlines(source, inputs), strict=True)),
            dict(zip(lesson.inputs, rows, strict=True)),
            skipped=lesson.skipped,
            notes=lesson.notes,
            exactness=lesson.exactness,
            _library=source.library,
        )

    def apply(self, data: Data) -> Any:
        """The table after every step, as it came in. It may lack the target."""
        source = with_fitted_layout(open_source(data), self.columns, self.target)
        absent = None if self.target in source.names else self.target
        steps = [step for step in self.steps if step.columns != (absent,)]
        added = {name for step in steps for name in step.added}
        needed = [
            name for step in steps if step.method != "drop" for name in step.columns if name not in added
        ]
        require_columns(source, needed, "recipe")
        inputs = [replay.as_read(source, column) for name, column in self._inputs.items() if name != absent]
        return transform(source, replay.forwards(source, steps, inputs))

    @public
    def invert(self, data: Data, *, columns: Names | None = None) -> Any:
        """Undo the steps that can be undone, and warn of the columns that cannot be restored.

        Args:
            columns: invert only these, such as the target of a table of predictions.
        """
        source = open_source(data)
        if columns is None:
            source = with_fitted_layout(source, replay.names_after(self.columns, self.steps), self.target)
        steps, lost = undoing.reversible(self.steps)
        if columns is not None:
            wanted = set(checked_names(source, columns))
            steps = [step for step in steps if wanted.intersection(step.columns)]
            lost = [name for name in lost if name in wanted]
        elif self.target not in source.names:
            steps = [step for step in steps if step.columns != (self.target,)]
        require_columns(source, [name for step in steps for name in (*step.columns, *step.added)], "recipe")
        if lost and not steps:
            raise CovaryError(f"Cannot invert {listed(lost)}: {_LOSES}. Keep the original table.")
        if lost:
            warn(f"Cannot restore {listed(lost)}: {_LOSES}. The other columns are restored.")
        originals = {name: column for name, column in self._inputs.items() if name not in lost}
        return transform(source, undoing.backwards(source, steps, originals))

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
            return cls(
                steps=steps,
                columns=saved.columns,
                target=saved.target,
                _inputs={name: storing.input_from_schema(name, each) for name, each in saved.inputs.items()},
                _outlines={name: np.array(each.outline, np.float64) for name, each in saved.inputs.items()},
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
        """From each column to the reasons for its steps."""
        reasons: dict[str, list[str]] = {}
        for step in self.steps:
            for name in step.columns:
                reasons.setdefault(name, []).append(step.reason)
        return {name: "; then ".join(each) for name, each in reasons.items()}

    @property
    def edges(self) -> dict[str, Vector]:
        """For each binned column, the edges of its bins with both ends. Dates are in days since 1970."""
        return {
            step.column: step.parameters.edges for step in self.steps if isinstance(step.parameters, Bins)
        }

    @property
    def information(self) -> dict[str, float]:
        """For each binned column, the bits that its bins tell about the target."""
        return self._fact("information")

    @property
    def information_kept(self) -> dict[str, float]:
        """The same as a share of what much finer bins tell, with chance taken off both."""
        kept = self._fact("information_kept")
        return {name: kept.get(name, float("nan")) for name in self.information}

    def _fact(self, name: str) -> dict[str, float]:
        return {step.column: step.facts[name] for step in self.steps if name in step.facts}

    def explain(self, column: str | None = None) -> Working:
        """The working for one column, or for the first few."""
        if column is not None and (column := str(column)) not in self.reasons:
            if column in self.skipped:
                return Working([f"{column} is left as it is: {self.skipped[column]}."])
            raise unknown_column(column, self.reasons, "this recipe's steps")
        own = [step for step in self.steps if column in step.columns]
        shown = self.steps[:_MOST_EXPLAINED] if column is None else own
        blocks = working.of_steps(self.steps, shown, self._inputs, self._examples, self.target)
        if column is None and len(self.steps) > len(shown):
            blocks.append(
                f"These are the first {len(shown)} of {len(self.steps):,} steps. Name a column for its own."
            )
        return Working(blocks or ["This recipe has no steps, so it leaves a table as it is."])

    def _blocks(self) -> Sequence[Block]:
        rows = [[step.column, step.method, working.brief(step), step.reason] for step in self.steps]
        grid = Grid(["column", "step", "learnt", "reason"], shortened(rows, _MOST_STEPS_SHOWN))
        return [Heading(f"A recipe of {counted(len(rows), 'step')}"), *([grid] if rows else [])]

    def _tidy(self) -> Mapping[str, Any]:
        return {name: [getattr(step, name) for step in self.steps] for name in ("column", "method", "reason")}

    def _charts(self) -> Mapping[str, Callable[[], Spec]]:
        scaled = pictures.before_and_after(self.steps, self._outlines)
        offered = {
            "scales": partial(pictures.boxes, scaled) if scaled else None,
            "bins": partial(pictures.bin_counts, self.steps, self._inputs) if self.edges else None,
        }
        return {kind: draw for kind, draw in offered.items() if draw}
