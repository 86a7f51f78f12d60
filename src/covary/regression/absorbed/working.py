"""The working of an absorbed fit, with the user's own numbers."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from covary._display.blocks import Block, Formula, Grid, Heading
from covary._display.result import Working
from covary.messages import counted
from covary.regression.absorbed.display import held_fixed
from covary.regression.absorbed.solution import Effects, WithinFit
from covary.regression.display.normal_equations import DIGITS, MOST_TERMS, figure
from covary.regression.display.tables import coefficient_grid, title
from covary.regression.display.working import interpretation
from covary.regression.results.numbers import ModelResults

_MOST_ROWS = 12
_MOST_TERMS_BY_ROW = 3
_WITHIN = Formula("b = (X̃ᵀWX̃)⁻¹ X̃ᵀWỹ", r"b = (\tilde X^T W \tilde X)^{-1} \tilde X^T W \tilde y")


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


def _first_rows(model: ModelResults, fit: WithinFit) -> Iterator[Block]:
    reader = replace(fit.stats.reader, cache=None)
    rows = reader.rows(fit.stats.source.head())
    rows = rows.take(np.arange(min(rows.count, _MOST_ROWS)))
    if not rows.count:
        return

    values = fit.layout.values(rows)
    demeaned = fit.demeaned(rows) * fit.units[:, None]
    origins = reader.coordinate_origins[np.append(fit.layout.coordinates, reader.design.target)]
    values = (values + origins[:, None]) * fit.units[:, None]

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
        units = fit.units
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
    within = figure(float(fit.within_deviance) * unit * unit)
    yield f"within R² = 1 − RSS ÷ Σỹ² = 1 − {rss} ÷ {within} = {figure(model.within_r2)}"
    yield f"R² = 1 − RSS ÷ TSS = 1 − {rss} ÷ {figure(model.null_deviance)} = {figure(model.r2)}"
    yield f"sigma = √(RSS ÷ df) = √({rss} ÷ {figure(model.df_residual)}) = {figure(model.sigma)}"
