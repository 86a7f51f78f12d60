"""A fitted model."""

from __future__ import annotations

import os
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import partial
from typing import TYPE_CHECKING, Any, Protocol, TypeVar, overload

from covary._data.column import Level
from covary._data.table_types import AnyTable, PolarsTable, SameTable
from covary._data.transformation import Transformation
from covary._display.blocks import Block
from covary._display.result import Frame, Spec, Working, tidy_frame
from covary._engine.memory import MemorySource
from covary._engine.new_data import open_for_model
from covary._engine.opening import Data
from covary._engine.source import Source
from covary._engine.transforming import computed
from covary._numeric.arrays import Array
from covary._numeric.blas import serial_blas
from covary.errors import CovaryError, public
from covary.messages import Option
from covary.regression.results.ensemble import pooled_predictions, with_fallback
from covary.regression.results.numbers import ModelResults
from covary.regression.results.predictor import PredictOptions

if TYPE_CHECKING:
    import polars

    from covary.regression.fit.state import FitState
    from covary.regression.margins.averaging import Averages
    from covary.regression.margins.questions import MarginQuestion
    from covary.regression.margins.result import Margins
    from covary.regression.margins.scenarios import Scenario
    from covary.regression.specification import Specification


class _SparkTable(Protocol):
    @property
    def isStreaming(self) -> bool: ...


