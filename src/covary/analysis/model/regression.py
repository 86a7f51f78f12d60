"""Regress the target as the table's structure asks, and score the fit on other rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from covary._data.column import Column, Level, names_of
from covary._data.stores.base import ArrayStore
from covary._data.table import Table
from covary._display.result import Exactness
from covary._engine.choosing import Choice
from covary._engine.complete_cases import MODEL_SHARE
from covary._engine.group_results import Grouped
from covary._engine.memory import MemorySource
from covary._engine.source import Source
from covary._numeric.arrays import Integers
from covary.analysis.model.features import affordable_terms, pick_features, term_count, without_wide
from covary.analysis.model.held_out import FOLDS, score_held_out
from covary.analysis.model.rows import ModelRows, exposed_rows, with_stretches
from covary.analysis.study import Study
from covary.analysis.thresholds.study import BINS, MODEL
from covary.errors import CovaryError
from covary.messages import Message, counted
from covary.metrics.held_out import HeldOut
from covary.regression.model import Model
from covary.regression.regress import regress

_NEW_GROUPS = Message(
    "The held-out score is for new groups, so it gets nothing from their own levels.", code="new_groups"
)


class ScoredRegression(NamedTuple):
    model: Model | Grouped[Model]
    held_out: HeldOut | None
    notes: list[str]


def fit_regression(study: Study, rows: ModelRows, choice: Choice, drivers: Sequence[str]) -> ScoredRegression:
    target = study.target
    assert target is not None
    source = _rows_to_fit(study, rows, choice)
    scored = rows.source
    folds = rows.folds(FOLDS)
    notes: list[str] = []
    unexposed = study.rows.rows - exposed_rows(study, study.rows).rows
    if unexposed:
        notes.append(
            Message(
                "{rows:counted row} with an exposure of 0 had no rate to model.",
                code="unexposed",
                rows=unexposed,
            )
        )

    most_terms = affordable_terms(study, target)
    choice = without_wide(study, choice, drivers, most_terms)
    if term_count(choice.columns) > most_terms:
        # Picking and testing on the same rows would make the p-values too small.
        is_picking = rows.folds(MODEL.picking_folds[1]) < MODEL.picking_folds[0]
        picking = scored.take(np.flatnonzero(is_picking))
        source = scored = scored.take(np.flatnonzero(~is_picking))
        folds = folds[~is_picking]
        choice = pick_features(study, picking, choice, most_terms * scored.rows / len(rows))
        notes.append(_picking_note(picking, scored))

    is_whole = source.rows + unexposed == study.source.rows or (source is rows.source and not rows.is_sampled)
    detail = f"The model rests on {counted(source.rows, 'row')}."
    keywords = regress_keywords(study)
    if rows.is_series and isinstance(source, MemorySource):
        source, keywords["cluster"] = with_stretches(study, source)

    fitter = _Fitter(study, names_of(choice.columns), keywords, folds)
    model: Model | Grouped[Model]
    if target.has_numbers or keywords["family"] == "ordinal":
        model, held_out = fitter.fit_and_score(source, scored)
    else:
        assert isinstance(source, MemorySource)
        model, held_out = _fit_one_vs_rest(fitter, source, scored, target)
        notes += _class_notes(target)
    if held_out and "absorb" in keywords:
        notes.append(_NEW_GROUPS)

    exactness = model.exactness if is_whole else Exactness("sampled", detail=detail)
    model = replace(model, skipped=choice.skipped | model.skipped, exactness=exactness)
    return ScoredRegression(model, held_out, notes)


def _rows_to_fit(study: Study, rows: ModelRows, choice: Choice) -> Source:
    """Every row, unless that would take many passes of a stream, or many imputations of a large table."""
    is_complete = ~np.isnan([rows.values(column) for column in choice.columns]).any(axis=0)
    if rows.is_sampled and is_complete.mean() < MODEL_SHARE:
        return rows.source
    structure = study.structure
    has_two_passes = structure.family == "linear" and not (structure.groups or rows.is_series)
    return (
        study.source
        if has_two_passes and study.rows.rows < study.source.rows
        else exposed_rows(study, study.rows)
    )


def regress_keywords(study: Study) -> dict[str, Any]:
    """Those of `regress`, for the rows as the study reads them."""
    structure = study.structure
    groups = structure.groups
    keywords = {
        "family": structure.family,
        "absorb": [groups.name] if groups and groups.is_absorbed else None,
        "cluster": groups.name if groups else None,
        "weights": structure.weights,
        "weight_kind": structure.weight_kind,
        "exposure": structure.exposure,
        "event": structure.event,
        "positive": structure.event_level if structure.event else None,
        **structure.survey,
    }
    return {keyword: value for keyword, value in keywords.items() if value is not None}


@dataclass(frozen=True)
class _Fitter:
    study: Study
    features: list[str]
    keywords: dict[str, Any]
    folds: Integers

    def fit_and_score(self, source: Source, scored: MemorySource) -> tuple[Model, HeldOut | None]:
        assert self.study.target is not None
        target = self.study.target.name
        model = self._fit(source, target)
        if "event" in self.keywords:
            return model, None

        kept = ("family", "weights", "weight_kind", "exposure")
        keywords = {name: value for name, value in self.keywords.items() if name in kept}
        keeps_incomplete = model.imputations or (model._specification and model._specification.flagged)
        refit = partial(
            regress,
            target=target,
            features=model.features,
            missing="indicator" if keeps_incomplete else "complete",
            **keywords,
        )
        try:
            return model, score_held_out(refit, scored, scored.named(target), self.folds)
        except CovaryError:
            return model, None

    def _fit(self, source: Source, target: str) -> Model:
        keywords = dict(self.keywords)
        has_own_errors = not keywords.keys().isdisjoint({"cluster", "strata", "event", "weights"})
        if keywords.get("family") in ("linear", "logistic") and not has_own_errors:
            keywords["se"] = "hc1"
        if not source.in_memory:
            return regress(source, target, self.features, **keywords)

        # Unnamed features get `regress`'s own handling of missing values.
        roles = [keywords.get(role) for role in ("cluster", "strata", "weights", "exposure", "event")]
        others = [name for name in source.names if name not in {target, *roles, *self.features}]
        model = regress(source, target, exclude=others, **keywords)
        if lost := self.study.structure.protected.intersection(model.skipped):
            return regress(source, target, [*model.features, *sorted(lost)], missing="impute", **keywords)
        return replace(
            model, skipped={name: why for name, why in model.skipped.items() if name not in others}
        )


def _picking_note(picking: MemorySource, fitting: Source) -> Message:
    return Message(
        "There are too many terms for the rows, so {picking:,} rows picked the features, "
        "and the other {fitting:,} gave the estimates and p-values.",
        code="features_picked",
        picking=picking.rows,
        fitting=fitting.rows,
    )


def _fit_one_vs_rest(
    fitter: _Fitter, rows: MemorySource, scored: MemorySource, target: Column
) -> tuple[Grouped[Model], HeldOut | None]:
    """A logistic model for each of the commonest classes, and the mean of their held-out AUCs."""
    fitter = replace(fitter, keywords=fitter.keywords | {"family": "logistic"})
    models = {}
    scores = []
    for code in fitter.study.commonest(target, BINS.most_classes):
        level = target.levels[code]
        recoded = (_one_vs_rest(each, target, level) for each in (rows, scored))
        models[level], held_out = fitter.fit_and_score(*recoded)
        if held_out:
            scores.append(held_out)

    grouped = Grouped(target.name, models, _library=rows.library)
    if not scores:
        return grouped, None
    mean_auc = float(np.mean([score.value for score in scores]))
    return grouped, replace(scores[0], measure="mean AUC", value=mean_auc)


def _one_vs_rest(rows: MemorySource, target: Column, level: Level) -> MemorySource:
    """The same rows, with the target as whether it is this level."""
    codes = rows.whole().codes(target)
    indicator = ArrayStore(codes == target.level_indices[level], codes < 0)
    stores = {name: partial(rows.table.store, name) for name in rows.names} | {target.name: lambda: indicator}
    recoded = MemorySource(Table(stores, rows.rows, rows.library, None))
    recoded.adopt_kinds(rows)
    return recoded.with_kinds({target.name: "binary"})


def _class_notes(target: Column) -> list[Message]:
    one_vs_rest = Message("Each class is modelled against the rest.", code="one_vs_rest")
    if len(target.levels) <= BINS.most_classes:
        return [one_vs_rest]
    too_many = Message(
        "Only the {modelled} commonest of {count:,} classes are modelled.",
        code="too_many_classes",
        modelled=BINS.most_classes,
        count=len(target.levels),
    )
    return [too_many, one_vs_rest]
