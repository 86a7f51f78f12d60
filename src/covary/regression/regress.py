"""`regress`: from a table to a model."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

from covary._data.column import names_of
from covary._data.kinds.rules import Kinds
from covary._encode.design.matrix import Design, Feature
from covary._engine.choosing import Choice, Names, checked_names, choose
from covary._engine.complete_cases import MODEL_SHARE
from covary._engine.opening import Data, open_source
from covary._engine.source import Source
from covary._numeric import threads
from covary.errors import CovaryError, check_between, check_choice, public
from covary.messages import listed
from covary.regression.features import as_features, usable_features, without_costly
from covary.regression.fit.first_pass import SufficientStats, check_size, first_pass, settled
from covary.regression.fit.penalised.fit import fit_penalised
from covary.regression.fit.unpenalised import fit_unpenalised
from covary.regression.formula_syntax import parse_terms, split_formula
from covary.regression.formulas import formula_features
from covary.regression.model import Model
from covary.regression.options import Options, checked_errors, checked_penalty
from covary.regression.roles import Roles, assign_roles
from covary.regression.terms import lay_out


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
        missing: "complete" rows only; "indicator" gives gaps a level or a flag; "raise" refuses them.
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
        >>> visits = {"age": [20, 30, 40, 50, 60], "site": list("ababa"), "wait": [3, 8, 7, 12, 12]}
        >>> model = cv.regress(visits, "wait")
        >>> model.terms, round(model["age"].estimate, 3)
        (['intercept', 'age', 'site=b'], 0.22)
    """
    check_choice("intercept", intercept, (True, False))
    check_choice("missing", missing, ("complete", "indicator", "raise"))
    check_choice("weight_kind", weight_kind, ("precision", "frequency", "sampling"))
    check_between("confidence", confidence, 0, 1, ends=False)
    if weights is None and weight_kind != "precision":
        raise CovaryError(f"weight_kind={weight_kind!r} needs weights. Name their column in weights=.")
    shrinkage = checked_penalty(penalty, alpha, l1_ratio, standardize, resamples)
    if formula is not None:
        if features is not None or missing == "indicator":
            raise CovaryError(
                "A formula names its own features and uses complete rows. Drop features or missing."
            )
        target, is_logged, formula = split_formula(formula, target)
        log_target = log_target or is_logged
    source = open_source(data, kinds)
    excluded = checked_names(source, exclude)
    features = None if features is None else checked_names(source, features)
    if formula is None:
        _describe_at_once(source, features, excluded, target)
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
        intercept, errors, weight_kind, missing, float(confidence), _references(source, reference), shrinkage
    )
    with threads.serial_blas():
        if formula is not None:
            survey, options = _survey_formula(source, roles, formula, excluded, options)
            skipped: dict[str, str] = {}
        elif features is not None:
            survey, skipped = _survey_named(source, roles, features, excluded, options), {}
        else:
            survey, skipped = _survey_default(source, roles, excluded, options)
        survey = settled(survey)
        fit = fit_penalised if options.penalty else fit_unpenalised
        model = fit(survey, lay_out(survey, options), options, skipped)
    if survey.reader.kept:
        survey.reader.kept.clear()
    return model


def _describe_at_once(source: Source, features: list[str] | None, excluded: list[str], target: Any) -> None:
    """On a stream, finding kinds costs a pass each time."""
    wanted = {*(source.names if features is None else features), str(target)}.difference(excluded)
    source.describe([name for name in source.names if name in wanted], roughly=True)


def _references(source: Source, reference: Mapping[str, Any] | None) -> dict[str, Any]:
    reference = {} if reference is None else reference
    if not (
        isinstance(reference, Mapping) and all(isinstance(level, Hashable) for level in reference.values())
    ):
        raise CovaryError("reference must be a dict from column to level, such as {'site': 'North'}.")
    return {source.name(name): level for name, level in reference.items()}


def _survey_named(
    source: Source, roles: Roles, features: list[str], excluded: list[str], options: Options
) -> SufficientStats:
    names = [name for name in features if name not in excluded]
    if roles.target.name in names:
        raise CovaryError(f"The target {roles.target.name!r} cannot explain itself. Take it out of features.")
    return _survey_columns(source, roles, choose(source, names, least=0, roughly=True), options)


def _survey_formula(
    source: Source, roles: Roles, formula: str, excluded: list[str], options: Options
) -> tuple[SufficientStats, Options]:
    terms, intercept = parse_terms(formula, lambda: names_of(_usable(source, roles, excluded).columns))
    options = replace(options, intercept=options.intercept and intercept)
    return _survey(source, roles, formula_features(source, terms, roles, options), options), options


def _survey_default(
    source: Source, roles: Roles, excluded: list[str], options: Options
) -> tuple[SufficientStats, dict[str, str]]:
    """One pass will do if few rows have gaps. Otherwise skip the costly columns and look again."""
    choice = _usable(source, roles, excluded)
    survey = _survey_columns(source, roles, _not_empty(choice, roles), options)
    if survey.complete < MODEL_SHARE * survey.with_target:
        fewer = without_costly(source, roles.target, choice, survey.gaps, survey.with_target)
        if len(fewer.columns) < len(choice.columns):
            return _survey_columns(source, roles, _not_empty(fewer, roles), options), fewer.skipped
    return survey, choice.skipped


def _usable(source: Source, roles: Roles, excluded: list[str]) -> Choice:
    return usable_features(source, [*names_of(roles.columns), *excluded])


def _not_empty(choice: Choice, roles: Roles) -> Choice:
    if choice.columns:
        return choice
    reasons = "; ".join(f"{name!r}: {reason}" for name, reason in list(choice.skipped.items())[:5])
    raise CovaryError(
        f"No column is left to explain {roles.target.name!r} by{f' ({reasons})' if reasons else ''}. "
        "Name the features to use."
    )


def _survey_columns(source: Source, roles: Roles, choice: Choice, options: Options) -> SufficientStats:
    features = as_features(source, choice.columns, options.reference, options.missing == "indicator")
    return _survey(source, roles, features, options)


def _survey(source: Source, roles: Roles, features: list[Feature], options: Options) -> SufficientStats:
    design = Design(features)
    if unused := [name for name in options.reference if name not in names_of(design.columns)]:
        raise CovaryError(
            f"reference names {listed(unused)}, which the model does not use. Add it to features."
        )
    if not options.penalty:
        check_size(design)
    more_passes = options.se != "classical" or roles.family.name != "linear" or roles.log_target
    survey = first_pass(source, design, roles, with_gram=not options.penalty, more_passes=more_passes)
    if options.missing == "raise" and survey.gaps:
        raise CovaryError(f"There are gaps in {survey.gap_text()}. Fill them, or use missing='complete'.")
    return survey
