"""How a quantile model prints, draws and explains itself."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from covary._data.table import Batch
from covary._display.blocks import Block, Formula, Grid, Heading, percent
from covary._display.charts import BLUE, GUIDE
from covary._display.result import Frame, Spec, Working, tidy_frame
from covary._engine.memory import sample_of
from covary._engine.opening import need_memory
from covary._numeric.arrays import Array
from covary.regression.display.normal_equations import DIGITS, figure
from covary.regression.display.tables import coefficient_grid, model_blocks
from covary.regression.display.working import reading_of_largest_term
from covary.regression.model import Model
from covary.regression.quantile import schema
from covary.regression.quantile.program import check_loss
from covary.regression.results.numbers import Section

_MEDIAN = 0.5
_MOST_ROWS = 12
_MOST_POINTS = 3000
_LOSS = Formula(
    "loss = Σ q · e where e > 0, + Σ (1 − q) · |e| where e < 0, with e = y − xᵀb",
    r"\text{loss} = \sum_{e_i > 0} q \, e_i + \sum_{e_i < 0} (1 - q) \, |e_i|, \quad e_i = y_i - x_i^\top b",
)
_SANDWICH = Formula(
    "V = q (1 − q) · H⁻¹ (Σ xxᵀ) H⁻¹, with H = Σ f xxᵀ",
    r"V = q (1 - q) \, H^{-1} \left(\sum x_i x_i^\top\right) H^{-1}, \quad H = \sum f_i \, x_i x_i^\top",
)


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class QuantileModel(Model):
    quantile: float

    def diagnostics(self) -> Frame:
        """A table of each complete row's fitted quantile, residual and loss, on the scale of the fit."""
        state = self._state_for("diagnostics")
        source = need_memory(
            state.stats.source, "A table of diagnostics", "Use .plot('residuals'), which samples."
        )
        return tidy_frame(self._diagnose(source.whole()), self._library)

    def _working(self) -> Working:
        first = self._diagnose(self._state_for("working").stats.source.head())
        rows = [
            [row, *values]
            for row, *values in zip(*(column.tolist() for column in first.values()), strict=True)
        ]
        losses = f"1 − {figure(self.deviance)} ÷ {figure(self.null_deviance)} = {figure(self.r2)}"
        steps: list[Block] = [
            self._heading,
            f"With q = {self.quantile:g}, the fit is the b of least loss. It has about "
            f"{percent(self.quantile).text} of the rows below it, and passes through one row for each term.",
            _LOSS,
            "No formula gives b. It solves a linear program exactly. The first rows then have:",
            Grid(list(first), rows[:_MOST_ROWS], DIGITS),
            f"loss explained = 1 − loss ÷ the loss without features = {losses}",
            "An estimate is surer where more targets lie close to the fit. With f each row's density there, "
            "independent rows give the covariance",
            _SANDWICH,
            coefficient_grid(self, as_ratios=False),
            *reading_of_largest_term(self),
            f"That is of the {self._quantity}, not of its mean. It is an association, and shows no cause.",
        ]
        return Working(steps)

    def _diagnose(self, batch: Batch) -> dict[str, Array]:
        solution = self._state_for("residuals").solution
        basis = solution.basis
        rows, _, is_used = replace(basis.reader, cache=None).read(batch)
        fitted = rows.mixed(basis.mix).combine(basis.embed(solution.coefficients))
        residuals = (rows.target - fitted) * basis.reader.target_unit
        return {
            "row": np.arange(batch.rows) if is_used is None else np.flatnonzero(is_used),
            "fitted": (fitted + basis.reader.origin[-1]) * basis.reader.target_unit,
            "residual": residuals,
            "loss": check_loss(residuals, self.quantile),
        }

    @property
    def _quantity(self) -> str:
        if self.quantile == _MEDIAN:
            return f"median {self.target}"
        return f"{self.quantile:g} quantile of {self.target}"

    @property
    def _heading(self) -> Heading:
        return Heading(f"Quantile regression: the {self._quantity}{', logged' if self.log_target else ''}")

    def _blocks(self) -> Sequence[Block]:
        _, *blocks = model_blocks(replace(self, deviance=math.nan))  # "Loss explained" stands for it.
        return [self._heading, *blocks]

    def _charts(self) -> Mapping[str, Callable[[], Spec]]:
        return {"coefficients": super()._charts()["coefficients"], "residuals": self._residual_chart}

    def _residual_chart(self) -> Spec:
        """If the model suits, the same share of the points lies below the line all along it."""
        stats = self._state_for("residual plots").stats
        rows = self._diagnose(sample_of(stats.source, _MOST_POINTS).whole())
        points = [{"x": x, "y": y} for x, y in zip(rows["fitted"], rows["residual"], strict=True)]
        fitted = f"fitted log({self._quantity})" if self.log_target else f"fitted {self._quantity}"
        axes = {
            "x": {"field": "x", "type": "quantitative", "title": fitted, "scale": {"zero": False}},
            "y": {"field": "y", "type": "quantitative", "title": "residual"},
        }
        title = f"{percent(self.quantile).text} should lie below the line, all along it"
        sampled = f"A sample of {len(points):,} of the {stats.n_used:,} rows"
        return {
            "title": {"text": title, "subtitle": sampled if len(points) < stats.n_used else ""},
            "width": 420,
            "data": {"values": points},
            "layer": [
                {
                    "mark": {"type": "circle", "color": BLUE, "opacity": 0.4, "tooltip": True},
                    "encoding": axes,
                },
                {"data": {"values": [{}]}, "mark": GUIDE, "encoding": {"y": {"datum": 0}}},
            ],
        }

    def _saved_section(self) -> Section:
        return Section("quantile", schema.Quantile(quantile=self.quantile))
