"""analyze: the whole job in one call."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import scipy.linalg  # noqa: F401  # Its BLAS must be loaded before `serial_blas` looks for those to hold.

from covary._data.kinds.declared import Kinds
from covary._display.result import least_exact
from covary._engine.choosing import Names, checked_names, role_name, role_names
from covary._engine.opening import Data, open_source
from covary._numeric.blas import serial_blas
from covary.analysis.building import build_study
from covary.analysis.detector import Stage
from covary.analysis.effects import driver_effects
from covary.analysis.finding import Flag, flagged_columns
from covary.analysis.model.adjusted_effects import with_adjustments
from covary.analysis.model.fit import fit_target
from covary.analysis.result import Analysis
from covary.analysis.search import FindingSearch
from covary.analysis.structure.stated import Stated
from covary.analysis.study import Study
from covary.errors import CovaryError, public
from covary.messages import Option, counted


@public
def analyze(
    data: Data,
    target: str | None = None,
    *,
    focus: Names | None = None,
    keep: Names | None = None,
    cluster: str | None = None,
    time: str | None = None,
    event: str | None = None,
    weights: str | None = None,
    weight_kind: str | None = None,
    exposure: str | None = None,
    family: str = "auto",
    exclude: Names | None = None,
    kinds: Kinds | None = None,
    positive: Any = None,
) -> Analysis:
    """Find what relates to what, what goes with a target, and what would mislead.

    It first works out what kind of table this is, and says each decision with the keyword that overrides it.

    Args:
        data: the table.
        target: the column to explain: a number, or two or more classes. Without one there is no model.
        focus: columns that you ask about. They are never left out, and are always reported.
        keep: columns to use as ordinary features: not leaks, and not groups, time, weights or an exposure.
        cluster: a column that groups rows which are alike, such as a school or a panel's unit.
        time: a column that puts the rows in order of time.
        event: the target is a follow-up time, and this column says whether it ended.
        weights: a column of weights.
        weight_kind: "frequency" (a row counts that many times), "precision" or "sampling".
        exposure: the target is a count, and this column is the time or size over which it arose.
        family: the model's family, as in `regress`. "auto" takes the one that suits the target.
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
    stated = Stated(
        target=role_name(source, "target", target),
        exclude=tuple(checked_names(source, exclude)),
        focus=role_names(source, "focus", focus),
        keep=role_names(source, "keep", keep),
        cluster=role_name(source, "cluster", cluster),
        time=role_name(source, "time", time),
        event=role_name(source, "event", event),
        weights=role_name(source, "weights", weights),
        weight_kind=weight_kind,
        exposure=role_name(source, "exposure", exposure),
        family=family,
    )
    if positive is not None and target is None and not isinstance(positive, Mapping):
        raise CovaryError(
            "{option} names a level of the target. Give a target too.",
            code="target_required",
            option=Option("positive"),
        )

    with serial_blas():
        study = build_study(source, stated, positive)
        return _analyze_study(study, stated.exclude)


def _analyze_study(study: Study, excluded: Sequence[str]) -> Analysis:
    search = FindingSearch(study)
    effects = driver_effects(study)
    search.run(Stage.BEFORE_MODEL, effects)

    fit = fit_target(study, search.ranked())
    effects = with_adjustments(study, effects, fit)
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
        additive=fit.gains.additive if fit.gains and not study.structure.event else None,
        added=fit.gains.drivers if fit.gains else [],
        comparisons=fit.comparisons,
        reading=list(study.source.notes),
        sampling=_sampling_notes(study),
        _study=study,
        _fit=fit,
        skipped=study.associations.skipped | dict.fromkeys(excluded, "excluded"),
        notes=[*study.structure.notes, *fit.notes],
        exactness=least_exact([study.profile.exactness, study.associations.exactness]),
        _library=study.source.library,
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
