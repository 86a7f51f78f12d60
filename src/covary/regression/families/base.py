"""The base of every family: what it takes for a target, what fits it, and its words."""

from typing import ClassVar

import numpy as np

from covary._data.column import Column
from covary._data.kinds.rules import with_positive
from covary._data.table import Batch
from covary._encode.design.rows import DesignRows
from covary._numeric.arrays import Vector
from covary.errors import CovaryError
from covary.messages import Cell, Message, Option
from covary.regression.families.links import Link
from covary.regression.families.records import (
    GoodnessOfFit,
    Support,
    TargetTotals,
)


class Family:
    """A generalised linear model subclasses `Glm`. Any other names its own `estimator`."""

    name: ClassVar[str]
    link: ClassVar[Link]
    """From the linear predictor to what is predicted."""
    support: ClassVar[Support | None]
    """None if the target may be any number."""

    estimator: ClassVar[str] = "glm"
    """The package that fits it, as in `estimators.py`."""
    is_least_squares: ClassVar[bool] = False
    """Whether the deviance is Σ(y − η)². Cross-products then give the fit."""
    is_equivariant: ClassVar[bool] = False
    """Whether the fit moves with the target's origin and unit, so that it may be centred and rescaled."""
    predicts_mean: ClassVar[bool] = True
    """If so, the predictions of a logged target need correcting."""
    predicts_class: ClassVar[bool] = False
    """Whether the mean is the probability of the target's positive level."""
    boundaries: ClassVar[tuple[int, ...]] = ()
    """Those of the targets 0 and 1 that the mean can only approach, which is where separation arises."""
    reads_classes: ClassVar[bool] = False
    """Whether the target's values name classes, even if they are numbers."""
    has_reference_class: ClassVar[bool] = False
    """Whether `reference=` may name the target."""
    takes_exposure: ClassVar[bool] = False
    takes_log_target: ClassVar[bool] = False
    takes_penalty: ClassVar[bool] = False
    takes_absorb: ClassVar[bool] = False
    takes_random: ClassVar[bool] = False
    takes_trials: ClassVar[bool] = False
    takes_quantile: ClassVar[bool] = False
    takes_event: ClassVar[bool] = False
    default_se: ClassVar[str] = "classical"
    r2_name: ClassVar[str] = "deviance explained"
    loss_name: ClassVar[str] = "mean deviance"

    # The target

    def check_column(self, target: Column) -> None:
        if target.kind == "nominal" and len(target.levels) != 2:
            raise CovaryError(
                "The target {column!r} has {count:,} classes with no order ({levels:listed 4}), "
                "which the {family} family cannot fit. Use {remedy}, make a flag for one class against the "
                "rest, or give the order in {kinds}.",
                code="unordered_target",
                column=target.name,
                count=len(target.levels),
                levels=[Cell(level) for level in target.levels],
                kinds=Option("kinds"),
                family=self.name,
                remedy=Option("family", "multinomial"),
            )

    def check_values(self, values: Vector, column: str, batch: Batch) -> None:
        if self.support is None:
            return
        is_excluded = self.support.excludes(values)
        if is_excluded.any():
            raise CovaryError(
                "A {family} target cannot be {excluded}, and {column!r} is{row_hint}. Use {remedy}.",
                code="target_out_of_range",
                family=self.title,
                excluded=self.support.excluded,
                column=column,
                row_hint=batch.row_hint(int(is_excluded.argmax())),
                remedy=self.support.remedy,
            )

    def coded(self, target: Column) -> Column:
        """The target as the fit reads it: two classes count as 0 and 1."""
        if len(target.levels) != 2:
            return target
        if target.labelled or (self.predicts_class and target.levels != (0, 1)):
            return with_positive(target, target.levels[1])
        return target

    def row_sums(self, rows: DesignRows) -> Vector:
        """Any sums that `null_fit` and `log_likelihood` need. The first pass adds them up."""
        return np.empty(0)

    def row_weight(self, totals: TargetTotals) -> float:
        """The total weight of the rows themselves, where the fit's weights may have another factor."""
        return totals.weight

    # Inference

    def standardizing_squares(self, target_squares: float, weight: float, n: float) -> float:
        """What a term's centred sum of squares is divided by in its standardised coefficient."""
        return weight * (1 - 1 / n)

    def prediction_variance(self, dispersion: float) -> float:
        """The variance of a new value about the linear predictor, if that error is normal."""
        raise CovaryError(
            "A {family} model has intervals for the mean only. Use {remedy}.",
            code="no_prediction_interval",
            family=self.name,
            remedy=Option("interval", "confidence"),
        )

    # Words

    @property
    def title(self) -> str:
        return self.name.capitalize()

    @property
    def ratio_of(self) -> str | None:
        """What exp(coefficient) multiplies, as in 'odds ratio'."""
        return self.link.ratio_of

    def cautions(self, goodness: GoodnessOfFit, se_kind: str) -> list[Message]:
        """What a reader must know of an unpenalised fit."""
        return []

    def no_aic_note(self) -> Message:
        return Message(
            "There is no AIC: the {family} family gives no likelihood.", code="no_aic", family=self.name
        )
