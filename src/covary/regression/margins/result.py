"""Adjusted means, contrasts or average slopes."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from covary._data.column import Level
from covary._display.blocks import Block, Formula, Grid, Heading, p_value, shortened
from covary._display.charts import BLUE, interval_bars
from covary._display.result import Result, Spec, Working
from covary._numeric.arrays import Matrix, Vector
from covary.errors import CovaryError, suggestion
from covary.regression.estimates import Estimate, Estimates

_MOST_ROWS = 60
_COLUMNS = ("estimate", "se", "ci_low", "ci_high", "p")
_TITLES = {
    "means": "Adjusted {quantity} by {column}",
    "contrasts": "Difference in {quantity} from {column} = {reference}",
    "slopes": "Change in {quantity} for one more unit",
}
_METHODS = {
    "means": "Give every row that value, keep its other columns as they are, predict, and average.",
    "contrasts": "Predict every row with that level and with the reference, and average the differences.",
    "slopes": "Nudge each row's value, through every term that uses it, and average the predictions' slopes.",
}
_DELTA_METHOD = Formula("se = √(gᵀVg)", r"\text{se} = \sqrt{g^\top V g}")


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Margins(Result):
    """What a model's `.means`, `.contrasts` and `.slopes` return. Arrays are in the order of `labels`.

    `margins[label]` gives one Estimate. For a model of several classes it is `margins[label, class]`.

    Attributes:
        kind: "means", "contrasts" or "slopes".
        quantity: what is estimated, in words, such as "probability of died = yes".
        column: the column that varies; None for slopes.
        reference: the level that contrasts are measured from.
        labels: each level, each value along a curve, or for slopes each column.
        classes: for a model of several classes, the one that each estimate is the probability of.
        confidence: the level of the intervals.
        estimate: the estimates, on the target's own scale.
        se: their standard errors, by the delta method.
        ci_low: the low ends of their confidence intervals.
        ci_high: the high ends.
        p: their two-sided p-values against 0.
        vcov: their covariance.
    """

    kind: str
    quantity: str
    column: str | None
    reference: Level | None
    labels: list[Level]
    classes: list[Level] | None
    confidence: float
    ci_low: Vector
    ci_high: Vector
    _estimates: Estimates
    _is_curve: bool = False

    _derived: ClassVar = ("estimate", "se", "p")

    @property
    def estimate(self) -> Vector:
        return self._estimates.values

    @property
    def se(self) -> Vector:
        return self._estimates.se

    @property
    def p(self) -> Vector:
        return self._estimates.p

    @property
    def vcov(self) -> Matrix:
        return self._estimates.vcov

    def __iter__(self) -> Iterator[Level]:
        return iter(self._keys)

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, key: Level) -> Estimate:
        keys = self._keys
        if key in keys:
            return Estimate(*(float(getattr(self, name)[keys.index(key)]) for name in _COLUMNS))
        if self.kind == "contrasts" and key == self.reference:
            return Estimate(0.0)
        raise CovaryError(
            "There is no estimate for {key!r}. {suggestion}",
            code="unknown_term",
            key=key,
            suggestion=suggestion(key, keys),
        )

    def explain(self) -> Working:
        """How the figures were reached."""
        errors = "V is the covariance of the coefficients, and g is the average's gradient in them:"
        return Working([Heading(self._title), _METHODS[self.kind], errors, _DELTA_METHOD, self._grid()])

    @property
    def _keys(self) -> list[Level]:
        return self.labels if self.classes is None else list(zip(self.labels, self.classes, strict=True))

    @property
    def _title(self) -> str:
        return _TITLES[self.kind].format(quantity=self.quantity, column=self.column, reference=self.reference)

    def _blocks(self) -> Sequence[Block]:
        return [
            Heading(self._title),
            "Averaged over the model's rows, with its other columns held fixed.",
            self._grid(),
        ]

    def _grid(self) -> Grid:
        level = f"{100 * self.confidence:g}%"
        columns: dict[str, Sequence[object]] = {"class": self.classes} if self.classes else {}
        columns |= {
            "estimate": self.estimate.tolist(),
            "se": self.se.tolist(),
            f"{level} low": self.ci_low.tolist(),
            f"{level} high": self.ci_high.tolist(),
        }
        if self.kind != "means":  # Whether a mean is 0 is seldom the question.
            columns["p"] = [p_value(p) for p in self.p]
        # A whole number that is a level, such as a year, takes no comma.
        labels = [str(label) if isinstance(label, int) else label for label in self.labels]
        rows = list(zip(labels, *columns.values(), strict=True))
        return Grid([self.column or "column", *columns], shortened(rows, _MOST_ROWS))

    def _tidy(self) -> Mapping[str, Any]:
        labels = self.labels if len(set(map(type, self.labels))) == 1 else list(map(str, self.labels))
        columns: dict[str, Any] = {"column" if self.column is None else "level": labels}
        if self.classes:
            columns["class"] = self.classes
        return columns | {name: getattr(self, name) for name in _COLUMNS}

    def _charts(self) -> Mapping[str, Callable[[], Spec]]:
        return {"curve": self._curve} if self._is_curve else {"intervals": self._intervals}

    def _intervals(self) -> Spec:
        names = [str(label) for label in self.labels]
        if self.classes:
            names = [f"{name}: {level}" for name, level in zip(names, self.classes, strict=True)]
        chart = interval_bars(
            names, self.estimate, self.ci_low, self.ci_high, self.quantity, with_zero=self.kind != "means"
        )
        return chart | {"title": self._title}

    def _curve(self) -> Spec:
        classes = self.classes or [""] * len(self)
        rows = zip(self.labels, map(str, classes), self.estimate, self.ci_low, self.ci_high, strict=True)
        is_date = not isinstance(self.labels[0], int | float)
        x = {"field": "x", "type": "temporal" if is_date else "quantitative", "title": self.column}
        y = {"type": "quantitative", "scale": {"zero": False}, "title": self.quantity}
        color = {"field": "class", "type": "nominal", "sort": None} if self.classes else {"value": BLUE}
        return {
            "title": self._title,
            "data": {
                "values": [dict(zip(("x", "class", "y", "low", "high"), row, strict=True)) for row in rows]
            },
            "width": 420,
            "encoding": {"x": x | {"scale": {"zero": False}}, "color": color},
            "layer": [
                {
                    "mark": {"type": "area", "opacity": 0.2},
                    "encoding": {"y": y | {"field": "low"}, "y2": {"field": "high"}},
                },
                {"mark": {"type": "line", "tooltip": True}, "encoding": {"y": y | {"field": "y"}}},
            ],
        }
