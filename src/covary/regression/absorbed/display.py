"""An absorbed model's own lines, table of effects, charts and working."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from covary._display.blocks import Block, Formula, Grid, Heading
from covary._display.charts import BLUE, ORANGE
from covary._display.result import Spec, Working
from covary._engine.memory import sample_of
from covary._numeric.arrays import Array, Vector
from covary.errors import CovaryError
from covary.messages import counted
from covary.regression.absorbed.levels.peeling import Fate, fates_of
from covary.regression.absorbed.solution import Effects, WithinFit
from covary.regression.display.normal_equations import DIGITS, MOST_TERMS, figure
from covary.regression.display.tables import coefficient_grid, title
from covary.regression.display.working import interpretation
from covary.regression.results.numbers import ModelResults

_MOST_ROWS = 12
_MOST_TERMS_BY_ROW = 3
_MOST_POINTS = 3000
_N_BINS = 30
_WITHIN = Formula("b = (X̃ᵀWX̃)⁻¹ X̃ᵀWỹ", r"b = (\tilde X^T W \tilde X)^{-1} \tilde X^T W \tilde y")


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
    demeaned = _demeaned(fit, fit.projection.layout.values(rows), fit.layout.levels.codes(rows))

    row_of_bread = fit.bread[np.count_nonzero(fit.is_estimable[:index])]
    own_variance = row_of_bread[np.count_nonzero(fit.is_estimable[:index])]
    x = row_of_bread @ demeaned[:-1][fit.is_estimable] / own_variance
    y = (demeaned[-1] - fit.slopes @ demeaned[:-1] + fit.slopes[index] * x) * stats.reader.target_unit
    x *= _units(fit)[index]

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


def working(model: ModelResults, fit: WithinFit, effects: Effects) -> Working:
    family = model._family
    steps: list[Block] = [
        Heading(title(model)),
        held_fixed(model, effects) + " Each level adds an effect of its own, as a dummy for it would.",
        *fit.stats.glm.working(),
    ]
    if family.is_least_squares:
        steps += [*_first_rows(model, fit), *_normal_equations(model, fit)]
    else:
        steps.append(
            "No formula gives b. Each step of Newton's method takes from every term what the levels explain "
            "of it, and repeats weighted least squares. The deviance falls from "
            f"{figure(model.null_deviance)} without features or levels to {figure(model.deviance)}."
        )
    steps += [note for note in model.notes if getattr(note, "code", "") == "incidental_parameters"]
    steps += _degrees_of_freedom(model, fit)
    if model.terms:
        steps += ["The result:", coefficient_grid(model, as_ratios=False)]
    if family.is_least_squares:
        steps += _sums_of_squares(model, fit)
    return Working([*steps, interpretation(replace(model, n=fit.stats.n))])


def _units(fit: WithinFit) -> Vector:
    reader = fit.stats.reader
    return np.append(reader.coordinate_units[fit.layout.coordinates], reader.target_unit)


def _demeaned(fit: WithinFit, values: Array, codes: Array) -> Array:
    """Of a linear fit, whose projection holds the target's effects with their sign changed."""
    explained = fit.projection.effects[:, codes].sum(axis=1)
    explained[-1] *= -1
    return values - explained


def _first_rows(model: ModelResults, fit: WithinFit) -> Iterator[Block]:
    reader = replace(fit.stats.reader, cache=None)
    rows = reader.rows(fit.stats.source.head())
    rows = rows.take(np.arange(min(rows.count, _MOST_ROWS)))
    if not rows.count:
        return

    values = fit.layout.values(rows)
    demeaned = _demeaned(fit, values, fit.layout.levels.codes(rows)) * _units(fit)[:, None]
    origins = reader.coordinate_origins[np.append(fit.layout.coordinates, reader.design.target)]
    values = (values + origins[:, None]) * _units(fit)[:, None]

    names = [*model.terms, "log y" if model.log_target else "y"]
    shown = [*range(min(len(model.terms), _MOST_TERMS_BY_ROW)), -1]
    columns: dict[str, list[object]] = {
        column.name: [str(column.levels[code]) for code in rows.role_codes[column.name]]
        for column in fit.stats.roles.absorbed
    }
    header = [*columns, *(label for index in shown for label in (names[index], f"{names[index]}, within"))]
    figures = [table[index].tolist() for index in shown for table in (values, demeaned)]
    yield (
        f"From each term and from y, which is {model.target}, take what the levels explain of it. With one "
        f"absorbed column that is the level's mean. The first {counted(rows.count, 'row')}:"
    )
    yield Grid(header, list(zip(*columns.values(), *figures, strict=True)), DIGITS)


def _normal_equations(model: ModelResults, fit: WithinFit) -> Iterator[Block]:
    if not model.terms:
        return
    yield "Least squares on what is left, X̃ and ỹ, gives the slopes of the fit with dummies:"
    yield _WITHIN
    if len(model.terms) <= MOST_TERMS:
        units = _units(fit)
        with np.errstate(over="ignore"):
            products = (
                np.column_stack([fit.information, fit.information @ fit.slopes]) * units * units[:-1, None]
            )
        rows = [[term, *row] for term, row in zip(model.terms, products.tolist(), strict=True)]
        yield Grid(["sums of products", *model.terms, "y"], rows, DIGITS)


def _degrees_of_freedom(model: ModelResults, fit: WithinFit) -> Iterator[Block]:
    census = fit.census
    n_levels = sum(census.n_kept_levels(column) for column in range(len(model.absorbed)))
    n_slopes = int(fit.aliasing.independent.sum())
    if n_levels > census.df_used:
        yield (
            f"Of the {n_levels:,} levels, the others determine {n_levels - census.df_used:,}, "
            f"which leaves {counted(census.df_used, 'effect')} to estimate."
        )
    difference = f"{figure(model.n)} − {census.df_used:,} − {n_slopes}"
    yield f"df = rows − effects − slopes = {difference} = {figure(model.df_residual)}"
    if census.df_counted < census.df_used and model.se_kind == "cluster":
        yield (
            "Levels that lie within one cluster cost clustered errors nothing, so their small-sample "
            f"correction counts {counted(census.df_counted + n_slopes, 'parameter')}."
        )


def _sums_of_squares(model: ModelResults, fit: WithinFit) -> Iterator[Block]:
    rss = figure(model.deviance)
    unit = fit.stats.reader.target_unit
    within = figure(fit.within_deviance * unit * unit)
    yield f"within R² = 1 − RSS ÷ Σỹ² = 1 − {rss} ÷ {within} = {figure(model.within_r2)}"
    yield f"R² = 1 − RSS ÷ TSS = 1 − {rss} ÷ {figure(model.null_deviance)} = {figure(model.r2)}"
    yield f"sigma = √(RSS ÷ df) = √({rss} ÷ {figure(model.df_residual)}) = {figure(model.sigma)}"
