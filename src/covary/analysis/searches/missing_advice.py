"""What the model did about some columns' missing values, and what else can be done."""

from collections.abc import Sequence

from covary._engine.complete_cases import MAJORITY_SHARE
from covary.analysis.calls import refit_call
from covary.analysis.detector import Context
from covary.analysis.model.features import COSTLY
from covary.analysis.wording import joined
from covary.messages import Message, concatenated
from covary.regression.model import Model


def missing_value_advice(context: Context, names: Sequence[str]) -> str:
    """It never advises indicators, which would only partly hold a confounder fixed."""
    model = context.fit.model
    if not isinstance(model, Model):
        return "Find out why they are missing before you drop those rows or columns."

    used = [name for name in names if name in model.features]
    flagged = [name for name in used if model._specification and name in model._specification.flagged]
    unflagged = [name for name in used if name not in flagged]
    sentences = []
    if flagged:
        sentences.append(f"The model flags the missing values of {joined(flagged)}.")
    if unflagged and model.imputations:
        sentences.append(f"The model imputes {joined(unflagged)}.")
    if left_out := [name for name in names if name not in used]:
        sentences.append(f"The model leaves out {joined(left_out)}.")

    study = context.study
    spared = [name for name in left_out if model.skipped.get(name) == COSTLY]
    spared = [name for name in spared if study.coverage(study.described[name]) >= MAJORITY_SHARE]
    drops_rows = unflagged and not model.imputations
    if drops_rows:
        sentences.append("The model uses the complete rows.")
    if (spared or drops_rows) and study.structure.counts is None:
        call = refit_call(study, model, adding=spared, missing="impute")
        sentences.append(Message("To impute them instead: {call}.", code="use_imputation", call=call))
    return concatenated(sentences)
