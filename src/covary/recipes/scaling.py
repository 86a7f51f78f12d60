"""Fit the steps of `normalize`: a scale for each column, or one rule for every row."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import cast

from covary._data.column import Columns, names_of, positive_notes
from covary._encode.scales.by_row import RowScale
from covary._encode.scales.fitting import fit_scales
from covary._encode.scales.transforms import METHODS, Method
from covary._engine.choosing import Choice, Names
from covary._engine.source import Source
from covary.errors import CovaryError, check_choice, check_whole
from covary.messages import Option, concatenated
from covary.recipes import automatic, forward
from covary.recipes.automatic import Bounds, ChosenScale
from covary.recipes.choosing import choose_numbers
from covary.recipes.steps import FittedSteps, Step, sketch_exactness

_QUANTILE_METHODS = ("auto", "robust", "percentile", "normal")


@dataclass(frozen=True, kw_only=True)
class Scaling:
    """The options that say how to scale, checked."""

    method: str
    axis: str
    keep_stats: bool
    ddof: int
    bounds: Bounds | None

    def __post_init__(self) -> None:
        check_choice("method", self.method, ("auto", *METHODS))
        check_choice("axis", self.axis, ("columns", "rows"))
        check_choice("keep_stats", self.keep_stats, (False, True))
        check_whole("ddof", self.ddof)

        if self.is_by_row and self.method == "auto":
            raise CovaryError(
                "{option} needs a named method, such as {remedy}.",
                code="option_needs_another",
                option=Option("axis", "rows"),
                remedy=Option("method", "zscore"),
            )
        if self.keep_stats and not self.is_by_row:
            raise CovaryError(
                "{option} adds each row's statistics, so it needs {remedy}.",
                code="option_needs_another",
                option=Option("keep_stats", bare=True),
                remedy=Option("axis", "rows"),
            )
        if self.bounds is not None and (self.is_by_row or self.method not in ("auto", "minmax")):
            raise CovaryError(
                "{option} applies only to columns, with {method} or 'minmax'. Leave it out.",
                code="option_does_not_apply",
                option=Option("bounds", bare=True),
                method=Option("method", "auto"),
            )

    @property
    def is_by_row(self) -> bool:
        return self.axis == "rows"

    def choose(
        self, source: Source, columns: Names | None, *, exclude: Names | None, target: str | None
    ) -> Choice:
        sorts = not self.is_by_row and self.method in _QUANTILE_METHODS
        return choose_numbers(
            source, columns, exclude=exclude, target=target, sorts=sorts, allow_empty=self.is_by_row
        )

    def fit(self, source: Source, choice: Choice, *, skip_flags: bool) -> FittedSteps:
        """With `skip_flags`, "auto" leaves columns of 0 and 1 as they are."""
        if self.is_by_row:
            return self._fit_by_row(source, choice)

        chosen = (
            {} if self.bounds is None else automatic.fit_declared_bounds(source, choice.columns, self.bounds)
        )
        unbounded = [column for column in choice.columns if column.name not in chosen]
        flags = {}
        if self.method == "auto":
            if skip_flags:
                flags = {column.name: "a flag" for column in unbounded if column.is_flag}
            others = [column for column in unbounded if column.name not in flags]
            chosen |= automatic.choose_scales(source, others, self.ddof)
        else:
            scales = fit_scales(source, unbounded, cast(Method, self.method), self.ddof)
            for column, fitted in zip(unbounded, scales, strict=True):
                chosen[column.name] = ChosenScale(self.method, "asked for", fitted)

        scaled = [column for column in choice.columns if column.name in chosen]
        return scale_steps(scaled, chosen, skipped=choice.skipped | flags)

    def _fit_by_row(self, source: Source, choice: Choice) -> FittedSteps:
        columns = choice.columns
        scale = RowScale(cast(Method, self.method), ddof=int(self.ddof), keep_stats=bool(self.keep_stats))
        step = Step(tuple(names_of(columns)), self.method, "asked for, by row", scale)
        steps = [step] if columns else []
        forward.check_added_names(source.names, steps)
        return FittedSteps(
            steps=steps,
            inputs={column.name: column for column in columns},
            skipped=choice.skipped,
            notes=positive_notes(columns),
        )


def scale_steps(
    columns: Columns, chosen: Mapping[str, ChosenScale], *, skipped: dict[str, str]
) -> FittedSteps:
    """A step for each column, with the scale that was chosen for it."""
    steps = []
    rank_error = 0.0
    for column in columns:
        method, reason, fitted = chosen[column.name]
        if fitted.remark:
            reason = concatenated([reason, fitted.remark], "; ")
        steps.append(Step((column.name,), method, reason, fitted.scale, fitted.facts))
        rank_error = max(rank_error, fitted.rank_error)

    return FittedSteps(
        steps=steps,
        inputs={column.name: column for column in columns},
        skipped=skipped,
        notes=positive_notes(columns),
        exactness=sketch_exactness(rank_error),
    )
