"""Convert an additive model to the records of its file, and back."""

from __future__ import annotations

import datetime
import os
from collections.abc import Sequence
from typing import TypeVar, cast

from covary._data.column import Column, Columns, Level
from covary._display.result import Exactness
from covary._io.typed_json import require
from covary.errors import CovaryError
from covary.gam import schema
from covary.gam.basis.axes import Axis
from covary.gam.data.features import Feature
from covary.gam.fit.fitted import Fitted, FittedTerm
from covary.gam.fit.response import FAMILIES
from covary.gam.results.numbers import AdditiveResults
from covary.gam.results.predictor import AdditivePredictor
from covary.messages import Cell
from covary.metrics.held_out import HeldOut

M = TypeVar("M", bound=AdditiveResults)


def save(model: AdditiveResults, path: str | os.PathLike[str]) -> None:
    predictor = model._predictor
    held_out = model.held_out
    exactness = model.exactness
    saved = schema.Additive(
        target=model.target,
        positive=None if model.positive is None else _saved_levels(model.target, [model.positive])[0],
        classes=_saved_levels(model.target, model.classes),
        n=model.n,
        dropped=model.dropped,
        df=model.df,
        held_out=schema.HeldOut(
            measure=held_out.measure,
            value=held_out.value,
            n=held_out.n,
            fitted_on=held_out.fitted_on,
            folds=held_out.folds,
        ),
        importance=[_saved_importance(key, share) for key, share in model.importance.items()],
        pairs=[_saved_importance(pair, share) for pair, share in model._pair_importance.items()],
        skipped={name: str(reason) for name, reason in model.skipped.items()},
        notes=[str(note) for note in model.notes],
        exactness=schema.Exactness(method=exactness.method, bound=exactness.bound, detail=exactness.detail),
        layout=predictor.layout,
        by_position=predictor.by_position,
        columns=list(map(_saved_column, predictor.columns)),
        fits=list(map(_saved_fit, predictor.fits)),
    )
    schema.FORMAT.save(path, saved)


def load(path: str | os.PathLike[str], model_class: type[M]) -> M:
    return schema.FORMAT.load(path, lambda saved: _loaded_model(model_class, saved))


def _saved_importance(key: str | tuple[str, ...], share: float) -> schema.Importance:
    return schema.Importance(columns=[key] if isinstance(key, str) else list(key), share=share)


def _saved_levels(name: str, levels: Sequence[Level]) -> list[schema.Level]:
    for level in levels:
        if not isinstance(level, str | int | float | datetime.date | datetime.time):
            raise CovaryError(
                "Cannot save the model: JSON has no form for the level {level} of {column!r}. "
                "Convert the column to text, and fit again.",
                code="unsavable_level",
                level=Cell(level),
                column=name,
            )
    return cast("list[schema.Level]", list(levels))


def _saved_column(column: Column) -> schema.Column:
    saved = schema.Column(
        name=column.name,
        kind=column.kind,
        storage=column.storage,
        levels=_saved_levels(column.name, column.levels),
        labelled=column.labelled,
    )
    return schema.ZonedColumn(**vars(saved), zone=column.zone) if column.zone else saved


def _loaded_column(saved: schema.Column) -> Column:
    zone = saved.zone if isinstance(saved, schema.ZonedColumn) else None
    return Column(saved.name, saved.kind, saved.storage, tuple(saved.levels), saved.labelled, zone=zone)


def _saved_fit(fit: Fitted) -> schema.Fit:
    terms = [
        schema.Term(
            axes=list(map(_saved_axis, term.grid)),
            effects=term.effects.ravel(),
            rows=term.masses.ravel(),
            half_widths=term.half_widths,
        )
        for term in fit.terms
    ]
    return schema.Fit(family=fit.family.name, intercept=fit.intercept, ceiling=fit.ceiling, terms=terms)


def _saved_axis(axis: Axis) -> schema.Axis:
    return schema.Axis(
        column=axis.feature.index,
        cycle=axis.feature.cycle,
        knots=axis.knots,
        has_missing=axis.has_missing,
        has_every_value=axis.has_every_value,
    )


def _loaded_model(model_class: type[M], saved: schema.Additive) -> M:
    columns = tuple(map(_loaded_column, saved.columns))
    predictor = AdditivePredictor(
        columns=columns,
        fits=tuple(_loaded_fit(fit, columns) for fit in saved.fits),
        classes=tuple(saved.classes),
        layout=saved.layout,
        by_position=saved.by_position,
    )
    _check_terms(saved, predictor)
    score = saved.held_out
    return model_class(
        target=saved.target,
        positive=saved.positive,
        n=saved.n,
        dropped=saved.dropped,
        df=saved.df,
        importance={_loaded_key(each.columns): each.share for each in saved.importance},
        held_out=HeldOut(score.measure, score.value, n=score.n, fitted_on=score.fitted_on, folds=score.folds),
        skipped=saved.skipped,
        notes=saved.notes,
        exactness=Exactness(saved.exactness.method, saved.exactness.bound, saved.exactness.detail),
        _pair_importance={(each.columns[0], each.columns[1]): each.share for each in saved.pairs},
        _predictor=predictor,
    )


def _check_terms(saved: schema.Additive, predictor: AdditivePredictor) -> None:
    names = [{term.names for term in fit.terms} for fit in predictor.fits]
    pairs = {term for own in names for term in own if len(term) == 2}
    curves = {term for own in names for term in own} - pairs
    has_curves = all(curves <= own for own in names) and curves >= {
        (name,) for pair in pairs for name in pair
    }
    require(curves and has_curves, "a feature lacks its curve")
    require({tuple(each.columns) for each in saved.pairs} <= pairs, "a pair lacks its term")

    ranked = {each.columns[0] for each in saved.importance if len(each.columns) == 1}
    used = {term.grid[0].feature.column.name for term in predictor.fits[0].terms}
    require(used <= ranked, "a feature lacks its importance")


def _loaded_key(columns: list[str]) -> str | tuple[str, ...]:
    return columns[0] if len(columns) == 1 else tuple(columns)


def _loaded_fit(saved: schema.Fit, columns: Columns) -> Fitted:
    terms = []
    for term in saved.terms:
        grid = tuple(_loaded_axis(axis, columns) for axis in term.axes)
        shape = [axis.size for axis in grid]
        terms.append(
            FittedTerm(grid, term.effects.reshape(shape), term.rows.reshape(shape), term.half_widths)
        )
    family = FAMILIES[saved.family]
    return Fitted(family=family, intercept=saved.intercept, terms=tuple(terms), ceiling=saved.ceiling)


def _loaded_axis(saved: schema.Axis, columns: Columns) -> Axis:
    feature = Feature(columns[saved.column], saved.column, saved.cycle)
    return Axis(feature, saved.knots, saved.has_missing, saved.has_every_value)
