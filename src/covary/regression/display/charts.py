"""A model's pictures."""

import numpy as np

from covary._display.charts import BLUE, ORANGE
from covary._display.result import Spec
from covary._numeric.arrays import Array
from covary._numeric.inference import critical_value, normal_quantile
from covary.regression.inference.diagnostics import diagnose
from covary.regression.model import Model

_MOST_TERMS = 40
_MOST_POINTS = 3000
_MOST_LINES = 20
_RULE = {"type": "rule", "color": "gray", "strokeDash": [4, 3]}
_ALPHA = {"field": "alpha", "type": "quantitative", "scale": {"type": "log"}}


def coefficients(model: Model) -> Spec:
    """The largest standardised coefficients, with their intervals."""
    known = np.flatnonzero(np.isfinite(model.standardized) & (model.estimate != 0))
    shown = known[np.argsort(-np.abs(model.standardized[known]), kind="stable")[:_MOST_TERMS]]
    values = model.standardized[shown]
    reach = critical_value(model.confidence, model.df_tests) * np.abs(
        model.se[shown] * values / model.estimate[shown]
    )
    records = _records(
        term=np.array(model.terms)[shown], value=values, low=values - reach, high=values + reach
    )
    y = {"field": "term", "type": "nominal", "sort": [record["term"] for record in records], "title": None}
    x = _axis("value", "standardised coefficient")
    return {
        "title": f"The {len(shown)} largest of {len(known):,} terms" if len(shown) < len(known) else "",
        "data": {"values": records},
        "width": 360,
        "layer": [
            {"mark": _RULE, "encoding": {"x": {"datum": 0}}},
            {
                "mark": {"type": "rule", "color": BLUE},
                "encoding": {"y": y, "x": x | {"field": "low"}, "x2": {"field": "high"}},
            },
            {
                "mark": {"type": "circle", "color": BLUE, "opacity": 1, "tooltip": True},
                "encoding": {"y": y, "x": x},
            },
        ],
    }


def residuals(model: Model) -> Spec:
    found, title = _diagnosed(model)
    fitted = f"fitted log({model.target})" if model.log_target else "fitted value"
    return _scatter(title, found["fitted"], fitted, found["standardized"], _level(0))


def normal_quantiles(model: Model) -> Spec:
    found, title = _diagnosed(model)
    ordered = np.sort(found["standardized"][np.isfinite(found["standardized"])])
    expected = normal_quantile((np.arange(len(ordered)) + 0.5) / len(ordered))
    diagonal = {"mark": _RULE | {"type": "line"}, "encoding": {"x": _axis("x"), "y": _axis("x")}}
    return _scatter(title, expected, "normal quantile", ordered, diagonal)


def leverage(model: Model) -> Spec:
    found, title = _diagnosed(model)
    spec = _scatter(
        title, found["leverage"], "leverage", found["standardized"], _level(0), cook=found["cook"]
    )
    spec["layer"][0]["encoding"]["size"] = {
        "field": "cook",
        "type": "quantitative",
        "title": "Cook's distance",
    }
    return spec


def path(model: Model) -> Spec:
    """Each standardised coefficient as the penalty grows."""
    assert model.path is not None
    values = np.nan_to_num(model.path.standardized)
    sizes = np.abs(values).max(axis=0)
    shown = np.argsort(-sizes, kind="stable")[: min(_MOST_LINES, np.count_nonzero(sizes))]
    lines = {
        "data": {
            "values": [
                {"term": model.terms[place], "alpha": model.path.alphas, "value": values[:, place]}
                for place in shown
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


def held_out_loss(model: Model) -> Spec:
    assert model.path is not None
    loss, doubt = model.path.loss, model.path.loss_se
    with np.errstate(invalid="ignore"):
        low, high = loss - doubt, loss + doubt
    y = _axis("loss", "held-out mean squared error" if model.family == "linear" else "held-out mean deviance")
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


def _chosen_alpha(model: Model) -> Spec:
    return {
        "data": {"values": [{"alpha": model.alpha}]},
        "mark": _RULE | {"color": ORANGE},
        "encoding": {"x": _ALPHA},
    }


def _diagnosed(model: Model) -> tuple[dict[str, Array], str]:
    evidence = model._rows_behind("residual plots")
    sample = evidence.survey.source.sample(_MOST_POINTS)
    found = diagnose(model, evidence, sample.whole())
    shown, rows = len(found["row"]), evidence.survey.rows
    return found, f"A sample of {shown:,} of the {rows:,} rows" if shown < rows else ""


def _scatter(title: str, x: Array, x_title: str, y: Array, guide: Spec, **more: Array) -> Spec:
    points = {
        "mark": {"type": "circle", "color": BLUE, "opacity": 0.7 if len(x) < 300 else 0.3, "tooltip": True},
        "encoding": {"x": _axis("x", x_title), "y": _axis("y", "standardised residual")},
    }
    return {
        "title": title,
        "data": {"values": _records(x=x, y=y, **more)},
        "width": 420,
        "layer": [points, guide],
    }


def _level(height: float) -> Spec:
    return {"data": {"values": [{}]}, "mark": _RULE, "encoding": {"y": {"datum": height}}}


def _axis(field: str, title: str | None = None) -> Spec:
    return {"field": field, "type": "quantitative", "scale": {"zero": False}} | (
        {"title": title} if title else {}
    )


def _records(**columns: Array) -> list[dict[str, object]]:
    rows = zip(*(values.tolist() for values in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]
