"""analyze: the whole job in one call."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.linalg  # noqa: F401  # Its BLAS must be loaded before `serial_blas` looks for those to hold.

from covary._data.column import Column
from covary._data.kinds.rules import Kinds
from covary._display.blocks import Block, Heading
from covary._display.result import Result, Spec, least_exact
from covary._engine.choosing import UNSUPPORTED, Names, checked_names, choose
from covary._engine.group_results import Grouped
from covary._engine.memory import MemorySource
from covary._engine.opening import Data, open_source
from covary._engine.source import Source
from covary._engine.weights import Weights
from covary._numeric import threads
from covary.analysis.detectors.drivers import with_model_advice
from covary.analysis.effects import Effect, Outcome, effects_on
from covary.analysis.finding import Finding, tidy_findings
from covary.analysis.model import HeldOut, Modelled, model_target, with_adjustment
from covary.analysis.search import leaked, search
from covary.analysis.study import Study
from covary.association.strength.associate import Associations, associations_of
from covary.describe.profiles import Profile, profile_of
from covary.errors import CovaryError, public
from covary.messages import counted
from covary.regression.model import Model
from covary.selection.ranking import Ranking, target_named

FIRST_SCREEN = 7
_MOST_EFFECTS = 24
_MOST_PRINTED_DRIVERS = 8


@public
def analyze(
    data: Data,
    target: str | None = None,
    *,
    exclude: Names | None = None,
    kinds: Kinds | None = None,
    positive: Any = None,
) -> Analysis:
    """Find what relates to what, what goes with a target, and what would mislead.

    Args:
        target: the column to explain: a number, or two or more classes. Without one there is no model.
        exclude: columns to leave out of everything.
        kinds: kinds that override the inferred ones.
        positive: the level of a two-valued target that counts as 1.

    Example:
        >>> import covary as cv
        >>> x = [step / 50 for step in range(-50, 51)]
        >>> analysis = cv.analyze({"x": x, "y": [value**2 for value in x]}, "y")
        >>> sorted(finding.kind for finding in analysis.findings)
        ['driver', 'nonlinear']
    """
    source = open_source(data, kinds)
    excluded = checked_names(source, exclude)
    if target is not None and source.name(target) in excluded:
        raise CovaryError(f"The target {target!r} is also excluded. Take it out of exclude.")
    if positive is not None and target is None and not isinstance(positive, Mapping):
        raise CovaryError("positive= names a level of the target. Give a target too.")
    with threads.serial_blas():
        study = _study(source, target, excluded, positive)
        return _analysis(study, dict.fromkeys(excluded, "excluded"))


def _study(source: Source, target: str | None, excluded: list[str], positive: Any) -> Study:
    names = [name for name in source.names if name not in excluded]
    if not names:
        raise CovaryError("Every column is excluded. Keep at least one.")
    source.anticipate(names)
    source = source.sharing() if isinstance(source, MemorySource) else source
    source.describe(names)
    source = source.with_positive(positive, target)
    goal = None if target is None else target_named(source, target)
    described = {c.name: goal if goal and c.name == goal.name else c for c in source.describe(names)}
    choice = choose(source, besides=[*excluded, goal.name if goal else None], least=0)
    paired = [column for column in described.values() if column is goal or column.name not in choice.skipped]
    if not paired:
        raise CovaryError("Every column is an identifier, free text or nested. Set their kinds with kinds=.")
    unsupported = {name: UNSUPPORTED for name, column in described.items() if column.storage == "unsupported"}
    profile = profile_of(
        source, [c for c in described.values() if c.name not in unsupported], Weights(), unsupported
    )
    associations = associations_of(source, paired, None, choice.skipped)
    seen = {column.name: found for column, found in zip(paired, source.distributions(paired), strict=True)}
    return Study(
        source, described, goal, profile, associations, _drivers(associations, goal) if goal else None, seen
    )


def _drivers(found: Associations, target: Column) -> Ranking:
    row = found.columns.index(target.name)
    constants = {name: "constant" for name, kind in found.kinds.items() if kind == "constant"}
    others = np.flatnonzero([name != target.name and name not in constants for name in found.columns])
    return Ranking.of(
        target.name,
        "strength",
        [found.columns[place] for place in others],
        *(array[row, others] for array in (found.matrix, found.p, found.n)),
        skipped=found.skipped | constants,
        exactness=found.exactness,
        _library=found._library,
    )


def _analysis(study: Study, excluded: dict[str, str]) -> Analysis:
    target, drivers, effects = study.target, study.drivers, {}
    if target and drivers:
        best = [study.described[name] for name in drivers.columns[:_MOST_EFFECTS]]
        effects = {
            one.column: one for one in effects_on(study, Outcome.of(study, target), best, study.source)
        }
    findings = search(study, effects)
    leaks = leaked(study, findings)
    modelled = model_target(study, target, findings, leaks) if target else Modelled(None, None, [])
    effects = {name: with_adjustment(study, effect, modelled.model) for name, effect in effects.items()}
    return Analysis(
        target.name if target else None,
        study.source.rows,
        [with_model_advice(finding, effects) for finding in findings],
        study.profile,
        study.associations,
        drivers and replace(drivers, marks=dict.fromkeys(sorted(leaks), "possible leak")),
        list(effects.values()),
        modelled.model,
        modelled.held_out,
        list(study.source.notes),
        _sampling(study),
        study,
        skipped=study.associations.skipped | excluded,
        notes=modelled.notes,
        exactness=least_exact([study.profile.exactness, study.associations.exactness]),
        _library=study.source.library,
    )


def _sampling(study: Study) -> list[str]:
    if study.sample is study.source:
        return []
    checked = "every row" if study.rows is study.source else f"a sample of {counted(study.rows.rows, 'row')}"
    return [
        "The profile, associations and drivers use every row. The searches behind the findings picked their "
        f"candidates on a sample of {counted(study.sample.rows, 'row')}, "
        f"and checked them on {checked} unless "
        "a finding says otherwise."
    ]


@dataclass(frozen=True, repr=False, eq=False)
class Analysis(Result):
    """What `analyze` returns. Without a target, `drivers` and `model` are None."""

    target: str | None
    rows: int
    findings: list[Finding]
    """Most important first."""
    profile: Profile
    associations: Associations
    drivers: Ranking | None
    effects: list[Effect]
    """The target in each bin of the best drivers, with each one's link alone and adjusted."""
    model: Model | Grouped[Model] | None
    """For three or more classes, `model.groups[level]` is that class against the rest."""
    held_out: HeldOut | None
    reading: list[str]
    """How the file was read."""
    sampling: list[str]
    """What rests on a sample."""
    _study: Study

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the report as one offline HTML file."""
        from covary.report.page import save_report

        save_report(self, path)

    def _repr_html_(self) -> str:
        from covary.report.page import notebook_frame

        return notebook_frame(self)

    def _blocks(self) -> Sequence[Block]:
        about = f", for the target {self.target}" if self.target else ""
        size = f"{counted(self.rows, 'row')} and {counted(len(self.profile.columns), 'column')}"
        blocks: list[Block] = [Heading(f"Analysis of {size}{about}")]
        for place, finding in enumerate(self.findings[:FIRST_SCREEN], 1):
            blocks += [
                Heading(f"{place}. {finding.kind.replace('_', ' ')}"),
                finding.text,
                f"→ {finding.action}",
            ]
        if rest := [finding.kind for finding in self.findings[FIRST_SCREEN:]]:
            blocks += [Heading(counted(len(rest), "more finding")), f"{', '.join(dict.fromkeys(rest))}."]
        if not self.findings:
            blocks.append("Nothing stands out from chance.")
        if self.drivers and self.drivers.columns:
            blocks += [Heading(f"What goes with {self.target}"), self.drivers._grid(_MOST_PRINTED_DRIVERS)]
        elif strongest := self.associations.strongest_grid(_MOST_PRINTED_DRIVERS):
            blocks += [Heading("The strongest pairs"), strongest]
        return [*blocks, *([self.held_out.sentence()] if self.held_out else []), *self.sampling]

    def _tidy(self) -> Mapping[str, Any]:
        return tidy_findings(self.findings)

    def _charts(self) -> Mapping[str, Callable[[], Spec]]:
        drivers = {"drivers": self.drivers._charts()["bars"]} if self.drivers else {}
        return {**self.associations._charts(), **drivers}
