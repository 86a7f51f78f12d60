"""The regression tables, as the models themselves describe them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from covary._display.blocks import Grid, Heading
from covary._display.result import Result, skipped_sentences
from covary._engine.group_results import Grouped
from covary.regression.model import Model

if TYPE_CHECKING:
    from covary.analysis.analyze import Analysis


@dataclass(frozen=True)
class ModelTable:
    title: str
    sentences: list[str]
    grids: list[Grid]
    """The coefficients, and then any joint tests."""
    notes: list[str]


def model_tables(analysis: Analysis) -> list[ModelTable]:
    model = analysis.model
    if isinstance(model, Grouped):
        return [
            _table(one, f"Logistic regression of {analysis.target} = {level}, against the rest", model)
            for level, one in model.groups.items()
        ]
    return [] if model is None else [_table(model)]


def _table(model: Model, title: str = "", whole: Result | None = None) -> ModelTable:
    blocks = model._blocks()
    return ModelTable(
        title or next(block.text for block in blocks if isinstance(block, Heading)),
        [block for block in blocks if isinstance(block, str)],
        [block for block in blocks if isinstance(block, Grid)],
        [*model.notes, *skipped_sentences((whole or model).skipped)],
    )
