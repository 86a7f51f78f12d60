"""`regress`, from keywords to a specification, and `fit`, from a specification to a model."""

from collections.abc import Mapping

from covary._data.column import Level
from covary._data.kinds.declared import Kinds
from covary._engine.choosing import Names
from covary._engine.opening import Data, open_source
from covary._engine.source import Source
from covary._numeric.blas import serial_blas
from covary.errors import CovaryError, check_between, check_choice, public
from covary.messages import Option
from covary.regression.assembly.penalised import penalised_model
from covary.regression.assembly.unpenalised import unpenalised_model
from covary.regression.fit.penalised.fit import fit_penalised
from covary.regression.fit.problem import set_up
from covary.regression.fit.unpenalised import fit_unpenalised
from covary.regression.formulas.syntax import split_formula
from covary.regression.model import Model
from covary.regression.options import ModelOptions, check_weight_kind, checked_penalty, checked_se
from covary.regression.specification import Label, Specification, specify


@public
def regress(
    data: Data,
    target: Label | None = None,
    features: Names | None = None,
    *,
    formula: str | None = None,
    family: str = "auto",
    reference: Mapping[str, Level] | None = None,
    intercept: bool = True,
    se: str | None = None,
    cluster: Label | None = None,
    weights: Label | None = None,
    weight_kind: str = "precision",
    exposure: Label | None = None,
    missing: str = "complete",
    log_target: bool = False,
    penalty: str | None = None,
    alpha: float | str = "cv",
    l1_ratio: float = 0.5,
    standardize: bool = True,
    resamples: int = 0,
    positive: Level | None = None,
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
        missing: "complete" rows only; "indicator" gives missing values a level or a flag; "raise"
            refuses them.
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

    Returns:
        A Model, which prints its table, and can predict, plot, explain and be saved.

    Example:
        >>> import covary as cv
        >>> visits = {"age": [20, 30, 40, 50, 60], "site": list("ababa"), "wait": [3, 8, 7, 12, 12]}
        >>> model = cv.regress(visits, "wait")
        >>> model.terms, round(model["age"].estimate, 3)
        (['intercept', 'age', 'site=b'], 0.22)
    """
    check_choice("intercept", intercept, (True, False))
    check_choice("missing", missing, ("complete", "indicator", "raise"))
    check_between("confidence", confidence, 0, 1, ends=False)
    check_weight_kind(weight_kind, has_weights=weights is not None)
    options = ModelOptions(
        intercept=intercept,
        weight_kind=weight_kind,
        missing=missing,
        confidence=float(confidence),
        penalty=checked_penalty(
            penalty, alpha=alpha, l1_ratio=l1_ratio, standardize=standardize, resamples=resamples
        ),
        se=checked_se(
            se, weight_kind=weight_kind, is_clustered=cluster is not None, is_penalised=penalty is not None
        ),
    )

    if formula is not None:
        if features is not None or missing == "indicator":
            raise CovaryError(
                "A formula names its own features and uses complete rows. Drop {features} or {missing}.",
                code="conflicting_options",
                features=Option("features", bare=True),
                missing=Option("missing", bare=True),
            )
        sides = split_formula(formula, target)
        formula = sides.right
        log_target = log_target or sides.log_target
        if sides.target is not None:
            target = sides.target

    source = open_source(data, kinds)
    specification = specify(
        source,
        target,
        options,
        features=features,
        formula=formula,
        exclude=exclude,
        family=family,
        positive=positive,
        log_target=log_target,
        reference=reference,
        weights=weights,
        exposure=exposure,
        cluster=cluster,
    )
    return fit(specification, source)


def fit(specification: Specification, source: Source) -> Model:
    """Fit a specification to these rows. Pass a model's `_specification` to refit it with the same terms."""
    penalty = specification.options.penalty
    with serial_blas():
        problem = set_up(specification, source)
        if penalty is None:
            model = unpenalised_model(problem, fit_unpenalised(problem.stats, problem.terms))
        else:
            model = penalised_model(problem, fit_penalised(problem.stats, problem.terms, penalty))

    problem.stats.reader.clear_cache()  # The model keeps the reader.
    return model
