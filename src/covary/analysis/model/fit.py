"""The target's two models: an additive one that finds what matters, and a regression that is read."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from covary._data.column import Column
from covary._engine.group_results import Grouped
from covary.analysis.finding import Finding
from covary.analysis.model.comparisons import compare_focus
from covary.analysis.model.features import sound_features, without_costly, without_determined
from covary.analysis.model.gains import TargetGains, fit_gains
from covary.analysis.model.regression import fit_regression
from covary.analysis.model.response import Response
from covary.analysis.model.rows import ModelRows
from covary.analysis.study import Study
from covary.analysis.thresholds.study import MODEL
from covary.comparison.result import Comparison
from covary.errors import CovaryError, without_warnings
from covary.messages import Message
from covary.metrics.held_out import HeldOut
from covary.regression.model import Model

_NO_FEATURES = Message(
    "No model was fitted. No column is left that could explain the target.", code="no_model"
)
_CURVES_FIT_BETTER = Message(
    "The regression predicts far worse than the additive model, so trust the curves over its coefficients.",
    code="curves_fit_better",
)


@dataclass(frozen=True)
class ModelFit:
    """Any part may be None, and the notes then say why."""

    model: Model | Grouped[Model] | None = None
    held_out: HeldOut | None = None
    notes: list[str] = field(default_factory=list)
    gains: TargetGains | None = None
    rows: ModelRows | None = None
    response: Response | None = None
    features: Sequence[Column] = ()
    """The sound ones, of which each model may use fewer."""
    comparisons: dict[str, Comparison] = field(default_factory=dict)

    @property
    def models(self) -> list[Model]:
        """Each regression: none, one, or one for each of many classes."""
        if isinstance(self.model, Grouped):
            return list(self.model.groups.values())
        return [] if self.model is None else [self.model]

    @property
    def drivers(self) -> list[str]:
        return [driver.column for driver in self.gains.drivers] if self.gains else []


def fit_target(study: Study, findings: Sequence[Finding]) -> ModelFit:
    """Fit the target without the columns that the findings rule out.

    A model that cannot be fitted is a note, and not an error: the rest of the analysis still stands.
    """
    target = study.target
    if target is None:
        return ModelFit()
    choice = sound_features(study, target, findings)
    if not choice.columns:
        return ModelFit(notes=[_NO_FEATURES])

    rows = ModelRows.of(study, target)
    response = Response.of(study, rows, target)
    fit = ModelFit(rows=rows, response=response, features=choice.columns)
    with without_warnings():  # The models' notes say the same.
        try:
            fit = replace(fit, gains=fit_gains(study, rows, response, choice.columns))
        except CovaryError as error:
            note = Message("No additive model was fitted. {cause}", code="no_model", cause=error.message)
            fit = replace(fit, notes=[note])
        fit = replace(fit, comparisons=compare_focus(study, choice.columns, fit.gains))

        choice = without_costly(
            study, rows, without_determined(study, choice, findings, fit.drivers), fit.gains
        )
        try:
            model, held_out, notes = fit_regression(study, rows, choice, fit.drivers)
        except CovaryError as error:
            note = Message("No model was fitted. {cause}", code="no_model", cause=error.message)
            return replace(fit, notes=[note])
    if held_out and fit.gains and not response.is_derived:
        curved = fit.gains.additive.held_out
        if curved.measure == held_out.measure and curved.value > max(held_out.value, 0) + MODEL.clear_lead:
            notes.append(_CURVES_FIT_BETTER)
    return replace(fit, model=model, held_out=held_out, notes=[*notes, *fit.notes])
