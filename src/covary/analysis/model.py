"""The analysis' own model: every sound feature, robust errors, and a score on rows that it did not see."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from covary._data.column import Column, names_of
from covary._data.stores.base import ArrayStore
from covary._data.table import Table
from covary._display.result import EXACT, Exactness
from covary._engine.group_results import Grouped
from covary._engine.memory import MemorySource
from covary._engine.source import Source
from covary.analysis.effects import MOST_CLASSES, Effect
from covary.analysis.finding import Finding, decimals
from covary.analysis.study import Study
from covary.errors import CovaryError, CovaryWarning
from covary.messages import counted
from covary.regression.features import default_features
from covary.regression.model import Model
from covary.regression.regress import regress
from covary.selection.ranking import rank

_MOST_TERMS = 400
_ROWS_A_TERM = 3
_EVENTS_A_TERM = 3
_SCORED_ROWS = 40_000
_SMALL_TABLE = 2000
_FEWEST_HELD_OUT = 10


@dataclass(frozen=True)
class HeldOut:
    """How well the same model, fitted on other rows, predicts `n` rows that it did not see."""

    measure: str
    """"R²", or "AUC" for classes."""
    value: float
    n: int
    fitted_on: int
    folds: int
    """How many times the model was fitted, each time holding out other rows."""

    def sentence(self) -> str:
        rows = counted(self.n, "row")
        how = (
            f"In four-fold cross-validation on {rows}"
            if self.folds > 1
            else f"On {rows} held out from its fit"
        )
        return f"{how}, the model has {self.measure} = {decimals(self.value)}."


@dataclass(frozen=True)
class Modelled:
    model: Model | Grouped[Model] | None
    held_out: HeldOut | None
    notes: list[str]


def model_target(
    study: Study, target: Column, findings: Sequence[Finding], leaks: Collection[str]
) -> Modelled:
    """A model that cannot be fitted is None, with the reason: the rest of the analysis still stands."""
    left_out = {name: "excluded" for name in study.source.names if name not in study.described}
    left_out |= dict.fromkeys(sorted(leaks), "a possible leak")
    for finding in findings:
        if finding.kind in ("identity", "composition") and not {target.name, *left_out} & set(
            finding.columns
        ):
            # The total goes: beside its own parts, its estimate would describe only the part left out.
            left_out[finding.columns[0]] = "determined by other columns"
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", CovaryWarning)  # The model's notes say the same.
            return _modelled(study, target, left_out)
    except CovaryError as error:
        return Modelled(None, None, [f"No model was fitted. {error}"])


def _modelled(study: Study, target: Column, left_out: dict[str, str]) -> Modelled:
    choice = default_features(study.source, target.name, besides=left_out)
    features, skipped, notes = list(choice.columns), left_out | choice.skipped, []
    if not features:
        raise CovaryError("No column is left that could explain the target.")
    source: Source = study.source if target.has_numbers else study.rows
    room = _room(study, target)
    if sum(map(_terms, features)) > room:
        picking, source = _halves(study.rows, 0.3)
        features = _best(picking, target, features, 0.7 * room)
        unpicked = [column.name for column in choice.columns if column not in features]
        skipped |= dict.fromkeys(unpicked, "not among the best that the rows allow")
        notes.append(
            f"There are too many terms for the rows, so {picking.rows:,} rows picked the features, "
            f"and the other {source.rows:,} gave the estimates and p-values."
        )
    sampled = Exactness("sampled", detail=f"The model rests on {counted(source.rows, 'row')}.")
    scored = (source if isinstance(source, MemorySource) else study.rows).sample(_SCORED_ROWS)
    model: Model | Grouped[Model]
    if target.has_numbers:
        model, held_out = _fitted(source, scored, target.name, names_of(features))
    else:
        assert isinstance(source, MemorySource)
        model, held_out = _each_class(study, source, scored, target, names_of(features))
        if len(target.levels) > MOST_CLASSES:
            notes.append(f"Only the {MOST_CLASSES} commonest of {len(target.levels):,} classes are modelled.")
        notes.append("Each class is modelled against the rest.")
    exactness = EXACT if source is study.source else sampled
    return Modelled(replace(model, skipped=skipped | model.skipped, exactness=exactness), held_out, notes)


def _each_class(
    study: Study, rows: MemorySource, scored: MemorySource, target: Column, features: list[str]
) -> tuple[Grouped[Model], HeldOut | None]:
    models, scores = {}, []
    for level in (target.levels[code] for code in study.commonest(target, MOST_CLASSES)):
        models[level], held_out = _fitted(
            _flagged(rows, target, level), _flagged(scored, target, level), target.name, features
        )
        scores += [held_out] if held_out else []
    grouped = Grouped(target.name, models, _library=study.source.library)
    if not scores:
        return grouped, None
    return grouped, replace(scores[0], measure="mean AUC", value=float(np.mean([s.value for s in scores])))


def _terms(column: Column) -> int:
    return max(len(column.levels) - 1, 1)


def _room(study: Study, target: Column) -> float:
    """The most terms that the rows can support."""
    seen = study.seen[target.name]
    if target.kind not in ("binary", "nominal"):
        return min(seen.n / _ROWS_A_TERM, _MOST_TERMS)
    return min(np.sort(seen.counts)[-2] / _EVENTS_A_TERM, _MOST_TERMS)


def _halves(rows: MemorySource, share: float) -> tuple[MemorySource, MemorySource]:
    """A seeded share of the rows, and the rest."""
    is_first = np.random.default_rng(1).permutation(rows.rows) < share * rows.rows
    return rows.take(np.flatnonzero(is_first)), rows.take(np.flatnonzero(~is_first))


def _best(rows: MemorySource, target: Column, features: list[Column], room: float) -> list[Column]:
    by_name, best = {column.name: column for column in features}, []
    for name in rank(rows, target.name, columns=list(by_name)).columns:
        if _terms(by_name[name]) <= room:
            best.append(by_name[name])
            room -= _terms(by_name[name])
    if not best:
        raise CovaryError("There are too few rows to support any feature.")
    return best


def _flagged(rows: MemorySource, target: Column, level: object) -> MemorySource:
    """The same rows, with the target as whether it is this level."""
    codes = rows.whole().codes(target)
    flag = ArrayStore(codes == target.level_indices[level], codes < 0)
    makers = {name: partial(rows.table.store, name) for name in rows.names} | {target.name: lambda: flag}
    flagged = MemorySource(Table(makers, rows.rows, rows.library, None))
    flagged.adopt_kinds(rows)
    return flagged.with_kinds({target.name: "binary"})


def _fitted(
    source: Source, scored: MemorySource, target: str, features: list[str]
) -> tuple[Model, HeldOut | None]:
    family = "logistic" if source.named(target).kind == "binary" else "linear"
    fit = partial(regress, target=target, features=features, family=family, se="hc1")
    model = fit(source)
    try:
        return model, _held_out(partial(fit, se="classical"), scored, scored.named(target))
    except CovaryError:
        return model, None


def _held_out(fit: Callable[[Source], Model], rows: MemorySource, target: Column) -> HeldOut | None:
    """A quarter of the rows is predicted from the rest. In a small table each quarter has its turn."""
    quarters, predicted = np.random.default_rng(2).permutation(rows.rows) % 4, np.full(rows.rows, np.nan)
    folds = 4 if rows.rows <= _SMALL_TABLE else 1
    for quarter in range(folds):
        unseen, training = np.flatnonzero(quarters == quarter), np.flatnonzero(quarters != quarter)
        predicted[unseen] = fit(rows.take(training)).predict(rows.take(unseen), unseen="missing")
    actual = rows.whole().numbers(target)
    known = ~np.isnan(actual) & ~np.isnan(predicted)
    if (n := int(np.count_nonzero(known))) < _FEWEST_HELD_OUT:
        return None
    if target.kind == "binary":
        from covary.metrics.scoring import score

        auc = score(rows.whole().codes(target)[known] == 1, predicted[known]).auc
        return HeldOut("AUC", float(auc), n, len(training), folds)
    # Not by `score`, whose other measures would add a kernel to a new user's first run.
    actual, predicted = actual[known] / target.unit, predicted[known] / target.unit
    r2 = 1 - np.mean((actual - predicted) ** 2) / actual.var() if np.ptp(actual) else math.nan
    return HeldOut("R²", float(r2), n, len(training), folds)


def with_adjustment(study: Study, effect: Effect, model: Model | Grouped[Model] | None) -> Effect:
    """Add the column's link alone and in the model, both as the root of a share of variance."""
    column = study.described[effect.column]
    r = study.pair("pearson", column, study.target) if study.target else 0.0
    alone = r or math.sqrt(effect.explained)
    models = list(model.groups.values()) if isinstance(model, Grouped) else [model] if model else []
    shares = [
        test.statistic * test.df / (test.statistic * test.df + one.df_residual)
        for one in models
        if (test := one.tests.get(column.name)) and test.statistic >= 0
    ]
    adjusted = math.sqrt(np.mean(shares)) if shares else math.nan
    if r and shares and column.kind != "ordinal":
        adjusted *= _direction(column, models[0])
    return replace(effect, alone=abs(alone) if column.kind == "ordinal" else alone, adjusted=adjusted)


def _direction(column: Column, model: Model) -> float:
    """The sign of a column's one term, as its correlation counts it."""
    (place,) = model._spans[column.name]
    is_flipped = column.name in model.reference and model.reference[column.name] == column.levels[1]
    return math.copysign(1, model.estimate[place]) * (-1 if is_flipped else 1)
