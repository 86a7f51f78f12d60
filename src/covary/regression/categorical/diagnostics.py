"""How well the probabilities fit: each row's influence, and each class's calibration."""

from dataclasses import replace

import numpy as np

from covary._data.table import Batch
from covary._display.charts import GUIDE
from covary._display.result import Spec
from covary._encode.design.rows import DesignRows
from covary._engine.batching import batches_of
from covary._engine.opening import need_memory
from covary._summaries.summary import Total
from covary.regression.categorical.likelihood import indicators
from covary.regression.categorical.logits import classes_of
from covary.regression.categorical.predictor import ClassPredictor
from covary.regression.fit.state import FitState
from covary.regression.fit.unpenalised import UnpenalisedSolution
from covary.regression.inference.diagnostics import Diagnostics
from covary.regression.inference.equations import LEAST_RESIDUAL_SHARE, precision_weights
from covary.regression.variance import quadratic_forms

_BINS = 10


def diagnose_all(state: FitState, predictor: ClassPredictor) -> Diagnostics:
    source = need_memory(state.stats.source, "A table of diagnostics", "Use .plot('calibration').")
    parts = [
        diagnose(state, predictor, batch) for batch in batches_of(source.table, predictor.logits.chunk_rows)
    ]
    return Diagnostics._make(map(np.concatenate, zip(*parts, strict=True)))


def diagnose(state: FitState, predictor: ClassPredictor, batch: Batch) -> Diagnostics:
    """Of the batch's usable rows. `fitted` is the probability of the row's own class."""
    solution = state.solution
    assert isinstance(solution, UnpenalisedSolution)
    rows, _, is_used = replace(solution.basis.reader, cache=None).read(batch)
    rows = rows.mixed(solution.basis.mix)
    logits = predictor.logits.of(rows, predictor.coefficients)
    probabilities = predictor.logits.probabilities(logits)
    precision = precision_weights(rows, state.stats.roles.weights.are_counts)

    # The squared length of the step that each class would have caused, in the metric of the information.
    influence = np.empty_like(probabilities)
    for index in range(len(influence)):
        scores = predictor.logits.gradients(rows, predictor.logits.log_slopes(logits, index))
        influence[index] = precision * quadratic_forms(scores.T, solution.bread)
    leverage = (probabilities * influence).sum(axis=0) / len(logits)
    residual_share = np.where(1 - leverage > LEAST_RESIDUAL_SHARE, 1 - leverage, np.nan)

    own = (classes_of(rows), np.arange(rows.count))
    return Diagnostics(
        row=batch.start + (np.arange(batch.rows) if is_used is None else np.flatnonzero(is_used)),
        fitted=probabilities[own],
        residual=1 - probabilities[own],
        standardized=np.sqrt(-2 * precision * np.log(probabilities[own]) / residual_share),
        leverage=leverage,
        cook=precision * influence[own] / (len(predictor.coefficients) * residual_share**2),
    )


def calibration(state: FitState, predictor: ClassPredictor) -> Spec:
    """Each class's observed share against its predicted one, in bins of the prediction, over all the rows."""
    logits = predictor.logits
    parameters = predictor.coefficients

    def summarise(rows: DesignRows) -> Total:
        predicted = logits.probabilities(logits.of(rows, parameters))
        first_bins = _BINS * np.arange(logits.n_classes)[:, None]
        bins = first_bins + np.minimum(predicted * _BINS, _BINS - 1).astype(np.intp)
        values = (np.ones_like(predicted), predicted, indicators(rows, logits.n_classes))
        size = _BINS * logits.n_classes
        return Total(np.array([np.bincount(bins.ravel(), rows.weighted(v).ravel(), size) for v in values]))

    weight, predicted, observed = state.solution.basis.fold(state.stats.source, summarise, "Binning").value
    records = [
        {
            "class": str(predictor.levels[index // _BINS]),
            "predicted": predicted[index] / weight[index],
            "observed": observed[index] / weight[index],
            "rows": weight[index] * state.stats.n / state.stats.weight,
        }
        for index in np.flatnonzero(weight)
    ]

    share = {"type": "quantitative", "scale": {"domain": [0, 1]}}
    x = share | {"field": "predicted", "title": "predicted probability"}
    y = share | {"field": "observed", "title": "observed share"}
    diagonal = {
        "data": {"values": [{"predicted": end, "observed": end} for end in (0, 1)]},
        "mark": GUIDE | {"type": "line"},
        "encoding": {"x": x, "y": y},
    }
    points = {
        "data": {"values": records},
        "mark": {"type": "circle", "opacity": 0.8, "tooltip": True},
        "encoding": {
            "x": x,
            "y": y,
            "color": {"field": "class", "type": "nominal", "sort": None},
            "size": {"field": "rows", "type": "quantitative"},
        },
    }
    return {"width": 360, "height": 360, "layer": [diagonal, points]}
