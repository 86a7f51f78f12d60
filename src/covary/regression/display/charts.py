"""A model's pictures."""

import numpy as np

from covary._display.charts import BLUE, GUIDE, ORANGE, interval_bars
from covary._display.result import Spec
from covary._engine.memory import sample_of
from covary._numeric.arrays import Array
from covary._numeric.inference import normal_quantile
from covary.regression.estimates import PointwiseEstimates
from covary.regression.fit.state import FitState
from covary.regression.inference.diagnostics import Diagnostics, diagnose
from covary.regression.results.numbers import ModelResults

_MOST_TERMS = 40
_MOST_POINTS = 3000
_MOST_LINES = 20
_CROWDED = 300
"""From this many points, each is drawn fainter."""
_ALPHA = {"field": "alpha", "type": "quantitative", "scale": {"type": "log"}}


def coefficients(model: ModelResults) -> Spec:
    """The largest standardised coefficients, with their intervals."""
    known = np.flatnonzero(np.isfinite(model.standardized) & (model.estimate != 0))
    shown = known[np.argsort(-np.abs(model.standardized[known]), kind="stable")[:_MOST_TERMS]]
    values = model.standardized[shown]
    se = np.abs(model.se[shown] * values / model.estimate[shown])
    low, high = PointwiseEstimates(values, se, model.term_df[shown]).interval(model.confidence)

    names = [model.terms[index] for index in shown]
    title = f"The {len(shown)} largest of {len(known):,} terms" if len(shown) < len(known) else ""
    return interval_bars(names, values, low, high, "standardised coefficient") | {"title": title}


def residuals(model: ModelResults, state: FitState) -> Spec:
    rows, title = _sampled_diagnostics(state)
    x_title = f"fitted log({model.target})" if model.log_target else "fitted value"
    return _scatter(title, x=rows.fitted, x_title=x_title, y=rows.standardized, guide=_zero_line())


def normal_quantiles(model: ModelResults, state: FitState) -> Spec:
    rows, title = _sampled_diagnostics(state)
    ordered = np.sort(rows.standardized[np.isfinite(rows.standardized)])
    expected = normal_quantile((np.arange(len(ordered)) + 0.5) / len(ordered))
    diagonal = {"mark": GUIDE | {"type": "line"}, "encoding": {"x": _axis("x"), "y": _axis("x")}}
    return _scatter(title, x=expected, x_title="normal quantile", y=ordered, guide=diagonal)


def leverage(model: ModelResults, state: FitState) -> Spec:
    rows, title = _sampled_diagnostics(state)
    spec = _scatter(
        title, x=rows.leverage, x_title="leverage", y=rows.standardized, guide=_zero_line(), cook=rows.cook
    )
    spec["layer"][0]["encoding"]["size"] = {
        "field": "cook",
        "type": "quantitative",
        "title": "Cook's distance",
    }
    return spec


def path(model: ModelResults) -> Spec:
    """Each standardised coefficient as the penalty grows."""
    assert model.path is not None
    values = np.nan_to_num(model.path.standardized)
    sizes = np.abs(values).max(axis=0)
    shown = np.argsort(-sizes, kind="stable")[: min(_MOST_LINES, np.count_nonzero(sizes))]
    lines = {
        "data": {
            "values": [
                {"term": model.terms[index], "alpha": model.path.alphas, "value": values[:, index]}
                for index in shown
            ]
        },
        "transform": [{"flatten": ["alpha", "value"]}],
        "mark": {"type": "line", "tooltip": True},
        "encoding": {
            "x": _ALPHA,
            "y": _axis("value", "standardised coefficient"),
            "color": {"field": "term", "type": "nominal", "scale": {"scheme": "tableau20"}, "title": None},
        },
    }
    title = f"The {len(shown)} largest terms" if len(shown) < np.count_nonzero(sizes) else ""
    return {"title": title, "width": 420, "layer": [lines, _chosen_alpha(model)]}


def held_out_loss(model: ModelResults) -> Spec:
    assert model.path is not None
    loss = model.path.loss
    with np.errstate(invalid="ignore"):
        low = loss - model.path.loss_se
        high = loss + model.path.loss_se

    y = _axis("loss", f"held-out {model._family.loss_name}")
    band = {"x": _ALPHA, "y": y | {"field": "low"}, "y2": {"field": "high"}}
    return {
        "data": {"values": _records(alpha=model.path.alphas, loss=loss, low=low, high=high)},
        "width": 420,
        "layer": [
            {"mark": {"type": "area", "color": BLUE, "opacity": 0.2}, "encoding": band},
            {"mark": {"type": "line", "color": BLUE}, "encoding": {"x": _ALPHA, "y": y}},
            _chosen_alpha(model),
        ],
    }


def _chosen_alpha(model: ModelResults) -> Spec:
    return {
        "data": {"values": [{"alpha": model.alpha}]},
        "mark": GUIDE | {"color": ORANGE},
        "encoding": {"x": _ALPHA},
    }


def _sampled_diagnostics(state: FitState) -> tuple[Diagnostics, str]:
    """With a title that says so if they are of a sample."""
    rows = diagnose(state, sample_of(state.stats.source, _MOST_POINTS).whole())
    n_shown = len(rows.row)
    n_used = state.stats.n_used
    return rows, f"A sample of {n_shown:,} of the {n_used:,} rows" if n_shown < n_used else ""


def _scatter(title: str, *, x: Array, x_title: str, y: Array, guide: Spec, **more: Array) -> Spec:
    opacity = 0.7 if len(x) < _CROWDED else 0.3
    points = {
        "mark": {"type": "circle", "color": BLUE, "opacity": opacity, "tooltip": True},
        "encoding": {"x": _axis("x", x_title), "y": _axis("y", "standardised residual")},
    }
    return {
        "title": title,
        "data": {"values": _records(x=x, y=y, **more)},
        "width": 420,
        "layer": [points, guide],
    }


def _zero_line() -> Spec:
    return {"data": {"values": [{}]}, "mark": GUIDE, "encoding": {"y": {"datum": 0}}}


def _axis(field: str, title: str | None = None) -> Spec:
    axis = {"field": field, "type": "quantitative", "scale": {"zero": False}}
    return axis | {"title": title} if title else axis


def _records(**columns: Array) -> list[dict[str, object]]:
    rows = zip(*(values.tolist() for values in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]
