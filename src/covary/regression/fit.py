"""`regress`: from a table to a model."""

from collections.abc import Mapping
from typing import Any

from covary._data.column import names_of
from covary._data.kinds import Kinds
from covary._encode.design import Design
from covary._engine.choosing import Choice, Names, checked_names, choose
from covary._engine.opening import Data, open_source
from covary._engine.source import Source
from covary._numeric import threads
from covary.errors import CovaryError, check_between, check_choice, listed, public
from covary.regression.features import KEPT_SHARE, as_features, usable_features, without_costly
from covary.regression.model import Model
from covary.regression.options import Options, checked_errors, checked_penalty
from covary.regression.penalised.fit import fit_penalised
from covary.regression.reading import Roles
from covary.regression.roles import assign_roles
from covary.regression.survey import Survey, check_size, settled, take_survey
from covary.regression.terms import lay_out
from covary.regression.unpenalised import fit_unpenalised


@public
def regress(
    data: Data,
    target: str | None = None,
    features: Names | None = None,
    *,
    formula: str | None = None,
    family: str = "auto",
    reference: Mapping[str, Any] | None = None,
    intercept: bool = True,
    se: str | None = None,
    cluster: str | None = None,
    weights: str | None = None,
    weight_kind: str = "precision",
    exposure: str | None = None,
    missing: str = "complete",
    log_target: bool = False,
    penalty: str | None = None,
    alpha: float | str = "cv",
    l1_ratio: float = 0.5,
    standardize: bool = True,
    resamples: int = 0,
    positive: Any = None,
    confidence: float = 0.95,
    exclude: Names | None = None,
    kinds: Kinds | None = None,
) -> Model:
    """Fit a linear, logistic or Poisson model: how the target moves with each feature, the others held fixed.

    Args:
        data: the table.
        target: the column to explain. A formula may name it instead.
        features: the columns to explain it by. Without them, all that suit, less those that cost many rows.
        formula: interactions, logs, polynomials and splines, as in "age * sex + log(income)".
        family: "linear", "logistic" or "poisson". "auto" is logistic for two classes, Poisson with an
            exposure, and otherwise linear.
        reference: from a category to the level that the others are compared with; else the most frequent.
        intercept: whether to fit one.
        se: "classical", "hc1" or "hc3". The default is classical, but HC1 for Poisson and sampling weights.
        cluster: a column that groups rows whose errors may be related.
        weights: a column of weights.
        weight_kind: "precision", "frequency" (a row counts that many times) or "sampling".
        exposure: for Poisson, a column of the time or size over which each count arose.
        missing: "complete" uses complete rows, "indicator" gives gaps a level or a flag, "raise" refuses them.
        log_target: fit the target's log. Predictions are corrected back to its own scale.
        penalty: "ridge", "lasso" or "elasticnet".
        alpha: the penalty's strength, or "cv" for the least loss over five folds.
        l1_ratio: the lasso's share of an elastic net.
        standardize: whether the penalty applies to columns scaled by their sd.
        resamples: refit a lasso or elastic net this many times, to see how often it keeps each term.
        positive: the class whose probability is modelled.
        confidence: the level of the intervals.
        exclude: columns to leave out of the default features.
        kinds: overrides of the columns' kinds.

    Example:
        >>> import covary as cv
        >>> visits = {"age": [20, 30, 40, 50, 60, 70], "site": list("ababaa"), "wait": [3, 8, 7, 12, 11, 14]}
        >>> model = cv.regress(visits, "wait")
        >>> model.terms, round(model["age"].estimate, 3)
        (['intercept', 'age', 'site=b'], 0.214)
    """
    check_choice("intercept", intercept, (True, False))
    check_choice("missing", missing, ("complete", "indicator", "raise"))
    check_choice("weight_kind", weight_kind, ("precision", "frequency", "sampling"))
    check_between("confidence", confidence, 0, 1, ends=False)
    if weights is None and weight_kind != "precision":
        raise CovaryError(f"weight_kind={weight_kind!r} needs weights. Name their column in weights=.")
    shrinkage = checked_penalty(penalty, alpha, l1_ratio, standardize, resamples)
    source = open_source(data, kinds)
    roles = assign_roles(
        source,
        target,
        family,
        positive=positive,
        log_target=log_target,
        weights=weights,
        exposure=exposure,
        cluster=cluster,
    )
    errors = checked_errors(se, roles.family.name, cluster is not None, weight_kind, shrinkage is not None)
    options = Options(
        intercept, errors, weight_kind, float(confidence), _references(source, reference), shrinkage
    )
    choice = _choose(source, roles, features, exclude)
    with threads.serial_blas():
        survey, skipped = _survey(source, roles, choice, options, missing, may_skip=features is None)
        fit = fit_penalised if options.penalty else fit_unpenalised
        return fit(survey, lay_out(survey, options), options, skipped)


def _references(source: Source, reference: Mapping[str, Any] | None) -> dict[str, Any]:
    if not isinstance(reference, Mapping | None):
        raise CovaryError("reference must be a dict from column to level, such as {'site': 'North'}.")
    return {source.name(name): level for name, level in (reference or {}).items()}


def _choose(source: Source, roles: Roles, features: Names | None, exclude: Names | None) -> Choice:
    excluded = checked_names(source, exclude)
    if features is not None:
        names = [name for name in checked_names(source, features) if name not in excluded]
        if roles.target.name in names:
            raise CovaryError(
                f"The target {roles.target.name!r} cannot explain itself. Take it out of features."
            )
        return choose(source, names, least=0)
    return usable_features(source, [*names_of(roles.columns), *excluded])


def _survey(
    source: Source, roles: Roles, choice: Choice, options: Options, missing: str, may_skip: bool
) -> tuple[Survey, dict[str, str]]:
    """Hope that few rows have gaps, which takes one pass. Otherwise skip the costly columns and look again."""

    def look(choice: Choice) -> Survey:
        if may_skip and not choice.columns:
            reasons = "; ".join(f"{name!r}: {reason}" for name, reason in list(choice.skipped.items())[:5])
            raise CovaryError(
                f"No column is left to explain {roles.target.name!r} by{f' ({reasons})' if reasons else ''}. "
                "Name the features to use."
            )
        if unused := [name for name in options.reference if name not in names_of(choice.columns)]:
            raise CovaryError(
                f"reference names {listed(unused)}, which the model does not use. Add it to features."
            )
        design = Design(as_features(source, choice.columns, options.reference, missing == "indicator"))
        if not options.penalty:
            check_size(design)
        return take_survey(source, design, roles, with_gram=not options.penalty)

    survey = look(choice)
    if missing == "raise" and survey.gaps:
        raise CovaryError(f"There are gaps in {survey.gap_text()}. Fill them, or use missing='complete'.")
    if may_skip and survey.complete < KEPT_SHARE * survey.with_target:
        fewer = without_costly(source, roles.target, choice, survey.gaps, survey.with_target)
        if len(fewer.columns) < len(choice.columns):
            choice, survey = fewer, look(fewer)
    return settled(survey), choice.skipped
