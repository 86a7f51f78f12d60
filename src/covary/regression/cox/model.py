"""A fitted Cox model."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from covary._display.blocks import Block, number
from covary._display.result import Frame, Spec, Working, tidy_frame
from covary.errors import CovaryError
from covary.lifetimes.result import Time, checked_time
from covary.regression.cox import schema
from covary.regression.cox.predictor import CoxPredictor
from covary.regression.estimates import JointTest
from covary.regression.model import Model
from covary.regression.results.numbers import ModelResults, Section
from covary.regression.schema import JointTest as SavedTest


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class CoxModel(Model):
    """What `regress` returns with `event=`. Its ratios are of hazards: above 1, times end sooner.

    It predicts and averages the mean time up to `horizon`, which counts any longer time as that long.

    Attributes:
        event: the column that says whether each time ended.
        events: how many did.
        proportionality: for each feature, the test that its hazard ratios are the same at all times.
        horizon: at first, the longest time that any row was followed.
    """

    event: str
    events: float
    proportionality: dict[str, JointTest]
    horizon: float
    _predictor: CoxPredictor

    def at(self, time: Time) -> CoxModel:
        """The same model, whose predictions, means and contrasts are the share that lasts beyond a time."""
        return self._with_horizon(time, gives_share=True)

    def up_to(self, time: Time) -> CoxModel:
        """The same model, whose predictions, means and contrasts are the mean time up to this horizon."""
        return self._with_horizon(time, gives_share=False)

    def diagnostics(self) -> Frame:
        """A table of each complete row's risk, expected events, and martingale and deviance residuals."""
        from covary.regression.cox.diagnostics import diagnose

        return tidy_frame(diagnose(self._state_for("diagnostics")), self._library)

    def _working(self) -> Working:
        from covary.regression.cox.display import cox_working

        return cox_working(self, self._state_for("working"), self.proportionality)

    def _with_horizon(self, time: Time, *, gives_share: bool) -> CoxModel:
        horizon = checked_time(time)
        last_time = self._predictor.curve.last_time
        if not 0 < horizon <= last_time:
            raise CovaryError(
                "The model knows nothing of the time {time:g}. Give one above 0 and at most {last:g}, which "
                "is the longest that any row was followed.",
                code="out_of_range",
                time=horizon,
                last=last_time,
            )
        predictor = replace(self._predictor, horizon=horizon, gives_share=gives_share)
        moved = replace(self, horizon=horizon, _predictor=predictor)
        if not self._members:
            return moved

        def move(member: ModelResults) -> CoxModel:
            assert isinstance(member, CoxModel)
            return member._with_horizon(horizon, gives_share=gives_share)

        refits = self._refits
        return replace(
            moved,
            _members=list(map(move, self._members)),
            _fallback=None if self._fallback is None else move(self._fallback),
            _refits=refits and (lambda: map(move, refits())),
        )

    @property
    def _quantity(self) -> str:
        if self._predictor.gives_share:
            return f"share with {self.target} beyond {number(self.horizon)}"
        return f"mean {self.target} up to {number(self.horizon)}"

    def _blocks(self) -> Sequence[Block]:
        reading = (
            f"{self.events:,.0f} of the times ended. A hazard ratio above 1 means that they end sooner. "
            f"Predictions are of the {self._quantity}."
        )
        return [*super()._blocks(), reading]

    def _charts(self) -> Mapping[str, Callable[[], Spec]]:
        from covary.regression.cox import charts

        return {
            "coefficients": super()._charts()["coefficients"],
            "survival": lambda: charts.curves(self, self._state_for("curves"), self._predictor.curve),
            "hazards": lambda: charts.ratios_in_time(self, self._state_for("plots"), self.proportionality),
        }

    def _saved_section(self) -> Section:
        predictor = self._predictor
        tests = {
            name: SavedTest(statistic=test.statistic, df=test.df, p=test.p)
            for name, test in self.proportionality.items()
        }
        record = schema.Cox(
            event=self.event,
            events=self.events,
            concordance=self.concordance,
            proportionality=tests,
            times=predictor.curve.times,
            hazard=predictor.curve.hazard,
            se=predictor.curve.se,
            moments=predictor.curve.moments,
            last_time=predictor.curve.last_time,
            horizon=predictor.horizon,
            gives_share=predictor.gives_share,
        )
        return Section("cox", record)
