"""The model as the terminal shows it: its main terms, its scores, and what it left out."""

from collections.abc import Collection, Sequence

import numpy as np

from covary._display.blocks import Block, Figure, Grid, Heading, fixed, minus, p_value
from covary._engine.group_results import Grouped
from covary.analysis.model.gains import Driver
from covary.analysis.model.steps import stepped_figures
from covary.analysis.study import Study
from covary.analysis.wording import joined
from covary.gam.model import Additive
from covary.messages import Message, counted
from covary.metrics.held_out import HeldOut
from covary.regression.display.tables import ratio_name, title
from covary.regression.model import Model

_MOST_TERMS = 8
_MOST_LEVELS = 2


def model_blocks(
    study: Study,
    model: Model | Grouped[Model] | None,
    held_out: HeldOut | None,
    drivers: Sequence[Driver],
    additive: Additive | None,
    unused: Collection[str],
) -> list[Block]:
    """The `unused` columns are in no part of the analysis, which says so itself."""
    if model is None:
        return []
    blocks: list[Block] = [Heading("The model")]
    if isinstance(model, Model):
        blocks = [Heading(f"{title(model)}: main terms"), _main_terms(study, model, drivers), _basis(model)]
    if held_out:
        blocks.append(held_out.sentence())
    if additive:
        score = additive.held_out
        blocks.append(
            f"With curves and pairs, the held-out {score.measure} is {minus(fixed(score.value).text)}."
        )

    by_reason: dict[str, list[str]] = {}
    for name, reason in model.skipped.items():
        if name not in unused:
            by_reason.setdefault(reason, []).append(name)
    return blocks + [
        Message(
            "Not among its features: {columns:listed} ({reason}).",
            code="skipped",
            columns=names,
            reason=reason,
        )
        for reason, names in by_reason.items()
    ]


def _main_terms(study: Study, model: Model, drivers: Sequence[Driver]) -> Grid:
    """The drivers' terms and then the clearest others, with at most the two clearest levels of a category."""
    clearness = np.nan_to_num(np.abs(model.estimate / np.where(model.se > 0, model.se, np.nan)), nan=-1)
    spans = {name: span for name, span in model._spans.items() if len(span)}
    others = sorted(spans, key=lambda name: -clearness[spans[name]].max())
    names = dict.fromkeys([*(driver.column for driver in drivers if driver.column in spans), *others])

    rows: list[list[object]] = []
    for name in names:
        against = f"against {model.reference[name]}" if name in model.reference else ""
        clearest = sorted(spans[name], key=lambda index: -clearness[index])[:_MOST_LEVELS]
        for index in (index for index in clearest if clearness[index] >= 0):
            texts, step = stepped_figures(study, model, index)
            label = f"{model.terms[index]} ({against or step})" if against or step else model.terms[index]
            rows.append([label, *map(Figure, texts), p_value(model.p[index])])
    measure = ratio_name(model) or "estimate"
    return Grid(["term", measure, "95% low", "95% high", "p"], rows[:_MOST_TERMS])


def _basis(model: Model) -> str:
    text = f"It has {counted(len(model.terms), 'term')} on {counted(model.n, 'row')}"
    if model.absorbed:
        text += f", within each {joined(list(model.absorbed))}"
    if model.imputations:
        text += ", with missing values imputed"
    if model.clusters:
        text += f", and errors from {counted(model.clusters, 'cluster')}"
    return f"{text}."
