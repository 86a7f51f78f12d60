"""Regress the target on every sound feature, with robust errors."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from covary._data.column import Column, Level, names_of
from covary._data.stores.base import ArrayStore
from covary._data.table import Table
from covary._display.result import EXACT, Exactness
from covary._engine.group_results import Grouped
from covary._engine.memory import MemorySource, sample_of
from covary._engine.source import Source
from covary.analysis.finding import Finding, Flag, flagged_columns
from covary.analysis.model.held_out import score_held_out
from covary.analysis.study import Study
from covary.analysis.thresholds.study import BINS, MODEL
from covary.errors import CovaryError, CovaryWarning
from covary.messages import Message, counted
from covary.metrics.held_out import HeldOut
from covary.regression.features import default_features
from covary.regression.model import Model
from covary.regression.regress import regress
from covary.selection.ranking import rank

_SPLIT_SEED = 1


@dataclass(frozen=True)
class ModelFit:
    """The target's model and its held-out score. Either may be None, and the notes then say why."""

    model: Model | Grouped[Model] | None = None
    held_out: HeldOut | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def models(self) -> list[Model]:
        """Each regression: none, one, or one for each of many classes."""
        if isinstance(self.model, Grouped):
            return list(self.model.groups.values())
        return [] if self.model is None else [self.model]


def fit_target(study: Study, findings: Sequence[Finding]) -> ModelFit:
    """Fit the target without the columns that the findings rule out.

    A model that cannot be fitted is a note, and not an error: the rest of the analysis still stands.
    """
    if study.target is None:
        return ModelFit()
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", CovaryWarning)  # The model's notes say the same.
            return _fit(study, study.target, _ruled_out(study, study.target, findings))
    except CovaryError as error:
        return ModelFit(notes=[Message("No model was fitted. {cause}", code="no_model", cause=error.message)])


def _ruled_out(study: Study, target: Column, findings: Sequence[Finding]) -> dict[str, str]:
    """The columns that the model may not use, each with the reason."""
    reasons = {name: "excluded" for name in study.source.names if name not in study.described}
    reasons |= study.structure.not_features
    leaks = flagged_columns(findings, Flag.LEAK) - study.structure.protected
    reasons |= dict.fromkeys(sorted(leaks), "a possible leak")
    for finding in findings:
        # A dependency is already broken if one of its members is not a feature.
        if {target.name, *reasons}.isdisjoint(finding.columns):
            determined = sorted(flagged_columns([finding], Flag.DETERMINED) - study.structure.protected)
            reasons |= dict.fromkeys(determined, "determined by other columns")
    return reasons


def _fit(study: Study, target: Column, ruled_out: dict[str, str]) -> ModelFit:
    choice = default_features(study.source, target.name, besides=ruled_out)
    features = list(choice.columns)
    if not features:
        raise CovaryError("No column is left that could explain the target.", code="no_usable_columns")

    source: Source = study.source if target.has_numbers else study.rows
    skipped = ruled_out | choice.skipped
    notes: list[str] = []
    most_terms = _affordable_terms(study, target)
    if sum(map(_term_count, features)) > most_terms:
        # Picking and testing on the same rows would make the p-values too small.
        picking, source = _split(study.rows, MODEL.picking_share)
        features = _pick_features(picking, target, features, (1 - MODEL.picking_share) * most_terms)
        unpicked = [column.name for column in choice.columns if column not in features]
        skipped |= dict.fromkeys(unpicked, "not among the best that the rows allow")
        notes.append(_picking_note(picking, source))

    in_memory = source if isinstance(source, MemorySource) else study.rows
    scored = sample_of(in_memory, MODEL.most_scored_rows)
    model: Model | Grouped[Model]
    if target.has_numbers:
        model, held_out = _fit_and_score(source, scored, target.name, names_of(features))
    else:
        model, held_out = _fit_one_vs_rest(study, in_memory, scored, target, names_of(features))
        notes += _class_notes(target)

    exactness = EXACT
    if source is not study.source:
        exactness = Exactness("sampled", detail=f"The model rests on {counted(source.rows, 'row')}.")
    return ModelFit(replace(model, skipped=skipped | model.skipped, exactness=exactness), held_out, notes)


def _fit_and_score(
    source: Source, scored: MemorySource, target: str, features: list[str]
) -> tuple[Model, HeldOut | None]:
    # Left to itself, regress would fit two numbers such as 3 and 7 by least squares.
    family = "logistic" if source.named(target).kind == "binary" else "linear"
    fit = partial(regress, target=target, features=features, family=family)
    model = fit(source, se="hc1")
    try:
        return model, score_held_out(partial(fit, se="classical"), scored, scored.named(target))
    except CovaryError:
        return model, None


def _term_count(column: Column) -> int:
    return max(len(column.levels) - 1, 1)


def _affordable_terms(study: Study, target: Column) -> float:
    distribution = study.distribution(target)
    if target.kind in ("binary", "nominal"):
        events = np.sort(distribution.counts)[-2]
        return min(events / MODEL.events_per_term, MODEL.most_terms)
    return min(distribution.n / MODEL.rows_per_term, MODEL.most_terms)


def _split(rows: MemorySource, share: float) -> tuple[MemorySource, MemorySource]:
    """A seeded share of the rows, and the rest."""
    is_first = np.random.default_rng(_SPLIT_SEED).permutation(rows.rows) < share * rows.rows
    return rows.take(np.flatnonzero(is_first)), rows.take(np.flatnonzero(~is_first))


def _pick_features(
    rows: MemorySource, target: Column, features: list[Column], terms_left: float
) -> list[Column]:
    """Greedily, by strength with the target, while their terms fit."""
    by_name = {column.name: column for column in features}
    picked = []
    for name in rank(rows, target.name, columns=list(by_name)).columns:
        column = by_name[name]
        if _term_count(column) <= terms_left:
            picked.append(column)
            terms_left -= _term_count(column)
    if not picked:
        raise CovaryError("There are too few rows to support any feature.", code="too_few_rows")
    return picked


def _picking_note(picking: MemorySource, fitting: Source) -> Message:
    return Message(
        "There are too many terms for the rows, so {picking:,} rows picked the features, "
        "and the other {fitting:,} gave the estimates and p-values.",
        code="features_picked",
        picking=picking.rows,
        fitting=fitting.rows,
    )


def _fit_one_vs_rest(
    study: Study, rows: MemorySource, scored: MemorySource, target: Column, features: list[str]
) -> tuple[Grouped[Model], HeldOut | None]:
    """A logistic model for each of the commonest classes, and the mean of their held-out AUCs."""
    models = {}
    scores = []
    for code in study.commonest(target, BINS.most_classes):
        level = target.levels[code]
        models[level], held_out = _fit_and_score(
            _one_vs_rest(rows, target, level), _one_vs_rest(scored, target, level), target.name, features
        )
        if held_out:
            scores.append(held_out)

    grouped = Grouped(target.name, models, _library=study.source.library)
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
