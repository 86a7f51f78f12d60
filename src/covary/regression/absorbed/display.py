"""An absorbed model's own lines, table of effects and charts."""

from dataclasses import replace

import numpy as np

from covary._display.charts import BLUE, ORANGE
from covary._display.result import Spec
from covary._engine.memory import sample_of
from covary._numeric.arrays import Array
from covary.errors import CovaryError
from covary.messages import counted
from covary.regression.absorbed.levels.peeling import Fate, fates_of
from covary.regression.absorbed.solution import Effects, WithinFit
from covary.regression.results.numbers import ModelResults

_MOST_POINTS = 3000
_N_BINS = 30


def held_fixed(model: ModelResults, effects: Effects) -> str:
    levels = effects.levels
    counts = {
        name: int(np.count_nonzero(effects.row_counts[span.start : span.stop]))
        for name, span in zip(levels.names, levels.spans, strict=True)
    }
    return (
        "Held fixed: "
        + ", ".join(f"{name} ({counted(counts[name], 'level')})" for name in model.absorbed)
        + "."
    )


def effects_of(model: ModelResults, effects: Effects, name: str) -> dict[str, Array]:
    """The levels that have rows. Effects are in the user's units, and have a mean of 0 over the rows."""
    index = effects.levels.names.index(name)
    span = effects.levels.spans[index]
    rows = effects.row_counts[span]
    values = effects.values[span] * model._predictor.unit[-1]
    is_finite = np.isfinite(values)
    values -= np.average(values[is_finite], weights=rows[is_finite])
    if effects.verdicts is not None:
        fates = fates_of(effects.verdicts, np.array([span]))
        values[fates == Fate.ALL_LOW] = -np.inf
        values[fates == Fate.ALL_HIGH] = np.inf

    labels = np.fromiter(effects.levels.columns[index].levels, object)
    return {"level": labels[rows > 0], "rows": rows[rows > 0].astype(np.int64), "effect": values[rows > 0]}


def effects_chart(model: ModelResults, effects: Effects) -> Spec:
    """For each absorbed column, a histogram of its levels' effects."""
    records = []
    for name in model.absorbed:
        values = effects_of(model, effects, name)["effect"]
        counts, edges = np.histogram(values[np.isfinite(values)], min(_N_BINS, len(values)))
        bars = zip(edges.tolist(), edges[1:].tolist(), counts.tolist(), strict=False)
        records += [{"column": name, "from": low, "to": high, "levels": count} for low, high, count in bars]

    scale = model._family.link.scale_of(f"log({model.target})" if model.log_target else model.target)
    return {
        "data": {"values": records},
        "width": 420,
        "height": 120,
        "mark": {"type": "bar", "color": BLUE, "tooltip": True},
        "encoding": {
            "x": {"field": "from", "type": "quantitative", "bin": "binned", "title": f"effect on {scale}"},
            "x2": {"field": "to"},
            "y": {"field": "levels", "type": "quantitative"},
            "row": {"field": "column", "type": "nominal", "sort": model.absorbed, "title": None},
        },
        "resolve": {"scale": {"y": "independent"}},
    }


def within_chart(model: ModelResults, fit: WithinFit) -> Spec:
    """The added-variable plot of the strongest term, whose slope is that term's estimate."""
    if not np.isfinite(model.standardized).any():
        raise CovaryError("The model has no slope to draw. Add a feature.", code="no_slopes")
    index = int(np.nanargmax(np.abs(model.standardized)))
    stats = fit.stats
    rows = replace(stats.reader, cache=None).rows(sample_of(stats.source, _MOST_POINTS).whole())
    demeaned = fit.demeaned(rows)

    row_of_bread = fit.bread[np.count_nonzero(fit.is_estimable[:index])]
    own_variance = row_of_bread[np.count_nonzero(fit.is_estimable[:index])]
    x = row_of_bread @ demeaned[:-1][fit.is_estimable] / own_variance
    y = (demeaned[-1] - fit.slopes @ demeaned[:-1] + fit.slopes[index] * x) * stats.reader.target_unit
    x *= fit.units[index]

    def axis(field: str, name: str) -> Spec:
        return {"field": field, "type": "quantitative", "title": f"{name}, with all else held fixed"}

    target = f"log({model.target})" if model.log_target else model.target
    encoding = {"x": axis("x", model.terms[index]), "y": axis("y", target)}
    ends = [{"x": end, "y": end * float(model.estimate[index])} for end in (float(x.min()), float(x.max()))]
    points = [{"x": one, "y": other} for one, other in zip(x.tolist(), y.tolist(), strict=True)]
    return {
        "title": f"A sample of {len(x):,} of the {stats.n_used:,} rows" if len(x) < stats.n_used else "",
        "data": {"values": points},
        "width": 420,
        "layer": [
            {
                "mark": {"type": "circle", "color": BLUE, "opacity": 0.4, "tooltip": True},
                "encoding": encoding,
            },
            {"data": {"values": ends}, "mark": {"type": "line", "color": ORANGE}, "encoding": encoding},
        ],
    }
