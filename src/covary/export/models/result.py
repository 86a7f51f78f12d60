"""What `table` returns."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from covary._display.blocks import Block, Heading
from covary._display.result import Result, Spec, Working
from covary.export.exhibit import Exhibit
from covary.export.formats.terminal import as_blocks
from covary.export.saving import save_exhibits
from covary.regression.display.charts import coefficients
from covary.regression.display.tables import coefficient_grid, title
from covary.regression.model import Model

_COLUMNS = ("estimate", "se", "p", "ci_low", "ci_high")
_RATIOS = ("ratio", "ratio_low", "ratio_high")
_CHARTS_ACROSS = 2


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class ModelTable(Result):
    """Models side by side. `.to_frame()` has a row for each term of each model.

    Its `notes` are the models' own. They are for the analyst, so they are printed and not saved.

    Attributes:
        models: each model, under the name of its column.
    """

    models: dict[str, Model]
    _exhibit: Exhibit

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the table as .docx, .xlsx, .html, .md or .tex, whichever the name ends in."""
        save_exhibits([self._exhibit], path)

    def explain(self) -> Working:
        """The coefficients and standard errors that the cells come from."""
        steps: list[Block] = [
            "Nothing is fitted again. An interval is the estimate ± a critical value × se. "
            "A ratio and its interval are exp of the estimate and of those two ends."
        ]
        for name, model in self.models.items():
            steps += [Heading(f"{name}: {title(model)}"), coefficient_grid(model, as_ratios=False)]
        return Working(steps)

    def _blocks(self) -> Sequence[Block]:
        return as_blocks(self._exhibit)

    def _repr_html_(self) -> str:
        from covary._display.markup import as_html
        from covary.export.formats.html import fragment

        return fragment([self._exhibit]) + as_html(self._page()[len(self._blocks()) :])

    def _tidy(self) -> Mapping[str, Any]:
        models = self.models.values()
        names = (*_COLUMNS, *_RATIOS) if any(model._has_ratios for model in models) else _COLUMNS
        return {
            "model": [name for name, model in self.models.items() for _ in model.terms],
            "term": [term for model in models for term in model.terms],
            **{name: np.concatenate([getattr(model, name) for model in models]) for name in names},
        }

    def _charts(self) -> Mapping[str, Callable[[], Spec]]:
        return {"coefficients": self._coefficient_charts}

    def _coefficient_charts(self) -> Spec:
        """Each has its own axis, as families standardise on different scales."""
        charts = {name: coefficients(model) for name, model in self.models.items()}
        titled = [
            chart | {"title": {"text": name, "subtitle": chart["title"]}} for name, chart in charts.items()
        ]
        return {"concat": titled, "columns": _CHARTS_ACROSS}