_Subclass = TypeVar("_Subclass", bound="Model")
_LazyTable = TypeVar("_LazyTable", bound="polars.LazyFrame | _SparkTable")


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Model(ModelResults):
    """What `regress` returns. Arrays are in the order of `terms`, and what does not apply is NaN or None.

    `model[term]` gives one row of its table.

    Attributes:
        target: the column that is explained.
        family: the value of `family=` that fits it, such as "linear"; "binomial" with trials.
        features: the columns, or a formula's terms, that explain it.
        terms: the name of each coefficient.
        estimate: the coefficients.
        se: their standard errors.
        p: their two-sided p-values.
        ci_low: the low ends of their confidence intervals.
        ci_high: the high ends.
        standardized: the change for one sd of the term: in the target's sds, or in log odds or log rate.
        ratio: odds ratios, rate ratios, or the factors on a logged target.
        ratio_low: the low ends of their intervals.
        ratio_high: the high ends.
        se_kind: "classical", "hc1", "hc3", "cluster", "jackknife" (of clusters), "survey", or "none" under a
            penalty.
        confidence: the level of the intervals.
        reference: each category's reference level.
        positive: the class of the target that counts as 1.
        log_target: whether the target's log was fitted.
        n: the rows that were used, or their total if weights are frequencies.
        dropped: how many rows were left out.
        gaps: the columns that cost rows or were imputed, and how many missing values each has.
        r2: the share of the null deviance that is explained: R², or McFadden's for a model of classes.
        deviance: the residual deviance, which for a linear model is its RSS.
        null_deviance: the same without features.
        df_residual: n less the estimated terms.
        df_tests: the degrees of freedom of the t tests, unless a term has its own; infinite for z tests.
        term_df: each term's own, which differ under the jackknife and in a mixed model.
        vcov: the covariance of the estimates, terms × terms.
        imputations: how many imputed tables were pooled, or 0.
        missing_information: for each term, the share of its information that the missing values cost.
        exposure: the column that counts are rates of.
        sigma: a linear model's residual sd.
        adj_r2: its adjusted R².
        f: the classical F statistic against no features.
        model_p: the p-value against no features: of the F test or the likelihood-ratio test if the errors
            are classical, and otherwise of Wald's test with the model's own errors.
        aic: Akaike's information criterion.
        dispersion: Pearson's χ² over `df_residual`, for families other than the linear.
        clusters: how many clusters the errors rest on.
        tests: for each feature, Wald's test of its terms together.
        vif: each feature's variance inflation factor.
        condition: the condition number of the standardised design.
        aliased: the terms that earlier ones determine.
        identities: for each of those, the equation.
        separated: the terms that have no finite estimate.
        rare_levels: the levels with under 10 rows, and their rows.
        penalty: "ridge", "lasso" or "elasticnet".
        alpha: its strength.
        l1_ratio: the lasso's share of it.
        path: the model at each alpha that cross-validation tried.
        selection: the share of resamples in which each term is not 0.
        posterior: a ridge fit read as a Bayesian model.
        absorbed: the columns whose levels are held fixed without being listed.
        within_r2: the share of what they leave that the features explain.
        group_sd: in a mixed model, the sd over the groups of the "intercept" and of each slope.
        group_correlation: the correlations of those effects, in that order.
        group_effects: each group's shrunken effects, with intervals.
        group_p: the p-value of the likelihood-ratio test that the groups do not differ.
        icc: its intraclass correlation: the share of the unexplained variance that lies between groups.
        theta: the negative binomial's shape. The variance is mean + mean² ÷ theta.
        classes: an ordinal or multinomial target's classes, in the order of the predicted probabilities.
        thresholds: an ordinal model's cut points: P(y ≤ class k) = logistic(threshold k − xᵀb).
        threshold_se: their standard errors.
        proportional_odds: for each feature, the test that its terms are the same at every threshold.
        quantile: the quantile of the target that is modelled.
        concordance: in Cox's model, the share of pairs of rows whose order it predicts.
    """

    _specification: Specification | None = None
    """With its terms, so that `fit` can refit it on other rows. A file does not hold it."""
    _fit_state: FitState | None = None
    _means: Model | None = None
    """Another fit that gives the means, for a logged target of uneven spread or corrected logistic slopes."""
    _refits: Callable[[], Iterable[Model]] | None = None
    """Fits each imputed table again, which spares holding them all."""

    def __getstate__(self) -> dict[str, Any]:
        """A copy leaves the rows behind."""
        return self.__dict__ | {"_fit_state": None, "_means": None, "_refits": None}

    @overload
    def predict(
        self,
        data: _LazyTable,
        *,
        interval: str | None = ...,
        confidence: float | None = ...,
        unseen: str = ...,
    ) -> _LazyTable: ...

    @overload
    def predict(
        self,
        data: AnyTable | Mapping[str, object] | MemorySource,
        *,
        interval: str | None = ...,
        confidence: float | None = ...,
        unseen: str = ...,
    ) -> Array: ...

    @overload
    def predict(
        self, data: Data, *, interval: str | None = ..., confidence: float | None = ..., unseen: str = ...
    ) -> Array | polars.LazyFrame: ...

    @public
    def predict(
        self,
        data: Data,
        *,
        interval: str | None = None,
        confidence: float | None = None,
        unseen: str = "raise",
    ) -> AnyTable | _SparkTable:
        """Predict the target's mean on its own scale, or the probability of `positive`.

        Args:
            data: a table with the model's columns.
            interval: "confidence" for the mean or "prediction" for a new value.
            confidence: the level of that interval, if not the model's own.
            unseen: "raise" refuses a level that the fit did not see, and "missing" gives its rows NaN.

        Returns:
            An array, with NaN for a row that has a missing value which the model neither flags nor imputes.
            With an interval it has three columns: the prediction and the two ends.
            A stream or a Spark table gives what `augment` does, lazily.
            A model with `classes` has a column for each, and then for each low end and each high end.
        """
        source = self._open(data)
        options = self._predict_options(interval, confidence, unseen)
        if not isinstance(source, MemorySource):
            return source.transform(self._predictions(source, options, keep_columns=True))

        values = computed(source.table, self._predictions(source, options, keep_columns=False))
        return values.T if len(values) > 1 else values[0]

    @overload
    def augment(
        self,
        data: SameTable,
        *,
        interval: str | None = ...,
        confidence: float | None = ...,
        unseen: str = ...,
    ) -> SameTable: ...

    @overload
    def augment(
        self, data: Data, *, interval: str | None = ..., confidence: float | None = ..., unseen: str = ...
    ) -> PolarsTable: ...

    @public
    def augment(
        self,
        data: Data,
        *,
        interval: str | None = None,
        confidence: float | None = None,
        unseen: str = "raise",
    ) -> AnyTable:
        """The table with `prediction` added, and with an interval `prediction_low` and `prediction_high`.

        The options are those of `predict`.
        """
        source = self._open(data)
        options = self._predict_options(interval, confidence, unseen)
        return source.transform(self._predictions(source, options, keep_columns=True))

    @public
    def means(self, column: Hashable, *, at: Sequence[float] | None = None) -> Margins:
        """The adjusted mean of the target at each level of a column, or for a number a curve with its band.

        Each is the mean prediction had every row that level, and otherwise its own values (standardisation).

        Args:
            column: one of the model's features.
            at: the values of a number to use, in place of even steps from its 1st to its 99th percentile.
        """
        from covary.regression.margins.questions import means_question

        return self._answer(means_question(self._state_for_margins(), column, at))

    @public
    def contrasts(self, column: Hashable, *, reference: Level | None = None) -> Margins:
        """Each level's adjusted mean, less that of the reference: in the target's units, or as a share.

        Args:
            column: one of the model's categories or flags.
            reference: the level to measure from, if not the model's own.
        """
        from covary.regression.margins.questions import contrasts_question

        return self._answer(contrasts_question(self._state_for_margins(), column, reference))

    def slopes(self) -> Margins:
        """Each number's average marginal effect, through any logs, splines and interactions."""
        from covary.regression.margins.questions import slopes_question

        return self._answer(slopes_question(self._state_for_margins()))

    def absorbed_effects(self, column: Hashable | None = None) -> Frame:
        """A table of an absorbed column's levels: the rows of each, and its effect against the mean row's.

        Args:
            column: one of `absorbed`, if not the first.
        """
        raise CovaryError(
            "The model has no absorbed column. Name one in {option}.",
            code="option_required",
            option=Option("absorb", of="regress"),
        )

    def diagnostics(self) -> Frame:
        """A table of each complete row's fitted value, residual, leverage and Cook's distance."""
        from covary.regression.inference.diagnostics import diagnose_all

        return tidy_frame(diagnose_all(self._state_for("diagnostics"))._asdict(), self._library)

    def explain(self) -> Working:
        """The working of the fit, with the numbers that it used."""
        from covary.regression.display.working import pooling_working

        if self._refits is not None:
            return pooling_working(self, next(iter(self._refits())).explain())
        return self._working()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as versioned JSON. The file holds none of the table's rows."""
        from covary.regression.saving.model import save

        save(self, path)

    @staticmethod
    def load(path: str | os.PathLike[str]) -> Model:
        """Read a model that `save` wrote. It prints and predicts as the original did."""
        from covary.regression.saving.model import load

        return load(path, Model)

    def _as(self, subclass: type[_Subclass], **changes: Any) -> _Subclass:
        """This model as an estimator's own kind, which may print, plot and explain itself in its own way."""
        current = {field.name: getattr(self, field.name) for field in fields(self)}
        return subclass(**(current | changes))

    def _state_for_margins(self) -> FitState:
        if self.penalty:
            raise CovaryError(
                "A penalised fit is biased on purpose, so it has no adjusted means or their errors. "
                "Fit again without {option}.",
                code="option_does_not_apply",
                option=Option("penalty", bare=True, of="regress"),
            )
        return self._state_for("averages")

    def _answer(self, question: MarginQuestion) -> Margins:
        from covary.regression.margins.answers import margins_of

        self._check_variances_fit("average the predictions")
        with serial_blas():
            averages = self._average(list(question.scenarios.values()))
        return margins_of(self, self._state_for_margins(), question, averages)

    def _average(self, scenarios: Sequence[Scenario]) -> Averages:
        from covary.regression.margins.averaging import pooled_averages

        if self._refits is not None:
            return pooled_averages([model._average(scenarios) for model in self._refits()])
        if self._means is not None:
            return self._means._average(scenarios)
        return self._average_one_fit(scenarios)

    def _average_one_fit(self, scenarios: Sequence[Scenario]) -> Averages:
        from covary.regression.margins.averaging import average

        return average(self._state_for_margins(), self._predictor, scenarios)

    def _open(self, data: Data) -> Source:
        predictor = self._predictor
        return open_for_model(
            data,
            predictor.columns,
            layout=predictor.layout,
            by_position=predictor.by_position,
            target=self.target,
        )

    def _predictions(self, source: Source, options: PredictOptions, *, keep_columns: bool) -> Transformation:
        each = [
            model._predictor.transformation(source, options, keep_columns=keep_columns)
            for model in self._members or [self]
        ]
        if not self._members:
            return each[0]
        pooled = pooled_predictions(each, options)
        if self._fallback is None:
            return pooled
        lenient = options._replace(unseen="missing")
        return with_fallback(
            pooled, self._fallback._predictor.transformation(source, lenient, keep_columns=keep_columns)
        )

    def _predict_options(self, interval: str | None, confidence: float | None, unseen: str) -> PredictOptions:
        return PredictOptions(interval, self.confidence if confidence is None else confidence, unseen)

    def _state_for(self, purpose: str) -> FitState:
        if self._fit_state is None:
            raise CovaryError(
                "A saved model does not keep the rows that its {purpose} would need. Fit it again.",
                code="no_rows_kept",
                purpose=purpose,
            )
        return self._fit_state

    def _working(self) -> Working:
        from covary.regression.display.working import model_working

        return model_working(self, self._state_for("working"))

    def _blocks(self) -> Sequence[Block]:
        from covary.regression.display.tables import model_blocks

        return model_blocks(self)

    def _charts(self) -> Mapping[str, Callable[[], Spec]]:
        from covary.regression.display import charts

        def of_rows(draw: Callable[[ModelResults, FitState], Spec]) -> Callable[[], Spec]:
            return lambda: draw(self, self._state_for("residual plots"))

        kinds: dict[str, Callable[[], Spec]] = {
            "coefficients": partial(charts.coefficients, self),
            "residuals": of_rows(charts.residuals),
            "qq": of_rows(charts.normal_quantiles),
        }
        if not self.penalty:
            kinds["leverage"] = of_rows(charts.leverage)
        if self.path:
            kinds["path"] = partial(charts.path, self)
            kinds["cv"] = partial(charts.held_out_loss, self)
        return kinds
