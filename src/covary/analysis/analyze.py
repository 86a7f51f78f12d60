"""analyze: the whole job in one call."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.linalg  # noqa: F401  # Its BLAS must be loaded before `serial_blas` looks for those to hold.

from covary._data.column import Column, names_of
from covary._data.kinds.declared import Kinds
from covary._display.result import least_exact
from covary._engine.choosing import UNSUPPORTED, Names, checked_names, choose
from covary._engine.memory import MemorySource
from covary._engine.opening import Data, open_source
from covary._engine.source import Source
from covary._engine.weights import Weights
from covary._numeric.blas import serial_blas
from covary.analysis.detector import Stage
from covary.analysis.effects import driver_effects
from covary.analysis.finding import Flag, flagged_columns
from covary.analysis.model.adjusted_effects import with_adjustment
from covary.analysis.model.fit import fit_target
from covary.analysis.result import Analysis
from covary.analysis.search import Search
from covary.analysis.study import Study
from covary.association.strength.associate import associations_of
from covary.association.strength.result import Associations
from covary.describe.profile_result import Profile
from covary.describe.profiles import profile_of
from covary.errors import CovaryError, public
from covary.messages import Option, counted
from covary.selection.ranking import target_named
from covary.selection.ranking_result import Ranking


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
        data: the table.
        target: the column to explain: a number, or two or more classes. Without one there is no model.
        exclude: columns to leave out of everything.
        kinds: kinds that override the inferred ones.
        positive: the level of a two-valued target that counts as 1.

    Returns:
        The findings, most important first, with the profile, associations, drivers and model behind them.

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
        raise CovaryError(
            "The target {column!r} is also excluded. Take it out of {option}.",
            code="two_roles",
            column=target,
            option=Option("exclude", bare=True),
        )
    if positive is not None and target is None and not isinstance(positive, Mapping):
        raise CovaryError(
            "{option} names a level of the target. Give a target too.",
            code="target_required",
            option=Option("positive"),
        )

    with serial_blas():
        study = _build_study(source, target, excluded, positive)
        return _analyze_study(study, excluded)


def _analyze_study(study: Study, excluded: list[str]) -> Analysis:
    search = Search(study)
    effects = driver_effects(study)
    search.run(Stage.BEFORE_MODEL, effects)

    fit = fit_target(study, search.ranked())
    effects = {name: with_adjustment(study, effect, fit) for name, effect in effects.items()}
    search.run(Stage.AFTER_MODEL, effects, fit)

    findings = search.ranked()
    marks = dict.fromkeys(sorted(flagged_columns(findings, Flag.LEAK)), "possible leak")
    return Analysis(
        target=study.target.name if study.target else None,
        rows=study.source.rows,
        findings=findings,
        profile=study.profile,
        associations=study.associations,
        drivers=replace(study.drivers, marks=marks) if study.drivers else None,
        effects=list(effects.values()),
        model=fit.model,
        held_out=fit.held_out,
        reading=list(study.source.notes),
        sampling=_sampling_notes(study),
        _study=study,
        skipped=study.associations.skipped | dict.fromkeys(excluded, "excluded"),
        notes=fit.notes,
        exactness=least_exact([study.profile.exactness, study.associations.exactness]),
        _library=study.source.library,
    )


def _build_study(source: Source, target_name: str | None, excluded: list[str], positive: Any) -> Study:
    names = [name for name in source.names if name not in excluded]
    if not names:
        raise CovaryError("Every column is excluded. Keep at least one.", code="no_usable_columns")

    source.anticipate(names)
    if isinstance(source, MemorySource):
        source = source.sharing()
    source.describe(names)
    source = source.with_positive(positive, target_name)

    target = None if target_name is None else target_named(source, target_name)
    described = {column.name: column for column in source.describe(names)}
    if target:
        described[target.name] = target  # Naming a column as the target can change its kind.

    choice = choose(source, besides=[*excluded, target.name if target else None], target=target, least=0)
    described |= {column.name: column for column in choice.columns}
    skipped = choice.skipped
    paired = [column for column in described.values() if column is target or column.name not in skipped]
    if not paired:
        raise CovaryError(
            "Every column is an identifier, free text or nested. Set their kinds with {option}.",
            code="no_usable_columns",
            option=Option("kinds"),
        )

    profile = _profile(source, described)
    associations = associations_of(source, paired, None, skipped)
    return Study(
        source=source,
        described=described,
        target=target,
        profile=profile,
        associations=associations,
        drivers=_rank_drivers(associations, target) if target else None,
        distributions=dict(zip(names_of(paired), source.distributions(paired), strict=True)),
    )


def _profile(source: Source, described: Mapping[str, Column]) -> Profile:
    unsupported = {name: UNSUPPORTED for name, column in described.items() if column.storage == "unsupported"}
    columns = [column for name, column in described.items() if name not in unsupported]
    return profile_of(source, columns, Weights(), unsupported)


def _rank_drivers(associations: Associations, target: Column) -> Ranking:
    """The target's row of the associations, as `rank` would give it."""
    names = associations.columns
    row = names.index(target.name)
    constants = {name: "constant" for name, kind in associations.kinds.items() if kind == "constant"}
    others = np.flatnonzero([name != target.name and name not in constants for name in names])
    return Ranking._sorted(
        target.name,
        "strength",
        names=[names[index] for index in others],
        scores=associations.matrix[row, others],
        p=associations.p[row, others],
        n=associations.n[row, others],
        skipped=associations.skipped | constants,
        exactness=associations.exactness,
        _library=associations._library,
    )


def _sampling_notes(study: Study) -> list[str]:
    if not study.is_sampled:
        return []
    checked = "every row" if study.rows is study.source else f"a sample of {counted(study.rows.rows, 'row')}"
    return [
        "The profile, associations and drivers use every row. The searches behind the findings picked their "
        f"candidates on a sample of {counted(study.sample.rows, 'row')}, and checked them on {checked} "
        "unless a finding says otherwise."
    ]
