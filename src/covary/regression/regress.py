"""`regress`, from keywords to a specification, and `fit`, from a specification to a model."""

from collections.abc import Mapping

from covary._data.column import Level
from covary._data.kinds.declared import Kinds
from covary._engine.choosing import Names, role_name, role_names
from covary._engine.opening import Data, open_source
from covary._engine.source import Source
from covary._engine.weights import weight_kind_named
from covary._numeric.blas import serial_blas
from covary.errors import CovaryError, check_between, check_choice, check_whole, public
from covary.messages import Option
from covary.regression.estimators import estimator_named
from covary.regression.fit.problem import set_up
from covary.regression.formulas.roles import take_roles
from covary.regression.formulas.syntax import split_formula
from covary.regression.logged_means import with_true_means
from covary.regression.model import Model
from covary.regression.options import ModelOptions, checked_missing, checked_penalty, checked_se
from covary.regression.roles import Label, Roles
from covary.regression.specification import Specification, specify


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
    cluster: Names | None = None,
    strata: Label | None = None,
    absorb: Names | None = None,
    random: Label | None = None,
    random_slopes: Names | None = None,
    weights: Label | None = None,
    weight_kind: str | None = None,
    exposure: Label | None = None,
    trials: Label | None = None,
    event: Label | None = None,
    quantile: float | None = None,
    missing: str = "auto",
    imputations: int | None = None,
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
    """Fit a model: how the target moves with each feature, the others held fixed.

    Args:
        data: the table.
        target: the column to explain. A formula may name it instead.
        features: the columns to explain it by. Without them, all that suit and are not mostly missing.
        formula: interactions, logs, polynomials and splines, as in "age * sex + log(income)".
        family: "linear", "logistic", "poisson", "negbin", "ordinal" or "multinomial". "auto" is logistic for
            two classes, multinomial for more with no order, Poisson with an exposure, and otherwise linear.
        reference: from a category to the level that the others are compared with; else the most frequent.
            A multinomial target has one too.
        intercept: whether to fit one.
        se: "classical", "hc1" or "hc3". The default is classical, but HC1 for Poisson, HC3 for negbin and
            trials, and HC1 for weights that are not counts or precisions. With clusters, "hc1" is the plain
            formula and "hc3" the jackknife.
        cluster: one or two columns that group rows whose errors may be related. With few or unequal
            clusters, the errors are the jackknife's, with adjusted degrees of freedom.
        strata: a survey's strata. Clusters are numbered within them.
        absorb: columns whose levels are held fixed without being listed, such as a panel's units and years.
            A category of over 500 levels is absorbed too, unless it has a `reference` or this is [].
        random: a column of groups, each with an intercept of its own from a normal distribution.
        random_slopes: the features whose slopes also vary over those groups.
        weights: a column of weights.
        weight_kind: "frequency" (a row counts that many times), "precision" or "sampling". Left out, the
            errors are robust, and rest on the real number of rows.
        exposure: for counts, a column of the time or size over which each arose.
        trials: the target counts successes out of this column.
        event: the target is a time, and this column says whether it ended: Cox's model.
        quantile: model this quantile of the target, such as 0.9, in place of its mean.
        missing: "complete" uses the complete rows, "impute" pools multiple imputations, "indicator" gives
            missing values a level or a flag, and "raise" refuses them. "auto" is "complete" if the features
            are named. If not, it flags what has nothing to measure, and imputes if too many rows would go.
        imputations: how many tables to impute. The default is 20, falling to 5 as they grow long or wide.
        log_target: fit the target's log. Predictions are corrected back to its own scale.
        penalty: "ridge", "lasso" or "elasticnet".
        alpha: the penalty's strength, or "cv" for the least loss over five folds.
        l1_ratio: the lasso's share of an elastic net.
        standardize: whether the penalty applies to columns scaled by their sd.
        resamples: refit a lasso or elastic net this many times, to see how often it keeps each term.
        positive: the class whose probability is modelled, or the value of `event` that means ended.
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
    if imputations is not None:
        check_whole("imputations", imputations, 2)
    check_between("confidence", confidence, 0, 1, ends=False)
    if quantile is not None:
        check_between("quantile", quantile, 0, 1, ends=False)

    source = open_source(data, kinds)
    roles = Roles(
        weights=role_name(source, "weights", weights),
        exposure=role_name(source, "exposure", exposure),
        clusters=role_names(source, "cluster", cluster),
        strata=role_name(source, "strata", strata),
        absorb=role_names(source, "absorb", absorb),
        may_absorb=absorb is None or bool(role_names(source, "absorb", absorb)),
        random=role_name(source, "random", random),
        random_slopes=role_names(source, "random_slopes", random_slopes),
        trials=role_name(source, "trials", trials),
        event=role_name(source, "event", event),
    )
    kind = weight_kind_named(weight_kind, has_weights=weights is not None)
    if weight_kind is None and weights is not None and strata is not None:
        kind = weight_kind_named("sampling", has_weights=True)
    options = ModelOptions(
        intercept=intercept,
        weight_kind=kind,
        quantile=None if quantile is None else float(quantile),
        missing=checked_missing(
            missing,
            has_features=features is not None or formula is not None,
            weight_kind=kind,
            is_penalised=penalty is not None,
        ),
        imputations=None if imputations is None else int(imputations),
        confidence=float(confidence),
        penalty=checked_penalty(
            penalty, alpha=alpha, l1_ratio=l1_ratio, standardize=standardize, resamples=resamples
        ),
        se=checked_se(
            se,
            weight_kind=kind,
            is_clustered=bool(roles.clusters),
            is_stratified=strata is not None,
            is_penalised=penalty is not None,
        ),
    )

    if formula is not None:
        if features is not None or missing == "indicator":
            raise CovaryError(
                "A formula names its own features, and has no flags. Drop {features} or {missing}.",
                code="conflicting_options",
                features=Option("features", bare=True),
                missing=Option("missing", bare=True),
            )
        sides = split_formula(formula, target)
        formula, roles = take_roles(sides.right, roles, source)
        log_target = log_target or sides.log_target
        if sides.target is not None:
            target = sides.target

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
        roles=roles,
    )
    return fit(specification, source)


def fit(specification: Specification, source: Source) -> Model:
    """Fit a specification to these rows. Pass a model's `_specification` to refit it with the same terms."""
    is_named = (specification.terms, specification.features, specification.formula) != (None, None, None)
    with serial_blas():
        if specification.options.missing == "impute" and is_named:
            from covary.regression.imputation.fitting import fit_imputed

            return fit_imputed(specification, source, fit)

        problem = set_up(specification, source)
        if isinstance(problem, Specification):
            return fit(problem, source)
        model: Model = estimator_named(problem.specification.estimator).fit(problem)
        if model._predictor.smearing is not None and specification.family.predicts_mean:
            model = with_true_means(model, source, fit)

    problem.stats.reader.clear_cache()  # The model keeps the reader.
    return model
