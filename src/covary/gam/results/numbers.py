"""The numbers of an additive model, which its pages and its file are made from."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, TypeAlias

import numpy as np

from covary._data.column import Level
from covary._display.blocks import cell_text
from covary._display.result import Result
from covary.gam.results.curves import Curve, Interaction, curve_of
from covary.gam.results.interactions import interaction_of
from covary.gam.results.predictor import AdditivePredictor
from covary.metrics.held_out import HeldOut

Pair: TypeAlias = tuple[str, str]


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class AdditiveResults(Result):
    target: str
    positive: Level
    n: float
    dropped: int
    df: float
    importance: dict[str | tuple[str, ...], float]
    held_out: HeldOut
    _pair_importance: dict[Pair, float]
    _predictor: AdditivePredictor

    _derived: ClassVar = ("family", "features", "classes", "intercept", "curves", "pairs", "interactions")

    @property
    def family(self) -> str:
        return self._predictor.fits[0].family.name

    @property
    def features(self) -> list[str]:
        return [column.name for column in self._predictor.columns]

    @property
    def classes(self) -> list[Level]:
        return list(self._predictor.classes)

    @property
    def intercept(self) -> float | list[float]:
        intercepts = [fit.intercept for fit in self._predictor.fits]
        return intercepts if self.classes else intercepts[0]

    @cached_property
    def curves(self) -> dict[str, Curve]:
        by_fit = [[term for term in fit.terms if len(term.grid) == 1] for fit in self._predictor.fits]
        return {terms[0].names[0]: curve_of(terms, self.classes) for terms in zip(*by_fit, strict=True)}

    @property
    def pairs(self) -> list[Pair]:
        return list(self._pair_importance)

    @cached_property
    def interactions(self) -> dict[Pair, Interaction]:
        return {
            pair: interaction_of(self._predictor, pair, self.target, importance)
            for pair, importance in self._pair_importance.items()
        }

    def _tidy(self) -> dict[str, Any]:
        """A row for each value of each curve. `value` is text, and `number` repeats it if it is one."""
        curves = self.curves.values()
        values = [value for curve in curves for value in curve.values]
        columns: dict[str, Any] = {
            "column": [name for name, curve in self.curves.items() for _ in curve.values]
        }
        if self.classes:
            columns["class"] = [str(level) for curve in curves for level in curve.classes]
        columns["value"] = [None if value is None else cell_text(value) for value in values]
        columns["number"] = np.array(
            [value if isinstance(value, int | float) else np.nan for value in values], float
        )
        for name in ("effect", "ci_low", "ci_high", "rows"):
            columns[name] = np.concatenate([getattr(curve, name) for curve in curves])
        return columns
