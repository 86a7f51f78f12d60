"""Which columns the models may use, and why they leave out the rest."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from covary._data.column import Column, names_of
from covary._engine.choosing import Choice
from covary._engine.complete_cases import MODEL_SHARE, count_affordable
from covary._engine.memory import MemorySource
from covary._summaries.complete_counts import CompleteCounts
from covary.analysis.finding import Finding, Flag, flagged_columns
from covary.analysis.model.gains import TargetGains
from covary.analysis.model.rows import ModelRows
from covary.analysis.study import Study
from covary.analysis.thresholds.study import MODEL
from covary.analysis.thresholds.target import DRIVER
from covary.errors import CovaryError
from covary.regression.features import usable_features
from covary.selection.ranking import rank

LEAK = "a possible leak"
COSTLY = "many missing values, and it adds little"
UNPICKED = "not among the best that the rows allow"


def sound_features(study: Study, target: Column, findings: Sequence[Finding]) -> Choice:
    """All but leaks, columns with another role and what `regress` skips."""
    protected = study.structure.protected
    reasons = {name: "excluded" for name in study.source.names if name not in study.described}
    reasons |= study.structure.not_features
    reasons |= dict.fromkeys(sorted(flagged_columns(findings, Flag.LEAK) - protected), LEAK)
    usable = usable_features(study.source, [target.name, *reasons], target)
    names = {*names_of(usable.columns), *protected}
    columns = tuple(column for column in study.features if column.name in names)
    skipped = {name: reason for name, reason in usable.skipped.items() if name not in names_of(columns)}
    return Choice(columns, reasons | skipped)


def without_determined(
    study: Study, choice: Choice, findings: Sequence[Finding], drivers: Sequence[str]
) -> Choice:
    """A regression cannot hold a total beside its parts. The additive model's penalty can.

    A total that is a main driver stays, and then stands for all its parts that are no drivers.
    """
    parts = {total: names for finding in findings for total, names in finding._parts.items()}
    needed = {*drivers, *study.structure.protected}
    for name in sorted(flagged_columns(findings, Flag.DETERMINED).intersection(names_of(choice.columns))):
        idle = [part for part in parts.get(name, ()) if part not in needed]
        if idle and name in drivers[: DRIVER.told_in_full]:
            choice = choice.without(idle, f"included in {name}")
        else:
            choice = choice.without([name], "determined by other columns")
    return choice


def without_wide(study: Study, choice: Choice, drivers: Sequence[str], most_terms: float) -> Choice:
    """Where there are too many terms, leave out categories that are no drivers, if that is enough."""
    needed = {*drivers, *study.structure.protected}
    wide = [column for column in choice.columns if term_count([column]) >= MODEL.wide_terms]
    wide = sorted(
        (column for column in wide if column.name not in needed), key=lambda column: -len(column.levels)
    )
    for count in range(len(wide) + 1):
        rest = choice.without(names_of(wide[:count]), "too many levels for the rows")
        if rest.columns and term_count(rest.columns) <= most_terms:
            return rest
    return choice


def without_costly(study: Study, rows: ModelRows, choice: Choice, gains: TargetGains | None) -> Choice:
    """In a large table, spare the imputing of columns that add little, which so can confound little."""
    if gains is None or len(rows) * term_count(choice.columns) <= MODEL.most_imputed_cells:
        return choice
    needed = {driver.column for driver in gains.drivers} | study.structure.protected
    incomplete = [column for column in choice.columns if study.coverage(column) < 1]
    incomplete.sort(key=lambda column: (column.name not in needed, -study.coverage(column), column.name))

    presence = (~np.isnan(rows.values(column)) for column in incomplete)
    affordable = count_affordable(CompleteCounts.of(np.ones(len(rows), bool), presence), MODEL_SHARE)
    costly = [name for name in names_of(incomplete[affordable:]) if name not in needed]
    return choice.without([name for name in costly if gains.share_lost([name]) < MODEL.little], COSTLY)


def term_count(columns: Sequence[Column]) -> int:
    return sum(max(len(column.levels) - 1, 1) for column in columns)


def affordable_terms(study: Study, target: Column) -> float:
    distribution = study.distribution(target)
    if target.kind in ("binary", "nominal"):
        events = np.sort(distribution.counts)[-2]
        return min(events / MODEL.events_per_term, MODEL.most_terms)
    return min(distribution.n / MODEL.rows_per_term, MODEL.most_terms)


def pick_features(study: Study, rows: MemorySource, choice: Choice, terms_left: float) -> Choice:
    """Those that the user names, and then greedily by strength with the target, while their terms fit."""
    assert study.target is not None
    protected = study.structure.protected
    picked = [name for name in names_of(choice.columns) if name in protected]
    terms_left -= term_count([study.described[name] for name in picked])
    for name in rank(rows, study.target.name, columns=names_of(choice.columns)).columns:
        terms = term_count([study.described[name]])
        if name not in protected and terms <= terms_left:
            picked.append(name)
            terms_left -= terms
    if not picked:
        raise CovaryError("There are too few rows to support any feature.", code="too_few_rows")
    return choice.without([name for name in names_of(choice.columns) if name not in picked], UNPICKED)
