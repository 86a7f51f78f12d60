"""Convert a model's absorbed effects to their section of its file, and back."""

from dataclasses import replace

import numpy as np

from covary._io.typed_json import require
from covary.regression.absorbed import schema
from covary.regression.absorbed.layout import Levels
from covary.regression.absorbed.levels.leverage import LevelVariance
from covary.regression.absorbed.predictor import AbsorbedPredictor, EffectUncertainty
from covary.regression.absorbed.solution import Effects
from covary.regression.results.numbers import ModelResults
from covary.regression.results.predictor import Predictor
from covary.regression.saving.predictor import column_from_schema, column_to_schema


def to_schema(model: ModelResults, predictor: AbsorbedPredictor) -> schema.Absorbed:
    effects = predictor.effects
    return schema.Absorbed(
        names=model.absorbed,
        columns=[column_to_schema(column) for column in effects.levels.columns],
        effects=effects.values,
        rows=effects.row_counts,
        verdicts=None if effects.verdicts is None else effects.verdicts.tolist(),
        null_effects=effects.null_effects,
        intervals=None if predictor.uncertainty is None else _intervals_to_schema(predictor.uncertainty),
        within_r2=model.within_r2,
        means=to_schema(model, predictor.means) if isinstance(predictor.means, AbsorbedPredictor) else None,
    )


def from_schema(plain: Predictor, saved: schema.Absorbed) -> AbsorbedPredictor:
    require(plain.coordinates.all(), "it has both an intercept and absorbed columns")
    if plain.means is not None:
        require(saved.means is not None, "its second fit has no effects")
        assert saved.means is not None
        plain = replace(plain, means=from_schema(plain.means, saved.means))

    levels = Levels(tuple(column_from_schema(column) for column in saved.columns))
    effects = Effects(
        levels=levels,
        values=saved.effects,
        row_counts=saved.rows,
        verdicts=None if saved.verdicts is None else np.array(saved.verdicts, np.int32),
        null_effects=saved.null_effects,
    )
    if saved.intervals is None:
        return AbsorbedPredictor.around(plain, effects, None)

    n_first = len(levels.spans[0])
    n_others = levels.count - n_first
    level_variance = LevelVariance(
        first=saved.intervals.first.reshape(n_first),
        across=saved.intervals.across.reshape(n_first, n_others),
        others=saved.intervals.others.reshape(n_others, n_others),
    )
    projections = saved.intervals.projections.reshape(len(plain.coordinates), levels.count)
    return AbsorbedPredictor.around(plain, effects, EffectUncertainty(level_variance, projections))


def _intervals_to_schema(uncertainty: EffectUncertainty) -> schema.Intervals:
    level_variance = uncertainty.level_variance
    return schema.Intervals(
        first=level_variance.first,
        across=level_variance.across.ravel(),
        others=level_variance.others.ravel(),
        projections=uncertainty.projections.ravel(),
    )
