"""The options of a model, checked against one another."""

import math
from dataclasses import dataclass
from typing import Any

from covary._engine.weights import WEIGHT_KINDS
from covary.errors import CovaryError, check_between, check_choice, check_whole

_L1_RATIOS = {"ridge": 0.0, "lasso": 1.0}


@dataclass(frozen=True)
class Penalty:
    name: str
    alpha: float | None
    """None asks for cross-validation."""
    l1_ratio: float
    standardize: bool
    resamples: int


def checked_penalty(
    penalty: str | None, alpha: Any, l1_ratio: float, standardize: bool, resamples: int
) -> Penalty | None:
    check_choice("penalty", penalty, (None, "ridge", "lasso", "elasticnet"))
    check_choice("standardize", standardize, (True, False))
    check_between("l1_ratio", l1_ratio, 0, 1)
    check_whole("resamples", resamples)
    if isinstance(alpha, str):
        check_choice("alpha", alpha, ("cv",))
    else:
        check_between("alpha", alpha, 0, math.inf)
        if math.isinf(alpha):
            raise CovaryError("alpha must be finite. For a model of the intercept alone, pass features=[].")
    if penalty is None:
        if alpha != "cv" or resamples:
            raise CovaryError(
                "alpha and resamples need a penalty. Add penalty='ridge', 'lasso' or 'elasticnet'."
            )
        return None
    ratio = _L1_RATIOS.get(penalty, float(l1_ratio))
    if resamples and ratio == 0:
        raise CovaryError("Ridge keeps every term, so resamples would show nothing. Use penalty='lasso'.")
    return Penalty(penalty, None if alpha == "cv" else float(alpha), ratio, standardize, int(resamples))


def checked_errors(se: Any, family: str, clustered: bool, weight_kind: str, penalised: bool) -> str:
    """The kind of standard error: classical, hc1, hc3, cluster, or none under a penalty."""
    se = se.lower() if isinstance(se, str) else se
    check_choice("se", se, (None, "classical", "hc1", "hc3", "cluster"))
    if penalised:
        if se is not None:
            raise CovaryError(
                "A penalised fit has no standard errors, because it is biased on purpose. Leave se out; "
                "resamples=100 shows how often a lasso keeps each term."
            )
        return "none"
    if clustered:
        if se in ("classical", "hc3"):
            raise CovaryError(f"se={se!r} treats rows as independent, and cluster= does not. Leave se out.")
        return "cluster"
    if se == "cluster":
        raise CovaryError("se='cluster' needs the column that names the clusters. Add cluster='column'.")
    needs_robust = WEIGHT_KINDS[weight_kind].needs_robust_errors
    if needs_robust and se == "classical":
        raise CovaryError("Classical errors are wrong under sampling weights. Leave se out, or use 'hc3'.")
    return se or ("hc1" if family == "poisson" or needs_robust else "classical")


@dataclass(frozen=True)
class Options:
    intercept: bool
    se: str
    weight_kind: str
    missing: str
    confidence: float
    reference: dict[str, Any]
    penalty: Penalty | None

    @property
    def repeats_rows(self) -> bool:
        return WEIGHT_KINDS[self.weight_kind].repeats_rows
