"""`compare` for each column that the user asks about."""

from __future__ import annotations

from collections.abc import Sequence

from covary._data.column import Column, names_of
from covary._engine.source import Source
from covary.analysis.model.gains import TargetGains
from covary.analysis.model.rows import with_stretches
from covary.analysis.study import Study
from covary.analysis.thresholds.target import FOCUS
from covary.comparison.compare import compare
from covary.comparison.result import Comparison
from covary.errors import CovaryError


def held_for_focus(
    study: Study, column: Column, features: Sequence[Column], gains: TargetGains | None
) -> list[Column]:
    """The drivers, and then the nearly complete features most tied to both it and the target."""
    drivers = [study.described[driver.column] for driver in gains.drivers] if gains else []
    others = [other for other in features if study.coverage(other) >= FOCUS.least_coverage]
    others.sort(key=lambda other: -study.strength(other, column) * study.relevance(other))
    held = [
        other
        for other in dict.fromkeys([*drivers, *others])
        if other is not column and study.strength(other, column) < FOCUS.near_copy
        if study.coverage(other) >= FOCUS.least_coverage_of_driver
    ]
    assert study.target is not None
    affordable = int(study.distribution(study.target).n // FOCUS.rows_per_column)
    return held[: min(FOCUS.most_held, max(affordable, 1))]


def compare_focus(
    study: Study, features: Sequence[Column], gains: TargetGains | None
) -> dict[str, Comparison]:
    """Those that least squares can answer: not for a hazard, a rate or many classes."""
    structure = study.structure
    if study.target is None or not structure.focus or structure.event or structure.exposure:
        return {}
    groups = structure.groups
    source: Source = study.rows
    cluster = groups.name if groups else structure.survey.get("cluster")
    if structure.time and structure.time.is_series:
        source, cluster = with_stretches(study, study.rows)

    comparisons = {}
    for column in (column for column in study.features if column.name in structure.focus):
        try:
            comparisons[column.name] = compare(
                source,
                study.target.name,
                column.name,
                names_of(held_for_focus(study, column, features, gains)),
                absorb=[groups.name] if groups and groups.is_absorbed else None,
                cluster=cluster,
                weights=structure.weights,
                weight_kind=structure.weight_kind,
                exclude=[name for name in source.names if name not in names_of(features)],
            )
        except CovaryError:
            continue  # The finding then gives the model's means, without intervals.
    return comparisons
