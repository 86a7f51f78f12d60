"""Decide what kind of table this is, and give back a source that reads it so."""

from __future__ import annotations

from covary._engine.memory import sample_of
from covary._engine.source import Source
from covary._engine.weights import infer_weights
from covary.analysis.structure.dependence import intraclass_correlation, size_met_by_a_row
from covary.analysis.structure.record import Groups, Structure, Timeline
from covary.analysis.structure.stated import Stated
from covary.analysis.thresholds.study import STUDY

_ROLES = {"cluster": "the groups", "event": "the event", "weights": "the weights", "exposure": "the exposure"}


def decide(source: Source, stated: Stated) -> tuple[Source, Structure]:
    infer_weights(source, stated.weights)
    groups = None
    if stated.cluster:
        source = source.with_kinds({stated.cluster: "nominal"})
        groups = _groups(source, stated.cluster, stated.target)

    return source, Structure(
        groups=groups,
        time=Timeline(name=stated.time, is_series=groups is None) if stated.time else None,
        event=stated.event,
        weights=stated.weights,
        weight_kind=stated.weight_kind,
        exposure=stated.exposure,
        family=stated.family if stated.target else None,
        not_features={name: _ROLES[keyword] for keyword, name in stated.roles.items() if keyword in _ROLES},
        focus=stated.focus,
        keep=stated.keep,
    )


def _groups(source: Source, name: str, target: str | None) -> Groups:
    column = source.category(name)
    (sizes,) = source.distributions([column])
    icc = 0.0
    if target:
        outcome = source.named(target)
        rows = sample_of(source, STUDY.sample_rows).whole()
        icc = intraclass_correlation(rows.codes(column), rows.numbers(outcome) / outcome.unit)
    design_effect = 1 + (size_met_by_a_row(sizes.counts) - 1) * icc
    return Groups(name=name, count=len(sizes.counts), icc=icc, effective_rows=sizes.n / design_effect)
