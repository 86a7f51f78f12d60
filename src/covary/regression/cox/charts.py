"""A Cox model's pictures."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise

import numpy as np

from covary._display.charts import BLUE, GUIDE
from covary._display.result import Spec
from covary._engine.memory import sample_of
from covary._numeric.arrays import Matrix, Vector
from covary._numeric.inference import critical_value
from covary.lifetimes.display import step_chart, step_points
from covary.regression.cox.baseline import Baseline
from covary.regression.cox.cohort import EventTimes, open_cohort
from covary.regression.cox.fitting import CoxSolution
from covary.regression.cox.likelihood import derivatives
from covary.regression.estimates import JointTest
from covary.regression.fit.state import FitState
from covary.regression.results.numbers import ModelResults

_SAMPLED_ROWS = 10_000
_RISKS = {"low (10th percentile)": 0.1, "median": 0.5, "high (90th percentile)": 0.9}
_MOST_PERIODS = 8
_EVENTS_PER_PERIOD = 25
_MOST_PANELS = 6


def curves(model: ModelResults, state: FitState, baseline: Baseline) -> Spec:
    """The predicted curves of rows at low, median and high risk."""
    basis = state.solution.basis
    batch = sample_of(state.stats.source, _SAMPLED_ROWS).whole()
    rows = replace(basis.reader, cache=None).rows(batch).mixed(basis.mix)
    linear = rows.combine(basis.embed(state.solution.coefficients))

    points = []
    for name, share in _RISKS.items():
        survival = np.exp(-np.cumsum(baseline.hazard) * np.exp(np.quantile(linear, share)))
        points += step_points(name, baseline.times, share=survival)
    return step_chart(points, time=model.target, legend="risk", has_band=False)


def ratios_in_time(model: ModelResults, state: FitState, tests: Mapping[str, JointTest]) -> Spec:
    """Each hazard ratio by period, from the mean scaled Schoenfeld residual. The least constant are first."""
    solution = state.solution
    assert isinstance(solution, CoxSolution)
    cohort = open_cohort(state.stats.source, solution.basis)
    periods = _periods(cohort.times)
    shares = periods @ cohort.times.events / cohort.times.events.sum()
    gradients = np.array([part.gradient for part in derivatives(cohort, solution.embedded, list(periods))])

    changes = np.zeros((len(state.terms.names), len(periods)))
    steps = solution.bread[:, 1:] @ gradients.T / shares
    changes[solution.least_squares.estimable] = solution.basis.to_terms(steps)
    changes = (changes / solution.basis.reader.coordinate_units[state.terms.coordinates, None])[1:]

    features = sorted(tests, key=lambda name: np.nan_to_num(tests[name].p, nan=1.0))
    terms = [index for name in features for index in model._spans[name] if np.isfinite(model.se[index])]
    starts = cohort.times.times[periods.argmax(axis=1)]
    edges = np.append(starts, cohort.times.last_time)
    half_widths = np.outer(model.se, critical_value(model.confidence) / np.sqrt(shares))
    panels = [
        _panel(model, index, edges, model.estimate[index] + changes[index], half_widths[index])
        for index in terms[:_MOST_PANELS]
    ]
    title = f"The {len(panels)} least constant of {len(terms):,} terms" if len(panels) < len(terms) else ""
    return {"title": title, "concat": panels, "columns": 2}


def _periods(times: EventTimes) -> Matrix:
    """Periods × times: 1 where the time is in the period. They hold about equal numbers of events."""
    count = np.clip(times.steps.sum() // _EVENTS_PER_PERIOD, 2, _MOST_PERIODS)
    before = np.cumsum(times.events) - times.events
    period = np.minimum(count * before // times.events.sum(), count - 1)
    return 1.0 * (period == np.unique(period[times.events > 0])[:, None])


def _panel(model: ModelResults, index: int, edges: Vector, values: Vector, half_widths: Vector) -> Spec:
    records = [
        {"start": start, "stop": stop, "value": value, "low": value - half_width, "high": value + half_width}
        for (start, stop), value, half_width in zip(pairwise(edges), values, half_widths, strict=True)
    ]
    span = {"x": {"field": "start", "type": "quantitative", "title": model.target}, "x2": {"field": "stop"}}
    y = {"field": "value", "type": "quantitative", "title": "log hazard ratio", "scale": {"zero": False}}
    return {
        "title": model.terms[index],
        "width": 260,
        "height": 150,
        "data": {"values": records},
        "layer": [
            {
                "mark": {"type": "rect", "color": BLUE, "opacity": 0.2},
                "encoding": span | {"y": y | {"field": "low"}, "y2": {"field": "high"}},
            },
            {
                "mark": {"type": "rule", "color": BLUE, "strokeWidth": 2, "tooltip": True},
                "encoding": span | {"y": y},
            },
            {"data": {"values": [{"value": model.estimate[index]}]}, "mark": GUIDE, "encoding": {"y": y}},
        ],
    }
