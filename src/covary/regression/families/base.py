"""The base of every family: a generalised linear model, derived from its link and variance function."""

import math
from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from covary._data.column import Column
from covary._data.kinds.rules import with_positive
from covary._data.table import Batch
from covary._display.blocks import Block, Formula
from covary._encode.design.rows import DesignRows
from covary._numeric.arrays import Array, Vector
from covary._numeric.inference import chi2_p, f_p
from covary.errors import CovaryError
from covary.messages import Call, Cell, Message, Option
from covary.regression.families.links import Link
from covary.regression.families.records import (
    FitSums,
    GoodnessOfFit,
    LinearFit,
    NullFit,
    RowFit,
    Support,
    TargetTotals,
)


class Family(ABC):
    """A subclass gives the four attributes without defaults, `variance` and `unit_deviance`.

    All else follows from those, and is overridden only for speed, for precision or for better words.
    """

    name: ClassVar[str]
    link: ClassVar[Link]
    support: ClassVar[Support | None]
    """None if the target may be any number."""
    estimates_dispersion: ClassVar[bool]
    """Whether Var(y) = φ V(μ) has a free φ, and so t tests. Otherwise φ is 1, with z tests."""

    is_canonical: ClassVar[bool] = False
    """Whether μ′ = V(μ). The score is then the residual, and the expected information is the Hessian."""
    is_least_squares: ClassVar[bool] = False
    """Whether the deviance is Σ(y − η)². Cross-products then give the fit, and y may be rescaled."""
    predicts_class: ClassVar[bool] = False
    """Whether the mean is the probability of the target's positive level."""
    boundaries: ClassVar[tuple[int, ...]] = ()
    """Those of the targets 0 and 1 that the mean can only approach, which is where separation arises."""
    takes_exposure: ClassVar[bool] = False
    takes_log_target: ClassVar[bool] = False
    default_se: ClassVar[str] = "classical"
    r2_name: ClassVar[str] = "deviance explained"
    loss_name: ClassVar[str] = "mean deviance"

    # The likelihood

    @abstractmethod
    def variance(self, mean: Array) -> Array:
        """The variance function V(μ)."""

    @abstractmethod
    def unit_deviance(self, target: Vector, mean: Array) -> Array:
        """Twice the log-likelihood that each row loses against a perfect fit, at a dispersion of 1."""

    def evaluate(self, target: Vector, linear: Array) -> RowFit:
        mean = self.link.mean(linear.clip(-self.link.limit, self.link.limit))
        # A trial step may leave the range of the mean. Its deviance is then NaN, and the step is refused.
        with np.errstate(all="ignore"):
            score, weight = self.score_and_weight(target, mean)
            return RowFit(target - mean, score, weight, self.unit_deviance(target, mean))

    def score_and_weight(self, target: Vector, mean: Array) -> tuple[Array, Array]:
        """As in RowFit."""
        if self.is_canonical:
            return target - mean, self.variance(mean)
        slope = self.link.slope(mean)
        factor = slope / self.variance(mean)
        return (target - mean) * factor, slope * factor

    def score(self, target: Vector, linear: Array) -> Array:
        if self.is_canonical:
            return target - self.link.mean(linear)
        return self.evaluate(target, linear).score

    def row_sums(self, rows: DesignRows) -> Vector:
        """Any sums that `null_fit` and `log_likelihood` need. The first pass adds them up."""
        return np.empty(0)

    def null_fit(self, totals: TargetTotals, has_intercept: bool) -> NullFit | None:
        """The model without features in closed form, or None to have it fitted from the rows."""
        return None

    def log_likelihood(self, fit: FitSums) -> float:
        """At the estimates. NaN, and so no AIC, unless a family gives it."""
        return math.nan

    def deviance_scale(self, totals: TargetTotals) -> float:
        """The size of the parts that cancel in the deviance, which sets its rounding error."""
        return float(totals.total * (totals.mean / self.variance(np.array(totals.mean))))

    # Starting values

    def starting_change(self, fit: LinearFit) -> Vector | None:
        """What to add to the null model's coefficients, or None to take a step from `starting_mean`."""
        return None

    def starting_mean(self, target: Vector, overall_mean: float) -> Vector:
        """A mean for each row that is near its target, and inside the link's range."""
        return (target + overall_mean) / 2

    # The target

    def check_column(self, target: Column) -> None:
        if target.kind == "nominal" and len(target.levels) != 2:
            raise CovaryError(
                "The target {column!r} has {count:,} classes with no order ({levels:listed 4}), "
                "and a model needs numbers or two classes. Make a flag for one class against the rest, "
                "give the order in {kinds}, or use {analyze}, which fits each class against the rest.",
                code="unordered_target",
                column=target.name,
                count=len(target.levels),
                levels=[Cell(level) for level in target.levels],
                kinds=Option("kinds"),
                analyze=Call("analyze", "analyze"),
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
                remedy=Option("family", "linear"),
            )

    def coded(self, target: Column) -> Column:
        """The target as the fit reads it: two classes count as 0 and 1."""
        if len(target.levels) != 2:
            return target
        if target.labelled or (self.predicts_class and target.levels != (0, 1)):
            return with_positive(target, target.levels[1])
        return target

    # Inference

    def dispersion(self, pearson: float, df_residual: float) -> float:
        """The φ that errors use: Pearson's estimate, or else 1."""
        return pearson / df_residual if self.estimates_dispersion else 1.0

    def df_tests(self, df_residual: float) -> float:
        return df_residual if self.estimates_dispersion else math.inf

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

    def goodness_of_fit(self, fit: FitSums) -> GoodnessOfFit:
        """With the likelihood-ratio test against no features, as an F test if φ is estimated."""
        explained = fit.null_deviance - fit.deviance
        dispersion = float(fit.pearson / fit.df_residual)
        if self.estimates_dispersion:
            f = _f_statistic(explained, fit.df_model, dispersion)
            model_p = f_p(f, fit.df_model, fit.df_residual)
        else:
            f = math.nan
            model_p = chi2_p(explained, fit.df_model)

        n_parameters = fit.rank + self.estimates_dispersion
        return GoodnessOfFit(
            r2=fit.r2,
            deviance=float(fit.deviance),
            null_deviance=float(fit.null_deviance),
            df_residual=fit.df_residual,
            f=f,
            model_p=float(model_p),
            aic=float(2 * n_parameters - 2 * self.log_likelihood(fit)),
            dispersion=dispersion,
        )

    # Words

    @property
    def title(self) -> str:
        return self.name.capitalize()

    @property
    def ratio_of(self) -> str | None:
        """What exp(coefficient) multiplies, as in 'odds ratio'."""
        return self.link.ratio_of

    def working(self) -> list[Block]:
        """How `.explain()` states the model."""
        link = self.link.name
        return [Formula(f"{link}(mean of y) = Σ b x", rf"\text{{{link}}}(E[y]) = \sum b_j x_j")]

    def cautions(self, goodness: GoodnessOfFit, se_kind: str) -> list[Message]:
        """What a reader must know of an unpenalised fit."""
        return []

    def no_aic_note(self) -> Message:
        return Message(
            "There is no AIC: the {family} family gives no likelihood.", code="no_aic", family=self.name
        )


def _f_statistic(explained: float, df_model: int, dispersion: float) -> float:
    if not df_model:
        return math.nan
    mean_square = float(max(explained, 0) / df_model)
    return mean_square / dispersion if dispersion else mean_square * math.inf
