"""The rows below the estimates: what each model rests on, and how well it fits."""

import math
from collections.abc import Callable, Sequence
from itertools import combinations
from typing import TypeAlias

from covary.export.exhibit import Entry, ExhibitRow
from covary.export.models.style import Style
from covary.export.numbers import Number, rounded
from covary.regression.cox.model import CoxModel
from covary.regression.results.numbers import ModelResults

_SHARE_DECIMALS = 3
_AIC_DECIMALS = 1

_Figures: TypeAlias = dict[str, Number]


def fit_sections(models: Sequence[ModelResults], style: Style) -> list[list[ExhibitRow]]:
    """With an entry for each of the models. A row that none of them has is left out."""

    def rows(figures_of: Callable[[ModelResults, Style], _Figures]) -> list[ExhibitRow]:
        columns = [_known(figures_of(model, style)) for model in models]
        labels = dict.fromkeys(label for column in columns for label in column)
        return [ExhibitRow(label, [column.get(label) for column in columns]) for label in labels]

    return [
        [*_absorbed_rows(models, style), *rows(_group_variation)],
        [*rows(_counts), *rows(_shares_explained), *rows(_other_figures)],
    ]


def _known(figures: _Figures) -> _Figures:
    return {label: number for label, number in figures.items() if not math.isnan(number.value)}


def _absorbed_rows(models: Sequence[ModelResults], style: Style) -> list[ExhibitRow]:
    def entry(model: ModelResults, column: str) -> Entry:
        listed = [category.name for category in model._predictor.design.categories]
        return "yes" if column in (*model.absorbed, *listed) else "no"

    columns = dict.fromkeys(column for model in models for column in model.absorbed)
    return [
        ExhibitRow(f"fixed effects of {style.label(column)}", [entry(model, column) for model in models])
        for column in columns
    ]


def _group_variation(model: ModelResults, style: Style) -> _Figures:
    if model.group_effects is None or model.group_correlation is None:
        return {}
    group = style.label(model.group_effects.column)
    figures = {f"sd of {style.label(name)}, by {group}": rounded(sd) for name, sd in model.group_sd.items()}
    for (i, first), (j, second) in combinations(enumerate(map(style.label, model.group_sd)), 2):
        figures[f"correlation of {first} and {second}, by {group}"] = _share(model.group_correlation[i, j])
    return figures | {"ICC": _share(model.icc)}


def _counts(model: ModelResults, style: Style) -> _Figures:
    counts = {
        "observations": model.n,
        "rows left out": model.dropped,
        "clusters": model.clusters,
        "imputations": model.imputations,
    }
    if isinstance(model, CoxModel):
        counts["events"] = model.events
    if model.group_effects is not None:
        counts[f"groups of {style.label(model.group_effects.column)}"] = len(model.group_effects)
    return {label: Number(count) for label, count in counts.items() if count}


def _shares_explained(model: ModelResults, style: Style) -> _Figures:
    # A mixed model's is the share of the variance that its features explain, without the groups.
    r2_name = "marginal R²" if model.group_sd else model._family.r2_name
    return {
        r2_name: _share(model.r2),
        "adjusted R²": _share(model.adj_r2),
        "within R²": _share(model.within_r2),
        "concordance": _share(model.concordance),
    }


def _other_figures(model: ModelResults, style: Style) -> _Figures:
    return {
        "residual sd": rounded(model.sigma),
        "theta": rounded(model.theta),
        "AIC": Number(model.aic, _AIC_DECIMALS),
    }


def _share(value: float) -> Number:
    return Number(float(value), _SHARE_DECIMALS)
