"""The options of a model that do not depend on its table, checked against one another."""

import math
from dataclasses import dataclass

from covary._engine.weights import WeightKind
from covary.errors import CovaryError, check_between, check_choice, check_whole
from covary.messages import Option

_L1_RATIOS = {"ridge": 0.0, "lasso": 1.0}
_SE = Option("se", bare=True)


@dataclass(frozen=True, kw_only=True)
class Penalty:
    name: str
    alpha: float | None
    """None asks for cross-validation."""
    l1_ratio: float
    standardize: bool
    resamples: int


@dataclass(frozen=True, kw_only=True)
class ModelOptions:
    intercept: bool
    se: str | None
    """As in `checked_se`. None leaves it to the family."""
    weight_kind: WeightKind
    missing: str
    """complete, indicator, impute or raise; or auto until the features are chosen."""
    imputations: int | None
    """None leaves it to the number of rows."""
    confidence: float
    penalty: Penalty | None
    quantile: float | None = None


def checked_missing(missing: str, *, has_features: bool, weight_kind: WeightKind, is_penalised: bool) -> str:
    """With features that the user names, "auto" is the complete rows."""
    check_choice("missing", missing, ("auto", "complete", "impute", "indicator", "raise"))
    if missing == "impute" and is_penalised:
        raise CovaryError(
            "A penalised fit has no errors to pool over imputations. Use {remedy}.",
            code="option_does_not_apply",
            remedy=Option("missing", "indicator"),
        )
    if missing == "impute" and weight_kind.repeats_rows:
        raise CovaryError(
            "A row that counts several times would need several imputations. "
            "Repeat the rows, or use {remedy}.",
            code="option_does_not_apply",
            remedy=Option("missing", "complete"),
        )
    return "complete" if missing == "auto" and has_features else missing


def checked_penalty(
    name: str | None, *, alpha: float | str, l1_ratio: float, standardize: bool, resamples: int
) -> Penalty | None:
    check_choice("penalty", name, (None, "ridge", "lasso", "elasticnet"))
    check_choice("standardize", standardize, (True, False))
    check_between("l1_ratio", l1_ratio, 0, 1)
    check_whole("resamples", resamples)
    strength = _checked_alpha(alpha)

    if name is None:
        if strength is not None or resamples:
            raise CovaryError(
                "{alpha} and {resamples} need a penalty. Add {remedy}, 'lasso' or 'elasticnet'.",
                code="option_needs_another",
                alpha=Option("alpha", bare=True),
                resamples=Option("resamples", bare=True),
                remedy=Option("penalty", "ridge"),
            )
        return None

    l1_ratio = _L1_RATIOS.get(name, float(l1_ratio))
    if resamples and l1_ratio == 0:
        raise CovaryError(
            "Ridge keeps every term, so {option} would show nothing. Use {remedy}.",
            code="option_does_not_apply",
            option=Option("resamples", bare=True),
            remedy=Option("penalty", "lasso"),
        )
    return Penalty(
        name=name, alpha=strength, l1_ratio=l1_ratio, standardize=standardize, resamples=int(resamples)
    )


def _checked_alpha(alpha: float | str) -> float | None:
    if isinstance(alpha, str):
        check_choice("alpha", alpha, ("cv",))
        return None

    check_between("alpha", alpha, 0, math.inf)
    if math.isinf(alpha):
        raise CovaryError(
            "{option} must be finite. For a model of the intercept alone, pass {remedy}.",
            code="out_of_range",
            option=Option("alpha", bare=True),
            remedy=Option("features", []),
        )
    return float(alpha)


def checked_se(
    se: str | None, *, weight_kind: WeightKind, is_clustered: bool, is_stratified: bool, is_penalised: bool
) -> str | None:
    """The kind of standard error that is asked for or implied.

    It is "none" under a penalty and "survey" with strata. With clusters, "hc1" is the plain formula, "hc3"
    the jackknife, and "cluster" whichever suits them.
    """
    if isinstance(se, str):
        se = se.lower()
    check_choice("se", se, (None, "classical", "hc1", "hc3", "cluster"))

    if is_penalised:
        if se is not None:
            raise CovaryError(
                "A penalised fit has no standard errors, because it is biased on purpose. "
                "Leave {option} out; {remedy} shows how often a lasso keeps each term.",
                code="option_does_not_apply",
                option=_SE,
                remedy=Option("resamples", 100),
            )
        return "none"

    if se == "cluster" and not is_clustered:
        raise CovaryError(
            "{option} needs the column that names the clusters. Add {remedy}.",
            code="option_needs_another",
            option=Option("se", se),
            remedy=Option("cluster", "column"),
        )
    if is_stratified:
        _refuse_se(se, ("classical", "hc3"), beside="strata")
        return "survey"
    if is_clustered:
        _refuse_se(se, ("classical",), beside="cluster")
        if se == "cluster":
            return "hc1"
        return se or "cluster"

    if se == "classical" and not weight_kind.allows_classical_errors:
        raise CovaryError(
            "Classical errors are wrong under sampling weights. Leave {option} out, or use 'hc3'.",
            code="conflicting_options",
            option=_SE,
        )
    if se is None and weight_kind.needs_robust_errors:
        return "hc1"
    return se


def _refuse_se(se: str | None, refused: tuple[str, ...], *, beside: str) -> None:
    if se in refused:
        raise CovaryError(
            "{chosen} treats rows as independent, and {design} does not. Leave {option} out.",
            code="conflicting_options",
            chosen=Option("se", se),
            design=Option(beside),
            option=_SE,
        )
