"""What a detector declares, and what it is given.

A new kind of finding is one file in `detectors/` that holds a Detector. `detectors/constant.py` is a short
one to copy.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum, auto
from typing import Any, TypeVar

from covary._engine.memory import MemorySource
from covary.analysis.effects import Effect
from covary.analysis.finding import Finding, Flag, Tag, flagged_columns
from covary.analysis.model.fit import ModelFit
from covary.analysis.model.residuals import ResponseResiduals, residuals_of
from covary.analysis.study import Study

T = TypeVar("T")


class Stage(IntEnum):
    BEFORE_MODEL = auto()
    """Its flags decide what the model leaves out."""
    AFTER_MODEL = auto()
    """It may read the model. It runs even if none was fitted."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Detector:
    """One way to find one kind of finding."""

    kind: str
    stage: Stage
    find: Callable[[Context], Iterable[Finding]]
    needs: tuple[Flag | str, ...] = ()
    """The flags and kinds that it reads. It runs after every detector that gives one of them."""
    gives: tuple[Flag, ...] = ()
    """The flags that its findings may put on columns."""
    tie_order: float = math.inf
    """Of equally important findings the lowest comes first, and then the first kind by name."""
    ranks_its_own: bool = False
    """Whether its importances already fall from each finding to the next, and so get no discount."""
    tag: Tag = field(default_factory=Tag)


@dataclass(frozen=True, kw_only=True, eq=False)
class Context:
    """All that a detector may read."""

    study: Study
    effects: Mapping[str, Effect]
    """The target in each bin of the best drivers. After the model, `alone` and `adjusted` are filled in."""
    findings: Sequence[Finding]
    """Those found so far: at least an earlier stage's, and those that the detector `needs`."""
    _detector: Detector
    _fit: ModelFit | None
    _results: dict[Hashable, Any]
    """Shared by all the detectors of one analysis."""

    def flagged(self, *flags: Flag) -> set[str]:
        """The names of the columns with any of these flags, which must be in the detector's `needs`."""
        assert set(flags) <= set(self._detector.needs), f"{self._detector.kind} must list {flags} in needs"
        return flagged_columns(self.findings, *flags)

    def shared(self, search: Callable[[Context], T]) -> T:
        """The result of a search, which is run only for the first detector that asks."""
        if search not in self._results:
            self._results[search] = search(self)
        return self._results[search]

    @property
    def fit(self) -> ModelFit:
        """The model, if one could be fitted, and its held-out score."""
        assert self._fit is not None, f"{self._detector.kind} must have the stage AFTER_MODEL"
        return self._fit

    def residuals(self, rows: MemorySource | None = None) -> list[ResponseResiduals]:
        """The residuals of each fitted model: none, one, or one for each of many classes.

        They are on the study's sample, in step with `study.numbers`, unless other rows are given.
        """
        fit = self.fit
        rows = self.study.sample if rows is None else rows
        key = (residuals_of, rows)
        if key not in self._results:
            self._results[key] = residuals_of(self.study, fit, rows)
        return self._results[key]
